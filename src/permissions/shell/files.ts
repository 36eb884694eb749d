import { type Dirent, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { displayPath } from '../../host/files.ts';
import { type Access, followLinks, isDirectory, type Policy, pathRules, restriction } from '../paths.ts';
import { below, matchesWildcards } from '../patterns.ts';
import type { Verdict } from '../verdict.ts';
import type { Usage } from './programs.ts';
import { pathOf, type Word } from './script.ts';

const MAX_GLOB_ENTRIES = 20_000;
const MAX_TREE_ENTRIES = 100_000;

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** At least what the shell would match, since `?` and `[…]` count as `*`. Undefined when that is too much to list. */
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

/** A question, when a deny or ask rule covers one of the files that a command would come across. */
export function restrictedAmong(policy: Policy, access: Access, files: Iterable<string>): Verdict | undefined {
  const rules = pathRules(policy, access);
  let count = 0;
  for (const file of files) {
    const found = restriction(policy, rules, file);
    if (found)
      return { level: 'confirm', reason: `it reaches ${displayPath(policy.config.cwd, file)}, under ${found.reason}` };
    if (++count > MAX_TREE_ENTRIES) return { level: 'confirm', reason: 'it reaches too many files to check the rules' };
  }
  return undefined;
}

export function restrictedBelow(
  policy: Policy,
  access: Access,
  path: string,
  passes: NonNullable<Usage['descends']>,
): Verdict | undefined {
  const bases = pathRules(policy, access).flatMap((rule) => rule.path?.bases ?? '/');
  if (bases.length === 0 || !isDirectory(path)) return undefined;
  const mayMatter = (folder: string): boolean =>
    policy.worktree !== undefined || bases.some((base) => (below(base, folder) ?? below(folder, base)) !== undefined);
  function* walk(): Generator<string> {
    const folders = [followLinks(path)];
    for (const folder of folders) {
      for (const entry of mayMatter(folder) ? entriesOf(folder) : []) {
        if (!passes(entry.name, entry.isDirectory())) continue;
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
        else yield join(folder, entry.name);
      }
    }
  }
  return restrictedAmong(policy, access, walk());
}
