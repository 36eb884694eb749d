import { basename, resolve } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { MB } from '../../core/size.ts';
import { findRepositoryRoot, readIfOrdinary, realPath, statOf } from '../../host/files.ts';
import { runProcess } from '../../host/process.ts';
import { tarArguments } from './copiers.ts';
import { gitCallIn, subcommandIn } from './git.ts';
import { type Arguments, hasFlag, readArguments, valuesOf } from './options.ts';
import { likelyUsage } from './programs.ts';
import { literal, type Part, pathOf, programOf, textsOf, type Word } from './script.ts';

// Archives and patches name the files that they overwrite, so they are read first.

/** What a command writes into a folder. Without `names`, it may be anything. */
export interface Unpacked {
  folder: string;
  names?: string[];
}

interface Call {
  part: Part;
  args: Word[];
  pathOf(this: void, text: string): string;
  /** Undefined unless the file is there now, and stays as it is until the command reads it. */
  source(this: void, text: string | undefined): string | undefined;
}

const MAX_PATCH_BYTES = 64 * MB;
const PATCH_HEADER =
  /^(?:diff --git (\S+) (\S+)|(?:---|\+\+\+|\*\*\*|Index:|(?:rename|copy) (?:from|to)) ([^\t\n]+)(?:\t.*)?)$/gm;

const folderIn = (found: Arguments, flags: string, { pathOf }: Call): string =>
  valuesOf(found, flags).reduce((from, to) => (/^[/~]/.test(to) ? pathOf(to) : `${from}/${to}`), pathOf('.'));
const stripped = (name: string, count: number): string => name.split(/\/+/).slice(count).join('/');

/** Nobody has approved anything yet, so only the system's own programs run. */
async function listing(program: string, args: string[]): Promise<string[] | undefined> {
  const run = { cwd: '/', env: { PATH: '/usr/bin:/bin', LC_ALL: 'C.UTF-8' }, timeoutMs: 10_000, keepBytes: 2 ** 28 };
  const exit = await runProcess(program, args, run).catch(() => undefined);
  // An escaped name is not the file's.
  return exit?.code === 0 && !exit.stdout.includes('\\') ? exit.stdout.split('\n') : undefined;
}

async function tar(call: Call): Promise<Unpacked | undefined> {
  const found = tarArguments(call.args);
  if (!hasFlag(found, '-x --extract --get') || hasFlag(found, '-O --to-stdout')) return undefined;
  const folder = folderIn(found, '-C --directory', call);
  const archive = call.source(valuesOf(found, '-f --file').at(-1) ?? inputFile(call.part));
  const [strip] = [...found.flags].find(([flag]) => flag.startsWith('--strip')) ?? [];
  if (!archive || hasFlag(found, '-s --transform --xform --one-top-level')) return { folder };
  const excluded = valuesOf(found, '--exclude').map((pattern) => `--exclude=${pattern}`);
  const names = await listing('tar', ['-tf', archive, ...excluded, '--', ...textsOf(found.operands)]);
  const count = Number(valuesOf(found, strip ?? '').at(-1) ?? 0);
  // Tar drops a leading slash, unless it is told not to.
  const prefix = hasFlag(found, '-P --absolute-names') ? '' : './';
  return { folder, names: names?.map((name) => prefix + stripped(name, count)) };
}

async function unzip(call: Call): Promise<Unpacked | undefined> {
  const found = readArguments(call.args, 'd:P:O:I:');
  if (hasFlag(found, '-l -t -p -c -v -z -Z')) return undefined;
  const [first, ...members] = found.operands;
  const chosen = textsOf(call.args.filter((word) => word.text === '-x' || members.includes(word)));
  const archive = !hasFlag(found, '-C') && call.source(first?.text);
  const names = archive ? await listing('unzip', ['-Z1', archive, ...chosen]) : undefined;
  return {
    folder: folderIn(found, '-d', call),
    names: names?.map((name) => `./${hasFlag(found, '-j') ? basename(name) : name.replace(/(?<![^/])\.\.\//g, '')}`),
  };
}

const inputFile = ({ redirects }: Part): string | undefined =>
  redirects.findLast(({ access }) => access === 'read')?.target.text;

