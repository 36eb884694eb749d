import { basename, normalize } from 'node:path';
import { matchesWildcards } from '../patterns.ts';
import { type Arguments, hasFlag, readArguments, valuesOf } from './options.ts';
import type { Usage } from './programs.ts';
import { LATER_ARGUMENT, literal, textsOf, type Word } from './script.ts';

// Programs that pack or copy whole folders. None is approved by what stands here, which only tells what it reaches.
// An exclusion that is not understood leaves nothing out.

const TAR_SHORT = 'f:C:T:X:b:g:H:I:K:L:N:V:F:';
const TAR_LONG = `file= directory= files-from= exclude= exclude-from= transform= owner= group= mtime= format= sort=
  strip-components= strip=`;
const REMOTE = /^[^/]+:/;

/** `isLeftOut` gets an entry's path as the program would spell it, for each folder that it was given. */
function allBut(folders: Word[], isLeftOut: (path: string, isFolder: boolean) => boolean): Usage['descends'] {
  const starts = textsOf(folders).map((text) => text.replace(/\/*$/, '/'));
  return (_name, isFolder, inside) => !starts.every((start) => isLeftOut(start + inside, isFolder));
}

/** Whether the pattern matches the path's last names, with no `*` standing for a slash. */
function endsIn(pattern: string, path: string): boolean {
  const wanted = pattern.split('/');
  const names = path.split('/').slice(-wanted.length);
  return names.length === wanted.length && wanted.every((glob, at) => matchesWildcards(glob, names[at] ?? ''));
}

/** In `tar czf a.tgz`, the first word is a group of flags whose values follow it. */
function withDashes([first, ...rest]: Word[]): Word[] {
  if (!first || first.text.startsWith('-')) return first ? [first, ...rest] : [];
  const flags = Array.from(first.text).flatMap((letter) => [
    literal(`-${letter}`),
    ...rest.splice(0, TAR_SHORT.includes(`${letter}:`) ? 1 : 0),
  ]);
  return [...flags, ...rest];
}

export const tarArguments = (args: Word[]): Arguments => readArguments(withDashes(args), TAR_SHORT, TAR_LONG);

function tar(given: Word[]): Usage | undefined {
  const args = withDashes(given);
  const found = readArguments(args, TAR_SHORT, TAR_LONG);
  if (!hasFlag(found, '-c -r -u --create --append --update')) return undefined;
  const { operands } = found;
  // GNU tar applies these flags only to the names after them.
  const early = readArguments(args.slice(0, operands[0] && args.indexOf(operands[0])), TAR_SHORT, TAR_LONG);
  const [before, all] = [valuesOf(early, '-C --directory'), valuesOf(found, '-C --directory')];
  const starts = all.length > before.length ? [before.join('/'), ...all] : [before.join('/')];
  const from = (folder: string, word: Word): Word =>
    folder === '' || /^[/~]/.test(word.text) ? word : { ...word, raw: folder, text: `${folder}/${word.text}` };
  const excluded = hasFlag(found, '--anchored --no-wildcards') ? [] : valuesOf(early, '--exclude');
  const listed = hasFlag(found, '-T --files-from') ? [LATER_ARGUMENT] : [];
  return {
    known: false,
    reads: [...starts.flatMap((folder) => operands.map((word) => from(folder, word))), ...listed],
    descends: allBut(operands, (path) => excluded.some((glob) => endsIn(glob, path))),
    wayRound: (name) => `--exclude=${name} before the folders`,
  };
}

/** The patterns after zip's `-x`, which go on until the next flag. */
export function zipExclusions(args: Word[]): Word[] {
  let flag = '';
  return args.filter(({ text }) => {
    if (text.startsWith('-')) flag = text;
    return flag !== text && (flag === '-x' || flag === '--exclude');
  });
}

function zip(args: Word[]): Usage {
  const patterns = zipExclusions(args);
  const rest = args.filter((word) => !patterns.includes(word));
  const found = readArguments(rest, 'b:n:t:P:O:Z:s:');
  const sources = found.operands.slice(1);
  const excluded = [...textsOf(patterns), ...valuesOf(found, '--exclude')].map(normalize);
  const descends = allBut(sources, (path, isFolder) =>
    // A folder's entries stay unless the pattern covers them too.
    excluded.some((glob) => (!isFolder || glob.endsWith('*')) && matchesWildcards(glob, normalize(path))),
  );
  const reads = hasFlag(found, '-R --recurse-patterns') ? [literal('.')] : sources;
  return {
    known: false,
    reads: hasFlag(found, '-@') ? [...reads, LATER_ARGUMENT] : reads,
    descends: hasFlag(found, '-r -R --recurse-paths --recurse-patterns') ? descends : undefined,
    wayRound: (name) => `-x '*${name}'`,
  };
}

function sevenZip(args: Word[]): Usage | undefined {
  const [command, _archive, ...sources] = args.filter(({ text }) => !text.startsWith('-'));
  if (!/^[au]$/.test(command?.text ?? '')) return undefined;
  const excluded = textsOf(args).flatMap((text) => /^-xr!(.+)$/.exec(text)?.[1] ?? []);
  return {
    known: false,
    reads: sources.length > 0 ? sources : [literal('.')],
    descends: (name) => !excluded.some((glob) => matchesWildcards(glob, name)),
    wayRound: (name) => `'-xr!${name}'`,
  };
}

/** What it finds in the destination is at stake where it deletes, or where the sources cannot be looked at. */
function copy({ operands }: Arguments, deletes: boolean): Usage {
  const sources = operands.slice(0, -1);
  const names = textsOf(sources)
    .filter((text) => deletes || REMOTE.test(text))
    .map((text) => (text.endsWith('/') ? '.' : basename(text.replace(REMOTE, ''))));
  return {
    known: false,
    reads: sources.filter(({ text }) => !REMOTE.test(text)),
    destination: { target: operands.at(-1) ?? literal('.'), names },
  };
}

function rsync(args: Word[]): Usage {
  const found = readArguments(args, 'e:f:B:T:M:', 'exclude= include= filter= exclude-from= files-from= rsh= chmod=');
  const deletes = [...found.flags.keys()].some((flag) => /^--del(ete|$)/.test(flag));
  const isOverruled = hasFlag(found, '--include --include-from -f --filter --delete-excluded');
  const excluded = isOverruled ? [] : valuesOf(found, '--exclude');
  const poursOut = found.operands.slice(0, -1).every(({ text }) => /(\/|(^|\/)\.)$/.test(text));
  const descends: Usage['descends'] = (_name, isFolder, inside) =>
    !excluded.some((pattern) => {
      const glob = isFolder ? pattern.replace(/\/$/, '') : pattern;
      return endsIn(glob, poursOut ? `/${inside}` : inside);
    });
  const copies = hasFlag(found, '-a -r -d --archive --recursive --dirs') && !hasFlag(found, '-n --dry-run');
  return { ...copy(found, deletes), descends: copies ? descends : undefined, wayRound: (name) => `--exclude=${name}` };
}

function scp(args: Word[]): Usage {
  const found = readArguments(args, 'c:D:F:i:J:l:o:P:S:X:');
  return { ...copy(found, false), descends: hasFlag(found, '-r') ? () => true : undefined };
}

/** It packs the files that its input names. */
function cpio(args: Word[]): Usage | undefined {
  const packs = hasFlag(readArguments(args, 'H:F:O:I:R:'), '-o -p --create --pass-through');
  return packs ? { known: false, reads: [LATER_ARGUMENT] } : undefined;
}

export function copierUsage(program: string, args: Word[]): Usage | undefined {
  if (/^(g|bsd)?tar$/.test(program)) return tar(args);
  if (/^7z[arz]?$/.test(program)) return sevenZip(args);
  return new Map(Object.entries({ zip, rsync, scp, cpio })).get(program)?.(args);
}
