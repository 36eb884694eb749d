import { dirname, join, resolve } from 'node:path';
import { isDirectory, readIfOrdinary, realPath } from './files.ts';

// What a checkout's `.git` tells without a process.

export interface GitFolders {
  /** The `.git` in the checkout, which may be a file that points elsewhere. */
  entry: string;
  own: string;
  /** Holds the history. It differs from `own` in a worktree. */
  common: string;
}

/** A checkout's own git folder: its `.git`, or where that points if it is a file. It need not exist. */
export function gitFolderOf(root: string): string {
  const entry = join(root, '.git');
  const pointer = readIfOrdinary(entry);
  return pointer ? resolve(root, pointer.slice('gitdir:'.length).trim()) : entry;
}

/** The git folder that a worktree shares with its main checkout. Any other checkout has only its own. */
export function commonFolderOf(root: string): string {
  const own = gitFolderOf(root);
  const pointer = join(own, 'commondir');
  return resolve(own, readIfOrdinary(pointer)?.trim() ?? '');
}

/** The real path that one of git's pointer files names. */
export function pathIn(file: string, pattern = /^(.+)$/m): string | undefined {
  const named = pattern.exec(readIfOrdinary(file) ?? '')?.[1];
  return named && realPath(resolve(dirname(file), named.trim()));
}

/** Git follows a `commondir` anywhere. A command could plant one, so this does only in a worktree's folder. */
export function gitFoldersOf(entry: string): GitFolders | undefined {
  const own = isDirectory(entry) ? realPath(entry) : pathIn(entry, /^gitdir:(.+)$/m);
  if (!own || !isDirectory(own)) return undefined;
  const isWorktree = /\/worktrees\/[^/]+$/.test(own) && !isDirectory(entry);
  return { entry, own, common: (isWorktree && pathIn(join(own, 'commondir'))) || own };
}

/** Where a merge or rebase names the uncommitted work that it has put aside. */
export function autostashFilesOf(root: string): string[] {
  const folder = gitFolderOf(root);
  return ['MERGE_AUTOSTASH', 'rebase-merge/autostash', 'rebase-apply/autostash'].map((name) => join(folder, name));
}

export function pendingAutostash(root: string): string | undefined {
  return autostashFilesOf(root).flatMap((file) => readIfOrdinary(file)?.match(/^[\da-f]+/) ?? [])[0];
}
