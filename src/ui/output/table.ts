import { cut, padded, widthOf } from '../terminal/cells.ts';
import { rule, style } from '../terminal/style.ts';
import { inline, wrapInline } from './inline.ts';

const GAP = '  ';
const MIN_WRAPPED_WIDTH = 12;

function splitRow(line: string): string[] {
  return line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, '')
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll('\\|', '|'));
}

/** Draws the lines of a Markdown table. One too wide for the window becomes a list of records. */
export function renderTable(lines: string[], columns: number): string[] {
  const [titles = [], alignments = [], ...body] = lines.map(splitRow);
  if (alignments.length === 0 || !alignments.every((cell) => /^:?-+:?$/.test(cell))) {
    return lines.flatMap((line) => wrapInline('', inline(line), columns));
  }
  const header = titles.map((title) => style.bold(inline(title)));
  const records = body.map((cells) => cells.map(inline));
  const widths: number[] = [];
  for (const cells of [header, ...records]) {
    for (const [index, cell] of cells.entries()) widths[index] = Math.max(widths[index] ?? 1, widthOf(cell));
  }
  const total = (limit: number): number => widths.reduce((sum, width) => sum + Math.min(width, limit) + GAP.length, 0);
  let limit = columns;
  while (limit >= MIN_WRAPPED_WIDTH && total(limit) - GAP.length > columns) limit--;
  if (limit < MIN_WRAPPED_WIDTH) {
    const asList = (cells: string[]): string[] =>
      cells.flatMap((cell, index) => wrapInline('', `${header[index] ?? ''}: ${cell}`, columns));
    return records.flatMap((cells) => ['', ...asList(cells)]).slice(1);
  }

  const fitted = widths.map((width) => Math.min(width, limit));
  const rowsOf = (cells: string[]): string[] => {
    const wrapped = fitted.map((width, index) =>
      wrapInline('', cells[index] ?? '', width)
        .flatMap((row) => cut(row, width))
        .map((row) => (/^-+:$/.test(alignments[index] ?? '') ? padded('', width - widthOf(row)) + row : row)),
    );
    return Array.from({ length: Math.max(...wrapped.map((rows) => rows.length)) }, (_, row) =>
      fitted
        .map((width, index) => padded(wrapped[index]?.[row] ?? '', width))
        .join(GAP)
        .trimEnd(),
    );
  };
  return [...rowsOf(header), style.dim(fitted.map(rule).join(GAP)), ...records.flatMap(rowsOf)];
}
