import {
  closeSync,
  type Dirent,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import type { LockOptions } from 'proper-lockfile';
import { attempt, codeOf } from '../core/errors.ts';
import { onDisk, spelledOut } from './raw-names.ts';

/** UTF-8, or UTF-16 where a BOM says so. The BOM is dropped. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes);
}

/** Reads a configuration or instruction file, with plain line ends. */
export function readText(path: string): string {
  return decodeText(readFileSync(path)).replace(/\r\n?/g, '\n');
}

/** Undefined unless it is an ordinary file of at most `maxBytes` that can be read. A pipe in its place would block. */
export function readIfOrdinary(path: string, maxBytes = Infinity): string | undefined {
  return attempt(() => {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= maxBytes ? readText(path) : undefined;
  });
}

/** Fewer where the file ends first. */
export function readBytes(path: string, offset: number, length: number): Buffer {
  const [bytes, file] = [Buffer.allocUnsafe(length), openSync(path, 'r')];
  try {
    return bytes.subarray(0, readSync(file, bytes, 0, length, offset));
  } finally {
    closeSync(file);
  }
}

export const GONE = 'gone';

/** Changes whenever the file's content does. One `stat`, so it can be taken at every step. */
export function stampOf(path: string): string {
  const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
  return stats ? stampFrom(stats) : GONE;
}

export function stampFrom({ ino, size, mtimeMs, ctimeMs }: Stats): string {
  // A template would keep its pieces, at five times the memory.
  return [ino, size, mtimeMs, ctimeMs].join(':');
}

/** Of a link itself, and not of its target. Undefined when nothing can be seen there. */
export function statOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(onDisk(path), { throwIfNoEntry: false }));
}

/** No link, and with none on its way. */
export function isPlainFile(path: string): boolean {
  return Boolean(statOf(path)?.isFile()) && realPath(path) === path;
}

/** True when two stamps differ at most by a change of mode, owner or links. */
export function sameContent(one: string, other: string): boolean {
  const withoutCtime = (stamp: string): string => stamp.replace(/:[^:]*$/, '');
  return withoutCtime(one) === withoutCtime(other);
}

/** Follows links as far as the path exists. */
export function realPath(path: string): string {
  const parent = dirname(path);
  // Many paths are missing, and an error costs far more than this look.
  const real = existsSync(path) ? attempt(() => realpathSync.native(path)) : undefined;
  return real ?? (parent === path ? path : join(realPath(parent), basename(path)));
}

/** Takes a tree's size out of `left`, unless it does not fit. It stops counting at the limit. */
export function afford(root: string, left: { bytes: number; paths: number }): boolean {
  const queue = [root];
  let bytes = 0;
  for (const path of queue) {
    const stats = statOf(path);
    if (stats?.isDirectory()) for (const { name } of entriesOf(path)) queue.push(join(path, name));
    else bytes += stats?.size ?? 0;
    if (bytes > left.bytes || queue.length > left.paths) return false;
  }
  left.bytes -= bytes;
  left.paths -= queue.length;
  return true;
}

/** The size of a file, or of all the files in a folder. It follows no link. */
export function bytesUnder(path: string): number {
  const stats = statOf(path);
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return childrenOf(path).reduce((sum, child) => sum + bytesUnder(child), 0);
}

export function isDirectory(path: string): boolean {
  return attempt(() => statSync(path).isDirectory()) ?? false;
}

/** Empty for a folder that cannot be listed. */
export function entriesOf(folder: string): Dirent[] {
  return attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** For the many names of a listing, which need no normalising. A template would keep its pieces in memory. */
export function childPath(folder: string, name: string): string {
  return [folder === '/' ? '' : folder, name].join('/');
}

export function childrenOf(folder: string): string[] {
  return entriesOf(folder).map(({ name }) => join(folder, name));
}

export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== '..' && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

export function isInsideAny(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => isInside(folder, path));
}

/** Relative where that is the shorter way to say it. */
export function displayPath(cwd: string, path: string): string {
  return spelledOut(isInside(cwd, path) ? relative(cwd, path) || '.' : path);
}

/** From the file system's root down to `folder`. */
export function foldersDownTo(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [...foldersDownTo(parent), folder];
}

export function findRepositoryRoot(cwd: string): string | undefined {
  return foldersDownTo(cwd).findLast((folder) => existsSync(join(folder, '.git')));
}

/** Locks `path` against other processes, and resolves to the way to release it. */
export async function lock(path: string, retries: LockOptions['retries']): Promise<() => Promise<void>> {
  const { default: lockfile } = await import('proper-lockfile');
  return lockfile.lock(path, { realpath: false, retries, onCompromised: () => {} });
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}
