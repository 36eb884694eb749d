import say from '../../../prompts/tools/file-notes.md';
import { clip } from '../../core/text.ts';
import { MASK } from '../../host/secret-values.ts';
import { numbered } from './page.ts';

const MAX_SHOWN_LINES = 30;
const MAX_LINE_LENGTH = 400;
/** A word on more lines of old_string than this says little about where it belongs. */
const MAX_PLACES = 8;
const MAX_SEARCHED = 5e6;

/** In scripts that have no spaces, each character counts as a word. */
const wordsOf = (line: string): Set<string> => new Set(line.toLowerCase().match(/[\w\u00c0-\u1fff]+|[\u3040-\ud7ff]/g));

/** Shows the lines that the model probably meant, so that its next try can copy them. */
export function describeMiss(text: string, sought: string): string {
  if (sought.includes(MASK) && !text.includes(MASK)) return say('mask-quoted');
  const wanted = sought.replace(/^\d+→/gm, '').replace(/\n$/, '').split('\n');
  const lines = text.slice(0, MAX_SEARCHED).split('\n');
  const start = bestStart(lines, wanted);
  if (start === undefined) return say('miss');
  const fits = (line: string, index: number): boolean => {
    const actual = lines[start + index] ?? '';
    if (wanted.length === 1) return actual.includes(line);
    if (index === 0) return actual.endsWith(line);
    return index === wanted.length - 1 ? actual.startsWith(line) : actual === line;
  };
  const differing = Math.max(wanted.map(fits).indexOf(false), 0);
  const at = Math.max(start + differing, 0);
  const first = Math.max(start, at - MAX_SHOWN_LINES / 2, 0);
  const end = Math.min(start + wanted.length, first + MAX_SHOWN_LINES);
  const shown = lines.slice(first, end).map((line, index) => numbered(first + index + 1, clip(line, MAX_LINE_LENGTH)));
  return say('near-miss', {
    lines: shown.join('\n'),
    line: at + 1,
    actual: spelledOut(lines[at] ?? ''),
    given: spelledOut(sought.split('\n')[differing] ?? ''),
  });
}

/** Each word that a line shares with old_string votes for the place where old_string would then start. */
function bestStart(lines: string[], wanted: string[]): number | undefined {
  const places = new Map<string, number[]>();
  for (const [index, line] of wanted.entries()) {
    for (const word of wordsOf(line)) places.set(word, [...(places.get(word) ?? []), index].slice(0, MAX_PLACES));
  }
  const votes = new Map<number, number>();
  for (const [number, line] of lines.entries()) {
    const words = wordsOf(line);
    for (const word of words) {
      // Among lines that share as much, the one with the fewest other words wins.
      const weight = word.length + 1 / words.size;
      for (const index of places.get(word) ?? []) votes.set(number - index, (votes.get(number - index) ?? 0) + weight);
    }
  }
  let best: [number, number] | undefined;
  for (const vote of votes) if (!best || vote[1] > best[1]) best = vote;
  return best?.[0];
}

/** Quoted, with tabs, odd spaces, curly quotes and combining marks as escapes. */
function spelledOut(line: string): string {
  return JSON.stringify(clip(line, 10 * MAX_LINE_LENGTH)).replace(
    /[\u0300-\u036f\u00a0\u00ad\u2000-\u206f\u3000\ufeff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
