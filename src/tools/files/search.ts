import { join } from 'node:path';
import say from '../../../prompts/tools/file-notes.md';
import { characterStart } from '../../core/size.ts';
import { counted } from '../../core/text.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';
import { resultBytes } from '../../core/window.ts';
import { displayPath, realPath, statOf } from '../../host/files.ts';
import { globFiles } from '../../host/glob.ts';
import type { GrepInput } from '../grep.ts';
import { notFound, statOrdinary } from './kind.ts';
import { type Hit, MAX_HITS, STOPPED, scan, TIMEOUT_MS, withPlainParentheses } from './scan.ts';

const MAX_FILES = 100;
const DEFAULT_RESULTS = 250;
const MAX_CHARACTERS = 30_000;
const LINE_BYTES = 500;
/** How much of a longer line is shown before its first match. */
const LEAD_BYTES = 100;
/** A real one, or a `\n` that is neither escaped nor within brackets. */
const LINE_BREAK = /\n|(?<!\\)\\n(?![^[]*\])/;
/** Whoever gives one of these wants lines. */
const LINE_OPTIONS = ['-A', '-B', '-C', 'context', '-n', '-o'] as const;
const MODE_ARGS = {
  files_with_matches: ['--files-with-matches'],
  count: ['--count'],
  content: ['--line-number', '--column', '--no-context-separator'],
};

export async function findFiles(root: string, glob: string, context: ToolContext): Promise<ToolOutput> {
  const startedAt = Date.now();
  const { workspace, gate, signal } = context;
  const stats = statOrdinary(root);
  if (!stats) throw notFound(root, context);
  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const bounds = { env: workspace.env, signal: AbortSignal.any([signal, deadline]), limit: MAX_HITS };
  const found = stats.isDirectory() ? await globFiles(root, patternsFor(glob), bounds) : [root];
  signal.throwIfAborted();
  // No link below the root is followed, so one look-up serves every result.
  const realRoot = realPath(root);
  const hits = found
    .slice(0, MAX_HITS)
    .filter((path) => gate.canList(path, realRoot === root ? path : join(realRoot, path.slice(root.length))))
    .map((path) => ({ path, rest: '' }));
  const shortfall = found.length > MAX_HITS ? STOPPED.full : deadline.aborted ? STOPPED.late : undefined;
  const filenames = page(newestFirst(hits).slice(0, MAX_FILES), {}, context).lines;
  const truncated = hits.length > filenames.length;
  const note = truncated ? say('more-files', { shown: filenames.length, whole: hits.length }) : undefined;
  return {
    content: listing(filenames, note, shortfall),
    summary: counted(hits.length, 'file'),
    data: { filenames, numFiles: filenames.length, truncated, durationMs: Date.now() - startedAt },
  };
}

