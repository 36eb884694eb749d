import { afterClearing, blocksOf, chargeInput, readPrompt } from '../test/support/api-rules.ts';

/** Prices a request by the fake API's cache rules. `cost` is in uncached tokens: a write is 1.25 and a read 0.05. */
export function charge(cache, { system, ...rest }) {
  // Claude Code's first system block is a billing header, which the API is taken to leave out of the prompt.
  const kept = blocksOf(system).filter(({ text }) => !text.startsWith('x-anthropic-billing-header'));
  const body = afterClearing({ ...rest, system: kept });
  const usage = chargeInput(cache, body, readPrompt(body));
  const cost = usage.input_tokens + usage.cache_creation_input_tokens * 1.25 + usage.cache_read_input_tokens * 0.05;
  return { usage, cost };
}
