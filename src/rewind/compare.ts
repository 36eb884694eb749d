import type { Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isInside, statOf } from '../host/files.ts';
import { changedAt, couldWrite, type Period, reaches } from './authorship.ts';
import { addTo, type Change, type Checkpoint } from './journal.ts';
import type { NameChange } from './name-changes.ts';
import { lookUp, type Root, type Snapshot } from './scan.ts';
import {
  ABSENT,
  clockGrainOf,
  hasContent,
  isSame,
  type Omitted,
  type PathState,
  type Version,
  versionOf,
} from './version.ts';

export interface Difference {
  path: string;
  was: PathState;
  now: PathState;
}

/** What is known of the time between two looks at the files. */
export interface Interval {
  /** This conversation's calls that ran in it. */
  calls: readonly Period[];
  otherCalls(): Period[];
  /** Why a change that no call accounts for may still be this conversation's. */
  doubt?: string;
  /** Of a turn that was killed: what it had seen come and go. */
  beforeKill?: Map<string, NameChange>;
  /** When the earlier look began. It has missed what was saved behind it. */
  since: number;
  /** What was saved beyond the turn's first snapshot. */
  added: readonly Root[];
  /** A command names something of which there is no copy. */
  namesUncovered: boolean;
  /** Whether a snapshot held this file at the earlier look, under any name. */
  wasCovered(identity: string | undefined): boolean;
  /** Must put an earlier content in the journal, and say whether it could. */
  secure(was: PathState): boolean;
}

