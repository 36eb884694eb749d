import { existsSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { findRepositoryRoot, foldersDownTo, isInside, readText } from '../../host/files.ts';

/** The ignore files in force in a folder, outermost first. */
export type Rules = readonly { folder: string; matcher: Ignore }[];

/** Left out with or without a `.gitignore`. The worktrees belong to other conversations. */
const NEVER_SCANNED = /\/(node_modules|\.venv|__pycache__|\.(claude|mini-agent)\/worktrees)$/;
const REPOSITORY_DATA = new Set(['.git', '.hg', '.svn', '.jj']);

export function isRepositoryData(name: string): boolean {
  return REPOSITORY_DATA.has(name);
}

/** A nested repository starts afresh, as it does in git. */
export function rulesIn(folder: string, outer: Rules, has: (name: string) => boolean): Rules {
  const isRepository = has('.git');
  const rules = isRepository ? [] : [...outer];
  for (const file of [...(isRepository ? ['.git/info/exclude'] : []), ...(has('.gitignore') ? ['.gitignore'] : [])]) {
    try {
      const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(readText(join(folder, file)));
      rules.push({ folder, matcher });
    } catch {
      // Without these rules more is covered, not less.
    }
  }
  return rules;
}

/** The rules from the repository's folders above `root`, less any that would hide `root` itself. */
export function rulesAbove(root: string): Rules {
  const repository = findRepositoryRoot(root) ?? root;
  return foldersDownTo(root)
    .filter((folder) => folder !== root && isInside(repository, folder))
    .reduce<Rules>((rules, folder) => rulesIn(folder, rules, (name) => existsSync(join(folder, name))), [])
    .filter(({ folder, matcher }) => !matcher.ignores(`${relative(folder, root)}/`));
}

/** Only folders are ever left out: an ignored file such as `.env` is the hardest kind to get back. */
export function isIgnoredFolder(path: string, rules: Rules): boolean {
  if (NEVER_SCANNED.test(path) || isRepositoryData(basename(path))) return true;
  for (const { folder, matcher } of rules.toReversed()) {
    const { ignored, unignored } = matcher.test(`${relative(folder, path)}/`);
    // Projects often ignore a repository that they work in side by side with their own.
    if (ignored || unignored) return ignored && !existsSync(join(path, '.git'));
  }
  return false;
}
