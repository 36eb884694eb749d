import { join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { MB } from '../core/size.ts';
import { counted } from '../core/text.ts';
import { displayPath } from '../host/files.ts';
import { exactNamesIn } from '../host/raw-names.ts';
import type { Journal, Sample } from './journal.ts';
import { patchFor } from './patch.ts';
import type { Plan, Step } from './plan.ts';
import type { Outcome } from './restore.ts';
import { LIMITS } from './scan.ts';
import { hasContent, type Omission } from './version.ts';
import { describeWayBack } from './way-back.ts';

const MAX_LISTED = 12;
const GIT_DOUBTS = {
  killed: 'The turn was killed, so what follows may include what you did in git afterwards.',
  unasked: 'Git changed during a call that did not ask for it. If that was you, do not run what follows.',
};

const OMISSIONS: [Omission, string][] = [
  ['limit', "paths past a snapshot's limits"],
  ['home', 'the folders of a home folder'],
  ['ignored', 'ignored folders'],
  ['built', 'what a build makes'],
  ['secret', 'denied files and credentials, which are never copied'],
  ['large', `files over ${LIMITS.fileBytes / MB} MB`],
  ['unreadable', 'unreadable paths'],
];

function shown(cwd: string, path: string): string {
  return displayPath(cwd, path).replaceAll('\n', '\\n');
}

export function listPaths(cwd: string, paths: string[], count = paths.length): string {
  const listed = paths.slice(0, MAX_LISTED).map((path) => shown(cwd, path));
  return listed.join(', ') + (count > listed.length ? ` and ${count - listed.length} more` : '');
}

function listSamples(cwd: string, samples: (Sample | undefined)[], except?: Set<string>): string {
  const paths = [...new Set(samples.flatMap((sample) => sample?.paths ?? []))].filter((path) => !except?.has(path));
  const unnamed = samples.reduce((most, sample) => Math.max(most, sample ? sample.count - sample.paths.length : 0), 0);
  return listPaths(cwd, paths, paths.length + unnamed);
}

function isFolder({ now, to }: Step): boolean {
  return (to.kind === 'absent' ? now : to).kind === 'folder';
}

function describeStep(cwd: string, step: Step): string {
  const action = step.to.kind === 'absent' ? 'delete' : step.now.kind === 'absent' ? 'recreate' : 'restore';
  const name = `${shown(cwd, step.path)}${isFolder(step) ? '/' : ''}`;
  const why = step.source ? `may be a copy of ${shown(cwd, step.source)}; --force brings that back` : step.conflict;
  return why ? `  conflict  ${name} (${why})` : `  ${action.padEnd(8)}  ${name}`;
}

function describeKept(cwd: string, kept: Plan['kept']): string[] {
  return [...new Set(kept.values())].map((why) => {
    const paths = [...kept.keys()].filter((path) => kept.get(path) === why);
    return `Kept: ${listPaths(cwd, paths)} (${why}).`;
  });
}

function describeLater(cwd: string, { checkpoints, steps }: Plan): string[] {
  const samples = checkpoints.map(({ later }) => later);
  const paths = listSamples(cwd, samples, new Set(steps.map(({ path }) => path)));
  return paths ? [`Kept: ${paths} (made after the turn was killed).`] : [];
}

export function describeGone(folder: string): string {
  return `The files were in ${folder}, which is gone. If you moved it, move it back to rewind them.`;
}

/** What a rewind cannot put back, as far as the checkpoints know. */
export function describeGaps(cwd: string, { checkpoints, blocked, steps, goneFolder }: Plan): string[] {
  const missed = listSamples(cwd, [
    ...checkpoints.map(({ missed }) => missed),
    { paths: blocked, count: blocked.length },
  ]);
  // Left out of the first snapshot, but saved before a command changed them.
  const saved = new Set([
    ...steps.flatMap(({ path, to }) => (to.kind === 'absent' ? [] : path)),
    ...(checkpoints.findLast(({ omitted }) => omitted)?.added ?? []),
  ]);
  const failures = new Set(checkpoints.flatMap(({ failures }) => failures ?? []));
  return [
    ...(goneFolder ? [describeGone(goneFolder)] : []),
    ...[...failures].map((cause) => `A snapshot failed (${cause}), so some changes are not covered.`),
    ...(missed ? [`Not covered, and may have changed: ${missed}.`] : []),
    ...OMISSIONS.flatMap(([why, what]) => {
      const paths = listSamples(
        cwd,
        checkpoints.map(({ omitted }) => omitted?.[why]),
        saved,
      );
      return paths ? `Commands' changes are not covered in ${what}: ${paths}.` : [];
    }),
  ];
}

/** What git did, which a rewind leaves to the user, with the commands for that. */
export function describeHistory(cwd: string, { checkpoints: own, followed, stale = [] }: Plan): string[] {
  const checkpoints = followed ? [followed, ...own] : own;
  const lines = describeWayBack(cwd, checkpoints, stale);
  const doubts = new Set(own.flatMap(({ gitDoubt }) => (gitDoubt ? GIT_DOUBTS[gitDoubt] : [])));
  return lines.length > 0 ? [...doubts, ...lines] : [];
}

/** Leaves out the removal of a folder that will still hold something. */
function stepsThatHappen({ steps, moves }: Plan): Step[] {
  const leaving = new Set(moves.map(({ from }) => from));
  const isEmptied = (folder: string): boolean =>
    (attempt(() => exactNamesIn(folder)) ?? []).every((name) => leaving.has(join(folder, name)));
  const happens = ({ path, now, to, conflict }: Step): boolean => {
    if (to.kind !== 'absent' || conflict) return true;
    if (now.kind !== 'folder' || isEmptied(path)) leaving.add(path);
    return leaving.has(path);
  };
  return steps.toReversed().filter(happens).reverse();
}

/** Conflicts come first, so that a shortened list still shows them. */
export function describePlan(cwd: string, plan: Plan, maxSteps = Infinity): string {
  const steps = stepsThatHappen(plan).sort((a, b) => Number(!a.conflict) - Number(!b.conflict));
  const lines = steps.slice(0, maxSteps).map((step) => describeStep(cwd, step));
  if (steps.length > maxSteps) lines.push(`  and ${steps.length - maxSteps} more`);
  lines.push(...plan.moves.map(({ from, to }) => `  move      ${shown(cwd, from)} to ${shown(cwd, to)}`));
  return [
    ...(lines.length > 0 ? lines : ['No recorded change to a file needs undoing.']),
    ...describeKept(cwd, plan.kept),
    ...describeLater(cwd, plan),
    ...describeHistory(cwd, plan),
    ...describeGaps(cwd, plan),
  ].join('\n');
}

/** What the steps would do to the files' text, for as many as fit in `maxLines`. */
export function diffOfPlan(cwd: string, journal: Journal, { steps }: Plan, maxLines: number): string {
  const lines: string[] = [];
  const unforced = steps.map((step) => ({ ...step, to: step.partly ?? step.to }));
  for (const { path, now, to } of unforced.filter(({ now, to }) => hasContent(now) || hasContent(to))) {
    if (lines.length > maxLines) break;
    if (hasContent(now) && hasContent(to) && now.hash === to.hash) continue;
    const earlier = (): Buffer | undefined => (hasContent(to) ? journal.contents.read(to.hash) : undefined);
    lines.push(...(attempt(() => patchFor(shown(cwd, path), path, earlier(), 'back').trimEnd().split('\n')) ?? []));
  }
  return [...lines.slice(0, maxLines), ...(lines.length > maxLines ? ['… and more'] : [])].join('\n');
}

export function describeOutcome(
  cwd: string,
  { done, moved, failed, conflicts, kept }: Outcome,
  conversation: boolean,
): string {
  const fileCount = done.filter((step) => !isFolder(step)).length + moved.length;
  const parts = [
    ...(conversation ? ['the conversation'] : []),
    ...(fileCount || !conversation ? [counted(fileCount, 'file')] : []),
  ];
  const listOf = (steps: Step[]): string =>
    listPaths(
      cwd,
      steps.map(({ path }) => path),
    );
  const left = listOf(conflicts.filter(({ partly }) => !partly));
  const halfway = listOf(conflicts.filter(({ partly }) => partly));
  return [
    `Took back ${parts.join(' and ')}.`,
    ...(left ? [`Left as it is, because of a conflict: ${left}.`] : []),
    ...(halfway ? [`Back only as far as somebody else's edit: ${halfway}.`] : []),
    ...describeKept(cwd, kept),
    ...[...failed].map(([path, cause]) => `Could not restore ${shown(cwd, path)}: ${cause}.`),
    ...(failed.size > 0 ? ['To try again, remove the cause, undo this rewind and repeat it.'] : []),
  ].join('\n');
}
