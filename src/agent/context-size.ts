import { type Block, promptTokens, type ToolDefinition } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import type { Chain } from '../core/entry.ts';
import type { ModelInfo } from '../core/models.ts';
import { estimateTokens } from '../prompt/tokens.ts';

interface Size {
  tokens: number;
  uncounted: { block: Block }[];
  /** The baseline's own share, by estimate. */
  fixed: number;
  /** The size at the first reply since the history began, which no compaction would get far below. */
  floor?: number;
  summary: { block: Block }[];
}

/** Left free for the reply, or for a summary. */
const RESERVE = { share: 0.2, tokens: 64_000 };
/** The share of the window that a history must have gained to be worth compacting. */
const MIN_GAIN = 0.1;

export function estimateParts(parts: readonly { block: Block | ToolDefinition }[]): number {
  return parts.reduce((sum, { block }) => sum + estimateTokens(block), 0);
}

/** Estimates are put off, since the API's next count makes most of them needless, as on a resume. */
function settled(size: Size): Size {
  size.tokens += estimateParts(size.uncounted.splice(0));
  return size;
}

const runningSizeOf = folded<Size>(
  () => ({ tokens: 0, uncounted: [], fixed: 0, summary: [] }),
  (size, entry) => {
    if (entry.type === 'baseline') {
      const fixed = estimateParts([...entry.tools, ...entry.system, ...entry.opening, ...entry.systemMessage]);
      if (entry.reason === 'change') return { ...size, fixed, tokens: Math.max(size.tokens - size.fixed, 0) + fixed };
      return { fixed, tokens: fixed, uncounted: entry.reason === 'compact' ? [...size.summary] : [], summary: [] };
    }
    if (entry.type === 'prune') size.tokens = Math.max(settled(size).tokens - entry.tokens, size.fixed);
    else if (entry.type === 'user' && entry.kind === 'summary') size.summary = entry.parts;
    else if (entry.type === 'user') size.uncounted.push(...entry.parts);
    else if (entry.type === 'assistant') {
      // Some endpoints report no usage.
      const prompt = promptTokens(entry.usage) || settled(size).tokens;
      size.floor ??= Math.min(prompt, settled(size).tokens);
      size.tokens = prompt + entry.usage.output_tokens;
      size.uncounted = entry.usage.output_tokens ? [] : entry.content.map((block) => ({ block }));
    }
    return size;
  },
);

export function sizeOf(chain: Chain): Size {
  return settled(runningSizeOf(chain));
}

/** The size of the next request: the API's last count, plus an estimate of what was added since. */
export function contextTokensOf(chain: Chain): number {
  return sizeOf(chain).tokens;
}

/** The user's wish to compact earlier. */
export interface CompactAt {
  window?: number;
  percent?: number;
}

export function isNearlyFull(chain: Chain, model: ModelInfo, { window, percent }: CompactAt = {}): boolean {
  const contextWindow = Math.min(model.contextWindow, window || Infinity);
  const wanted = (contextWindow * Math.min(percent || 100, 100)) / 100;
  const { tokens, floor = tokens } = sizeOf(chain);
  const reserve = Math.min(contextWindow * RESERVE.share, RESERVE.tokens);
  return tokens > Math.min(contextWindow - reserve, wanted) && tokens - floor > wanted * MIN_GAIN;
}
