import { promptTokens, type Reply } from '../core/blocks.ts';
import type { Chain } from '../core/entry.ts';
import { findModel, type ModelInfo } from '../core/models.ts';
import { ModelError } from '../model/failure.ts';
import type { Tuning } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { contextTokensOf } from './context-size.ts';

// The window that a server really has, and keeping requests inside it.

const OLLAMA_PORT = '11434';
/** With less room than this, no useful reply fits. */
const MIN_REPLY_TOKENS = 256;

const HOW_TO_ENLARGE: Record<NonNullable<ModelInfo['server']>, string> = {
  Ollama: 'Start Ollama with a larger one, as in OLLAMA_CONTEXT_LENGTH=64000 ollama serve',
  'llama.cpp': 'Start llama-server with a larger -c, which its -np slots share',
  vLLM: 'Start vLLM with a larger --max-model-len',
  'LM Studio': 'Load the model with a larger context length',
};

/** Asks the server, once for each model, for the window and whether it takes images. */
export async function learnModel(agent: Agent, signal: AbortSignal, model = agent.tuning.model): Promise<void> {
  const { setup } = agent.run;
  const { provider, firstParty, baseUrl, keyAdvice } = setup.models.connectionOf(model);
  const { asked } = setup.models.learnedAt(model);
  // The table is right about Claude, unless a local model runs under its name.
  const answered = agent.log.chain.findLast((entry) => entry.type === 'assistant')?.model ?? model.id;
  const isClaude = firstParty || (model.price && findModel(answered).price && baseUrl.port !== OLLAMA_PORT);
  if (asked.has(model.id) || keyAdvice || (provider !== 'openai' && (provider !== 'anthropic' || isClaude))) return;
  const facts = await (await setup.client(model.profile)).facts(model.id, signal);
  signal.throwIfAborted();
  if (!facts) return;
  // A model that is not loaded yet will have a window once it is.
  if (facts.contextWindow || facts.server !== 'LM Studio') asked.add(model.id);
  setup.models.amend(model, facts);
  agent.emit({ type: 'status' });
}

export function windowAdvice({ server, contextWindow, windowFrom }: ModelInfo): string {
  if (windowFrom === 'setting') return `The contextWindow setting makes the window ${contextWindow} tokens. Raise it`;
  return server ? `The window is ${contextWindow} tokens. ${HOW_TO_ENLARGE[server]}` : 'Give the model a larger window';
}

/** Some servers reject a request whose prompt and `max_tokens` together pass the window. */
export function fitted(tuning: Tuning, chain: Chain): Tuning {
  const { model } = tuning;
  if (!model.windowFrom) return tuning;
  const free = Math.max(model.contextWindow - contextTokensOf(chain), MIN_REPLY_TOKENS);
  return { ...tuning, model: { ...model, maxOutput: Math.min(model.maxOutput, free) } };
}

/** Ollama would cut such a request and say nothing. Where the window is only a guess, the endpoint is the judge. */
export function requireFit(chain: Chain, { id, contextWindow, windowFrom }: ModelInfo): void {
  const tokens = contextTokensOf(chain);
  if (!windowFrom || tokens + MIN_REPLY_TOKENS <= contextWindow) return;
  const message = `A request of about ${tokens} tokens does not fit the window of ${id}, so it was not sent.`;
  throw new ModelError('too-long', message, { tokens, limit: contextWindow });
}

/** For text that has more tokens than was estimated. Ollama drops old messages first, then cuts what is left. */
export function requireUncut(reply: Reply, chain: Chain, { server, contextWindow }: ModelInfo): void {
  if (server !== 'Ollama') return;
  const tokens = promptTokens(reply.usage);
  // Between two steps of one turn, a prompt can only grow.
  const last = chain.findLast((entry) => entry.type !== 'state' && !(entry.type === 'user' && entry.kind === 'result'));
  const hasShrunk =
    last?.type === 'assistant' && last.model === reply.model && tokens > 0 && tokens < promptTokens(last.usage);
  if (tokens < contextWindow - 1 && !hasShrunk) return;
  throw new ModelError('too-long', 'Ollama cut the request to its window, so the reply is not used.', {
    limit: contextWindow,
  });
}
