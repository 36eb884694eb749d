import type { Places } from '../../config/places.ts';
import { entriesOf, isDirectory } from '../../host/files.ts';
import type { Access } from '../paths.ts';
import { matchesWildcards } from '../patterns.ts';
import type { Usage } from './programs.ts';
import { type Part, pathOf, type Word } from './script.ts';

/** One file that a command reads or writes. */
export interface Touch {
  access: Access;
  word: Word;
  /** Absent when the word does not tell. */
  path?: string;
}

const MAX_GLOB_ENTRIES = 20_000;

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
  const { reads, writes, destination } = usage ?? {};
  const arrivals = touchesOf(config, cwds, 'write', destination && [destination.target]).flatMap((touch) =>
    touch.path && isDirectory(touch.path)
      ? (destination?.names ?? []).map((name) => ({ ...touch, path: `${touch.path}/${name}` }))
      : touch,
  );
  return [...touchesOf(config, cwds, 'read', reads), ...touchesOf(config, cwds, 'write', writes), ...arrivals];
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
