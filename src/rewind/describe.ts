import { counted } from '../core/text.ts';
import { displayPath } from '../host/files.ts';
import type { Sample } from './journal.ts';
import type { Plan, Step } from './plan.ts';
import type { Outcome } from './restore.ts';
import { LIMITS } from './scan.ts';
import { MEGABYTE, type Omission } from './version.ts';

const MAX_LISTED = 12;

const OMISSIONS: [Omission, string][] = [
  ['limit', "paths past a snapshot's limits"],
  ['home', 'the folders of a home folder'],
  ['ignored', 'ignored folders'],
  ['large', `files over ${LIMITS.fileBytes / MEGABYTE} MB`],
  ['unreadable', 'unreadable paths'],
];

function shown(cwd: string, path: string): string {
  return displayPath(cwd, path).replaceAll('\n', '\\n');
}

export function listPaths(cwd: string, paths: string[], count = paths.length): string {
  const listed = paths.slice(0, MAX_LISTED).map((path) => shown(cwd, path));
  return listed.join(', ') + (count > listed.length ? ` and ${count - listed.length} more` : '');
}

function listSamples(cwd: string, samples: (Sample | undefined)[]): string {
  const paths = [...new Set(samples.flatMap((sample) => sample?.paths ?? []))];
  const unnamed = samples.reduce((most, sample) => Math.max(most, sample ? sample.count - sample.paths.length : 0), 0);
  return listPaths(cwd, paths, paths.length + unnamed);
}

function isFolder({ now, to }: Step): boolean {
  return (to.kind === 'absent' ? now : to).kind === 'folder';
}

function describeStep(cwd: string, step: Step): string {
  const action = step.to.kind === 'absent' ? 'delete' : step.now.kind === 'absent' ? 'recreate' : 'restore';
  const name = `${shown(cwd, step.path)}${isFolder(step) ? '/' : ''}`;
  return step.conflict ? `  conflict  ${name} (${step.conflict})` : `  ${action.padEnd(8)}  ${name}`;
}

/** What a rewind cannot put back, as far as the checkpoints know. */
export function describeGaps(cwd: string, { checkpoints, blocked }: Plan): string[] {
  const missed = listSamples(cwd, [
    ...checkpoints.map(({ missed }) => missed),
    { paths: blocked, count: blocked.length },
  ]);
  const failures = new Set(checkpoints.flatMap(({ failures }) => failures ?? []));
  return [
    ...[...failures].map((cause) => `A snapshot failed (${cause}), so some changes are not covered.`),
    ...(missed ? [`Not covered, and may have changed: ${missed}.`] : []),
    ...OMISSIONS.flatMap(([why, what]) => {
      const paths = listSamples(
        cwd,
        checkpoints.map(({ omitted }) => omitted?.[why]),
      );
      return paths ? `Commands' changes are not covered in ${what}: ${paths}.` : [];
    }),
  ];
}

/** Conflicts come first, so that a shortened list still shows them. */
export function describePlan(cwd: string, plan: Plan, maxSteps = Infinity): string {
  const steps = plan.steps.toSorted((a, b) => Number(!a.conflict) - Number(!b.conflict));
  const lines = steps.slice(0, maxSteps).map((step) => describeStep(cwd, step));
  if (steps.length > maxSteps) lines.push(`  and ${steps.length - maxSteps} more`);
  return [
    ...(lines.length > 0 ? lines : ['No recorded change to a file needs undoing.']),
    ...describeGaps(cwd, plan),
  ].join('\n');
}

export function describeOutcome(cwd: string, { done, failed, conflicts }: Outcome, conversation: boolean): string {
  const fileCount = done.filter((step) => !isFolder(step)).length;
  const parts = [
    ...(conversation ? ['the conversation'] : []),
    ...(fileCount || !conversation ? [counted(fileCount, 'file')] : []),
  ];
  const kept = listPaths(
    cwd,
    conflicts.map(({ path }) => path),
  );
  return [
    `Took back ${parts.join(' and ')}.`,
    ...(kept ? [`Left as it is, because of a conflict: ${kept}.`] : []),
    ...[...failed].map(([path, cause]) => `Could not restore ${shown(cwd, path)}: ${cause}.`),
  ].join('\n');
}
