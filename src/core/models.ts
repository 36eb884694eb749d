import { promptTokens, type Usage } from './blocks.ts';

export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

export const PROVIDERS = ['anthropic', 'openai', 'bedrock', 'vertex', 'foundry'] as const;
export type Provider = (typeof PROVIDERS)[number];

export const DEFAULT_MODEL = 'claude-opus-5-6';

export interface ModelInfo {
  id: string;
  alias?: string;
  contextWindow: number;
  maxOutput: number;
  /** Dollars per million tokens: input, output, cache read. A cache write costs 1.25 inputs. */
  price?: readonly [number, number, number];
  /** Every price is multiplied once the prompt passes this size. */
  longPrompt?: { tokens: number; factor: number };
  /** Takes adaptive thinking. */
  thinks: boolean;
  takesEffort: boolean;
  /** The level that it works at when none is sent, where that is known. */
  usualEffort?: Effort;
  systemMessages: boolean;
  /** False once the server has said so. */
  takesImages?: boolean;
  /** Its name had the suffix `[1m]`. */
  longContext?: true;
  /** Who gave the window. Otherwise it is the table's, or a guess. */
  windowFrom?: 'server' | 'setting';
  /** The user chose `maxOutput`. */
  outputChosen?: boolean;
  server?: 'llama.cpp' | 'Ollama' | 'vLLM' | 'LM Studio';
  /** Where it is reached. Empty for no profile. */
  profile?: string;
}

const current = { contextWindow: 1_000_000, maxOutput: 128_000, thinks: true, takesEffort: true, systemMessages: true };
const medium = { ...current, usualEffort: 'medium' } as const;
const high = { ...current, usualEffort: 'high' } as const;
const older = { ...current, contextWindow: 200_000, maxOutput: 64_000, systemMessages: false };
const cautious = { ...older, contextWindow: 128_000, maxOutput: 32_000, thinks: false };

export const MODELS: readonly ModelInfo[] = [
  { ...medium, id: 'claude-opus-5-6', alias: 'opus', price: [4, 20, 0.2] },
  { ...medium, id: 'claude-sonnet-5-6', alias: 'sonnet', price: [2, 10, 0.1] },
  { ...high, id: 'claude-fable-5-2', alias: 'fable', price: [8, 40, 0.2] },
  {
    ...medium,
    id: 'claude-haiku-5-5',
    alias: 'haiku',
    price: [0.1, 0.5, 0.01],
    longPrompt: { tokens: 100_000, factor: 5 },
  },
  { ...medium, id: 'claude-opus-5-5', price: [4, 20, 0.2] },
  { ...high, id: 'claude-sonnet-5-5', price: [2, 10, 0.1] },
  { ...high, id: 'claude-fable-5-1', price: [10, 50, 0.25] },
  { ...current, id: 'claude-fable-5', price: [10, 50, 1] },
  { ...high, id: 'claude-opus-5', price: [5, 25, 0.5] },
  { ...high, id: 'claude-sonnet-5', price: [2, 10, 0.2], systemMessages: false },
  { ...older, id: 'claude-opus-4-8', price: [5, 25, 0.5], systemMessages: true },
  { ...older, id: 'claude-opus-4-7', price: [5, 25, 0.5] },
  { ...older, id: 'claude-opus-4-6', price: [5, 25, 0.5] },
  { ...older, id: 'claude-sonnet-4-6', price: [3, 15, 0.3] },
  { ...older, id: 'claude-haiku-4-5', price: [1, 5, 0.1], thinks: false, takesEffort: false },
];

/** Takes an alias or an id. An id that is not in the table gets cautious limits and no price. */
export function findModel(name: string): ModelInfo {
  // Claude Code's settings may hold a window suffix, as in `opus[1m]`.
  if (/\[1m\]$/i.test(name)) return { ...findModel(name.slice(0, -4)), contextWindow: 1_000_000, longContext: true };
  const aliased = MODELS.find(({ alias }) => alias === name.toLowerCase());
  if (aliased) return aliased;
  // Gateways and clouds have their own spellings, such as `anthropic/claude-sonnet-5.5` or `…-4-5-20251001-v1:0`.
  // A Mythos is like the Fable of its number.
  const plain = name
    .replace(/^.*(?=claude-)|([-@]\d{8})?(-v\d+(:\d+)?|[-@]latest)?$/g, '')
    .replaceAll('.', '-')
    .replace('mythos', 'fable');
  return { ...(MODELS.find(({ id }) => id === plain) ?? cautious), id: name };
}

/** The clouds serve these only under a longer id. */
const CLOUD_IDS: Record<string, string> = { 'claude-haiku-4-5': 'claude-haiku-4-5-20251001' };

/** A cloud's spelling of one of Anthropic's ids. Any other id is left as it is. */
export function cloudId(id: string, provider: Provider, region = ''): string {
  if (!/^claude-[a-z\d-]+$/.test(id)) return id;
  const full = CLOUD_IDS[id] ?? id;
  if (provider === 'vertex') return full.replace(/-(?=\d{8}$)/, '@');
  if (provider !== 'bedrock') return id;
  const area = /^(us-gov|us|eu|ap)-/.exec(region)?.[1]?.replace('ap', 'apac') ?? 'global';
  return `${area}.anthropic.${full.replace(/-\d{8}$/, '$&-v1:0').replace(/opus-4-6$/, '$&-v1')}`;
}

const WEB_SEARCH_DOLLARS = 0.01;

export function priceOf({ price, longPrompt }: ModelInfo, usage: Usage): number | undefined {
  if (!price) return undefined;
  const [input, output, cacheRead] = price;
  const perMillion =
    (usage.input_tokens + usage.cache_creation_input_tokens * 1.25) * input +
    usage.cache_read_input_tokens * cacheRead +
    usage.output_tokens * output;
  const factor = longPrompt && promptTokens(usage) > longPrompt.tokens ? longPrompt.factor : 1;
  return (perMillion * factor) / 1e6 + (usage.server_tool_use?.web_search_requests ?? 0) * WEB_SEARCH_DOLLARS;
}

/** It stands for one model in plan mode, and for another outside it. */
export const BY_MODE = /^opusplan(?=$|\[)/i;

export function modelInMode(name: string, plans: boolean): string {
  return name.replace(BY_MODE, plans ? 'opus' : 'sonnet');
}

/** The alias or id that an agent file means, which may hold a display name such as "Claude Sonnet 4.5". */
export function aliasIn(name = ''): string | undefined {
  const words = name.toLowerCase().split(' ');
  const alias = MODELS.find((model) => model.alias && words.includes(model.alias))?.alias;
  return alias ?? (name && name !== 'inherit' && words.length === 1 ? name : undefined);
}

/** What the model works at, also where no effort is sent. */
export function effortInForce({
  model,
  effort,
}: {
  model: { usualEffort?: string };
  effort?: string;
}): string | undefined {
  return effort ?? model.usualEffort;
}
