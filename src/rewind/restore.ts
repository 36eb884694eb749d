import {
  chmodSync,
  closeSync,
  lchownSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, causeOf, codeOf, succeeds } from '../core/errors.ts';
import { statOf } from '../host/files.ts';
import { isRaw, onDisk } from '../host/raw-names.ts';
import { replaceContent } from '../host/save.ts';
import type { Journal, Move } from './journal.ts';
import type { Plan, Step } from './plan.ts';
import {
  type Content,
  hasContent,
  identityOf,
  isDirect,
  isSame,
  lookAt,
  type PathState,
  type Version,
} from './version.ts';

export interface Outcome {
  done: Step[];
  moved: Move[];
  /** Path, then why it was left. */
  failed: Map<string, string>;
  conflicts: Step[];
  kept: Plan['kept'];
}

/** Carries out a plan, and records it at `time` as a checkpoint of its own, so that it can be undone. */
export async function restore(journal: Journal, plan: Plan, force: boolean, time: number): Promise<Outcome> {
  const conflicts = force ? [] : plan.steps.filter(({ conflict }) => conflict);
  const steps = plan.steps.flatMap((step) => {
    if (force || !step.conflict) return step;
    return step.partly ? { ...step, to: step.partly } : [];
  });
  const outcome: Outcome = { done: [], moved: [], failed: new Map(), conflicts, kept: plan.kept };
  const pending = new Set<Step | Move>([...steps, ...plan.moves]);
  const left = <Item extends Step | Move>(items: Item[]): Item[] => items.filter((item) => pending.has(item));
  /** Drops each item for which `act` throws or returns false. */
  function forEach<Item extends Step | Move>(items: Item[], act: (item: Item) => boolean | void): void {
    for (const item of left(items)) {
      try {
        if (act(item) === false) pending.delete(item);
      } catch (error) {
        pending.delete(item);
        outcome.failed.set('path' in item ? item.path : item.to, causeOf(error));
      }
    }
  }
  function record(): void {
    const changes = left(steps).map(({ path, now, to }) => ({ path, before: now, after: to }));
    journal.save({ time, changes, moves: left(plan.moves), isRewind: true });
  }
  if (pending.size === 0) return outcome;

  const saved = new Map<string, PathState>();
  forEach(steps, ({ path, now, to }) => {
    if (hasContent(to)) journal.contents.read(to.hash);
    const current = lookAt(path, journal.contents.keep);
    requireAsPlanned(now, current);
    saved.set(path, current);
  });
  try {
    record();
    await journal.unsynced.sync();
  } catch (error) {
    return { ...outcome, failed: new Map(steps.map(({ path }) => [path, causeOf(error)])) };
  }
  // That wait can be long enough for somebody to save a file.
  forEach(steps, ({ path, now }) => requireAsPlanned(now, lookAt(path, undefined, saved.get(path))));
  const insideOut = steps.toReversed();
  const isInTheWay = obstaclesIn(left(steps));
  const holders = new Map(left(steps).flatMap(({ path, now }) => (hasContent(now) ? [[now.identity, path]] : [])));
  const opened = openFolders([
    ...left(steps).map(({ path }) => path),
    ...plan.moves.flatMap(({ from, to }) => [from, to]),
  ]);
  forEach(insideOut.filter(isInTheWay), remove);
  forEach(plan.moves, move);
  forEach(steps, (step) => put(step, journal, holders));
  // Only once all else is back, since a file may be the moved copy of one that is not.
  const isWhole = outcome.failed.size === 0;
  forEach(
    insideOut.filter((step) => step.to.kind === 'absent' && !isInTheWay(step)),
    (step) => {
      if (isWhole || !hasContent(step.now)) return remove(step);
      outcome.kept.set(step.path, 'another file could not be restored');
      return false;
    },
  );
  // Last, since a mode may shut a folder.
  for (const [folder, mode] of opened)
    if (statOf(folder)?.isDirectory()) attempt(() => chmodSync(onDisk(folder), mode));
  forEach(insideOut, ({ path, to }) => (to.kind === 'folder' ? setAttributes(path, to) : undefined));
  record();
  await journal.unsynced.sync().catch(() => {});
  return { ...outcome, done: left(steps), moved: left(plan.moves) };
}

