import type { Change, Checkpoint, Journal } from './journal.ts';
import { isSame, lookAt, type Version, versionOf } from './version.ts';

/** One path to put back. */
export interface Step {
  path: string;
  now: Version;
  to: Version;
  /** Why this would also undo what somebody else did. */
  conflict?: string;
}

export interface Plan {
  /** Sorted by path, so a folder comes before what it holds. */
  steps: Step[];
  /** Changed by those turns, and now too large or unreadable to save for an undo. */
  blocked: string[];
  checkpoints: Checkpoint[];
}

function netChanges(checkpoints: Checkpoint[]): Change[] {
  const net = new Map<string, Change>();
  for (const { path, before, after, conflict } of checkpoints.flatMap(({ changes }) => changes)) {
    const earlier = net.get(path);
    const change = { path, before: earlier?.before ?? before, after, conflict: conflict ?? earlier?.conflict };
    if (earlier && !isSame(earlier.after, before)) change.conflict = 'edited between the turns';
    if (isSame(change.before, after)) net.delete(path);
    else net.set(path, change);
  }
  return [...net.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** What it takes to undo the changes to files from `since` on. It changes nothing. */
export function planFiles(journal: Journal, since: number): Plan {
  const plan: Plan = { steps: [], blocked: [], checkpoints: journal.since(since) };
  for (const { path, before, after, conflict } of netChanges(plan.checkpoints)) {
    const now = lookAt(path);
    if (now.kind === 'omitted') plan.blocked.push(path);
    else if (!isSame(now, before))
      plan.steps.push({
        path,
        now: versionOf(now),
        to: before,
        conflict: isSame(now, after) ? conflict : 'edited since',
      });
  }
  return plan;
}
