import { statOf } from '../files.ts';
import { runProcess } from '../process.ts';
import { systemProgram } from './bubblewrap.ts';

/** Each one is compared with every path. */
const MAX_SKIPPED = 200;

/** It follows no link, and enters neither `.git` nor `skipped`. */
export async function findPaths(folders: string[], skipped: string[] = [], test: string[] = []): Promise<string[]> {
  const skips = skipped.slice(0, MAX_SKIPPED).flatMap((path) => ['-o', '-path', path.replace(/[\\*?[]/g, '\\$&')]);
  const args = [...folders, '(', '-name', '.git', ...skips, ')', '-prune', '-o', ...test, '-print0'];
  const { code, stdout } = await runProcess(systemProgram('find') ?? '/usr/bin/find', args, {
    cwd: '/',
    env: {},
    keepBytes: Infinity,
  });
  // 1 is for a folder that is closed or gone.
  if (code > 1) throw new Error(`It was not run: find ended with ${code} while searching the working folders.`);
  return [...new Set(stdout.split('\0').slice(0, -1))];
}

const MAY_BE_LINKED = '( -type f -links +1 -o -type d ! -perm -500 )'.split(' ');

/** The files in `folders` that have a hard link neither there nor in `caches`, and the folders that cannot be searched. */
export async function findLinkedOutside(folders: string[], skipped: string[], caches: string[]): Promise<string[]> {
  const names = new Map<string, number>();
  const count = (paths: string[]): { path: string; isShared(): boolean }[] =>
    paths.flatMap((path) => {
      const stats = statOf(path);
      if (!stats) return [];
      const [inode, links] = [`${stats.dev} ${stats.ino}`, stats.isFile() ? stats.nlink : Infinity];
      names.set(inode, (names.get(inode) ?? 0) + 1);
      return { path, isShared: () => names.get(inode) !== links };
    });
  const files = count(await findPaths(folders, skipped, MAY_BE_LINKED));
  if (files.some((file) => file.isShared())) count(await findPaths(caches, [], MAY_BE_LINKED));
  return files.flatMap((file) => (file.isShared() ? file.path : []));
}
