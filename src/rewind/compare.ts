import { dirname } from 'node:path';
import type { Change, Checkpoint, Sample } from './journal.ts';
import { lookUp, type Snapshot } from './scan.ts';
import { hasContent, isSame, lookAt, type PathState, statOf, versionOf } from './version.ts';

/** How the files stood before a turn changed them. */
export interface Before {
  time: number;
  /** The files that tools named, each as it was before its first change. */
  written: Snapshot;
  /** The folders in `roots`, as they were before the first command. */
  scanned: Snapshot;
  roots: string[];
  failures: string[];
}

export interface Period {
  from: number;
  to: number;
}

/** When the turn itself may have changed files: during its calls or, if it was killed, until its last sign of life. */
export type Activity = { calls: readonly Period[] } | { aliveUntil: number };

const SAMPLE_SIZE = 8;
/** A file system's clock may be coarse, or not quite this machine's. */
const CLOCK_MARGIN_MS = 1000;

function addTo(sample: Sample, path: string): void {
  if (sample.count++ < SAMPLE_SIZE) sample.paths.push(path);
}

/** A deletion leaves its time on the nearest folder that is left. */
function changedAt(path: string): number {
  return statOf(path)?.ctimeMs ?? changedAt(dirname(path));
}

/** Why a change may be the work of the user or of another program. */
function conflictAt(path: string, now: PathState, start: number, activity: Activity): string | undefined {
  if (now.kind === 'folder') return undefined;
  const at = changedAt(path);
  if ('aliveUntil' in activity) return at > activity.aliveUntil ? 'changed after the turn was killed' : undefined;
  // A folder's time dates a deletion only roughly, and a file that moved with its folder keeps its old time.
  if (now.kind === 'absent' || at < start) return undefined;
  const isOwn = activity.calls.some(({ from, to }) => at > from - CLOCK_MARGIN_MS && at < to + CLOCK_MARGIN_MS);
  return isOwn ? undefined : 'edited during the turn, but not by its calls';
}

function inodeOf({ stamp }: PathState): number {
  return Number.parseInt(stamp ?? '', 10);
}

/** `secure` must put the earlier content of a changed file in the journal, and say whether it could. */
export function compare(
  before: Before,
  after: Snapshot,
  activity: Activity,
  secure: (earlier: PathState) => boolean,
): Checkpoint {
  const { time, written, scanned, failures } = before;
  const changes: Change[] = [];
  const missed: Sample = { paths: [], count: 0 };
  let inodes: Set<number> | undefined;

  /** Such a file may be the only copy, and nothing says where to move it back to. */
  function wasMovedIn(path: string, now: PathState): boolean {
    const born = statOf(path)?.birthtimeMs;
    if (written.has(path) || !hasContent(now) || !born || born > time - 100) return false;
    inodes ??= new Set([...scanned.values()].filter(hasContent).map(inodeOf));
    return !inodes.has(inodeOf(now));
  }

  function check(path: string, was: PathState | undefined, now: PathState | undefined): void {
    if (!was || !now || was === now) return;
    if (was.kind === 'omitted' || now.kind === 'omitted') {
      if (was.kind !== now.kind || was.stamp !== now.stamp) addTo(missed, path);
    } else if (isSame(was, now)) return;
    else if (wasMovedIn(path, now) || !secure(was)) addTo(missed, path);
    else {
      const conflict = conflictAt(path, now, time, activity);
      changes.push({ path, before: versionOf(was), after: versionOf(now), conflict });
    }
  }

  const omitted: Checkpoint['omitted'] = {};
  for (const [path, was] of written) check(path, was, lookAt(path));
  for (const [path, was] of scanned) {
    if (written.has(path)) continue;
    check(path, was, lookUp(after, path));
    if (was.kind === 'omitted' && was.why !== 'special') addTo((omitted[was.why] ??= { paths: [], count: 0 }), path);
  }
  for (const [path, now] of after) {
    if (!scanned.has(path) && !written.has(path)) check(path, lookUp(scanned, path), now);
  }
  return { time, changes, missed, omitted, failures };
}
