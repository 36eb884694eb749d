import type { Stats } from 'node:fs';
import type { Patterns } from '../../core/sandbox.ts';
import { statOf } from '../files.ts';
import { runProcess } from '../process.ts';
import { systemProgram } from './bubblewrap.ts';

/** Each one is compared with every path. */
const MAX_SKIPPED = 200;
const MAX_SECONDS = 60;
/** A command could open such a folder again, and no search has seen what it holds. */
const CLOSED = '-type d ! -perm -500'.split(' ');
const MAY_BE_LINKED = ['(', ...'-type f -links +1 -o'.split(' '), ...CLOSED, ')'];

/** It follows no link. Rejects unless it has got to the end, since the walls would lack what it has missed. */
export async function find(folders: string[], test: string[], seconds = MAX_SECONDS): Promise<string[]> {
  const run = { cwd: '/', env: {}, keepBytes: Infinity, timeoutMs: seconds * 1000 };
  const { code, stdout, timedOut } = await runProcess(
    systemProgram('find') ?? '/usr/bin/find',
    [...folders, ...test],
    run,
  );
  if (timedOut)
    throw new Error(
      `It was not run: the sandbox could not search ${folders.join(', ')} in ${seconds} s. Start in a smaller folder, or leave auto mode.`,
    );
  // 1 is for a folder that is closed or gone.
  if (code > 1) throw new Error(`It was not run: find ended with ${code} while searching the working folders.`);
  return stdout.split('\0').slice(0, -1);
}

/** What the rules cover in `folders`, outside `.git`. With `orClosed`, also the folders that cannot be searched. */
export async function findCovered(
  folders: string[],
  { clues, covers }: Patterns,
  orClosed: boolean,
): Promise<string[]> {
  if (folders.length === 0) return [];
  const named = ['(', ...clues.flatMap((clue) => ['-o', '-ipath', `*${clue}*`]).slice(1), ')', '-print0'];
  const closed = orClosed ? [...CLOSED, '-print0', '-o'] : [];
  const found = await find(folders, ['-name', '.git', '-prune', '-o', ...closed, ...named]);
  return found.filter((path) => covers(path) || (orClosed && isClosed(statOf(path))));
}

const isClosed = (stats?: Stats): boolean => Boolean(stats?.isDirectory() && (stats.mode & 0o500) !== 0o500);

/** The files in `folders` that have a hard link neither there nor in `caches`, and the folders that cannot be searched. */
export async function findLinkedOutside(folders: string[], skipped: string[], caches: string[]): Promise<string[]> {
  const names = new Map<string, number>();
  const count = (paths: string[]): { path: string; isShared(): boolean }[] =>
    [...new Set(paths)].flatMap((path) => {
      const stats = statOf(path);
      if (!stats) return [];
      const [inode, links] = [`${stats.dev} ${stats.ino}`, stats.isFile() ? stats.nlink : Infinity];
      names.set(inode, (names.get(inode) ?? 0) + 1);
      return { path, isShared: () => names.get(inode) !== links };
    });
  const skips = skipped.slice(0, MAX_SKIPPED).map((path) => path.replace(/[\\*?[]/g, '\\$&'));
  const test = [...MAY_BE_LINKED, '-print0'];
  const files = count(await find(folders, [...skips.flatMap((path) => ['-path', path, '-prune', '-o']), ...test]));
  if (files.some((file) => file.isShared())) count(await find(caches, test));
  return files.flatMap((file) => (file.isShared() ? file.path : []));
}
