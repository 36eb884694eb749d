import { cpSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isInside, realPath, sameContent, stampOf } from './files.ts';

export type Git = (folder: string, ...args: string[]) => Promise<string>;

/** By relative path, the stamp of each copy as it was made. */
export type Copies = Map<string, string>;

const LIST = '.worktreeinclude';

async function listUntracked(git: Git, root: string, ...flags: string[]): Promise<string[]> {
  return (await git(root, 'ls-files', '-z', '--others', '--ignored', ...flags)).split('\0').slice(0, -1);
}

/** Copies the files that git ignores and `.worktreeinclude` lists, less those in `holder`, the worktrees' folder. */
export async function copyIncluded(git: Git, from: string, root: string, holder: string): Promise<Copies> {
  const copies: Copies = new Map();
  if (!existsSync(join(from, LIST))) return copies;
  const listed = await listUntracked(git, from, `--exclude-from=${LIST}`);
  const ignored = new Set(await listUntracked(git, from, '--exclude-standard'));
  // A name that ends in a slash is another repository.
  for (const name of listed.filter((name) => ignored.has(name) && !name.endsWith('/') && !name.startsWith(holder))) {
    const target = join(root, name);
    if (existsSync(target) || !isInside(root, realPath(dirname(target)))) continue;
    cpSync(join(from, name), target, { recursive: true, verbatimSymlinks: true });
    copies.set(name, stampOf(target));
  }
  return copies;
}

export async function ignoresOnlyCopies(git: Git, root: string, copies: Copies): Promise<boolean> {
  if (copies.size === 0) return false;
  const ignored = await listUntracked(git, root, '--exclude-standard');
  return ignored.every((name) => sameContent(copies.get(name) ?? '', stampOf(join(root, name))));
}
