import { counted, printable } from '../../core/text.ts';
import type { DiffHunk } from '../../core/tool.ts';
import { cut, marked, revealed } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';

function paintChange(sign: string | undefined, text: string): string {
  return sign === '+' ? style.green(text) : sign === '-' ? style.red(text) : text;
}

/** A removed line has its old number, any other its new one. A long line goes on under its own text. */
export function renderHunks(hunks: DiffHunk[], indent: string, columns: number): string[] {
  const highest = hunks.reduce((most, hunk) => Math.max(most, hunk.oldStart, hunk.newStart + hunk.lines.length), 0);
  const digits = String(highest).length;
  return hunks.flatMap(({ oldStart: oldLine, newStart: newLine, lines }, index) => {
    const rows = lines.flatMap((line) => {
      const sign = line[0];
      if (sign === '\\') return indent + style.dim(revealed(line));
      const number = String(sign === '-' ? oldLine : newLine).padStart(digits);
      if (sign !== '+') oldLine++;
      if (sign !== '-') newLine++;
      const gutter = `${indent}${style.dim(number)} ${paintChange(sign, sign ?? ' ')} `;
      const text = revealed(line.slice(1).replace(/\r$/, '')).replaceAll('\n', '␊');
      const parts = cut(text, Math.max(1, columns - indent.length - digits - 3));
      return marked(
        gutter,
        parts.map((part) => paintChange(sign, part)),
      );
    });
    return index === 0 ? rows : [indent + style.dim('⋮'.padStart(digits)), ...rows];
  });
}

export function describeHunks(hunks: DiffHunk[]): string {
  const count = (sign: string): number => hunks.flatMap(({ lines }) => lines.filter((line) => line[0] === sign)).length;
  return `${counted(count('+'), 'line')} added, ${count('-')} removed`;
}

/** Colours a unified diff and changes nothing else, so that it still applies when copied. */
export function renderPatch(patch: string): string[] {
  return printable(patch.replace(/\n$/, ''))
    .split('\n')
    .map((line) => {
      if (/^(diff |\+\+\+ |--- )/.test(line)) return style.bold(line);
      return line.startsWith('@@') ? style.cyan(line) : paintChange(line[0], line);
    });
}
