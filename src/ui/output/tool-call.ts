import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type ToolResult, textOf } from '../../core/blocks.ts';
import { clip, counted } from '../../core/text.ts';
import type { ToolView } from '../../core/tool.ts';
import { asRow, boxed, fit, hanging, marked, outputLines, widthOf } from '../terminal/cells.ts';
import { link, style } from '../terminal/style.ts';
import { countLines, describeHunks, renderHunks } from './diff.ts';

export interface FinishedCall {
  view: ToolView;
  result: ToolResult;
  data?: unknown;
  /** Set for a subagent's call. */
  parentCallId?: string;
}

const OUTPUT_LINES = 4;
const ERROR_LINES = 8;
const DIFF_LINES = 40;
const NEW_FILE_LINES = 10;
const TITLE_LENGTH = 300;
const INDENT = '    ';
const SEARCH_TOOLS = ['Grep', 'Glob'];
const FILE_TOOLS = ['Read', 'Edit', 'Write', 'NotebookEdit'];
/** How test runners sum up: `3 passed`, `# fail 1`, `Ran 3 tests`. */
const COUNTS = /\b\d+ (passed|failed|passing|failing|examples|tests)\b|^\W*(tests|pass|fail) \d+$|^Tests run: \d/;
/** In JavaScript, Java and C#, they come last and would push the error's message out. */
const STACK_FRAME = /^\s+at \S.*(\d\)?|\))( \{)?$/;

export function callTitle({ name, title }: Pick<ToolView, 'name' | 'title'>): string {
  return style.bold(asRow(name)) + (title ? `(${asRow(clip(title, TITLE_LENGTH))})` : '');
}

/** Hangs lines under a call's title. */
export function beneath(lines: string[]): string[] {
  return marked(style.dim('  └ '), lines);
}

export function moreLines(count: number): string {
  return style.dim(`… ${counted(count, 'more line')} (ctrl+o)`);
}

function headOf({ view, result, parentCallId }: FinishedCall, columns: number): string[] {
  const title = callTitle(view) + (parentCallId ? style.dim(' by a subagent') : '');
  return hanging(result.is_error ? style.red('✗ ') : style.green('● '), title, columns);
}

/** Makes the names of the files in `calls` clickable. */
export function withLinks(lines: string[], calls: FinishedCall[], cwd: string): string[] {
  const paths = new Set(calls.flatMap(({ view }) => (FILE_TOOLS.includes(view.name) ? view.title : [])));
  const linked = (word: string): string =>
    paths.has(word) ? link(word, pathToFileURL(resolve(cwd, word)).href) : word;
  return lines.map((line, index) => (index === 0 ? line.replace(/(?<=[( ])[^\s(),\x1b]+/g, linked) : line));
}

/** A finished call, in a few lines. `diffShown` is for a diff that a dialog has already printed. */
export function renderCall(call: FinishedCall, columns: number, diffShown: boolean): string[] {
  const { summary, hunks, title: path } = call.view;
  const width = columns - INDENT.length;
  const head = headOf(call, columns);
  if (call.result.is_error) return [...head, ...beneath(excerpt(call, ERROR_LINES, width, style.red))];
  if (!hunks?.length) {
    const lines = summary ? [fit(style.dim(asRow(summary)), width)] : excerpt(call, OUTPUT_LINES, width, style.dim);
    return [...head, ...beneath(lines)];
  }
  const total = countLines(hunks, '');
  const limit = countLines(hunks, '+') === total ? NEW_FILE_LINES : DIFF_LINES;
  const diff = renderHunks({ path, hunks }, INDENT, columns, diffShown ? 0 : limit).slice(0, 2 * DIFF_LINES);
  const rest = total > limit && !diffShown ? [INDENT + moreLines(total - limit)] : [];
  return [
    ...head,
    ...beneath([style.dim(asRow(summary ?? describeHunks(hunks)))]),
    ...diff,
    ...rest,
    ...newErrors(call, INDENT, columns, ERROR_LINES),
  ];
}

/** What an edit has broken: all that the model is told after the first line. */
function newErrors({ result }: FinishedCall, indent: string, columns: number, limit = Infinity): string[] {
  const lines = outputLines(textOf(result.content)).slice(1).filter(Boolean);
  const rows = lines.slice(0, limit).flatMap((line) => boxed(indent, line, columns).map((row) => style.yellow(row)));
  return lines.length > limit ? [...rows, indent + moreLines(lines.length - limit)] : rows;
}

/** The same with all of its output, as the model got it. */
export function renderWholeCall(call: FinishedCall, columns: number): string[] {
  const { title, hunks } = call.view;
  const isCut = title.length > TITLE_LENGTH || title.includes('\n');
  const output = hunks?.length
    ? [...renderHunks({ path: title, hunks }, '', columns), ...newErrors(call, '', columns)]
    : outputLines(textOf(call.result.content));
  return [...headOf(call, columns), ...(isCut ? [...outputLines(title), ''] : []), ...output];
}

export function isExploring({ view: { name }, result }: FinishedCall): boolean {
  return !result.is_error && (name === 'Read' || SEARCH_TOOLS.includes(name));
}

/** One line for a run of reads and searches, with the names that fit. */
export function renderRun(calls: FinishedCall[], columns: number): string {
  const mark = style.green('● ');
  const [first] = calls;
  if (first && calls.length === 1) {
    const summary = ` ${asRow(first.view.summary ?? '')}`.trimEnd();
    return fit(mark + callTitle(first.view), columns - widthOf(summary)) + style.dim(summary);
  }
  const isSearch = ({ view }: FinishedCall): boolean => SEARCH_TOOLS.includes(view.name);
  const searches = calls.filter(isSearch).map(({ view }) => `"${asRow(clip(view.title, 40))}"`);
  const files = [...new Set(calls.filter((call) => !isSearch(call)).map(({ view }) => asRow(view.title)))];
  const counts = [
    files.length > 0 && `read ${counted(files.length, 'file')}`,
    searches.length > 0 && `ran ${counted(searches.length, 'search', 'searches')}`,
  ];
  const head = mark + style.bold(counts.filter(Boolean).join(', ').replace('r', 'R'));
  const names = [...files, ...searches];
  const listed = (count: number): string =>
    ` ${[...names.slice(0, count), ...(count < names.length ? [`+${names.length - count}`] : [])].join(', ')}`;
  let count = 0;
  while (count < names.length && widthOf(head + listed(count + 1)) <= columns) count++;
  return head + (count > 0 ? style.dim(listed(count)) : '');
}

/** The output of a `!` line, as the command printed it. */
export function renderShellLine({ result, view: { summary }, data }: FinishedCall): string[] {
  // Once it goes on in the background, the rest of its result is meant for the model.
  const output = summary && (data as { stdout?: string } | undefined)?.stdout;
  if (summary) return [...(output ? outputLines(output) : []), ...beneath([style.dim(summary)])];
  const lines = outputLines(textOf(result.content));
  if (!lines.some(Boolean)) return beneath([style.dim('no output')]);
  return result.is_error ? [...lines.slice(0, -1), style.red(lines.at(-1))] : lines;
}

/** A command gives its verdict at the end, so its tail shows, and a test run's counts. Any other tool's start does. */
function excerpt(
  { view, result }: FinishedCall,
  limit: number,
  width: number,
  paint: (text: string) => string,
): string[] {
  const lines = outputLines(textOf(result.content)).filter((line) => line.trim());
  const rows = (line: string): string[] => {
    const mayWrap = result.is_error && lines.length <= 2 && widthOf(line) <= 4 * width;
    const shown = mayWrap ? boxed('', line, width) : [fit(line, width)];
    return shown.map((row) => paint(row));
  };
  if (lines.length <= limit + 1) return lines.flatMap(rows);
  if (view.name !== 'Bash') return [...lines.slice(0, limit).flatMap(rows), moreLines(lines.length - limit)];
  const telling = lines.filter((line) => !STACK_FRAME.test(line));
  const [earlier, tail] = [telling.slice(0, -limit), telling.slice(-limit)];
  const last = earlier.findLastIndex((line) => COUNTS.test(line));
  const counts = earlier.slice(Math.max(0, last - OUTPUT_LINES), last + 1).filter((line) => COUNTS.test(line));
  const hidden = lines.length - tail.length - counts.length;
  const gap = hidden > 0 ? [moreLines(hidden)] : [];
  const start = last === earlier.length - 1 ? [...gap, ...counts.flatMap(rows)] : [...counts.flatMap(rows), ...gap];
  return [...start, ...tail.flatMap(rows)];
}
