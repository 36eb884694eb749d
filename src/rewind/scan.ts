import { existsSync, readdirSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { attempt, isInside } from '../host/files.ts';
import { isIgnored, isRepositoryData, type Rules, rulesAbove, rulesIn } from '../host/ignore-files.ts';
import {
  ABSENT,
  hasContent,
  isFileOrLink,
  MAX_FILE_BYTES,
  MEGABYTE,
  modeOf,
  type Omission,
  type PathState,
  readContent,
  stampFrom,
  statOf,
} from './version.ts';

/** By absolute path. A folder is in it only with all its children. */
export type Snapshot = Map<string, PathState>;

export const LIMITS = { seconds: 5, paths: 200_000, totalBytes: 512 * MEGABYTE, fileBytes: 20 * MEGABYTE };

/** The coarsest clock of a file system in common use. */
const STAMP_GRAIN_MS = 2000;
const PATHS_PER_YIELD = 2000;

export interface Scan {
  roots: string[];
  home: string;
  stateDir: string;
  /** Spares reading the files whose stamps have not changed. */
  earlier: Snapshot;
  /** Paths that need no second look. */
  skip?: Snapshot;
  /** Stores a content. Without it the scan only compares, and keeps to the ground that `earlier` covers. */
  keep?(bytes: Buffer): [number, number];
}

/** Left out with or without a `.gitignore`. The worktrees belong to other conversations. */
const NEVER_SCANNED = /\/(node_modules|\.venv|__pycache__|\.(claude|mini-agent)\/worktrees)$/;

/** Only folders are ever left out: an ignored file such as `.env` is the hardest kind to get back. */
function isIgnoredFolder(path: string, rules: Rules): boolean {
  // Projects often ignore a repository that they work in side by side with their own.
  return NEVER_SCANNED.test(path) || (isIgnored(`${path}/`, rules) && !existsSync(join(path, '.git')));
}

/** Undefined where the snapshot cannot tell, which differs from `absent`. */
export function lookUp(snapshot: Snapshot, path: string): PathState | undefined {
  const seen = snapshot.get(path);
  if (seen || dirname(path) === path) return seen;
  const above = lookUp(snapshot, dirname(path));
  return above && above.kind !== 'omitted' ? ABSENT : undefined;
}

/** Goes level by level, so that a limit costs the deepest files. It follows no link. */
export async function scan({ roots, home, stateDir, earlier, skip, keep }: Scan): Promise<Snapshot> {
  const snapshot: Snapshot = new Map();
  const startedAt = Date.now();
  // The comparison gets more room, so that it reaches all that the snapshot did.
  const room = keep ? 1 : 3;
  let totalBytes = 0;
  const isSpent = (): boolean =>
    snapshot.size >= LIMITS.paths * room || Date.now() - startedAt > LIMITS.seconds * 1000 * room;

  function seeFile(path: string, stats: Stats, known: PathState | undefined): PathState {
    const stamp = stampFrom(stats);
    const omit = (why: Omission): PathState => ({ kind: 'omitted', why, stamp });
    if (!isFileOrLink(stats)) return omit('special');
    if (stats.size > (!keep && hasContent(known) ? MAX_FILE_BYTES : LIMITS.fileBytes)) return omit('large');
    if (totalBytes + stats.size > LIMITS.totalBytes * room) return omit('limit');
    totalBytes += stats.size;
    if (hasContent(known) && known.stamp === stamp && !known.recent) return known;
    const read = readContent(path, stats);
    if (!read) return omit('unreadable');
    const span = hasContent(known) && known.hash === read.content.hash ? known.span : keep?.(read.bytes);
    return { ...read.content, stamp, span, recent: stats.ctimeMs > startedAt - STAMP_GRAIN_MS || undefined };
  }

  function whyNotEnter(path: string, rules: Rules): Omission | undefined {
    // Other programs write all over a home folder, and their changes are not the turn's to undo.
    if (roots.includes(dirname(path)) && isInside(dirname(path), home)) return 'home';
    if (!keep && earlier.get(path)?.kind === 'folder') return undefined;
    return isIgnoredFolder(path, rules) ? 'ignored' : undefined;
  }

  /** True for a folder to go on with. */
  function see(path: string, name: string, rules: Rules): boolean {
    const known = earlier.get(path);
    const spent = isSpent();
    const stats = spent ? undefined : statOf(path);
    // Git touches its own folder even to read, so only its coming and going counts.
    if (isRepositoryData(name) || path === stateDir)
      snapshot.set(path, { kind: 'omitted', why: 'special', stamp: name });
    else if (!stats) snapshot.set(path, { kind: 'omitted', why: spent ? 'limit' : 'unreadable' });
    else if (!keep && known?.kind === 'omitted')
      snapshot.set(path, { ...known, stamp: known.stamp && stampFrom(stats) });
    else if (!stats.isDirectory()) snapshot.set(path, seeFile(path, stats, known));
    else {
      const why = whyNotEnter(path, rules);
      snapshot.set(path, { kind: 'omitted', why: why ?? 'limit', stamp: stampFrom(stats) });
      return !why;
    }
    return false;
  }

  /** Returns the folders to go on with. */
  async function list(folder: string, outer: Rules): Promise<[string, Rules][]> {
    const [names, folderStats] = [attempt(() => readdirSync(folder)), statOf(folder)];
    if (!names || !folderStats?.isDirectory()) {
      snapshot.set(folder, folderStats ? { kind: 'omitted', why: 'unreadable' } : ABSENT);
      return [];
    }
    snapshot.set(folder, { kind: 'folder', mode: modeOf(folderStats) });
    const rules = rulesIn(folder, outer, (name) => names.includes(name));
    const inner: [string, Rules][] = [];
    for (const name of names) {
      const path = folder === '/' ? `/${name}` : `${folder}/${name}`;
      if (skip?.has(path) || snapshot.has(path)) continue;
      if (snapshot.size % PATHS_PER_YIELD === 0) await yieldToEventLoop();
      if (see(path, name, rules)) inner.push([path, rules]);
    }
    return inner;
  }

  for (const root of roots) {
    const queue: [string, Rules][] = [[root, rulesAbove(root)]];
    for (const [folder, rules] of queue) {
      if (folder !== root && isSpent()) break;
      for (const next of await list(folder, rules)) queue.push(next);
    }
  }
  return snapshot;
}
