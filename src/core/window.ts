/** Current tokenizers yield about one token for three bytes of code or prose. */
export const BYTES_PER_TOKEN = 3;
/** About a fifth of the window. From 128,000 tokens on, the usual sizes hold. */
const BYTES_PER_WINDOW_TOKEN = 0.625;

/** The size of one result: `usual`, or less where the model's context window is small. */
export function resultBytes(usual: number, contextWindow: number): number {
  return Math.min(usual, Math.floor(contextWindow * BYTES_PER_WINDOW_TOKEN));
}

/** The size of a list in the fixed prompt, which no prune or compaction can take away. */
export function listingBytes(usual: number, contextWindow: number): number {
  return resultBytes(usual, contextWindow / 4);
}
