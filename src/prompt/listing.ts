import say from '../../prompts/sections.md';
import { clip, printable, singleSpaced } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';

export const COVERED_BY_RULE = 'a permission rule covers it';

const LINE_LIMITS = [1100, 300, 120];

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

/** Fits `listLine`s in `budget` bytes: descriptions are shortened, then dropped, before any name is. */
export function fitList(lines: readonly string[], budget: number): string {
  for (const limit of LINE_LIMITS) {
    const list = lines.map((line) => clip(line, limit)).join('\n');
    if (Buffer.byteLength(list) <= budget) return list;
  }
  return firstLines(
    lines.map((line) => line.replace(/: .*/, '')),
    budget,
  );
}
