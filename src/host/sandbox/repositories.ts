import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../../core/errors.ts';
import type { Confinement } from '../../core/sandbox.ts';
import { childrenOf, entriesOf, isInsideAny, readText, realPath, statOf } from '../files.ts';
import { type GitFolders, gitFoldersOf, pathIn } from '../git-folders.ts';

/** Through these, a later git command would run a program. */
export const GIT_GUARDED = ['config', 'config.worktree', 'commondir', 'hooks'];

/** Each is a mount. Past that, one covers them all, and no worktree can be added. */
const MAX_WORKTREES = 30;

/** A command can write a `.git` that points anywhere, so a folder outside counts only if it points back. */
function belongsTo({ entry, own, common }: GitFolders, folders: string[]): boolean {
  if ([own, common].every((path) => isInsideAny(folders, path))) return true;
  if (own !== common) return dirname(dirname(own)) === common && pathIn(join(own, 'gitdir')) === entry;
  return pathIn(join(own, 'config'), /^\s*worktree\s*=(.+)$/m) === dirname(entry);
}

/** The repositories whose `.git` files and folders these are. */
export function repositoriesAt(entries: string[], folders: string[]): GitFolders[] {
  return [...new Set(entries)].flatMap((entry) => gitFoldersOf(entry) ?? []).filter((git) => belongsTo(git, folders));
}

/** Each worktree's folder in the repository, with the `.git` in its checkout. */
export function worktreesOf({ common }: GitFolders): { folder: string; entry: string }[] {
  return childrenOf(join(common, 'worktrees')).map((folder) => ({
    folder,
    entry: pathIn(join(folder, 'gitdir')) ?? '',
  }));
}

/** Git takes any such folder for a repository, whatever its name. */
export function isGitFolder(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  return has('HEAD') && (has('commondir') || (has('objects') && has('refs')));
}

/** The git folders of submodules, which need no checkout yet. A submodule's name may hold slashes. */
export function modulesIn(folder: string): string[] {
  const below = (holder: string): string[] =>
    entriesOf(holder).flatMap((entry) => {
      const path = join(holder, entry.name);
      if (isGitFolder(path)) return entry.isDirectory() ? [path, ...modulesIn(path)] : [path];
      return entry.isDirectory() ? below(path) : [];
    });
  return below(join(folder, 'modules'));
}

/** The parts of a repository that no command may change. */
export function guardedIn({ entry, own, common }: GitFolders): string[] {
  const guarded = [own, common].flatMap((folder) => GIT_GUARDED.map((name) => join(folder, name)));
  const pointers = [...(entry === own ? [] : [entry]), join(own, 'gitdir')];
  return [...new Set([...guarded, join(common, 'objects/pack')].map(realPath)), ...pointers.filter(isPlain)].filter(
    (path) => existsSync(path),
  );
}

const isPlain = (path: string): boolean => statOf(path)?.isSymbolicLink() === false;

/** Whether commands can change the checkout that has this `.git`. */
export function isOpen(entry: string, { folders, readOnly, denied, hidden }: Confinement): boolean {
  if (folders.some((folder) => join(folder, '.git') === entry)) return true;
  return isInsideAny(folders, entry) && !isInsideAny([...readOnly, ...denied, ...hidden], entry);
}

/** A folder that is bound on itself cannot be moved away for another to take its place. */
export function withRepositories(confinement: Confinement, repositories: GitFolders[]): Confinement {
  const writable = repositories.flatMap(({ own, common }) => [common, own, join(common, 'objects')]).filter(isPlain);
  const isInTemp = (entry: string): boolean => entry.startsWith('/tmp/') && !existsSync(entry);
  const ofOthers = repositories.flatMap((git) => {
    const worktrees = worktreesOf(git).filter(
      ({ entry }) => !entry || !(isOpen(entry, confinement) || isInTemp(entry)),
    );
    return worktrees.length > MAX_WORKTREES ? join(git.common, 'worktrees') : worktrees.map(({ folder }) => folder);
  });
  const readOnly = [
    ...repositories.flatMap(guardedIn),
    ...ofOthers.filter((path) => isPlain(path) && !writable.includes(path)),
  ];
  return {
    ...confinement,
    writable: [...new Set([...confinement.writable, ...writable])],
    readOnly: [...new Set([...confinement.readOnly, ...readOnly])],
    fixed: [...confinement.fixed, ...writable, ...readOnly],
  };
}

/** Whether one of these hooks may run in the repository that has this `.git`. */
export function hasHook(entry: string, names: readonly string[]): boolean {
  const folders = [join(gitFoldersOf(entry)?.common ?? entry, 'hooks'), ...namedByGit(entry)];
  return folders.some((folder) => names.some((name) => existsSync(join(folder, name))));
}

/** The hook folders and further settings files that a repository's settings name. */
export function namedByGit(entry: string): string[] {
  const common = gitFoldersOf(entry)?.common;
  if (!common) return [];
  const config = attempt(() => readText(join(common, 'config'))) ?? '';
  return [...config.matchAll(/^\s*(hookspath|path|fsmonitor)\s*=\s*"?([^"\n]+)/gim)].map(([, key, path = '']) =>
    resolve(key === 'path' ? common : dirname(entry), path.trim()),
  );
}