/** Lets their owner change the read-only folders that hold these paths. Returns each with the mode that it had. */
function openFolders(paths: string[]): [folder: string, mode: number][] {
  return [...new Set(paths.map(dirname))].flatMap((folder): [string, number][] => {
    const stats = statOf(folder);
    if (!stats?.isDirectory() || stats.mode & 0o200 || !isDirect(folder)) return [];
    return succeeds(() => chmodSync(onDisk(folder), stats.mode | 0o200)) ? [[folder, stats.mode]] : [];
  });
}

function requireAsPlanned(planned: Version, current: PathState): void {
  if (current.kind === 'omitted' || !isSame(current, planned)) throw new Error('it changed after the preview');
}

/** Tells what must go before anything is put back: a file where a folder belongs, or the reverse, with all in it. */
function obstaclesIn(steps: Step[]): (step: Step) => boolean {
  const changesKind = ({ now, to }: Step): boolean =>
    now.kind !== 'absent' && to.kind !== 'absent' && hasContent(now) !== hasContent(to);
  const places = steps.filter(changesKind).map(({ path }) => `${path}/`);
  return ({ path }) => places.some((place) => `${path}/`.startsWith(place));
}

/** A folder that still holds something stays. */
function remove({ path, now, to }: Step): boolean | void {
  if (now.kind === 'absent') return;
  if (hasContent(now)) return unlinkSync(onDisk(path));
  try {
    rmdirSync(onDisk(path));
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' && to.kind === 'absent') return false;
    throw error;
  }
}

function makeWayTo(path: string): void {
  if (!isDirect(path)) throw new Error('a folder on the way to it is now a link');
  mkdirSync(onDisk(dirname(path)), { recursive: true });
}

function move({ from, to }: Move): void {
  makeWayTo(to);
  if (statOf(to)) throw new Error('it changed after the preview');
  renameSync(onDisk(from), onDisk(to));
}

/** `holders` says where each inode is now. */
function put({ path, now, to }: Step, journal: Journal, holders: Map<string | undefined, string>): void {
  if (to.kind === 'absent') return;
  makeWayTo(path);
  if (to.kind === 'folder') return void mkdirSync(onDisk(path), { recursive: true });
  const bytes = journal.contents.read(to.hash);
  // In place, which keeps its hard links, owner and attributes.
  const isSameFile = to.kind === 'file' && now.kind === 'file' && (to.identity ?? now.identity) === now.identity;
  if (isSameFile && !isRaw(path) && succeeds(() => closeSync(openSync(path, 'r+')))) {
    replaceContent(path, readFileSync(path), bytes, journal.folder);
    return setAttributes(path, to);
  }
  replace(path, to, bytes, holders.get(to.identity ?? ''));
}

/** Only root can give a file away, and only its owner can set its mode. */
function setAttributes(name: string, { mode, owner, mtimeMs }: Pick<Content, 'mode' | 'owner' | 'mtimeMs'>): void {
  const path = onDisk(name);
  const { uid, gid } = lstatSync(path);
  if (owner && (owner[0] !== uid || owner[1] !== gid)) attempt(() => lchownSync(path, ...owner));
  const stats = lstatSync(path);
  if (!stats.isSymbolicLink() && (stats.mode & 0o7777) !== mode) chmodSync(path, mode);
  if (mtimeMs) attempt(() => lutimesSync(path, new Date(), mtimeMs / 1000));
}

/** A moved file that has other hard links is linked back, so that it keeps them. */
function isLinkable(holder: string, to: Content): boolean {
  const [stats, seen] = [statOf(holder), lookAt(holder)];
  return Boolean(stats && stats.nlink > 1 && identityOf(stats) === to.identity) && hasContent(seen) && isSame(seen, to);
}

/** By a rename, so that a kill leaves the old content or the new, and a link is replaced and not followed. */
function replace(path: string, to: Content, bytes: Buffer, holder: string | undefined): void {
  const draft = join(dirname(path), `.mini-agent-rewind-${process.pid}`);
  try {
    if (to.kind === 'link') symlinkSync(bytes, onDisk(draft));
    else if (holder && holder !== path && isLinkable(holder, to)) linkSync(onDisk(holder), onDisk(draft));
    else writeFileSync(onDisk(draft), bytes, { flag: 'wx', mode: 0o600 });
    setAttributes(draft, to);
    renameSync(onDisk(draft), onDisk(path));
  } finally {
    rmSync(onDisk(draft), { force: true });
  }
}
