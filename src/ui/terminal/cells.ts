import { stripVTControlCharacters } from 'node:util';
import stringWidth from 'string-width';
import { printable } from '../../core/text.ts';
import { RESET, style } from './style.ts';

// Measures and shapes text in terminal cells. The only escape codes that it expects are colours.

const COLOUR_CODE = /\x1b\[[\d;]*m/g;
const AROUND_COLOUR_CODES = /(\x1b\[[\d;]*m)/;
/** One cell for each code unit, which spares most text the slow Unicode tables. */
const NARROW =
  /^[\x20-\x7e\xa0-\xac\xae-\u02ff\u2010-\u2027\u2190-\u21ff\u2500-\u25fc\u2713\u2717\u276f\u2800-\u28ff]*$/;
const MAX_SEGMENTED = 500;
/** Chinese and Japanese have no spaces to break at. */
const WITHOUT_SPACES = /[\u3000-\u9fff]/;

let segmenter: Intl.Segmenter | undefined;
const characterWidths = new Map<string, number>();

/** The characters as a reader counts them. */
export function graphemes(text: string): string[] {
  if (NARROW.test(text)) return text.split('');
  segmenter ??= new Intl.Segmenter();
  const found: string[] = [];
  // The segmenter takes quadratic time, so it gets short pieces, each starting at the last character found.
  for (let start = 0; start < text.length; ) {
    const end = start + MAX_SEGMENTED + ((text.codePointAt(start + MAX_SEGMENTED - 1) ?? 0) > 0xffff ? 1 : 0);
    for (const { segment } of segmenter.segment((found.pop() ?? '') + text.slice(start, end))) found.push(segment);
    start = end;
  }
  return found;
}

function characterWidth(character: string): number {
  let width = characterWidths.get(character);
  if (width === undefined) characterWidths.set(character, (width = stringWidth(character)));
  return width;
}

export function widthOf(styled: string): number {
  const text = styled.replace(COLOUR_CODE, '');
  return NARROW.test(text) ? text.length : graphemes(text).reduce((sum, next) => sum + characterWidth(next), 0);
}

/** Breaks one line at the last cell of each row. A row opens with the colours that were on before it. */
export function cut(line: string, columns: number, maxRows = Infinity): string[] {
  const text = line.replaceAll('\t', '    ');
  if (text.length <= columns * 4 && widthOf(text) <= columns) return [text];
  const rows: string[] = [];
  let row = '';
  let used = 0;
  let codes: string[] = [];
  for (const [index, part] of text.split(AROUND_COLOUR_CODES).entries()) {
    if (index % 2 === 1) {
      row += part;
      codes = [...codes.filter((code) => code !== part), part];
      continue;
    }
    for (const character of graphemes(part)) {
      const width = characterWidth(character);
      if (used + width > columns && used > 0) {
        if (rows.push(codes.length > 0 ? row + RESET : row) >= maxRows) return rows;
        row = codes.join('');
        used = 0;
      }
      row += character;
      used += width;
    }
  }
  return [...rows, row];
}

/** One row at most, with an ellipsis where it was shortened. */
export function fit(line: string, columns: number): string {
  const [first = '', second] = cut(line, columns, 2);
  return second === undefined ? first : `${cut(first, columns - 1, 1)[0]}…`;
}

/** Breaks at spaces. A word longer than a row, such as a URL, stays whole so that it can be copied. */
export function wrap(line: string, columns: number): string[] {
  if (columns === Infinity) return [line];
  const rows: string[] = [];
  let used = 0;
  for (const word of line.split(' ')) {
    const width = widthOf(word);
    const breaksAnywhere = WITHOUT_SPACES.test(word) && used + 3 <= columns;
    const joins = rows.length > 0 && (used + 1 + width <= columns || used === 0 || width === 0 || breaksAnywhere);
    const row = joins ? `${rows.pop()} ${word}` : word;
    used = joins ? used + 1 + width : width;
    const pieces = used > columns && WITHOUT_SPACES.test(word) ? cut(row, columns) : [row];
    if (pieces.length > 1) used = widthOf(pieces.at(-1) ?? '');
    for (const piece of pieces) rows.push(piece);
  }
  return rows;
}

/** Wraps each line of `text`, with `mark` before the first row and blanks under it. */
export function hanging(mark: string, text: string, columns: number): string[] {
  const width = Math.max(10, columns - widthOf(mark));
  const rows = text.split('\n').flatMap((line) => wrap(line, width));
  return marked(mark, rows);
}

/** The same, for rows that must not exceed the window: a long word is broken too. */
export function boxed(mark: string, text: string, columns: number): string[] {
  const width = Math.max(10, columns - widthOf(mark));
  const rows = wrap(text, width).flatMap((row) => cut(row, width));
  return marked(mark, rows);
}

/** Puts `mark` before the first row and blanks under it. */
export function marked(mark: string, rows: string[]): string[] {
  const indent = ' '.repeat(widthOf(mark));
  return rows.map((row, index) => (index === 0 ? mark : indent) + row);
}

/** Wraps a line of a listing under its last column that leaves room, or else under its indent. */
export function wrapListed(line: string, columns: number): string[] {
  if (widthOf(line) <= columns) return [line];
  const gap = [...line.slice(0, Math.floor(columns / 2) + 1).matchAll(/(?:^- | {2,})(?=\S)/g)].at(-1);
  const column = gap ? gap.index + gap[0].length : 0;
  return hanging(line.slice(0, column), line.slice(column), columns);
}

/** A wide character does not fit the last cell, so the terminal wraps there. The next row then writes over it. */
const EARLY_WRAP = ' \x1b[999C\u3000\r';

/** The bullet, number or indent that a line's further rows hang under. */
const LEAD = /^(?:[●○] )?(?: *(?:•|\d+[.)]) (?:\[.\] )?| +)/;

/** Rows that break between words and leave the last cell free. */
export function earlyRows(line: string, columns: number): string[] {
  const [lead = ''] = LEAD.exec(line) ?? [];
  const rows = hanging(lead, line.slice(lead.length), columns - 2);
  return rows.every((row) => widthOf(row) <= columns - 2) ? rows : [line];
}

/** Has the terminal break one line between words. */
export function wrappedEarly(line: string, columns: number): string {
  return earlyRows(line, columns).join(EARLY_WRAP);
}

export function padded(text: string, columns: number): string {
  return text + ' '.repeat(Math.max(0, columns - widthOf(text)));
}

/** Outside text for one row of the screen. */
export function asRow(text: string): string {
  return printable(text.trim().replace(/\s*\n\s*/g, ' '));
}

/** A program's output without its colours, and with only the last state of a line that it redrew. */
export function outputLines(text: string): string[] {
  return stripVTControlCharacters(text)
    .trimEnd()
    .split('\n')
    .map((line) => printable(line.split('\r').findLast(Boolean) ?? ''));
}

/** A line of a program's output with its colours, and no other escape code. */
export function withColoursOnly(line: string): string {
  const parts = line.trimEnd().split(AROUND_COLOUR_CODES);
  const kept = parts.map((part, index) => {
    if (index % 2 === 0) return printable(stripVTControlCharacters(part));
    return style.level > 0 ? part : '';
  });
  return kept.join('') + RESET;
}

/** For text that the user approves: characters without a shape show too. */
export function revealed(text: string): string {
  return printable(text.replaceAll('\r', '␍')).replace(
    /(?!\ufe0f)[\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}
