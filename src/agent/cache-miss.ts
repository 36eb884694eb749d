import type { Reply } from '../core/blocks.ts';
import type { Chain, Entry } from '../core/entry.ts';
import { CHOICE_KEY } from './agent.ts';

const CACHE_LIFE_MINUTES = 5;
/** Less than this costs too little to mention. */
const MIN_MISSED_TOKENS = 2000;

/** One line on why `reply`, not yet logged, was not read from the cache. Nothing when that was to be expected. */
export function explainCacheMiss(chain: Chain, reply: Reply, sentAt: number): string | undefined {
  const index = chain.findLastIndex((entry) => entry.type === 'assistant' || resetsCache(entry));
  const previous = chain[index];
  if (previous?.type !== 'assistant' || previous.model !== reply.model) return undefined;
  const cached = previous.usage.cache_read_input_tokens + previous.usage.cache_creation_input_tokens;
  const missed = cached - reply.usage.cache_read_input_tokens;
  if (missed < Math.max(MIN_MISSED_TOKENS, cached / 10)) return undefined;
  // The cache's clock starts with the request, which left when the entry before its reply was logged.
  const minutes = Math.floor((sentAt - Date.parse((chain[index - 1] ?? previous).time)) / 60_000);
  const cause =
    minutes >= CACHE_LIFE_MINUTES
      ? `the cache lasts ${CACHE_LIFE_MINUTES} minutes, and the last request was ${minutes} minutes ago`
      : reply.cacheMiss?.endsWith('_changed')
        ? `the API reports ${reply.cacheMiss.replace('_', ' ')}`
        : 'this request extends the last one, so the endpoint or a gateway lost the cache';
  return `Cache miss: ${missed} tokens were paid for again, because ${cause}.`;
}

/** The user is told about each of these when it happens. */
function resetsCache(entry: Entry): boolean {
  return (
    ['baseline', 'set-aside', 'prune'].includes(entry.type) || (entry.type === 'state' && entry.key === CHOICE_KEY)
  );
}
