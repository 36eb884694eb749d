import { randomBytes } from 'node:crypto';
import say from '../../prompts/judge.md';
import type { AgentType } from '../config/definitions.ts';
import { isObject, textOf } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import type { Check, Verdict } from '../core/hook.ts';
import { asPlainText, clip, textPart } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';
import { historyOf } from '../prompt/history.ts';
import { buildSideRequest } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { transcriptOf } from './compact/shorten.ts';
import { runTurn } from './loop.ts';
import { send } from './send.ts';

const MAX_RECORD_TOKENS = 30_000;
const CHECKER: AgentType = {
  name: 'hook',
  description: '',
  origin: 'prompts/judge.md',
  prompt: say('checker'),
  tools: ['Read', 'Glob', 'Grep', 'Bash', 'WebFetch'],
  permissionMode: 'dontAsk',
  maxTurns: 50,
  omitClaudeMd: true,
};
const FLAG = { type: 'boolean' };
const VERDICT = {
  type: 'object',
  properties: { ok: FLAG, reason: { type: 'string' }, impossible: FLAG },
  required: ['ok'],
};

/** Has a model decide a hook's or a goal's question. It throws when no verdict comes. */
export async function judge(agent: Agent, check: Check, signal: AbortSignal): Promise<Verdict> {
  const { models, limits } = agent.run.setup;
  if (limits.inspectOnly) return { ok: true, reason: '' };
  // A copy, since the hook's model may be at another endpoint.
  const asker = agent.scratch();
  asker.useForTurn(models.requested(check.model, agent.tuning.model));
  const tuning = { ...asker.tuning, thinking: false };
  const room = Math.min(MAX_RECORD_TOKENS, tuning.model.contextWindow / 3);
  const question = check.atStop
    ? [say('record', { record: transcriptOf(historyOf(agent.log.chain), room) }), check.prompt, say('at-stop')].join(
        '\n\n',
      )
    : check.prompt;
  const answer = check.withTools
    ? await investigate(agent, question, check.model, signal)
    : textOf((await send(asker, buildSideRequest(`${question}\n\n${say('answer')}`, [], tuning), signal)).content);
  // Models often put the object in a code fence.
  const json: unknown = attempt(() => JSON.parse(answer.slice(answer.search(/\{\s*"/), answer.lastIndexOf('}') + 1)));
  if (!isObject(json) || typeof json.ok !== 'boolean')
    throw new Error(`The model gave no verdict: ${clip(answer, 200)}`);
  return {
    ok: json.ok,
    reason: typeof json.reason === 'string' ? json.reason : '',
    impossible: json.impossible === true,
  };
}

async function investigate(
  agent: Agent,
  question: string,
  model: string | undefined,
  signal: AbortSignal,
): Promise<string> {
  let answer: string | undefined;
  const verdictTool: Tool = {
    name: 'StructuredOutput',
    description: say('verdict'),
    schema: VERDICT,
    plan: (input) => ({
      title: '',
      effects: [],
      run: () => ({ content: (answer = JSON.stringify(input)), endsTurn: true }),
    }),
  };
  const checker = agent.fork(`h${randomBytes(4).toString('hex')}`, CHECKER, { model, verdictTool });
  try {
    const words = textPart({ section: 'hook', origin: 'agent hook' }, asPlainText(question));
    checker.inbox.lead({ typed: question, parts: [words] });
    const { text, error } = await runTurn(checker, signal);
    return answer ?? error ?? text;
  } finally {
    await checker.background.stopAll();
    checker.log.close();
  }
}
