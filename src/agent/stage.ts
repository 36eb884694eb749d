import { unlessAborted } from '../core/abort.ts';
import { type Block, chatNoteOf, type Piece } from '../core/blocks.ts';
import type { Skipped } from '../core/section.ts';
import { reminderPart } from '../core/text.ts';
import { blocksOf, historyOf } from '../prompt/history.ts';
import { lookAtSources } from '../prompt/look.ts';
import type { Agent } from './agent.ts';
import { adoptJobs, logRunningJobs } from './jobs.ts';
import { maskedReminders } from './masking.ts';
import { setAsideUnseenMedia } from './recover.ts';
import { closeOpenCalls } from './results.ts';
import { learnModel } from './window.ts';

/** Logs all that the next request needs: changed sources, reminders, and last the user's words. */
export async function stage(agent: Agent, newTurn: boolean, signal: AbortSignal): Promise<Skipped[]> {
  const { inbox } = agent;
  if (newTurn) closeOpenCalls(agent, 'lost');
  await learnModel(agent, signal);
  const { content, notice, skipped } = await unlessAborted(lookAtSources(agent.pipeline, agent.view(newTurn)), signal);
  agent.run.report(skipped);
  if (notice) agent.notify('info', notice);
  if (content) agent.record(content);
  if (newTurn) agent.logChoice();
  setAsideUnsignedThinking(agent);
  for (let isFirst = newTurn; ; isFirst = false) {
    const next = await inbox.peek(signal);
    adoptJobs(agent);
    logReminders(agent);
    if (!next) break;
    agent.record({ type: 'user', kind: isFirst ? 'prompt' : 'steer', ...next.prompt });
    inbox.remove(next.input);
    next.input.done?.();
  }
  setAsideUnseenMedia(agent);
  return skipped;
}

function logPieces(agent: Agent, pieces: Piece[]): void {
  const parts = maskedReminders(agent, pieces).map(reminderPart);
  if (parts.length > 0) agent.record({ type: 'user', kind: 'reminder', parts });
}

function logReminders(agent: Agent): void {
  logPieces(agent, agent.inbox.takeReminders());
  logRunningJobs(agent.log, agent.background.running());
}

const hasBegun = (agent: Agent): boolean => historyOf(agent.log.chain).length > 0;

/** The model reads it with the next prompt. It does not wait for that, where a kill or an export would miss it. */
export function logBetweenTurns(agent: Agent, piece: Piece): void {
  if (!hasBegun(agent)) return agent.inbox.remind(piece);
  closeOpenCalls(agent, 'lost');
  logPieces(agent, [piece]);
}

/** At an exit, so that the model hears after a resume what was waiting for it. */
export function logUnheard(agent: Agent): void {
  if (!agent.inbox.wakes || !hasBegun(agent)) return;
  closeOpenCalls(agent, 'lost');
  logReminders(agent);
}

/** Other endpoints leave thinking unsigned and want it back. Anthropic's rejects it. */
function setAsideUnsignedThinking(agent: Agent): void {
  const isUnsigned = (block: Block): boolean => block.type === 'thinking' && !block.signature && !chatNoteOf(block);
  if (!agent.connection.firstParty || !historyOf(agent.log.chain).flatMap(blocksOf).some(isUnsigned)) return;
  agent.record({ type: 'set-aside', what: 'thinking' });
  agent.notify(
    'warning',
    "Another endpoint's thinking cannot be sent to this one, so it is left out. It stays in the log.",
  );
}
