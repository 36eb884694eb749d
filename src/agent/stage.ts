import type { Request } from '../core/request.ts';
import type { Skipped } from '../core/section.ts';
import { reminderPart } from '../core/text.ts';
import { lookAtSources } from '../prompt/look.ts';
import { buildRequest } from '../prompt/request.ts';
import { scratchCopy } from '../session/log.ts';
import { type Agent, record, situationOf, tuningOf } from './agent.ts';
import { Inbox, type Prompt } from './inbox.ts';
import { closeOpenCalls } from './results.ts';

/** Logs all that the next request needs: changed sources, reminders, and last the user's words. */
export async function stage(agent: Agent, newTurn: boolean): Promise<Skipped[]> {
  const { inbox } = agent;
  if (newTurn) closeOpenCalls(agent, 'lost');
  const { content, notice, skipped } = await lookAtSources(agent.pipeline, situationOf(agent, newTurn));
  if (notice) agent.emit({ type: 'notice', level: 'info', text: notice });
  if (content) record(agent, content);
  const reminders = inbox.reminders.splice(0);
  inbox.urgent = false;
  if (reminders.length > 0) record(agent, { type: 'user', kind: 'reminder', parts: reminders.map(reminderPart) });
  for (const [index, prompt] of inbox.prompts.splice(0).entries()) {
    record(agent, { type: 'user', kind: newTurn && index === 0 ? 'prompt' : 'steer', ...prompt });
  }
  return skipped;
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
