import { randomUUID } from 'node:crypto';
import say from '../../prompts/loop.md';
import { callsOf, type Piece, type Reply, roughTitleOf, type ToolCall, type ToolResult } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import type { Ending } from '../core/event.ts';
import { asPlainBlocks, asPlainText } from '../core/text.ts';
import type { ToolOutput } from '../core/tool.ts';
import { historyOf, openCalls } from '../prompt/history.ts';
import type { Agent } from './agent.ts';

export interface Finished extends ToolOutput {
  /** The tool that ran, which differs from the call's name after a redirect. */
  name?: string;
  title?: string;
  /** Why it was not allowed to run. */
  refusal?: string;
  /** It did more than read. */
  acted?: boolean;
  /** A hook has replaced its content, so `data` must not reach the model. */
  rewritten?: boolean;
  ends?: Ending;
}

export function failure(content: string): Finished {
  return { content, isError: true };
}

export function recordResult(agent: Agent, call: ToolCall, finished: Finished): void {
  const { name = call.name, title = '', summary, hunks, files, seen, data } = finished;
  const content =
    typeof finished.content === 'string' ? asPlainText(finished.content) : asPlainBlocks(finished.content);
  const isBlank = (typeof content === 'string' ? content.trim() : content).length === 0;
  const result: ToolResult = {
    type: 'tool_result',
    tool_use_id: call.id,
    content: isBlank ? say('no-output') : content,
    ...(finished.isError && { is_error: true }),
  };
  const view = { name, title, summary, hunks };
  const trace = finished.trace ?? { section: 'conversation', origin: name };
  agent.record({ type: 'user', kind: 'result', parts: [{ ...trace, block: result }], view, files, seen });
  agent.emit({ type: 'tool-end', callId: call.id, view, result, data });
}

/** Gives a result to each call of the last reply that has none. */
export function closeOpenCalls(agent: Agent, why: 'lost' | 'cut-call' | 'not-started'): void {
  for (const call of openCalls(historyOf(agent.log.chain)))
    recordResult(agent, call, { ...failure(say(why)), title: roughTitleOf(call) });
}

/** A text from `prompts/loop.md`, as a reminder. */
export function note(text: string): Piece {
  return { section: 'conversation', origin: 'prompts/loop.md', text };
}

const callIdsOf = folded(
  () => new Set<string>(),
  (ids, entry) => {
    if (entry.type === 'assistant') for (const { id } of callsOf(entry.content)) ids.add(id);
    return ids;
  },
);

/** Logs a reply. Some compatible endpoints send call ids that repeat, or that others reject; those are replaced. */
export function recordReply(agent: Agent, reply: Reply): void {
  const ids = callIdsOf(agent.log.chain);
  for (const call of callsOf(reply.content)) {
    if (!/^[\w-]+$/.test(call.id ?? '') || ids.has(call.id)) call.id = `call_${randomUUID().slice(-12)}`;
    ids.add(call.id);
  }
  agent.record({ type: 'assistant', ...reply });
}
