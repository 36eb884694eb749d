import { rmSync, statfsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { MB } from '../core/size.ts';
import { bytesUnder, childrenOf, statOf } from '../host/files.ts';
import { writePrivate } from '../host/private-files.ts';
import type { Site } from './site.ts';

/** For the saved contents and the cached snapshots of all conversations. */
export const BUDGET_BYTES = 2048 * MB;
const RESERVE_BYTES = 256 * MB;
const CHECK_EVERY = { bytes: 32 * MB, ms: 3600 * 1000 };

let bytesSinceCheck = 0;

/** What may still be written to a folder's disk. The rest is for the log and for the work itself. */
export function roomIn(folder: string): number {
  const { bavail, blocks, bsize } = statfsSync(folder);
  return blocks === 0 ? Infinity : bavail * bsize - Math.min(RESERVE_BYTES, (blocks * bsize) / 10);
}

export function noteStored(bytes: number): void {
  bytesSinceCheck += bytes;
}

/** Drops what has gone unused the longest, and never a log. Returns the time of the newest content that went. */
function trimStore({ stateDir, cache }: Site): number | undefined {
  const conversations = childrenOf(join(stateDir, 'projects')).flatMap(childrenOf);
  const contents = conversations.flatMap((folder) => childrenOf(join(folder, 'checkpoints', 'contents')));
  const caches = childrenOf(dirname(cache));
  const oldestFirst = (paths: string[]) =>
    paths.map((path) => ({ path, time: statOf(path)?.mtimeMs ?? 0 })).sort((a, b) => a.time - b.time);
  let total = [...contents, ...caches].reduce((sum, path) => sum + bytesUnder(path), 0);
  let newest: number | undefined;
  // A cache can be made again, so those of other folders go first.
  for (const { path, time } of oldestFirst(caches.filter((path) => path !== cache)).concat(oldestFirst(contents))) {
    if (total <= BUDGET_BYTES) break;
    total -= bytesUnder(path);
    rmSync(path, { recursive: true, force: true });
    if (!caches.includes(path)) newest = time;
  }
  return newest;
}

/** Measuring the store means listing it, so that is done seldom. */
export function trimStoreIfDue(site: Site): number | undefined {
  const marker = join(site.stateDir, 'checkpoints-measured');
  const isFresh = (statOf(marker)?.mtimeMs ?? 0) > Date.now() - CHECK_EVERY.ms;
  if (isFresh && bytesSinceCheck < CHECK_EVERY.bytes) return undefined;
  bytesSinceCheck = 0;
  writePrivate(marker, `${new Date().toISOString()}\n`);
  return trimStore(site);
}
