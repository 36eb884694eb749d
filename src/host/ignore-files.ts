import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { attempt, findRepositoryRoot, foldersDownTo, isInside, readText } from './files.ts';
import { commonFolderOf } from './git.ts';

/** The ignore files in force in a folder, outermost first. */
export type Rules = readonly { folder: string; matcher(this: void): Ignore }[];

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
  let known: Ignore | undefined;
  const empty = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });
  // Without these rules more is covered, not less.
  return { folder, matcher: () => (known ??= attempt(() => empty().add(readText(file))) ?? empty()) };
}

/** The rules from the repository's folders above `root`, less any that would hide `root` itself. */
export function rulesAbove(root: string, names?: string[]): Rules {
  const repository = findRepositoryRoot(root) ?? root;
  return foldersDownTo(root)
    .filter((folder) => folder !== root && isInside(repository, folder))
    .reduce<Rules>((rules, folder) => rulesIn(folder, rules, (name) => existsSync(join(folder, name)), names), [])
    .filter(({ folder, matcher }) => !matcher().ignores(`${relative(folder, root)}/`));
}

/** A folder's path ends in a slash. */
export function isIgnored(path: string, rules: Rules): boolean {
  for (const { folder, matcher } of rules.toReversed()) {
    const { ignored, unignored } = matcher().test(path.slice(folder.length).replace(/^\//, ''));
    if (ignored || unignored) return ignored;
  }
  return false;
}
