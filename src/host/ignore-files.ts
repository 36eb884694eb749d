import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { attempt, findRepositoryRoot, foldersDownTo, isInside, readText } from './files.ts';
import { commonFolderOf } from './git.ts';

/** The ignore files in force in a folder, outermost first. One that holds no rule has no matcher. */
export type Rules = readonly { folder: string; matcher(this: void): Ignore | undefined }[];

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
  let known: [Ignore?] | undefined;
  function read(): [Ignore?] {
    // Without these rules more is covered, not less.
    const text = attempt(() => readText(file)) ?? '';
    return /^[^#\n]/m.test(text)
      ? [attempt(() => ignore({ ignorecase: false, allowRelativePaths: true }).add(text))]
      : [];
  }
  return { folder, matcher: () => (known ??= read())[0] };
}

/** The rules from the repository's folders above `root`, less any that would hide `root` itself. */
export function rulesAbove(root: string, names?: string[]): Rules {
  const repository = findRepositoryRoot(root) ?? root;
  return foldersDownTo(root)
    .filter((folder) => folder !== root && isInside(repository, folder))
    .reduce<Rules>((rules, folder) => rulesIn(folder, rules, (name) => existsSync(join(folder, name)), names), [])
    .filter(({ folder, matcher }) => !matcher()?.ignores(`${relative(folder, root)}/`));
}

/** A folder's path ends in a slash. */
export function isIgnored(path: string, rules: Rules): boolean {
  for (const { folder, matcher } of rules.toReversed()) {
    const verdict = matcher()?.test(path.slice(folder === '/' ? 1 : folder.length + 1));
    if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
  }
  return false;
}