/** As in a `.gitignore`: one with no slash matches at any depth, and `!` excludes. */
function patternsFor(glob: string): string[] {
  const pattern = withPlainParentheses(glob.replace(/^!/, '') || '*');
  const anchored = pattern.includes('/') ? pattern.replace(/^\.?\//, '') : `**/${pattern}`;
  const forms = [...new Set([anchored, anchored.normalize('NFC'), anchored.normalize('NFD')])];
  return glob.startsWith('!') ? ['**', ...forms.map((form) => `!${form}`)] : forms;
}

/** `searched` may be a copy that stands for `root`. */
export async function findText(
  root: string,
  given: GrepInput,
  context: ToolContext,
  searched: string,
): Promise<ToolOutput> {
  const input: GrepInput = LINE_OPTIONS.some((name) => given[name]) ? { output_mode: 'content', ...given } : given;
  const { output_mode: mode = 'files_with_matches', head_limit: limit = DEFAULT_RESULTS } = input;
  const globs = globsIn(input.glob ?? '', context.workspace.cwd);
  const records = mode === 'files_with_matches' ? 'names' : 'lines';
  const args = [...MODE_ARGS[mode], ...grepArgs(input, globs)];
  const { hits: found, shortfall } = await scan({ root: searched, args, globs, records, abridge }, context);
  const hits = found.map(({ path, rest }) => ({ path: root + path.slice(searched.length), rest }));
  if (hits.length === 0 && !input.multiline && LINE_BREAK.test(input.pattern)) throw new Error(say('needs-multiline'));

  // Ripgrep's threads finish in any order, and paging needs the same order each time.
  const sorted = records === 'names' ? newestFirst(hits) : hits.sort(byPath);
  const offset = Math.max(input.offset ?? 0, 0);
  const { rows, lines, names } = page(sorted.slice(offset, limit > 0 ? offset + limit : undefined), input, context);
  const last = offset + lines.length;
  const whole = hits.length;
  const note = pageNote(offset, last, whole);
  return {
    content: listing(rows, note, shortfall),
    summary: counted(whole, mode === 'content' ? 'line' : 'file'),
    data: {
      mode,
      numFiles: names.size,
      filenames: [...names],
      ...(records === 'lines' && { content: lines.join('\n') }),
    },
  };
}

function pageNote(offset: number, last: number, whole: number): string | undefined {
  if (whole > 0 && offset >= whole) return `[There are only ${counted(whole, 'result')}.]`;
  return last < whole ? say('more', { what: 'Results', first: offset + 1, last, whole, next: last }) : undefined;
}

/** Takes ripgrep's `line:column:text` or `line-text`. Of a long line, it keeps the part around the match. */
function abridge(rest: string): string {
  const [prefix, line, column = 1] = /^(\d+:)(\d+):|^\d+-/.exec(rest) ?? [];
  if (!prefix) return rest;
  const bytes = Buffer.from(rest.slice(prefix.length));
  if (bytes.length <= LINE_BYTES) return `${line ?? prefix}${bytes.toString()}`;
  // With `-o` the text starts at the match, wherever that was in the line.
  const match = Number(column) > bytes.length ? 0 : Number(column) - 1;
  const start = characterStart(bytes, match < LINE_BYTES - LEAD_BYTES ? 0 : match - LEAD_BYTES);
  const end = characterStart(bytes, start + LINE_BYTES);
  const place = say('line-part', { start, length: bytes.length });
  return `${line ?? prefix}${start > 0 ? '…' : ''}${bytes.toString('utf8', start, end)}${place}`;
}

/** As many of the hits as fit in one result. `rows` names each file once, and `lines` on every line, for programs. */
function page(
  hits: Hit[],
  input: Partial<GrepInput>,
  { workspace, contextWindow }: ToolContext,
): { rows: string[]; lines: string[]; names: Set<string> } {
  const [rows, lines]: [string[], string[]] = [[], []];
  const names = new Set<string>();
  let room = resultBytes(MAX_CHARACTERS, contextWindow);
  for (const { path, rest } of hits) {
    const name = displayPath(workspace.cwd, path);
    const text = input['-n'] === false ? rest.replace(/^\d+[:-]/, '') : rest;
    const line = rest ? `${name}:${text}` : name;
    const heading = names.has(name) ? '' : `${names.size > 0 ? '\n' : ''}${name}\n`;
    const row = input.output_mode === 'content' ? heading + text : line;
    room -= row.length + 1;
    if (room < 0) break;
    rows.push(row);
    lines.push(line);
    names.add(name);
  }
  return { rows, lines, names };
}

/** Commas and spaces part globs, outside braces. A space may also belong to a name, so both readings count. */
function globsIn(list: string, cwd: string): string[] {
  const relative = list.replaceAll(`${cwd}/`, './');
  const parts = relative.match(/(?:\{[^}]*\}|[^\s,])+/g) ?? [];
  return parts.length > 1 && relative.includes(' ') ? [...parts, relative] : parts;
}

function grepArgs(input: GrepInput, globs: string[]): string[] {
  const around = input['-C'] ?? input.context ?? 0;
  const isContent = input.output_mode === 'content';
  // As a file type, a glob for names spares ripgrep the other files without overriding ignore files.
  const asType = !input.type && globs.length > 0 && globs.every((glob) => /^[\w*.,{}-]+$/.test(glob));
  return [
    '--with-filename',
    '--crlf',
    '--engine=auto',
    isContent && `--after-context=${input['-A'] ?? around}`,
    isContent && `--before-context=${input['-B'] ?? around}`,
    isContent && input['-o'] && '--only-matching',
    input['-i'] && '--ignore-case',
    input.multiline && ['--multiline', '--multiline-dotall'],
    input.type && `--type=${input.type}`,
    asType && [...globs.map((glob) => `--type-add=chosen:${glob}`), '--type=chosen'],
    `--regexp=${input.pattern}`,
  ].flatMap((arg) => arg || []);
}

function byPath(one: Hit, other: Hit): number {
  return one.path < other.path ? -1 : Number(one.path > other.path);
}

function newestFirst(hits: Hit[]): Hit[] {
  return hits
    .map(({ path, rest }) => ({ path, rest, time: statOf(path)?.mtimeMs ?? 0 }))
    .sort((one, other) => other.time - one.time || byPath(one, other));
}

function listing(lines: string[], note: string | undefined, shortfall: string | undefined): string {
  const body = lines.length === 0 && !note ? [say('no-results')] : lines;
  return [...body, note, shortfall && `[${shortfall}, so there may be more.]`].filter(Boolean).join('\n');
}
