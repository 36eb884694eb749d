import loopTexts from '../../prompts/loop.md';
import { callsOf, type ToolCall, type ToolResult } from '../core/blocks.ts';
import { asPlainBlocks, asPlainText } from '../core/text.ts';
import type { ToolOutput } from '../core/tool.ts';
import { phrases } from '../core/wording.ts';
import { historyOf } from '../prompt/history.ts';
import { type Agent, record } from './agent.ts';

export const say = phrases(loopTexts);

export interface Finished extends ToolOutput {
  /** The tool that ran, which differs from the call's name after a redirect. */
  name?: string;
  title?: string;
}

export function failure(content: string): Finished {
  return { content, isError: true };
}

export function recordResult(agent: Agent, call: ToolCall, finished: Finished): void {
  const { name = call.name, title = '', summary, hunks, files, data } = finished;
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
  record(agent, { type: 'user', kind: 'result', parts: [{ ...trace, block: result }], view, files });
  agent.emit({ type: 'tool-end', callId: call.id, view, result, data });
}

/** Gives a result to each call of the last reply that has none. */
export function closeOpenCalls(agent: Agent, why: 'lost' | 'cut-call' | 'not-started'): void {
  const history = historyOf(agent.log.chain);
  const replyIndex = history.findLastIndex(({ role }) => role === 'assistant');
  const answers = history[replyIndex + 1]?.wire.content ?? [];
  const answered = new Set(answers.map((block) => block.type === 'tool_result' && block.tool_use_id));
  for (const call of callsOf(history[replyIndex]?.wire.content ?? [])) {
    if (!answered.has(call.id)) recordResult(agent, call, failure(say(why)));
  }
}
