import { widthOf } from './cells.ts';

// Ink paints a frame cell by cell, which is most of the cost of streaming. The build has it try this first.

interface Clip {
  x1?: number;
  y1?: number;
  y2?: number;
}

type Operation =
  | { type: 'write'; x: number; y: number; text: string; transformers: ((line: string, index: number) => string)[] }
  | { type: 'clip'; clip: Clip }
  | { type: 'unclip' };

/** Joins the texts of each row from left to right. Undefined where they overlap or are clipped at a side. */
export function joinRows(operations: Operation[], height: number): { output: string; height: number } | undefined {
  const rows = Array.from({ length: height }, () => '');
  const clips: Clip[] = [];
  for (const operation of operations) {
    if (operation.type === 'unclip') clips.pop();
    else if (operation.type === 'clip') clips.push(operation.clip);
    else if (clips.some(({ x1 }) => x1 !== undefined) || !write(rows, operation, clips)) return undefined;
  }
  return { output: rows.join('\n'), height };
}

function write(rows: string[], { x, y, text, transformers }: Operation & { type: 'write' }, clips: Clip[]): boolean {
  return text.split('\n').every((line, index) => {
    const at = y + index;
    const before = rows[at];
    if (before === undefined || clips.some(({ y1 = 0, y2 = Infinity }) => at < y1 || at >= y2)) return true;
    const gap = x - widthOf(before);
    if (gap < 0) return false;
    rows[at] = before + ' '.repeat(gap) + transformers.reduce((styled, transform) => transform(styled, index), line);
    return true;
  });
}
