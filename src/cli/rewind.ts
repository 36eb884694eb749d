import { Option } from 'commander';
import {
  type Choice,
  laterTurns,
  type Point,
  planRewind,
  pointsIn,
  repairAfterKill,
  rewind,
  unfinishedIn,
} from '../app/rewind.ts';
import { findPlaces } from '../config/places.ts';
import type { Chain, Log } from '../core/entry.ts';
import { UsageError } from '../core/errors.ts';
import { oneLine } from '../core/text.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { describeGone, describeOutcome, describePlan } from '../rewind/describe.ts';
import type { Plan } from '../rewind/plan.ts';
import { resume } from '../session/open.ts';
import { findStored, latestHere } from '../session/stored.ts';
import { mayGoAhead } from './confirm.ts';
import { commandLine, plainOptions } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

interface Flags {
  yes?: boolean;
  only?: 'files' | 'conversation';
  force?: boolean;
  undo?: boolean;
}

export async function runRewind(args: string[], lifetime: Lifetime): Promise<number> {
  const command = commandLine('mini-agent rewind', 'Take the files and the conversation back to before the last turn.')
    .argument('[id-or-name]', 'the conversation; by default the latest one here')
    .option('-y, --yes', 'do not ask')
    .addOption(new Option('--only <part>', 'take back only this').choices(['files', 'conversation']))
    .option('--force', 'also restore files in conflict; after a rewind that left some, finish it')
    .addOption(new Option('--undo', 'take back the last rewind instead').conflicts('only'))
    .parse(args, { from: 'user' });
  const { yes, only, force, undo } = command.opts<Flags>();
  const [wanted] = command.args;
  const places = findPlaces(plainOptions());
  const stored = wanted ? findStored(places, wanted) : latestHere(places);
  const { log, notices } = await resume({ ...places, options: {} }, stored, 'Use /rewind there, or close it first.');
  lifetime.atEnd(() => log.close());
  for (const notice of [...notices, ...repairAfterKill(places)]) writeError(notice);

  const point = restToFinish(log.chain, command.opts()) ?? lastPoint(log, undo);
  const plan = await planRewind(places, log, point);
  const choice = { conversation: only !== 'files' && !point.finishes, files: only !== 'conversation', force };
  if (choice.files && plan.goneFolder)
    throw new UsageError(`${describeGone(plan.goneFolder)} \`--only conversation\` does without them.`);
  writeOut(`${preview(places.cwd, laterTurns(log.chain, point), point, plan, choice)}\n`);

  // It would be the rewind that the next undo takes back.
  if (only === 'files' && plan.steps.length + plan.moves.length === 0) return 0;
  if (!yes && !(await mayGoAhead('Nothing was changed.'))) return 1;
  const outcome = await rewind(places, log, point, plan, choice);
  // The preview has named what is kept.
  writeOut(`${describeOutcome(places.cwd, { ...outcome, kept: new Map() }, outcome.tookConversation)}\n`);
  if (outcome.canBeUndone) writeOut(`\`mini-agent rewind ${wanted ? `${log.id} ` : ''}--undo\` undoes this.\n`);
  return outcome.failed.size > 0 || outcome.conflicts.length > 0 ? 1 : 0;
}

function lastPoint({ id, chain }: Log, undo = false): Point {
  const point = pointsIn(chain).find(({ prompt }) => (prompt === undefined) === undo);
  if (!point) throw new UsageError(`The conversation ${id} has no ${undo ? 'rewind' : 'turn'} to take back.`);
  return point;
}

function restToFinish(chain: Chain, { force, only, undo }: Flags): Point | undefined {
  const rest = force && only !== 'conversation' ? unfinishedIn(chain) : undefined;
  return Boolean(rest?.finishes?.undo) === Boolean(undo) ? rest : undefined;
}

function preview(
  cwd: string,
  later: string[],
  { prompt, finishes }: Point,
  plan: Plan,
  { files, force }: Choice,
): string {
  const target = prompt === undefined ? 'the last rewind' : `"${oneLine(prompt, 70)}"`;
  const conflicts = force
    ? 'Files in conflict are restored too.'
    : 'Files in conflict keep the other edits; --force restores them too.';
  return [
    finishes ? 'The rest of the last rewind' : `Back to before ${target}`,
    ...later,
    ...(files ? [describePlan(cwd, plan)] : []),
    ...(files && plan.steps.some((step) => step.conflict) ? [conflicts] : []),
  ].join('\n');
}
