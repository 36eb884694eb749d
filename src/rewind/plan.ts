import { dirname } from 'node:path';
import { isInside, statOf } from '../host/files.ts';
import type { Change, Checkpoint, Journal, Move } from './journal.ts';
import { hasContent, identityOf, isDirect, isSame, lookAt, type Version, versionOf } from './version.ts';

/** One path to put back. */
export interface Step {
  path: string;
  now: Version;
  to: Version;
  /** Why this needs force: it would also undo what somebody else did, or overwrite what may be the only copy. */
  conflict?: string;
  /** The file in conflict whose old content this may hold. */
  source?: string;
  /** As somebody else last saved it. Without force, it goes back that far. */
  partly?: Version;
}

export interface Plan {
  /** Sorted by path, so a folder comes before what it holds. */
  steps: Step[];
  /** Of what has no copy, such as a repository's data. */
  moves: Move[];
  /** Made by those turns, and never removed: path, then why. */
  kept: Map<string, string>;
  /** Changed by those turns, with no way back. */
  blocked: string[];
  checkpoints: Checkpoint[];
  /** For an undo: what the user has done in git by following the rewind's advice. */
  followed?: Checkpoint;
  /** The files whose changes the sandbox has told git to overlook. */
  stale?: string[];
  /** The conversation's folder, if changes were made in it and it is no longer there. */
  goneFolder?: string;
}

/** Changes to one path with nobody else's between them. */
interface Run extends Change {
  /** When a command first wrote it, and when one last did. */
  writtenAt?: [number, number];
  removedAt?: number;
}

/** Content that will not be back at its path. */
interface Loss {
  time: number;
  /** The file is still there, with other content. */
  isEdit?: boolean;
}

const ONLY_COPY = 'may be the only copy of something that cannot be restored';
const MOVED_IN = 'came from a place that is not covered, and may be the only copy';

function extend(run: Run, { after, conflict, movedIn, byCommand }: Change, { time, isRewind }: Checkpoint): void {
  run.after = after;
  run.conflict ??= conflict;
  run.movedIn ??= movedIn;
  if (byCommand && hasContent(after)) run.writtenAt = [run.writtenAt?.[0] ?? time, time];
  if (!hasContent(after) && !isRewind) run.removedAt = time;
}

/** Each path's runs, oldest first, and the times at which a command took away what it had moved in. */
function runsIn(checkpoints: Checkpoint[]): { runs: Map<string, Run[]>; losses: Loss[] } {
  const [runs, losses] = [new Map<string, Run[]>(), [] as Loss[]];
  for (const checkpoint of checkpoints) {
    for (const change of checkpoint.changes) {
      const list = runs.get(change.path) ?? [];
      let run = list.at(-1);
      const isSettled = run && isSame(run.before, run.after) && !checkpoint.isRewind;
      if (!run || isSettled || !isSame(run.after, change.before)) list.push((run = { ...change }));
      else if (run.movedIn && !checkpoint.isRewind && !hasContent(change.after)) losses.push({ time: checkpoint.time });
      extend(run, change, checkpoint);
      runs.set(change.path, list);
    }
  }
  return { runs, losses };
}

function stepFor(path: string, now: Version, first: Run, last: Run): Step | undefined {
  const to = first.before;
  if (!isSame(now, last.after)) return isSame(now, to) ? undefined : { path, now, to, conflict: 'edited since' };
  const conflict = last.conflict ?? (last.movedIn ? MOVED_IN : undefined);
  if (first === last) return { path, now, to, conflict };
  // Somebody else's version came between, and the turns' later changes to that are plainly theirs.
  const partly = conflict ? undefined : last.before;
  if (isSame(now, to) || (partly && isSame(partly, to))) return { path, now, to: last.before, conflict };
  return { path, now, to, partly, conflict: conflict ?? 'edited in between; it goes back to that edit' };
}

export function emptyPlan(): Plan {
  return { steps: [], moves: [], kept: new Map(), blocked: [], checkpoints: [] };
}

/** What it takes to undo the changes to files from `since` on. It changes nothing. `gone` is a folder that was moved away. */
export function planFiles(journal: Journal, since: number, gone?: string): Plan {
  const checkpoints = journal.since(since);
  const plan: Plan = { ...emptyPlan(), checkpoints };
  const { runs, losses } = runsIn(checkpoints);
  const latest = new Map<string, Run>();
  for (const [path, all] of [...runs].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const real = all.filter(({ before, after }) => !isSame(before, after));
    const [first, last] = [real[0], real.at(-1)];
    if (!first || !last) continue;
    // Unless a turn removed it, which a rewind takes back.
    if (gone && isInside(gone, path) && !runs.has(gone)) {
      plan.goneFolder = gone;
      continue;
    }
    latest.set(path, last);
    const now = lookAt(path);
    const step = now.kind === 'omitted' ? undefined : stepFor(path, versionOf(now), first, last);
    const hasExpired = hasContent(step?.to) && !journal.contents.has(step.to.hash);
    if (now.kind === 'omitted' || hasExpired) {
      plan.blocked.push(path);
      if (last.removedAt) losses.push({ time: last.removedAt });
    } else if (step) plan.steps.push(step);
  }
  planMoves(plan, [...latest.keys()]);
  const allRuns = [...runs.values()].flat();
  keepOnlyCopies(plan, latest, withHandovers([...losses, ...lossesIn(checkpoints, plan, runs)], allRuns));
  holdCopiesOfConflicts(plan.steps, latest, allRuns);
  return plan;
}

