import { type ToolResult, textOf } from '../../core/blocks.ts';
import { clip, counted } from '../../core/text.ts';
import type { ToolView } from '../../core/tool.ts';
import { boxed, fit, hanging, marked, oneLine, outputLines, widthOf } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { describeHunks, renderHunks } from './diff.ts';

/** Something that Ctrl+O shows in full. */
export interface FullOutput {
  title: string;
  /** Still growing. */
  live?: boolean;
  lines(columns: number): string[];
}

const OUTPUT_LINES = 4;
const ERROR_LINES = 8;
const DIFF_LINES = 40;
const TITLE_LENGTH = 300;
const INDENT = '    ';

export function callTitle({ name, title }: Pick<ToolView, 'name' | 'title'>): string {
  return style.bold(oneLine(name)) + (title ? `(${oneLine(clip(title, TITLE_LENGTH))})` : '');
}

/** Hangs lines under a call's title. */
export function beneath(lines: string[]): string[] {
  return marked(style.dim('  └ '), lines);
}

export function moreLines(count: number): string {
  return style.dim(`… ${counted(count, 'more line')} (ctrl+o)`);
}

/** A finished call, in a few lines. `diffShown` is for a diff that a dialog has already printed. */
export function renderCall(view: ToolView, result: ToolResult, columns: number, diffShown: boolean): string[] {
  const { summary, hunks } = view;
  const width = columns - INDENT.length;
  const head = hanging(result.is_error ? style.red('✗ ') : style.green('● '), callTitle(view), columns);
  if (result.is_error) return [...head, ...beneath(excerpt(result, ERROR_LINES, width, style.red))];
  if (hunks?.length) {
    const diff = diffShown ? [] : renderHunks(hunks, INDENT, columns);
    const rest = diff.length > DIFF_LINES ? [INDENT + moreLines(diff.length - DIFF_LINES)] : [];
    const counts = beneath([style.dim(oneLine(summary ?? describeHunks(hunks)))]);
    return [...head, ...counts, ...diff.slice(0, DIFF_LINES), ...rest];
  }
  const lines = summary ? [fit(style.dim(oneLine(summary)), width)] : excerpt(result, OUTPUT_LINES, width, style.dim);
  return [...head, ...beneath(lines)];
}

/** The output of a `!` line, as the command printed it. */
export function renderShellLine(result: ToolResult): string[] {
  const lines = outputLines(textOf(result.content));
  if (!lines.some(Boolean)) return beneath([style.dim('no output')]);
  return result.is_error ? [...lines.slice(0, -1), style.red(lines.at(-1))] : lines;
}

/** The first line and the last ones, since a command gives its verdict at the end. */
function excerpt(result: ToolResult, limit: number, width: number, paint: (text: string) => string): string[] {
  const lines = outputLines(textOf(result.content)).filter((line) => line.trim());
  const rows = (line: string): string[] => {
    const mayWrap = result.is_error && lines.length <= 2 && widthOf(line) <= 4 * width;
    const shown = mayWrap ? boxed('', line, width) : [fit(line, width)];
    return shown.map((row) => paint(row));
  };
  if (lines.length <= limit + 1) return lines.flatMap(rows);
  return [...rows(lines[0] ?? ''), moreLines(lines.length - limit), ...lines.slice(1 - limit).flatMap(rows)];
}

export function fullOutputOf(view: ToolView, result: ToolResult): FullOutput {
  const isCut = view.title.length > TITLE_LENGTH || view.title.includes('\n');
  return {
    title: callTitle(view),
    lines: (columns) => [
      ...(isCut ? [...outputLines(view.title), ''] : []),
      ...(view.hunks?.length ? renderHunks(view.hunks, '', columns) : outputLines(textOf(result.content))),
    ],
  };
}
