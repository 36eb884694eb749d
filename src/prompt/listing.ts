import say from '../../prompts/sections.md';
import { clip, printable, singleSpaced } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';
import { listingBytes } from '../core/window.ts';

export const COVERED_BY_RULE = 'a permission rule covers it';

const DESCRIPTION_LIMITS = [1024, 500, 300, 220, 160, 120, 100, 80];
const SHORTEST_DESCRIPTION = 60;
/** How far a list may pass its budget to keep its descriptions. Names alone may take twice that. */
const CEILING_BYTES = 24_000;

export function offers(tools: readonly Tool[], wanted: string): boolean {
  return tools.some(({ name }) => name === wanted);
}

/** One line of a list. Whatever its author wrote, it stays one line of plain text. */
export function listLine(name: string, description = ''): string {
  const flat = (text: string, limit: number): string => clip(printable(singleSpaced(text)), limit);
  return `- ${flat(name, 100)}${description.trim() ? `: ${flat(description, 1024)}` : ''}`;
}

/** The first lines that fit in `budget` bytes, and a count of the rest. */
export function firstLines(lines: readonly string[], budget: number): string {
  let used = 0;
  const kept = lines.filter((line) => (used += Buffer.byteLength(line) + 1) <= budget);
  const left = lines.length - kept.length;
  return (left ? [...kept, say('more', { count: left })] : kept).join('\n');
}

/** Fits `listLine`s in their budget by shortening descriptions. A list too long for that grows, up to a ceiling. */
export function fitList(lines: readonly string[], usual: number, contextWindow: number): string {
  const budget = listingBytes(usual, contextWindow);
  const ceiling = listingBytes(CEILING_BYTES, 2 * contextWindow);
  const names = lines.map((line) => line.replace(/: .*/, ''));
  const shortened = (limit: number): string[] =>
    lines.map((line, index) => clip(line, (names[index]?.length ?? 0) + ': '.length + limit));
  for (const limit of DESCRIPTION_LIMITS) {
    const list = shortened(limit).join('\n');
    if (Buffer.byteLength(list) <= budget) return list;
  }
  const kept = [...names];
  let room = ceiling - Buffer.byteLength(names.join('\n'));
  // The user's and the project's own are described before those of plugins.
  const isNested = (index: number): number => Number(names[index]?.includes(':'));
  for (const [index, line] of [...shortened(SHORTEST_DESCRIPTION).entries()].sort(
    ([a], [b]) => isNested(a) - isNested(b),
  )) {
    room -= Buffer.byteLength(line) - Buffer.byteLength(names[index] ?? '');
    if (room >= 0) kept[index] = line;
  }
  return firstLines(kept, 2 * ceiling);
}
