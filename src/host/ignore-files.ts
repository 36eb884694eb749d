import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import ignore from 'ignore';
import { attempt } from '../core/errors.ts';
import { findRepositoryRoot, foldersDownTo, isInside, readText } from './files.ts';
import { commonFolderOf } from './git-folders.ts';

/** Whether one file's rules ignore a path below its folder. Undefined where they say nothing of it. */
type Judge = (route: string) => boolean | undefined;

/** The ignore files in force in a folder, outermost first. */
export type Rules = readonly { folder: string; ignores: Judge }[];

const REPOSITORY_DATA = new Set(['.git', '.hg', '.svn', '.jj']);

export function isRepositoryData(name: string): boolean {
  return REPOSITORY_DATA.has(name);
}

/** A nested repository starts afresh, as it does in git. */
export function rulesIn(folder: string, outer: Rules, has: (name: string) => boolean, names = ['.gitignore']): Rules {
  const isRepository = has('.git');
  const own = names.filter(has);
  if (!isRepository && own.length === 0) return outer;
  const files = [...(isRepository ? [join(commonFolderOf(folder), 'info/exclude')] : []), ...own];
  return [...(isRepository ? [] : outer), ...files.map((file) => rulesFrom(folder, resolve(folder, file)))];
}

/** Reads the file at the first question, since a scan that meets no new folder has none. */
export function rulesFrom(folder: string, file: string): Rules[number] {
  let judge: Judge | undefined;
  // Without these rules more is covered, not less.
  return { folder, ignores: (route) => (judge ??= attempt(() => judgeOf(readText(file))) ?? judgeOf(''))(route) };
}

/** The library tries each rule in turn, and most paths can be passed with one look for the rules' plain parts. */
export function judgeOf(text: string): Judge {
  const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
  const parts = text
    .split('\n')
    .filter((line) => /^(?!#)\s*\S/.test(line))
    .map((rule) => {
      const plain = rule.replace(/^!|[[\\].*/gs, '').split(/[*?/\s]/);
      return plain.reduce((most, part) => (part.length > most.length ? part : most)).replace(/[$()+.\]^{|}]/g, '\\$&');
    });
  const mayMatch = new RegExp(parts.join('|'));
  return (route) => {
    if (parts.length === 0 || !mayMatch.test(route)) return undefined;
    const { ignored, unignored } = matcher.test(route);
    return ignored || unignored ? ignored : undefined;
  };
}

/** The rules from the repository's folders above `root`, less any that would hide `root` itself. */
export function rulesAbove(root: string, names?: string[]): Rules {
  const repository = findRepositoryRoot(root) ?? root;
  return foldersDownTo(root)
    .filter((folder) => folder !== root && isInside(repository, folder))
    .reduce<Rules>((rules, folder) => rulesIn(folder, rules, (name) => existsSync(join(folder, name)), names), [])
    .filter(({ folder, ignores }) => !ignores(`${relative(folder, root)}/`));
}

/** A folder's path ends in a slash. */
export function isIgnored(path: string, rules: Rules): boolean {
  for (const { folder, ignores } of rules.toReversed()) {
    const verdict = ignores(path.slice(folder === '/' ? 1 : folder.length + 1));
    if (verdict !== undefined) return verdict;
  }
  return false;
}
