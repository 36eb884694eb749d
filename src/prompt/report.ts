import { type Block, type ToolDefinition, textOf } from '../core/blocks.ts';
import { exactJson } from '../core/integers.ts';
import type { Request, RequestBlock } from '../core/request.ts';
import type { Skipped } from '../core/section.ts';
import { clip, counted, printable, singleSpaced } from '../core/text.ts';
import { estimateTokens, grouped } from './tokens.ts';

interface ShownBlock extends RequestBlock {
  tokens: number;
  /** Not yet in the conversation. Absent when there is no conversation yet. */
  new?: boolean;
}

export interface ReportStyle {
  /** `folded` joins the tools by origin and the conversation's blocks by kind; `full` adds each block's text. */
  detail: 'folded' | 'blocks' | 'full';
  width: number;
  shortPath(path: string): string;
}

/** The next request, as the inspector shows it. */
export interface Inspection {
  /** The body as it is sent. */
  request: object;
  blocks: ShownBlock[];
  skipped: readonly Skipped[];
  title: string;
  contextWindow: number;
}

interface Row extends ShownBlock {
  place: string;
  label: string;
}

const BAR_CELLS = 12;
const EIGHTHS = ' ▏▎▍▌▋▊▉';

/** `logged` is the request as the log stands. What follows the part that both share is new. */
export function showBlocks(request: Request, logged: Request | undefined): ShownBlock[] {
  const before = logged?.blocks();
  const blocks = request.blocks();
  const firstNew = blocks.findIndex(
    ({ block }, index) => JSON.stringify(block) !== JSON.stringify(before?.[index]?.block),
  );
  return blocks.map((block, index) => ({
    ...block,
    tokens: estimateTokens(block.block),
    ...(before && { new: firstNew >= 0 && index >= firstNew }),
  }));
}

/** The request as a table in reading order, then its totals and the files that were left out. */
export function report({ blocks, skipped, title, contextWindow }: Inspection, style: ReportStyle): string {
  const everyRow = blocks.map((block) => ({ ...block, place: placeOf(block), label: labelOf(block, style) }));
  const rows = style.detail === 'folded' ? fold(everyRow) : everyRow;
  const largest = rows.reduce((most, { tokens }) => Math.max(most, tokens), 1);
  const lines = [title, ''];
  if (style.detail !== 'full') lines.push(`  ${'SECTION'.padEnd(15)}TOKENS${' '.repeat(BAR_CELLS + 2)}ORIGIN`);
  for (const [index, row] of rows.entries()) {
    if (row.place !== rows[index - 1]?.place) lines.push(...(index > 0 && lines.at(-1) ? [''] : []), row.place);
    lines.push(...rowLines(row, largest, style));
    if (row.breakpoint) lines.push('  --- cache breakpoint ---');
    if (row.boundary) lines.push('  === DYNAMIC_BOUNDARY ===');
  }
  lines.push('', ...totals(blocks, contextWindow));
  if (skipped.length > 0) lines.push('', 'Skipped');
  for (const { path, reason } of skipped) {
    const name = style.shortPath(path);
    lines.push(`  ${name}:${name.length + reason.length + 4 > style.width ? '\n    ' : ' '}${reason}`);
  }
  return printable(lines.join('\n'));
}

function rowLines(
  { section, label, tokens, block, new: isNew }: Row,
  largest: number,
  { detail, width }: ReportStyle,
): string[] {
  const start = `${isNew ? '+' : ' '} ${figures(section, tokens, largest)} `;
  if (detail !== 'full') return [start + elide(label, width - start.length)];
  const heading = `${isNew ? '+ ' : ''}━━ ${section}: ${label}, ${counted(tokens, 'token')} `;
  return [heading.padEnd(width, '━'), fullText(block).trim(), ''];
}

function placeOf({ path, role }: RequestBlock): string {
  return path.startsWith('messages') ? `${path.replace(/\..*/, '')}, ${role}` : role;
}