/** The last writes of a call can be dated a moment after its end. */
const LATE_MS = 50;
const NOT_BY_CALLS = 'edited during the turn, but not by its calls';
const PERHAPS_BY_HAND = 'saved while a long command ran, perhaps by you';
const IN_EDITOR = 'open in an editor while a command ran';
/** What Vim, nano, Kate, Emacs and LibreOffice keep beside a file while it is edited. */
const EDITOR_FILE = /^(?:\.(.+)\.(?:sw[op]|kate-swp)|\.#(.+)|(?:\.~lock\.|#)(.+)#)$/;
/** A command writes as it starts or ends, or many files at once. */
const BY_HAND = { awayFromEndsMs: 1000, apartMs: 500, mostTogether: 10 };
const NEVER_BY_HAND = /[.-]lock(\.\w+|b)?$|\.(log|sum)$/;
const ARCHIVE = /\.(tar|t?(gz|bz2?|xz|zst)|lz4|zip|7z|rar|cpio|bundle|gpg|age|enc)$/i;

export function differs(was: PathState, now: PathState): boolean {
  if (was === now) return false;
  if (was.kind !== 'omitted' && now.kind !== 'omitted') return !isSame(was, now);
  // A folder that a later scan has entered.
  if (was.kind === 'omitted' && now.kind === 'folder') return false;
  if (was.kind === 'omitted' && now.kind === 'omitted' && (now.entries ?? 0) < (was.entries ?? 0)) return true;
  return was.stamp !== now.stamp || (was.kind === 'absent') !== (now.kind === 'absent');
}

/** Null stands for a path that is gone. */
export type Update = [path: string, now: PathState | null];

/** What turns `earlier` into `now`. */
export function updatesOf(earlier: Snapshot, now: Snapshot): Update[] {
  const updates: Update[] = [];
  if (earlier === now) return updates;
  let gone = earlier.size;
  now.forEach((seen, path) => {
    const was = earlier.get(path);
    if (was) gone--;
    if (was !== seen && !isDeepStrictEqual(was, seen)) updates.push([path, seen]);
  });
  if (gone > 0) for (const path of earlier.keys()) if (!now.has(path)) updates.push([path, null]);
  return updates;
}

export function differencesIn(updates: Update[], before: Snapshot, after: Snapshot): Difference[] {
  return updates.flatMap(([path]) => {
    const [was, now] = [lookUp(before, path), lookUp(after, path)];
    return was && now && differs(was, now) ? { path, was, now } : [];
  });
}

/** Turns the differences that may be this conversation's doing into a checkpoint. The rest are other people's. */
export function checkpointOf(all: Difference[], interval: Interval, time: number): Checkpoint {
  const checkpoint: Checkpoint = { time, changes: [] };
  const reached = all.filter(({ path }) => interval.doubt ?? interval.calls.some((call) => reaches(call, path)));
  const own = reached.filter((difference) => {
    if (!isMadeAfterKill(difference, interval)) return true;
    addTo((checkpoint.later ??= { paths: [], count: 0 }), difference.path);
    return false;
  });
  const made = new Set(reached.filter(({ was }) => was.kind === 'absent').map(({ path }) => path));
  const moved = findMoves(own, checkpoint, (path) => !conflictAt(path, made, interval));
  for (const { path, was, now } of own) {
    const before = moved.from.has(path) ? ABSENT : was;
    const after = moved.to.has(path) || now.kind === 'omitted' ? ABSENT : now;
    if (now.kind === 'omitted' && !moved.to.has(path)) noteUncovered(checkpoint, path, was, now);
    if (before.kind === 'omitted' || !interval.secure(before)) {
      addTo((checkpoint.missed ??= { paths: [], count: 0 }), path);
      if (isLoss(before, now)) (checkpoint.lost ??= []).push(path);
    } else if (!isSame(before, after))
      checkpoint.changes.push(
        withIgnored(changeOf(path, versionOf(before), versionOf(after), made, interval), was, interval),
      );
  }
  doubtSaves(checkpoint.changes, made, interval);
  return checkpoint;
}

function doubtSaves(changes: Change[], made: Set<string>, interval: Interval): void {
  for (const change of inEditor(changes, made, interval)) change.conflict ??= IN_EDITOR;
  for (const change of loneSaves(changes, interval)) change.conflict ??= PERHAPS_BY_HAND;
}

/** Commands end with the process, so this is somebody else's. */
function isMadeAfterKill({ path, was }: Difference, { beforeKill, doubt, calls }: Interval): boolean {
  if (!beforeKill || doubt || was.kind !== 'absent' || beforeKill.has(path)) return false;
  return isAfter(calls, statOf(path)?.birthtimeMs ?? 0);
}

/** A time in the future comes from another machine's clock, and says nothing. */
function isAfter(calls: readonly Period[], at: number): boolean {
  return at <= Date.now() + 1 && calls.every(({ to = Infinity }) => at > to + LATE_MS);
}

/** Adds what matters in an ignored folder that was saved. */
function withIgnored(change: Change, { stamp = '' }: PathState, { added }: Interval): Change {
  const root = added.find(({ path }) => isInside(path, change.path));
  if (root && change.before.kind === 'file') change.before.mtimeMs = Number(stamp.split(':')[2]) || undefined;
  return root?.isBuilt ? { ...change, isBuilt: true } : change;
}

/** The files whose editor was at work too, and the editor's own. */
function inEditor(changes: Change[], made: Set<string>, { calls }: Interval): Change[] {
  const isNamed = (name: string): boolean => calls.some(({ command }) => command?.includes(name));
  return changes.flatMap((own) => {
    const folder = dirname(own.path);
    const name = EDITOR_FILE.exec(basename(own.path))?.slice(1).find(Boolean);
    if (!name || !own.byCommand || made.has(folder) || isNamed(name)) return [];
    // Vim adds no second dot.
    const paths = [join(folder, name), join(folder, `.${name}`)];
    const saved = changes.filter(
      ({ path, after, byCommand }) => paths.includes(path) && byCommand && hasContent(after),
    );
    return own.after.kind === 'absent' && saved.length === 0 ? [] : [own, ...saved];
  });
}

/** No system says who wrote a file, so these go by when it was written. */
function loneSaves(changes: Change[], { calls }: Interval): Change[] {
  const { awayFromEndsMs: margin, apartMs, mostTogether } = BY_HAND;
  const saves = changes.flatMap((change) => {
    const name = basename(change.path);
    if (!change.byCommand || change.isBuilt || !hasContent(change.after) || NEVER_BY_HAND.test(name)) return [];
    const at = statOf(change.path)?.ctimeMs ?? 0;
    const isAmid = ({ from, to = Date.now(), command }: Period): boolean =>
      at > from + margin && at < to - margin && !command?.includes(name);
    return calls.some((call) => isAmid(call) && reaches(call, change.path)) ? { change, at } : [];
  });
  const groups: Change[][] = [];
  for (const [index, { change, at }] of saves.sort((a, b) => a.at - b.at).entries()) {
    if (at - (saves[index - 1]?.at ?? 0) > apartMs) groups.push([]);
    groups.at(-1)?.push(change);
  }
  return groups.filter((group) => group.length <= mostTogether).flat();
}

function noteUncovered(checkpoint: Checkpoint, path: string, was: PathState, now: Omitted): void {
  if (was.kind === 'omitted') return;
  addTo((checkpoint.missed ??= { paths: [], count: 0 }), path);
  if (now.why === 'repository') (checkpoint.repositories ??= []).push(dirname(path));
}

/** Whether something that rewind has no copy of, and no build makes again, is gone or changed. */
function isLoss(was: PathState, now: PathState): boolean {
  if (was.kind !== 'omitted') return true;
  if (was.why === 'built' || was.why === 'special') return false;
  if (now.kind !== 'omitted' || now.identity !== was.identity || was.entries === undefined) return true;
  return (now.entries ?? 0) < was.entries;
}

/** What has no copy can still be moved back. */
function findMoves(
  differences: Difference[],
  checkpoint: Checkpoint,
  isOwn: (path: string) => boolean,
): Record<'from' | 'to', Set<string>> {
  const arrivals = new Map<string | undefined, string>();
  for (const { path, now } of differences) if (now.kind === 'omitted') arrivals.set(now.identity, path);
  const moved = { from: new Set<string>(), to: new Set<string>() };
  for (const { path: from, was } of differences) {
    if (was.kind !== 'omitted' || !was.identity) continue;
    const to = arrivals.get(was.identity);
    if (!to || to === from || !isOwn(to)) continue;
    (checkpoint.moves ??= []).push({ from, to, identity: was.identity });
    moved.from.add(from);
    moved.to.add(to);
  }
  return moved;
}

function changeOf(path: string, before: Version, after: Version, made: Set<string>, interval: Interval): Change {
  const isNamed = interval.calls.some(({ files }) => files.includes(path));
  if (isNamed && !interval.beforeKill) return { path, before, after };
  const [stats, start] = [statOf(path), Math.min(...interval.calls.map(({ from }) => from), Date.now())];
  const isOld = stats?.nlink === 1 && stats.birthtimeMs > 0 && stats.birthtimeMs < start - clockGrainOf(stats);
  const isFromOutside = (interval.namesUncovered && ARCHIVE.test(path)) || (isOld && !interval.doubt);
  const isOther = hasContent(after) && !(hasContent(before) && before.identity === after.identity);
  const movedIn = (isFromOutside && isOther && !interval.wasCovered(after.identity)) || undefined;
  return { path, before, after, byCommand: true, movedIn, conflict: conflictAt(path, made, interval) };
}

/** Why a change may be the work of the user or of another program. */
function conflictAt(path: string, made: Set<string>, interval: Interval): string | undefined {
  const calls = interval.calls.filter((call) => reaches(call, path));
  if (calls.length === 0) return interval.doubt;
  const [at, stats] = [changedAt(path, made, interval.beforeKill), statOf(path)];
  if (isAfter(calls, at)) return interval.beforeKill ? afterKill(stats, at) : NOT_BY_CALLS;
  if (!calls.some((call) => couldWrite(call, path))) return interval.doubt ?? NOT_BY_CALLS;
  if (stats && at > interval.since && calls.every(({ from }) => at < from - clockGrainOf(stats))) return NOT_BY_CALLS;
  const wasAtWork = ({ from, to = Infinity, files }: Period): boolean =>
    files.includes(path) || !stats || (at > from - clockGrainOf(stats) && at <= to + 1);
  const overlaps = ({ from }: Period): boolean => calls.some(({ to = Infinity }) => from <= to + LATE_MS);
  const isContested = interval.otherCalls().some((call) => reaches(call, path) && overlaps(call) && wasAtWork(call));
  return isContested ? 'another conversation was at work on it' : undefined;
}

/** A folder's time proves nothing about one name in it. */
function afterKill(stats: Stats | undefined, at: number): string {
  if (stats?.ctimeMs === at) return 'changed after the turn was killed';
  return `${stats ? 'its folder was put here' : 'removed'}, perhaps after the turn was killed`;
}

export function omissionsIn(snapshot: Snapshot): Checkpoint['omitted'] {
  const omissions: Checkpoint['omitted'] = {};
  for (const [path, seen] of snapshot)
    if (seen.kind === 'omitted' && seen.why !== 'special' && seen.why !== 'repository')
      addTo((omissions[seen.why] ??= { paths: [], count: 0 }), path);
  return omissions;
}

export function identitiesIn(states: PathState[]): Interval['wasCovered'] {
  // Format 1 has only the inode's number, which starts both a stamp and an identity.
  const known = new Set(states.filter(hasContent).map(({ identity, stamp }) => identity ?? stamp?.split(':')[0]));
  return (identity) => known.has(identity) || known.has(identity?.split(':')[0]);
}
