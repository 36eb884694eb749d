import say from '../../../prompts/compact.md';
import { callsOf, type Reply, textOf } from '../../core/blocks.ts';
import type { RequestBody } from '../../core/request.ts';
import { reminderPart } from '../../core/text.ts';
import { ModelError } from '../../model/failure.ts';
import { historyOf } from '../../prompt/history.ts';
import { buildRequest, buildSideRequest } from '../../prompt/request.ts';
import { estimateTextTokens } from '../../prompt/tokens.ts';
import { scratchCopy } from '../../session/log.ts';
import type { Agent } from '../agent.ts';
import { contextTokensOf } from '../context-size.ts';
import { send } from '../send.ts';
import { fitted } from '../window.ts';
import { transcriptOf } from './shorten.ts';

export const WORDING_TRACE = { section: 'conversation', origin: 'prompts/compact.md' };

const MAX_USELESS_REPLIES = 2;
const MAX_REJECTIONS = 4;
/** The share of the window for a shortened record. The rest is for the summary, and for the estimate's error. */
const RECORD_SHARE = 0.6;
const MIN_SUMMARY_TOKENS = 500;
const DECLINING = /^(sorry|I(['’]m| am) (sorry|unable|not able)|I (can['’]?t|cannot|won['’]t))\b[^]{0,300}$/i;

/** `useless`: the model answered, but with no summary. `rejected`: the endpoint would not take the request. */
export type Summary = { text: string } | { failure: 'useless' | 'rejected' };

/** Takes the window's real size from an error that names it. */
export function learnWindow(agent: Agent, { kind, details: { limit } }: ModelError): void {
  if (kind === 'too-long' && limit && limit < agent.tuning.model.contextWindow) {
    agent.run.setup.models.amend(agent.tuning.model, { contextWindow: limit });
  }
}

/** Asks on the cached prefix. Where that is too long, it sends a record of the history that is cut to fit. */
export async function summarize(
  agent: Agent,
  focus: string,
  signal: AbortSignal,
  overflowed: boolean,
): Promise<Summary> {
  const ask = focus ? `${say('ask')}\n\n${say('focus', { focus })}` : say('ask');
  const window = (): number => agent.tuning.model.contextWindow;
  const size = contextTokensOf(agent.log.chain);
  let recordTokens =
    overflowed || size + estimateTextTokens(ask) + MIN_SUMMARY_TOKENS > window() ? window() * RECORD_SHARE : undefined;
  let useless = 0;
  for (let rejections = 0; rejections < MAX_REJECTIONS; ) {
    const record = recordTokens === undefined ? undefined : transcriptOf(historyOf(agent.log.chain), recordTokens);
    const body =
      record === undefined
        ? onPrefix(agent, ask)
        : buildSideRequest(`${say('transcript', { record })}\n\n${ask}`, [], agent.tuning);
    try {
      const reply = await send(agent, body, signal);
      if (reply.stopReason === 'model_context_window_exceeded') throw new ModelError('too-long', 'The window is full.');
      if (isUsable(reply)) return { text: textOf(reply.content).trim() };
      if (++useless === MAX_USELESS_REPLIES) return { failure: 'useless' };
    } catch (error) {
      if (!(error instanceof ModelError) || ['transient', 'fatal', 'no-model'].includes(error.kind)) throw error;
      rejections++;
      learnWindow(agent, error);
      recordTokens = record === undefined ? window() * RECORD_SHARE : estimateTextTokens(record) * scaleAfter(error);
    }
  }
  return { failure: 'rejected' };
}

function scaleAfter({ details: { tokens, limit } }: ModelError): number {
  return tokens && limit ? Math.min(limit / tokens, 1) * RECORD_SHARE : 1 / 2;
}

/** The next request with the question added. Even `tool_choice` stays as it is, since it would cost the cache. */
function onPrefix(agent: Agent, ask: string): RequestBody {
  const log = scratchCopy(agent.log);
  log.append({ type: 'user', kind: 'reminder', parts: [reminderPart({ ...WORDING_TRACE, text: ask })] });
  return buildRequest(log.chain, fitted(agent.tuning, log.chain)).body;
}

function isUsable({ content, stopReason }: Reply): boolean {
  const text = textOf(content).trim();
  const ended = stopReason === 'end_turn' || stopReason === 'stop_sequence';
  return ended && callsOf(content).length === 0 && text !== '' && !DECLINING.test(text);
}
