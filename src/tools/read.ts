import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import say from '../../prompts/tools/file-notes.md';
import description from '../../prompts/tools/read.md';
import { textOf } from '../core/blocks.ts';
import { MB, refuseLarger, sizeText } from '../core/size.ts';
import { countIn } from '../core/switches.ts';
import { counted } from '../core/text.ts';
import { defineTool, type ToolContext, type ToolOutput } from '../core/tool.ts';
import { BYTES_PER_TOKEN, resultBytes } from '../core/window.ts';
import { decodeText, displayPath, stampOf } from '../host/files.ts';
import { kindOf, notFound, SNIFF_BYTES, statOrdinary, type TextKind } from './files/kind.ts';
import { noteReading, type Reading } from './files/known.ts';
import { planReading } from './files/masked.ts';
import { showMedia } from './files/media.ts';
import { numbered, type Page, type PageRequest, readPage } from './files/page.ts';
import { hasReminderTag } from './files/reminder-tags.ts';
import { isRepeat } from './files/repeat.ts';
import { showNotebook } from './files/show-notebook.ts';
import { INTEGER, locatePath, objectOf, STRING, type TypeOf } from './parameters.ts';
import { outlineOf } from './syntax/outline.ts';

// `column` is the byte of the first line to start at. The note on a line that was cut explains it to the model.
const schema = objectOf({ file_path: STRING }, { offset: INTEGER, limit: INTEGER, column: INTEGER, pages: STRING });
type ReadInput = TypeOf<typeof schema> & { end_line?: number };

export const readTool = defineTool<ReadInput>({
  name: 'Read',
  description,
  schema,
  plan(input, context) {
    const path = locatePath(context.workspace, input.file_path);
    return {
      title: displayPath(context.workspace.cwd, path),
      ...planReading(path, context, () => readPath(path, input, context)),
    };
  },
});

const DEFAULT_LINES = 2000;
const MAX_LINES = 10_000;
const PAGE_BYTES = 80_000;
/** Of a file that no page can hold, the start is rarely the part that is wanted. */
const FIRST_PAGE = { lines: 50, bytes: 3000 };
const MAX_OUTLINED_BYTES = 4 * MB;
const MAX_ENTRIES = 500;
const NAME_BYTES = 30;
/** For images, PDFs and notebooks, which are held in memory. */
const MAX_WHOLE_BYTES = 100 * MB;

function pageRequest(
  { offset = 1, column = 0, end_line = 0, ...input }: ReadInput,
  { contextWindow, workspace }: ToolContext,
): PageRequest {
  const tokens = countIn(workspace.env.CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS);
  const first = Math.max(offset, 1);
  const limit = input.limit ?? end_line - first + 1;
  return {
    first,
    limit: limit > 0 ? Math.min(limit, MAX_LINES) : DEFAULT_LINES,
    column: Math.max(column, 0),
    bytes: resultBytes(tokens ? tokens * BYTES_PER_TOKEN : PAGE_BYTES, contextWindow),
  };
}

async function readPath(path: string, input: ReadInput, context: ToolContext): Promise<ToolOutput> {
  const stats = statOrdinary(path);
  if (!stats) throw notFound(path, context);
  const wanted = pageRequest(input, context);
  if (stats.isDirectory()) return listFolder(path, wanted, context);
  // Taken first, so that a change during the read makes the file count as stale.
  const stamp = stampOf(path);
  const fd = openSync(path, 'r');
  try {
    const head = Buffer.allocUnsafe(SNIFF_BYTES);
    const kind = kindOf(head.subarray(0, readSync(fd, head, 0, SNIFF_BYTES, 0)));
    if (kind === 'binary') throw new Error(say('binary', { path, size: sizeText(stats.size) }));
    if (kind === 'image' || kind === 'pdf') {
      refuseLarger(stats.size, MAX_WHOLE_BYTES, 'Make a smaller copy.');
      return await showMedia(kind, readFileSync(fd), path, input.pages);
    }
    if (path.endsWith('.ipynb') && stats.size <= MAX_WHOLE_BYTES) {
      const notebook = await showNotebook(readFileSync(fd), path, wanted);
      if (notebook) return noteReading(path, stamp, notebook, context.log);
    }
    return noteReading(
      path,
      stamp,
      await readText({ path, fd, kind, stamp, size: stats.size }, input, context),
      context.log,
    );
  } finally {
    closeSync(fd);
  }
}

async function readText(
  { path, fd, kind, stamp, size }: { path: string; fd: number; kind: TextKind; stamp: string; size: number },
  input: ReadInput,
  context: ToolContext,
): Promise<Reading> {
  const wanted = pageRequest(input, context);
  const page = await readPage(fd, kind, wanted, context.signal);
  const isPreview = !(input.offset || input.limit || input.end_line) && page.lines.length !== page.totalLines;
  const reading = showPage(path, isPreview ? firstPageOf(page) : page, { ...wanted, size, isPreview });
  if (isRepeat(path, stamp, reading, context)) reading.content = say('unchanged', reading.shown);
  else if (isPreview && size <= MAX_OUTLINED_BYTES) {
    const text = decodeText(readFileSync(fd));
    reading.content = textOf(reading.content) + (await outlineOf(path, text, reading.shown.last));
  }
  return reading;
}

function firstPageOf(page: Page): Page {
  let room = FIRST_PAGE.bytes;
  const lines = page.lines.slice(0, FIRST_PAGE.lines);
  return { ...page, lines: lines.filter(({ text }, index) => (room -= text.length) >= 0 || index === 0) };
}

function showPage(
  filePath: string,
  { lines, totalLines, validUtf8 }: Page,
  { first, size, isPreview }: { first: number; size: number; isPreview: boolean },
): Reading {
  const last = first + lines.length - 1;
  const content = lines.map(({ text }) => text).join('\n');
  const rows = lines.map(({ text, cut }, index) =>
    numbered(first + index, cut ? text + say('line-cut', { line: first + index, ...cut }) : text),
  );
  const whole = totalLines === undefined ? `a file of ${sizeText(size)}` : totalLines;
  if (totalLines === 0) rows.push('[The file is empty.]');
  else if (lines.length === 0) rows.push(`[The file ends at line ${totalLines}.]`);
  else if (isPreview) rows.push(say('first-page', { last, whole }));
  else if (last !== totalLines) rows.push(say('more', { what: 'Lines', first, last, whole, next: last + 1 }));
  if (!validUtf8) rows.push(say('not-utf8'));
  if (hasReminderTag(content)) rows.push(say('tag-shown'));
  const firstCut = lines.findIndex(({ cut }) => cut);
  return {
    shown: { first, last: firstCut < 0 ? last : first + firstCut - 1, total: totalLines },
    content: rows.join('\n'),
    summary: counted(lines.length, 'line'),
    data: { type: 'text', file: { filePath, content, numLines: lines.length, startLine: first, totalLines } },
  };
}

function listFolder(path: string, { first, limit, bytes }: PageRequest, { gate }: ToolContext): ToolOutput {
  const names = readdirSync(path, { withFileTypes: true })
    .filter(({ name }) => gate.canList(join(path, name)))
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .sort();
  const shown = names.slice(first - 1, first - 1 + Math.min(limit, MAX_ENTRIES, Math.ceil(bytes / NAME_BYTES)));
  const last = first + shown.length - 1;
  if (last < names.length)
    shown.push(say('more', { what: 'Entries', first, last, whole: names.length, next: last + 1 }));
  const summary = counted(names.length, 'entry', 'entries');
  return { content: [`[A folder with ${summary}.]`, ...shown].join('\n'), summary };
}
