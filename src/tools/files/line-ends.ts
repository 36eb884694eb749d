import { diffArrays } from 'diff';

/** Puts `text` in place of a range of a file's text. */
export interface Splice {
  start: number;
  end: number;
  text: string;
  /** How many changes it stands for, if several. */
  count?: number;
}

/** Only this many are shown. */
export const MAX_SEPARATE_SPLICES = 200;
const SPLICES_PER_JOIN = 1000;

/** Past this many changed lines, comparing takes too long to be worth it. */
export const MAX_LINE_EDITS = 1000;

export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** In a file with any LF, a lone CR is no line end. */
export function endsLinesWithCr(file: string): boolean {
  return !file.includes('\n') && file.includes('\r');
}

/** Splices must be in order. */
export function applySplices(text: string, splices: Splice[], from = 0, to = text.length): string {
  const pieces = splices.map(
    (splice, index) => text.slice(splices[index - 1]?.end ?? from, splice.start) + splice.text,
  );
  return pieces.join('') + text.slice(splices.at(-1)?.end ?? from, to);
}

/** Joins those that are not shown, since millions of small splices take far more memory than their text. */
export function joinSplices(text: string, splices: Iterable<Splice>): Splice[] {
  const joined: Splice[] = [];
  const batch: Splice[] = [];
  const flush = (): void => {
    const [start, end, count] = [batch[0]?.start ?? 0, batch.at(-1)?.end ?? 0, batch.length];
    if (count > 0) joined.push({ start, end, count, text: applySplices(text, batch.splice(0), start, end) });
  };
  for (const splice of splices) {
    if (joined.length < MAX_SEPARATE_SPLICES) joined.push(splice);
    else if (batch.push(splice) === SPLICES_PER_JOIN) flush();
  }
  flush();
  return joined;
}

export function countChanges(splices: Splice[]): number {
  return splices.reduce((sum, { count = 1 }) => sum + count, 0);
}

/** Turns rising offsets in `withLf(text)` into offsets in `text`. */
export function offsetsIn(text: string): (offset: number) => number {
  let dropped = 0;
  let next = text.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next - dropped < offset; dropped++) next = text.indexOf('\r\n', next + 2);
    return offset + dropped;
  };
}

/**
 * Makes splices from text with LF ends, at rising offsets. Lines that stay keep their own ends, and new ones
 * follow their neighbours.
 */
export function splicerFor(file: string): (start: number, end: number, wanted: string) => Splice {
  // Remembered, so that many changes in one huge line do not each search for its end.
  let line = endsLinesWithCr(file) ? { end: file.length, ending: '\r' } : { end: -1, ending: '\n' };
  return (start, end, wanted) => {
    if (!wanted.includes('\n')) return { start, end, text: wanted };
    const old = file.slice(start, end);
    if (old.includes('\r\n') && /(?<!\r)\n/.test(old)) return { start, end, text: followMixed(old, wanted) };
    if (start > line.end) line = lineAt(file, start);
    return { start, end, text: wanted.replaceAll('\n', line.ending) };
  };
}

/** A last line with no end follows the one before it. */
function lineAt(file: string, offset: number): { end: number; ending: string } {
  const end = file.indexOf('\n', offset);
  const isCrlf = file[(end < 0 ? file.lastIndexOf('\n') : end) - 1] === '\r';
  return { end: end < 0 ? file.length : end, ending: isCrlf ? '\r\n' : '\n' };
}

function followMixed(old: string, wanted: string): string {
  const endings = old.match(/\r?\n/g) ?? [];
  const lines = wanted.split('\n');
  const parts = diffArrays(withLf(old).split('\n'), lines, { maxEditLength: MAX_LINE_EDITS }) ?? [
    { value: lines, added: true, removed: false },
  ];
  const pieces: string[] = [];
  let oldLine = 0;
  let replaced = 0;
  for (const { value, added, removed } of parts) {
    for (const [index, line] of removed ? [] : value.entries()) {
      // A changed line takes the end of the line that it replaces, and an added one that of the line before.
      const model = added ? Math.min(oldLine - replaced + index, oldLine - 1) : oldLine + index;
      pieces.push(line, endings[Math.max(Math.min(model, endings.length - 1), 0)] as string);
    }
    replaced = removed ? value.length : 0;
    if (!added) oldLine += value.length;
  }
  return pieces.slice(0, -1).join('');
}
