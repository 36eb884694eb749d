import { printableLine } from '../core/text.ts';

export type Row = string[];

/** A longer cell does not widen its column. */
const WIDEST_COLUMN = 44;

export function table(title: string, rows: Row[]): string {
  const cells = rows.map((row) => row.map(printableLine));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { length }] of row.entries()) {
      if (length <= WIDEST_COLUMN) widths[column] = Math.max(widths[column] ?? 0, length);
    }
  }
  const lines = cells.map((row) =>
    `  ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ')}`.trimEnd(),
  );
  return [title, ...(lines.length > 0 ? lines : ['  none'])].join('\n');
}
