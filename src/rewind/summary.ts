import { attempt } from '../core/errors.ts';
import type { Journal } from './journal.ts';
import { patchFor } from './patch.ts';
import { planFiles } from './plan.ts';
import { hasContent } from './version.ts';
import { changedIn } from './way-back.ts';

export interface ChangeSummary {
  files: number;
  /** Lines, of the text files that could be compared within half a second. */
  added: number;
  removed: number;
  commits: number;
  /** Branches, tags, stashes and staged versions. */
  references: { deed: string; label: string }[];
}

export const NO_CHANGES: ChangeSummary = { files: 0, added: 0, removed: 0, commits: 0, references: [] };

const MAX_COUNTING_MS = 500;

export function summarize(journal: Journal, since: number): ChangeSummary {
  const { steps, moves, checkpoints } = planFiles(journal, since);
  const changes = checkpoints.flatMap((checkpoint) => checkpoint.changes);
  const own = new Set(changes.flatMap(({ path, conflict, isBuilt }) => (conflict || isBuilt ? [] : path)));
  const files = steps.filter(({ path, now, to }) => own.has(path) && (hasContent(now) || hasContent(to)));
  const commits = checkpoints
    .flatMap(({ git, others = {}, commits = {} }) => [
      ...[{ git }, ...Object.values(others)].map((one) => one.git?.commits ?? 0),
      ...Object.values(commits),
    ])
    .reduce((sum, count) => sum + count, 0);
  const summary = {
    files: files.length + moves.length,
    added: 0,
    removed: 0,
    commits,
    references: changedIn(checkpoints),
  };
  const deadline = Date.now() + MAX_COUNTING_MS;
  // Where somebody else has edited a file too, only the lines that a rewind takes back are surely the turn's.
  for (const { path, to: first, conflict, partly } of files) {
    const to = conflict ? partly : first;
    if (!to) continue;
    if (Date.now() > deadline) break;
    const patch = attempt(() => patchFor('', path, hasContent(to) ? journal.contents.read(to.hash) : undefined));
    for (const line of patch?.split('\n').slice(2) ?? []) {
      if (line[0] === '+') summary.added++;
      if (line[0] === '-') summary.removed++;
    }
  }
  return summary;
}
