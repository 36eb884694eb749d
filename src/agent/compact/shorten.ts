import { type Block, textOf } from '../../core/blocks.ts';
import { exactJson } from '../../core/integers.ts';
import { isMedia, type Message } from '../../prompt/history.ts';
import { estimateTextTokens } from '../../prompt/tokens.ts';

export const SUMMARY_TRACE = { section: 'conversation', origin: 'summary' };

/** A text that is cut to less than this says too little to keep. */
const MIN_SHARE_TOKENS = 100;

/** Cuts the middle out, since a text's start and end say most. */
export function shorten(text: string, tokens: number): string {
  const size = estimateTextTokens(text);
  if (size <= tokens) return text;
  const half = Math.floor((text.length * Math.max(tokens - 10, 0)) / size / 2);
  return `${text.slice(0, half)}\n[${text.length - 2 * half} characters cut]\n${text.slice(text.length - half)}`.toWellFormed();
}

/** The size that the longest items must be cut to, for all of them to fit. */
export function fairShare(sizes: number[], tokens: number): number {
  let left = tokens;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (sizes.length - index);
    if (size > share) return share;
    left -= size;
  }
  return Infinity;
}

/** Fits texts into `tokens`. The longest are cut first, and the oldest are dropped only when that is not enough. */
export function fit(texts: string[], tokens: number): string[] {
  const sizes = texts.map(estimateTextTokens);
  let left = tokens;
  const start = sizes.findLastIndex((size) => (left -= Math.min(size, MIN_SHARE_TOKENS)) < 0) + 1;
  const share = fairShare(sizes.slice(start), tokens);
  return texts.slice(start).map((text) => shorten(text, share));
}

/** The history as plain text of about `tokens` at most, which no endpoint can find fault with. */
export function transcriptOf(history: readonly Message[], tokens: number): string {
  // An earlier summary stands for much, so it gets a share of its own.
  const earlier = history[0]?.parts.find(({ origin }) => origin === SUMMARY_TRACE.origin);
  const summary = earlier ? shorten(textOf([earlier.block]), tokens / 3) : '';
  const lines = history.flatMap(({ role, parts }) =>
    parts.flatMap((part) => (part === earlier || part.section === 'skill' ? [] : describe(role, part.block))),
  );
  return [summary, ...fit(lines, tokens - estimateTextTokens(summary))]
    .join('\n')
    .replace(/\n?<\/?system-reminder>\n?/g, ' ')
    .trim();
}

function describe(role: string, block: Block): string[] {
  if (block.type === 'text') return [`[${role}] ${block.text}`];
  if (block.type === 'tool_use') return [`[call] ${block.name} ${exactJson(block.input)}`];
  if (block.type === 'tool_result') return [`[${block.is_error ? 'error' : 'result'}] ${textOf(block.content)}`];
  return isMedia(block) ? [`[${role}] (${block.type})`] : [];
}