function labelOf({ block, role, origin, section }: RequestBlock, style: ReportStyle): string {
  const source = style.shortPath(origin).replace(/\s+/g, ' ');
  if (role === 'tools' && style.detail === 'folded') return source;
  if (role === 'tools' && 'name' in block) return origin === 'built-in' ? block.name : `${block.name} (${source})`;
  if (block.type === 'tool_use') return `${block.name} call`;
  if (block.type === 'tool_result') return `${source} result`;
  if (block.type !== 'text') return role === 'assistant' ? `${block.type}` : `${source}, ${block.type}`;
  if (section !== 'conversation') return source;
  const speaker = role === 'assistant' ? 'reply' : source;
  const words = singleSpaced(block.text.slice(0, 200).replace('<system-reminder>', ''));
  return style.detail === 'blocks' ? clip(`${speaker}: ${words}`, style.width - 37) : speaker;
}

/** One row for each source of tools, and from the first reply on, one for each kind of block. */
function fold(rows: Row[]): Row[] {
  const firstReply = rows.findIndex(({ role }) => role === 'assistant');
  const opening = firstReply < 0 ? rows : rows.slice(0, firstReply);
  const later = rows.slice(opening.length).map((row) => ({ ...row, place: 'later messages', breakpoint: false }));
  return [
    ...sumAlike(opening.filter(({ role }) => role === 'tools')),
    ...opening.filter(({ role }) => role !== 'tools'),
    ...sumAlike(later).sort((a, b) => b.tokens - a.tokens),
  ];
}

function sumAlike(rows: Row[]): Row[] {
  const sums = new Map<string, Row & { count: number }>();
  for (const row of rows) {
    const key = `${row.section} ${row.label} ${row.new}`;
    const { tokens = 0, count = 0 } = sums.get(key) ?? {};
    sums.set(key, { ...row, tokens: tokens + row.tokens, count: count + 1 });
  }
  return [...sums.values()].map((row) => (row.count > 1 ? { ...row, label: `${row.label} ×${row.count}` } : row));
}

function totals(blocks: readonly ShownBlock[], contextWindow: number): string[] {
  const sum = (some: readonly ShownBlock[]): number => some.reduce((total, { tokens }) => total + tokens, 0);
  const total = sum(blocks);
  const share = ((100 * total) / contextWindow).toFixed(1);
  const lines = [`About ${grouped(total)} tokens, ${share}% of the ${grouped(contextWindow)}-token window`];
  for (const name of new Set(blocks.map(({ section }) => section))) {
    lines.push(`  ${figures(name, sum(blocks.filter(({ section }) => section === name)), total)}`.trimEnd());
  }
  const added = blocks.filter((block) => block.new);
  if (added.length > 0)
    lines.push('', `+ is new: ${counted(added.length, 'block')}, about ${grouped(sum(added))} tokens`);
  else if (blocks[0]?.new === false) lines.push('', 'Nothing is new since the last reply.');
  return lines;
}

function figures(section: string, tokens: number, largest: number): string {
  const eighths = Math.max(1, Math.round((BAR_CELLS * 8 * tokens) / largest));
  const bar = '█'.repeat(Math.floor(eighths / 8)) + (EIGHTHS[eighths % 8] ?? '').trim();
  return `${clip(section, 12).padEnd(12)} ${grouped(tokens).padStart(8)} ${bar.padEnd(BAR_CELLS)}`;
}

/** Cuts out a path's middle folders, since its start and its end say the most. */
function elide(text: string, width: number): string {
  if (text.length <= width) return text;
  const start = /^[^/]{0,12}\//.exec(text)?.[0];
  if (!start) return clip(text, width);
  return `${start}…${text.slice(start.length + 1 - width).replace(/^[^/]*\//, '/')}`.toWellFormed();
}

function fullText(block: Block | ToolDefinition): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'thinking') return block.thinking;
  if (block.type === 'tool_use') return exactJson(block.input);
  if (block.type === 'tool_result') {
    return Array.isArray(block.content)
      ? block.content.map((inner) => fullText(inner as Block)).join('\n')
      : textOf(block.content);
  }
  if (block.type === 'image' || block.type === 'document') return `[${block.type}]`;
  if ('input_schema' in block) return `${block.description}\n${exactJson(block.input_schema)}`;
  return JSON.stringify(block);
}
