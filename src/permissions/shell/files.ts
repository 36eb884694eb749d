import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Places } from '../../config/places.ts';
import { entriesOf, isDirectory } from '../../host/files.ts';
import { type Access, followLinks, judgePath, type Policy, pathRules, restriction } from '../paths.ts';
import { matchesWildcards } from '../patterns.ts';
import { strongest, type Verdict } from '../verdict.ts';
import { zipExclusions } from './copiers.ts';
import type { Usage } from './programs.ts';
import { type Part, pathOf, programOf, type Word } from './script.ts';

/** One file that a command reads or writes. */
export interface Touch {
  access: Access;
  word: Word;
  /** Absent when the word does not tell. */
  path?: string;
  onlyLists?: boolean;
}

const MAX_GLOB_ENTRIES = 20_000;
const MAX_TREE_ENTRIES = 100_000;
/** An ordinary project holds more in these than a walk's usual limit, so their entries count for less. */
const DEPENDENCIES = { path: /\/(node_modules|site-packages|vendor|target)(\/|$)/, weight: 0.2 };

export function touchesOf({ home }: Places, cwds: string[], access: Access, words: Word[] = []): Touch[] {
  return cwds.flatMap((cwd) =>
    words.flatMap((word): Touch[] => {
      if (access === 'read' && (word.text === '/dev/null' || word.text === '-')) return [];
      const matches = word.glob ? expandGlob(word, cwd, home) : [];
      const known = [pathOf(word, cwd, home), ...(matches ?? [])].map((path) => ({ access, word, path }));
      return matches && !word.dynamic ? known : [...known, { access, word }];
    }),
  );
}

export function redirectTouches(config: Places, { redirects, cwds }: Part): Touch[] {
  return redirects.flatMap(({ access, target }) => touchesOf(config, cwds, access, [target]));
}

export function usageTouches(config: Places, cwds: string[], usage: Usage | undefined): Touch[] {
  const { reads, writes, destination, onlyLists } = usage ?? {};
  const arrivals = touchesOf(config, cwds, 'write', destination && [destination.target]).flatMap((touch) =>
    touch.path && isDirectory(touch.path)
      ? (destination?.names ?? []).map((name) => ({ ...touch, path: `${touch.path}/${name}` }))
      : touch,
  );
  const read = touchesOf(config, cwds, 'read', reads).map((touch) => ({ ...touch, onlyLists }));
  return [...read, ...touchesOf(config, cwds, 'write', writes), ...arrivals];
}

/** A rule guards what a file holds. Its name and size are open to whoever may list its folder. */
export function judgeTouched(policy: Policy, { access, onlyLists }: Touch, path: string): Verdict {
  const names = onlyLists && !isDirectory(path) ? [resolve(path), followLinks(path)] : [];
  const isGuarded = names.length > 0 && restriction(policy, pathRules(policy, access), ...names);
  const byFolder = isGuarded && strongest(names.map((name) => judgePath(policy, access, dirname(name))));
  return byFolder || judgePath(policy, access, path);
}

/** The arguments, less those that tell the program what to leave out. */
function withoutExclusions(words: Word[]): Word[] {
  const program = programOf(words);
  const ofZip = /^(un)?zip$/.test(program) ? zipExclusions(words) : [];
  const isCleaning = program === 'git' && words.some(({ text }) => text === 'clean');
  return words.filter((word, at) => {
    const [negation = '', flag = ''] = [words[at - 2]?.text, words[at - 1]?.text];
    const isExcluded =
      word.text.startsWith('--exclude=') ||
      flag === '--exclude' ||
      (isCleaning && /^-[a-zA-Z]*e$/.test(flag)) ||
      (program === 'find' && /^(!|-not) -i?(name|path)$/.test(`${negation} ${flag}`));
    return at > 0 && !isExcluded && !ofZip.includes(word);
  });
}

/** Any program may read a file that it is given, also as `--flag=file` or `@file`. */
export function filesNamedBy(config: Places, { words, cwds }: Part): string[] {
  const named = withoutExclusions(words).map((word) => ({ ...word, text: word.text.replace(/^([\w-]+=)?@?/, '') }));
  return touchesOf(config, cwds, 'read', named).flatMap(({ path }) =>
    path && existsSync(path) ? [resolve(path), followLinks(path)] : [],
  );
}

/** The files in and below those of `paths` that are folders, as far as their names pass. Undefined for too many. */
export function filesBelow(
  paths: string[],
  passes: NonNullable<Usage['descends']>,
  enters: (folder: string) => boolean = () => true,
): string[] | undefined {
  const files: string[] = [];
  const folders = paths.filter(isDirectory).map((path) => ({ folder: followLinks(path), inside: '' }));
  let count = 0;
  for (const { folder, inside } of folders) {
    const entries = (enters(folder) ? entriesOf(folder) : []).filter((one) =>
      passes(one.name, one.isDirectory(), inside + one.name),
    );
    count += entries.length * (DEPENDENCIES.path.test(folder) ? DEPENDENCIES.weight : 1);
    if (count > MAX_TREE_ENTRIES) return undefined;
    // `join` would take longer than the listing.
    const prefix = folder === '/' ? '/' : `${folder}/`;
    for (const entry of entries) {
      if (entry.isDirectory()) folders.push({ folder: prefix + entry.name, inside: `${inside}${entry.name}/` });
      else files.push(prefix + entry.name);
    }
  }
  return files;
}

/**
 * At least what the shell would match, since `?` and `[…]` count as `*`. Undefined when that is too much to list.
 * Fast-glob would resolve `..` before links are followed, and never lets `.*` match it.
 */
export function expandGlob(word: Word, cwd: string, home: string): string[] | undefined {
  const whole = pathOf(word, cwd, home);
  const start = [cwd, home].find((folder) => whole.startsWith(`${folder}/`)) ?? '';
  let paths = [start];
  let listed = 0;
  for (const segment of whole.slice(start.length + 1).split('/')) {
    const pattern = segment.replace(/\[.*\]|\?/gs, '*');
    const matched: string[] = [];
    for (const folder of paths) {
      // Older versions of bash let `.*` match `..`.
      const names = pattern.includes('*') ? ['..', ...entriesOf(`${folder}/`).map(({ name }) => name)] : undefined;
      listed += names?.length ?? 0;
      if (listed > MAX_GLOB_ENTRIES) return undefined;
      const found = names?.filter((name) => (name[0] !== '.' || pattern[0] === '.') && matchesWildcards(pattern, name));
      for (const name of found ?? [segment]) matched.push(`${folder}/${name}`);
    }
    paths = matched;
  }
  return paths;
}
