import { promptTokens } from '../core/blocks.ts';
import { folded } from '../core/chain.ts';
import { estimateTokens } from '../prompt/tokens.ts';

/** The size of the next request: the API's last count, plus an estimate of what was added since. */
export const contextTokensOf = folded(
  () => 0,
  (tokens, entry) => {
    if (entry.type === 'assistant') return promptTokens(entry.usage) + entry.usage.output_tokens;
    if (entry.type === 'user') return entry.parts.reduce((sum, { block }) => sum + estimateTokens(block), tokens);
    return tokens;
  },
);