function planMoves(plan: Plan, changed: string[]): void {
  const net = new Map<string, Move>();
  for (const move of plan.checkpoints.flatMap(({ moves }) => moves ?? []))
    net.set(move.identity, { ...move, from: net.get(move.identity)?.from ?? move.from });
  for (const { from, to, identity } of [...net.values()].filter(({ from, to }) => from !== to)) {
    const stats = statOf(to);
    const isThere = stats && identityOf(stats) === identity && !changed.some((path) => isInside(to, path));
    if (isThere && !statOf(from) && isDirect(from)) plan.moves.push({ from: to, to: from, identity });
    else plan.blocked.push(from);
  }
}

/** What had no copy and is gone, whether a call removed it or the user did later. */
function lossesIn(checkpoints: Checkpoint[], { moves }: Plan, runs: Map<string, Run[]>): Loss[] {
  const dated = new Set(checkpoints.flatMap(({ lost }) => lost ?? []));
  const isGone = (path: string): boolean =>
    !statOf(path) && !dated.has(path) && !runs.has(path) && !moves.some(({ to }) => to === path);
  return checkpoints.flatMap(({ time, lost, omitted = {} }) => [
    ...(lost?.length ? [{ time, isEdit: lost.every((path) => statOf(path)?.isFile()) }] : []),
    ...(Object.entries(omitted).some(([why, { paths }]) => why !== 'built' && paths.some(isGone))
      ? [{ time: Infinity }]
      : []),
  ]);
}

/** A copy or an archive is written by a command, before its source goes or in the same call. */
function mayHold({ time, isEdit }: Loss, { now, to }: Step, run: Run | undefined): boolean {
  if (now.kind !== 'file' || !run?.writtenAt) return false;
  return hasContent(to) ? !isEdit && run.writtenAt.includes(time) : run.writtenAt[0] <= time;
}

/** When a command takes away what may be the only copy, what it wrote may be the only copy in turn. */
function withHandovers(losses: Loss[], runs: Run[]): Loss[] {
  const all = new Map(losses.map((loss) => [loss.time, loss]));
  for (const { time } of all.values()) {
    for (const { writtenAt, removedAt = 0 } of runs) {
      if (!writtenAt || writtenAt[0] > time) continue;
      if (removedAt > time) all.set(removedAt, { time: removedAt });
      if (writtenAt[1] > time && !all.has(writtenAt[1])) all.set(writtenAt[1], { time: writtenAt[1], isEdit: true });
    }
  }
  return [...all.values()];
}

function keepOnlyCopies(plan: Plan, latest: Map<string, Run>, losses: Loss[]): void {
  const goesBack = (path: string): boolean => plan.moves.some(({ from }) => from === path);
  const repositories = plan.checkpoints
    .flatMap(({ repositories = [], moves = [] }) => [
      ...repositories,
      ...moves.flatMap(({ to }) => (to.endsWith('/.git') && !goesBack(to) && statOf(to) ? dirname(to) : [])),
    ])
    .filter((folder) => latest.get(folder)?.before.kind === 'absent');
  plan.steps = plan.steps.filter((step) => {
    const run = latest.get(step.path);
    const repository = repositories.find((folder) => isInside(folder, step.path));
    const why = run?.movedIn ? MOVED_IN : losses.some((loss) => mayHold(loss, step, run)) && ONLY_COPY;
    if (repository) plan.kept.set(repository, 'a repository, which is kept whole');
    else if (why && step.to.kind === 'absent') plan.kept.set(step.path, why);
    else if (why) Object.assign(step, { conflict: step.conflict ?? why, partly: undefined });
    return !repository && !plan.kept.has(step.path);
  });
}

/** While a conflict keeps a file's old content from coming back, what may hold that content stays as well. */
function holdCopiesOfConflicts(steps: Step[], latest: Map<string, Run>, runs: Run[]): void {
  const conflicts = steps.filter(({ conflict }) => conflict);
  const byHash = new Map<string, Step[]>();
  for (const step of steps) {
    if (!hasContent(step.now)) continue;
    if (!byHash.has(step.now.hash)) byHash.set(step.now.hash, []);
    byHash.get(step.now.hash)?.push(step);
  }
  const searched = new Set([0]);
  for (const { path, to, partly, source = path } of conflicts) {
    const run = latest.get(path);
    const missing = partly ? [to] : [to, run?.before];
    let copies = missing.flatMap((version) => (hasContent(version) && byHash.get(version.hash)) || []);
    const time = run?.removedAt ?? 0;
    if (copies.length === 0 && missing.some(hasContent) && !searched.has(time)) {
      const losses = withHandovers([{ time }], runs);
      copies = steps.filter((step) => losses.some((loss) => mayHold(loss, step, latest.get(step.path))));
      searched.add(time);
    }
    for (const copy of copies.filter(({ conflict }) => !conflict)) {
      copy.conflict = 'may hold the old content of a file in conflict';
      copy.source = source;
      conflicts.push(copy);
    }
  }
}