/** `strip` is how many folders are dropped from a name. Without it, any number may be. */
function patched({ part, source }: Call, files: string[], strip: string | undefined): string[] | undefined {
  const read = (name: string | undefined): string | undefined => readIfOrdinary(source(name) ?? '', MAX_PATCH_BYTES);
  const typed = part.input?.dynamic ? undefined : part.input?.text;
  const texts =
    files.length > 0 ? files.map((name) => (name === '-' ? typed : read(name))) : [typed ?? read(inputFile(part))];
  const headers = texts.map((text = '') => [...text.matchAll(PATCH_HEADER)].flatMap((header) => header.slice(1)));
  // A name may end at a space, before a date.
  const names = headers.flat().flatMap((name) => (name ? [name, name.replace(/ .*/, '')] : []));
  if (headers.some(({ length }) => length === 0) || names.some((name) => /^".*\\/.test(name))) return undefined;
  // A rename's names lack the first folder.
  const counts = (name: string): number[] => (strip ? [+strip, Math.max(+strip - 1, 0)] : [...name.split('/').keys()]);
  return names.flatMap((name) => counts(name).map((count) => stripped(name.replaceAll('"', ''), count)));
}

function patch(call: Call): Unpacked | undefined {
  const found = readArguments(call.args, 'p:i:d:o:r:B:D:F:V:Y:z:g:', 'strip= input= directory= output=');
  if (hasFlag(found, '--dry-run')) return undefined;
  const folder = folderIn(found, '-d --directory', call);
  const [target, ...rest] = textsOf(found.operands);
  const output = valuesOf(found, '-o --output').at(-1) ?? target;
  const files = [...rest, ...valuesOf(found, '-i --input')].map((name) => resolve(folder, name));
  return { folder, names: output ? [output] : patched(call, files, valuesOf(found, '-p --strip').at(-1)) };
}

function gitPatch(call: Call): Unpacked | undefined {
  const git = gitCallIn(call.part);
  const [, args] = subcommandIn(call.part, new Set(['apply', 'am']));
  if (!git || !args) return undefined;
  const found = readArguments(args, 'p:C:', 'directory= exclude= include= whitespace=');
  const onlyLooks = hasFlag(found, '--check --stat --numstat --summary') && !hasFlag(found, '--apply');
  if (onlyLooks || hasFlag(found, '--cached --continue --abort --skip --quit --show-current-patch')) return undefined;
  const here = realPath(call.pathOf(git.folder.text));
  const files = textsOf(found.operands).map((name) => (/^(-$|~)/.test(name) ? name : resolve(here, name)));
  const folder = findRepositoryRoot(here) ?? here;
  // Only a patch in git's own format starts at the root.
  const starts = [folder, here].map((start) => resolve(start, ...valuesOf(found, '--directory')));
  const names = patched(call, files, valuesOf(found, '-p').at(-1) ?? '1');
  return { folder, names: names?.flatMap((name) => starts.map((start) => resolve(start, name))) };
}

/** These are not listed. */
function other(call: Call): Unpacked | undefined {
  const [program, words] = [programOf(call.part.words), textsOf(call.args)];
  const unpacks =
    program === 'cpio'
      ? hasFlag(readArguments(call.args, 'H:F:I:R:D:'), '-i --extract')
      : /^(7z[arz]?|unrar|rar|jar|ar)$/.test(program) && /^-?(e$|\w*x)|^--extract/.test(words[0] ?? '');
  const output = words.findLast((text) => /^-o./.test(text) && program.startsWith('7z'));
  return unpacks ? { folder: call.pathOf(output?.slice(2) ?? '.') } : undefined;
}

const READERS = new Map(Object.entries({ tar, gtar: tar, bsdtar: tar, unzip, patch, git: gitPatch }));

/** The words that may name a file that the part writes. A look at a patch or an archive often comes first. */
function mayWrite({ words, redirects }: Part): Word[] {
  const usage = likelyUsage(words);
  const onlyLooks =
    (usage?.known && !usage.writes) || /^(git apply|patch|unzip|tar -?[vz]*t)/.test(textsOf(words).join(' '));
  return [
    ...(onlyLooks ? [] : words),
    ...redirects.flatMap(({ access, target }) => (access === 'write' ? target : [])),
  ];
}

/** For one of the folders that it may run in. `earlier` are the parts before it. */
export async function unpackedBy(
  part: Part,
  cwd: string,
  home: string,
  earlier: Part[],
): Promise<Unpacked | undefined> {
  const pathFor = (text: string): string => pathOf({ ...literal(text), dynamic: true }, cwd, home);
  const mentioned = earlier.flatMap(mayWrite);
  const source: Call['source'] = (text = '-') => {
    const isKept = text !== '-' && !mentioned.some((word) => word.text.includes(basename(text)));
    return isKept && attempt(() => statOf(realPath(pathFor(text)))?.isFile()) ? pathFor(text) : undefined;
  };
  const read = READERS.get(programOf(part.words)) ?? other;
  return read({ part, args: part.words.slice(1), pathOf: pathFor, source });
}
