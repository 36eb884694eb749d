import { unlessAborted } from '../core/abort.ts';
import type { Block } from '../core/blocks.ts';
import type { Request } from '../core/request.ts';
import type { Skipped } from '../core/section.ts';
import { reminderPart } from '../core/text.ts';
import { historyOf } from '../prompt/history.ts';
import { lookAtSources } from '../prompt/look.ts';
import { buildRequest } from '../prompt/request.ts';
import { scratchCopy } from '../session/log.ts';
import { type Agent, record, situationOf, tuningOf, warn } from './agent.ts';
import { Inbox, type Prompt } from './inbox.ts';
import { rememberTuning } from './kept-tuning.ts';
import { closeOpenCalls } from './results.ts';

/** Logs all that the next request needs: changed sources, reminders, and last the user's words. */
export async function stage(agent: Agent, newTurn: boolean, signal?: AbortSignal): Promise<Skipped[]> {
  const { inbox } = agent;
  if (newTurn) closeOpenCalls(agent, 'lost');
  const { content, notice, skipped } = await unlessAborted(
    lookAtSources(agent.pipeline, situationOf(agent, newTurn)),
    signal,
  );
  if (notice) agent.emit({ type: 'notice', level: 'info', text: notice });
  if (content) record(agent, content);
  if (newTurn) {
    rememberTuning(agent);
    setAsideUnsignedThinking(agent);
  }
  const reminders = inbox.reminders.splice(0);
  inbox.urgent = false;
  if (reminders.length > 0) record(agent, { type: 'user', kind: 'reminder', parts: reminders.map(reminderPart) });
  for (const [index, prompt] of inbox.prompts.splice(0).entries()) {
    record(agent, { type: 'user', kind: newTurn && index === 0 ? 'prompt' : 'steer', ...prompt });
  }
  return skipped;
}

/** Other endpoints leave thinking unsigned and want it back. Anthropic's rejects it. */
function setAsideUnsignedThinking(agent: Agent): void {
  const isUnsigned = (block: Block): boolean => block.type === 'thinking' && !block.signature;
  if (!agent.pipeline.firstParty || !historyOf(agent.log.chain).some(({ wire }) => wire.content.some(isUnsigned)))
    return;
  record(agent, { type: 'set-aside', what: 'thinking' });
  warn(agent, "Another endpoint's thinking cannot be sent to this one, so it is left out. It stays in the log.");
}

export interface Rehearsal {
  request: Request;
  /** The request as the log stands, to tell what is new. Absent before the first. */
  logged: Request | undefined;
  skipped: Skipped[];
}

/** The request that the next turn would open with, made by the real steps on a copy of the log. */
export async function rehearse(agent: Agent, prompt?: Prompt): Promise<Rehearsal> {
  const inbox = new Inbox();
  inbox.remind(...agent.inbox.reminders);
  if (prompt) inbox.prompts.push(prompt);
  const copy: Agent = { ...agent, log: scratchCopy(agent.log), inbox, emit: () => {} };
  const skipped = await stage(copy, true);
  const started = agent.log.chain.some((entry) => entry.type === 'baseline');
  return {
    request: buildRequest(copy.log.chain, tuningOf(copy)),
    logged: started ? buildRequest(agent.log.chain, tuningOf(agent)) : undefined,
    skipped,
  };
}
