import type { Agent } from '../../agent/agent.ts';
import { UsageError } from '../../core/errors.ts';
import { fenced, oneLine } from '../../core/text.ts';
import { describeHistory, describeOutcome, describePlan, diffOfPlan } from '../../rewind/describe.ts';
import type { Plan } from '../../rewind/plan.ts';
import { ageOf } from '../../session/browse.ts';
import { asConversation, type Conversation, isPrompt } from '../../session/log.ts';
import type { Invocation } from '../command.ts';
import {
  type Choice,
  journalOf,
  laterTurns,
  type Point,
  planRewind,
  pointsIn,
  rewind,
  unfinishedIn,
} from '../rewind.ts';

const MAX_PREVIEW_LINES = 40;
const MAX_DIFF_LINES = 200;

const CHOICES = {
  both: { label: 'The files and the conversation', conversation: true, files: true },
  conversation: { label: 'The conversation, and no file', conversation: true, files: false },
  files: { label: 'The files, and not the conversation', conversation: false, files: true },
  force: { label: 'Both, and overwrite the files in conflict', conversation: true, files: true, force: true },
  finish: { label: 'The files in conflict, overwriting them', conversation: false, files: true, force: true },
};

function labelOf({ prompt, finishes }: Point): string {
  if (finishes) return '(the rewind: finish it)';
  return prompt === undefined ? '(the rewind: undo it)' : oneLine(prompt, 70);
}

/** The indented list of files is code. The sentences after it name paths too, which must stay as they are. */
function asMarkdown(preview: string): string {
  const lines = preview.split('\n');
  const files = lines.filter((line) => line.startsWith(' '));
  const sentences = lines.slice(files.length).map((line) => line.replace(/[\\`*_~[<&]/g, '\\$&'));
  return [...(files.length > 0 ? [fenced(files.join('\n'))] : []), ...sentences].join('\n\n');
}

function previewOf(cwd: string, log: Conversation, point: Point, plan: Plan): string {
  const ofFiles = log.path
    ? describePlan(cwd, plan, MAX_PREVIEW_LINES)
    : 'This conversation is not stored, so it has no checkpoints of files.';
  // Going back to a prompt plainly drops the later ones, but "undo" does not sound so.
  return asMarkdown([ofFiles, ...(point.prompt === undefined ? laterTurns(log.chain, point) : [])].join('\n'));
}

function choicesFor(
  { prompt, finishes }: Point,
  { steps, moves }: Plan,
): (Choice & { label: string; description?: string })[] {
  const { both, conversation, files, force } = CHOICES;
  if (finishes) return [CHOICES.finish];
  if (steps.length + moves.length === 0) return [conversation];
  const choices = prompt === undefined ? [both] : [both, conversation, files];
  if (!steps.some((step) => step.conflict)) return choices;
  const description = 'files in conflict keep the other edits';
  return [...choices.map((choice) => (choice.files ? { ...choice, description } : choice)), force];
}

/** The checkpoints can be read only when nothing is adding to them. */
export async function closeCheckpoints({ background, checkpoints }: Agent): Promise<void> {
  if (background.running().some((job) => job.kind === 'agent'))
    throw new UsageError('A subagent is still working. Wait for it, or stop it with /tasks stop <id>.');
  await checkpoints.endTurn();
}

export async function chooseRewind(invocation: Invocation): Promise<void> {
  const { agent } = invocation.runtime;
  await offerRewind(invocation).finally(
    () => asConversation(agent.log).entries.some(isPrompt) && agent.checkpoints.endTurn(true),
  );
}

async function offerRewind({ runtime: { config, agent, ask }, choose, print }: Invocation): Promise<void> {
  const log = asConversation(agent.log);
  const points = pointsIn(log.chain);
  const rest = unfinishedIn(log.chain);
  if (rest) points.splice(1, 0, rest);
  if (!ask) throw new UsageError('/rewind asks questions. In a script, use `mini-agent rewind --yes`.');
  if (points.length === 0) return print('There is nothing to rewind yet.');
  await closeCheckpoints(agent);

  const ages = new Map(log.chain.map(({ uuid, time }) => [uuid, ageOf(Date.parse(time))]));
  const options = points.map((point) => ({
    value: point.uuid,
    label: labelOf(point),
    description: ages.get(point.uuid),
  }));
  const [picked] = await choose({ title: 'Rewind to before which prompt?', options, searchable: true });
  const point = points.find(({ uuid }) => uuid === picked);
  if (!point) return;

  const plan = await planRewind(config, log, point);
  const body = previewOf(config.cwd, log, point, plan);
  const patch = log.path && diffOfPlan(config.cwd, journalOf(log.path), plan, MAX_DIFF_LINES);
  const title = `Take what back to before ${point.prompt === undefined ? 'the rewind' : `"${labelOf(point)}"`}?`;
  const choices = choicesFor(point, plan);
  const offered = [...choices, { label: 'Nothing' }].map((choice) => ({ ...choice, value: choice.label }));
  const [answer] = await choose({ title, body, patch, options: offered });
  const choice = choices.find(({ label }) => label === answer);
  if (!choice) return;

  const outcome = await rewind(config, log, point, plan, choice);
  if (choice.conversation) agent.emit({ type: 'conversation', cause: 'rewind' });
  print(describeOutcome(config.cwd, outcome, outcome.tookConversation));
  // The preview has gone with its dialog.
  const history = choice.files || choices.length === 1 ? describeHistory(config.cwd, plan) : [];
  if (history.length > 0) print(history.join('\n'), 'verbatim');
  if (choice.conversation && point.prompt) agent.emit({ type: 'draft', text: point.prompt });
}
