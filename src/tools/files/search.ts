import { lstatSync } from 'node:fs';
import { counted } from '../../core/text.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';
import { displayPath } from '../../host/files.ts';
import type { GrepInput } from '../grep.ts';
import { say } from './say.ts';
import { type Hit, scan } from './scan.ts';

const MAX_FILES = 100;
const DEFAULT_RESULTS = 250;
const MAX_CHARACTERS = 30_000;
/** A real one, or a `\n` that is neither escaped nor within brackets. */
const LINE_BREAK = /\n|(?<!\\)\\n(?![^[]*\])/;
const MODE_ARGS = {
  files_with_matches: ['--files-with-matches'],
  count: ['--count'],
  content: ['--line-number', '--no-context-separator', '--max-columns=500', '--max-columns-preview'],
};

export async function findFiles(root: string, glob: string, context: ToolContext): Promise<ToolOutput> {
  const startedAt = Date.now();
  const { hits, shortfall } = await scan({ root, args: ['--files'], globs: [glob || '*'], records: 'names' }, context);
  const filenames = newestFirst(hits)
    .slice(0, MAX_FILES)
    .map(({ path }) => displayPath(context.workspace.cwd, path));
  const truncated = hits.length > MAX_FILES;
  const note = truncated ? say('more-files', { shown: MAX_FILES, whole: hits.length }) : undefined;
  return {
    content: listing(filenames, note, shortfall),
    summary: counted(hits.length, 'file'),
    data: { filenames, numFiles: filenames.length, truncated, durationMs: Date.now() - startedAt },
  };
}

export async function findText(root: string, input: GrepInput, context: ToolContext): Promise<ToolOutput> {
  const { output_mode: mode = 'files_with_matches', head_limit: limit = DEFAULT_RESULTS } = input;
  const globs = globsIn(input.glob ?? '', context.workspace.cwd);
  const records = mode === 'files_with_matches' ? 'names' : 'lines';
  const args = [...MODE_ARGS[mode], ...grepArgs(input, globs)];
  const { hits, shortfall } = await scan({ root, args, globs, records }, context);
  if (hits.length === 0 && !input.multiline && LINE_BREAK.test(input.pattern)) throw new Error(say('needs-multiline'));

  // Ripgrep's threads finish in any order, and paging needs the same order each time.
  const sorted = records === 'names' ? newestFirst(hits) : hits.sort(byPath);
  const offset = Math.max(input.offset ?? 0, 0);
  const lines: string[] = [];
  const names = new Set<string>();
  let room = MAX_CHARACTERS;
  for (const { path, rest } of sorted.slice(offset, limit > 0 ? offset + limit : undefined)) {
    const name = displayPath(context.workspace.cwd, path);
    const line = records === 'names' ? name : `${name}:${input['-n'] === false ? rest.replace(/^\d+[:-]/, '') : rest}`;
    room -= line.length + 1;
    if (room < 0) break;
    lines.push(line);
    names.add(name);
  }
  const last = offset + lines.length;
  const whole = hits.length;
  let note = last < whole ? say('more', { what: 'Results', first: offset + 1, last, whole, next: last }) : undefined;
  if (whole > 0 && offset >= whole) note = `[There are only ${counted(whole, 'result')}.]`;
  return {
    content: listing(lines, note, shortfall),
    summary: counted(whole, mode === 'content' ? 'line' : 'file'),
    data: {
      mode,
      numFiles: names.size,
      filenames: [...names],
      ...(records === 'lines' && { content: lines.join('\n') }),
    },
  };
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
    .map((hit) => ({ ...hit, time: lstatSync(hit.path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((one, other) => other.time - one.time || byPath(one, other));
}

function listing(lines: string[], note: string | undefined, shortfall: string | undefined): string {
  const body = lines.length === 0 && !note ? [say('no-results')] : lines;
  return [...body, note, shortfall && `[${shortfall}, so there may be more.]`].filter(Boolean).join('\n');
}
