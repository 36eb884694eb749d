import { cpSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ignore from 'ignore';
import { isInside, readText, realPath, sameContent, stampOf } from './files.ts';

export type Git = (folder: string, ...args: string[]) => Promise<string>;

/** By relative path, the stamp of each copy as it was made. */
export type Copies = Map<string, string>;

const LIST = '.worktreeinclude';

async function listIgnored(git: Git, root: string): Promise<string[]> {
  return (await git(root, 'ls-files', '-z', '--others', '--ignored', '--exclude-standard')).split('\0').slice(0, -1);
}

/** Copies the files that git ignores and `.worktreeinclude` lists, less those in `holder`, the worktrees' folder. */
export async function copyIncluded(git: Git, from: string, root: string, holder: string): Promise<Copies> {
  const copies: Copies = new Map();
  if (!existsSync(join(from, LIST))) return copies;
  const list = ignore({ ignorecase: false, allowRelativePaths: true }).add(readText(join(from, LIST)));
  // A name that ends in a slash is another repository.
  const isWanted = (name: string): boolean => !name.endsWith('/') && !name.startsWith(holder) && list.ignores(name);
  for (const name of (await listIgnored(git, from)).filter(isWanted)) {
    const target = join(root, name);
    if (existsSync(target) || !isInside(root, realPath(dirname(target)))) continue;
    cpSync(join(from, name), target, { recursive: true, verbatimSymlinks: true });
    copies.set(name, stampOf(target));
  }
  return copies;
}

export async function ignoresOnlyCopies(git: Git, root: string, copies: Copies): Promise<boolean> {
  if (copies.size === 0) return false;
  const ignored = await listIgnored(git, root);
  return ignored.every((name) => sameContent(copies.get(name) ?? '', stampOf(join(root, name))));
}
