import say from '../../../prompts/compact.md';
import { unlessAborted } from '../../core/abort.ts';
import { messageOf } from '../../core/errors.ts';
import { objectionOf } from '../../core/hook.ts';
import { ModelError } from '../../model/failure.ts';
import { historyOf } from '../../prompt/history.ts';
import { takeBaseline } from '../../prompt/look.ts';
import { isPrompt } from '../../session/log.ts';
import type { Agent } from '../agent.ts';
import { contextTokensOf, estimateParts, sizeOf } from '../context-size.ts';
import { closeOpenCalls } from '../results.ts';
import { windowAdvice } from '../window.ts';
import { allowance, carriedParts, latestOf } from './carry.ts';
import { transcriptOf } from './shorten.ts';
import { learnWindow, summarize } from './summarize.ts';

/** What is carried over is never squeezed into less than this, even if the baseline leaves no room. */
const MIN_ROOM_TOKENS = 2000;

interface CompactRequest {
  trigger: 'manual' | 'auto';
  focus?: string;
  /** The endpoint has rejected the history for its size, so the conversation cannot go on as it is. */
  overflow?: ModelError;
}

/** Replaces the history with a summary, and resolves to that. When it throws, the history is as it was. */
export async function compact(agent: Agent, request: CompactRequest, signal: AbortSignal): Promise<string> {
  const { trigger, focus = '', overflow } = request;
  const hook = await agent.hook('PreCompact', { trigger, custom_instructions: focus }, signal);
  const objection = objectionOf(hook);
  if (objection !== undefined) throw new Error(`A PreCompact hook blocked the compaction. ${objection}`);
  closeOpenCalls(agent, 'lost');
  const { tokens: tokensBefore, fixed } = sizeOf(agent.log.chain);
  agent.emit({ type: 'compact-start' });

  const wishes = [focus, ...hook.context.map(({ text }) => text)].join('\n').trim();
  const answer = await summarize(agent, wishes, signal, overflow !== undefined);
  if ('failure' in answer && answer.failure === 'useless' && !overflow) {
    throw new Error('The model gave no summary, so the conversation was kept as it is.');
  }
  // An error that names no limit shows only that the present size is too much.
  const limit = overflow && !overflow.details.limit ? tokensBefore : Infinity;
  const room = Math.max(Math.min(agent.tuning.model.contextWindow, limit) - fixed, MIN_ROOM_TOKENS);
  const summary =
    'text' in answer
      ? answer.text
      : say('digest', { record: transcriptOf(historyOf(agent.log.chain), allowance('summary', room) * 0.9) });
  const { content: baseline } = await unlessAborted(takeBaseline(agent.pipeline, agent.view(true), 'compact'), signal);

  // The baseline puts the summary into effect, so a kill between these two loses nothing.
  agent.record({ type: 'user', kind: 'summary', parts: carriedParts(agent, summary, room), typed: summary });
  agent.record(baseline);
  if ('failure' in answer)
    agent.notify('warning', 'No summary could be had, so the conversation was shortened without one.');
  agent.emit({ type: 'compact-end', trigger, tokensBefore, tokensAfter: contextTokensOf(agent.log.chain), summary });
  if (agent.subagent) return summary;
  const start = await agent.hook('SessionStart', { source: 'compact', model: agent.tuning.model.id }, signal);
  agent.inbox.remind(...start.context);
  return summary;
}

/**
 * Compacts during a turn. Without an `overflow` the turn can go on either way, and this resolves to whether it
 * worked. With one it throws when there is no way on; `again` says that a compaction has not cured it.
 */
export async function makeRoom(
  agent: Agent,
  signal: AbortSignal,
  overflow: ModelError | undefined,
  again: boolean,
): Promise<boolean> {
  if (overflow) learnWindow(agent, overflow);
  const hopeless = whyNoRoom(agent, overflow !== undefined && again);
  if (overflow) {
    const remedy =
      hopeless ?? (agent.run.setup.limits.autoCompact ? undefined : 'Run /compact, or /clear to start afresh.');
    if (remedy) throw new ModelError('fatal', `${overflow.message} ${remedy}`, overflow.details);
  } else if (hopeless) return false;
  try {
    await compact(agent, { trigger: 'auto', overflow }, signal);
    return true;
  } catch (error) {
    if (overflow || signal.aborted) throw error;
    agent.notify('warning', `Could not compact. ${messageOf(error)}`);
    return false;
  }
}

/** A compaction keeps the baseline and a new prompt whole, so it cannot help when those are what is too large. */
function whyNoRoom(agent: Agent, tried: boolean): string | undefined {
  const { chain } = agent.log;
  const { fixed } = sizeOf(chain);
  const { entries, unanswered } = latestOf(chain);
  const prompt = unanswered ? estimateParts(entries.flatMap(({ parts }) => parts)) : 0;
  const isFirst = unanswered && chain.filter(isPrompt).length === 1;
  if (!tried && !isFirst && fixed + prompt < agent.tuning.model.contextWindow) return undefined;
  return prompt > fixed
    ? `The prompt alone is about ${prompt} tokens. Save it in a file, and ask for that to be searched or read in parts.${agent.tuning.model.windowFrom ? ` ${windowAdvice(agent.tuning.model)}.` : ''}`
    : `The tools and instructions alone are about ${fixed} tokens. ${windowAdvice(agent.tuning.model)}, or see with /context what to leave out.`;
}
