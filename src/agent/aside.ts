import say from '../../prompts/commands.md';
import { callsOf, textOf } from '../core/blocks.ts';
import { baselineOf } from '../core/chain.ts';
import { asPlainText, reminderPart, textPart } from '../core/text.ts';
import { historyOf, openCalls } from '../prompt/history.ts';
import { buildRequest } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { failure, recordReply, recordResult } from './results.ts';
import { send } from './send.ts';
import { stage } from './stage.ts';
import { fitted } from './window.ts';

const WORDING = { section: 'conversation', origin: 'prompts/commands.md' };
const MAX_TRIES = 2;

/**
 * Answers a question from the conversation so far, on a copy that is then dropped. The request keeps the tools, so
 * that it is read from the cache, but none is run. `onText` gets the answer as it grows.
 */
export async function askAside(
  agent: Agent,
  question: string,
  signal: AbortSignal,
  onText?: (text: string) => void,
): Promise<string> {
  const copy = agent.scratch();
  const { log } = copy;
  const answerCalls = (text: string): void => {
    for (const call of openCalls(historyOf(log.chain))) recordResult(copy, call, failure(text));
  };
  if (!baselineOf(log.chain)) await stage(copy, true, signal);
  answerCalls(say('unfinished-call'));
  const words = textPart({ section: 'conversation', origin: 'user' }, asPlainText(question));
  log.append({ type: 'user', kind: 'steer', parts: [reminderPart({ ...WORDING, text: say('aside') }), words] });
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const objection = agent.run.meter.objection(copy.tuning.model);
    if (objection) throw new Error(objection);
    let text = '';
    const { body } = buildRequest(log.chain, fitted(copy.tuning, log.chain));
    const reply = await send(copy, body, signal, false, (event) => {
      if (event.type === 'message_start') text = '';
      if (event.type === 'content_block_delta' && event.delta.type === 'text_delta')
        onText?.((text += event.delta.text));
    });
    const answer = textOf(reply.content).trim();
    if (answer && callsOf(reply.content).length === 0) return answer;
    recordReply(copy, reply);
    answerCalls(say('no-tools'));
    if (callsOf(reply.content).length === 0) break;
  }
  throw new Error('The model gave no answer without its tools. Ask in an ordinary prompt.');
}
