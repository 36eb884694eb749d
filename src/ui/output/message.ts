import type { AgentEvent } from '../../core/event.ts';
import { clip, printable } from '../../core/text.ts';
import { hanging, marked, wrapListed } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { renderPatch } from './diff.ts';
import { renderMarkdown } from './markdown.ts';
import { moreLines } from './tool-call.ts';

const MAX_ECHOED_LINES = 20;
const MAX_ECHOED_LENGTH = 2000;

const NOTICES = {
  info: { mark: '· ', paint: style.dim },
  warning: { mark: '! ', paint: style.yellow },
  error: { mark: '✗ ', paint: style.red },
};

export type Level = keyof typeof NOTICES;

export function renderNotice(level: Level, text: string, columns: number): string[] {
  const { mark, paint } = NOTICES[level];
  return hanging(mark, printable(text.trimEnd()), columns).map((row) => paint(row));
}

/** The start of what the user sent, for the terminal to wrap. */
export function renderPrompt(typed: string): string[] {
  const lines = printable(typed).split('\n');
  const shown = lines.slice(0, MAX_ECHOED_LINES).map((line) => clip(line, MAX_ECHOED_LENGTH));
  const rest = lines.length > shown.length ? [`  ${moreLines(lines.length - shown.length)}`] : [];
  return [...marked('❯ ', shown).map((row) => style.bold(row)), ...rest];
}

export function renderWholePrompt(typed: string, columns: number): string[] {
  return hanging('❯ ', printable(typed), columns).map((row) => style.bold(row));
}

/** What a slash command prints. */
export function renderOutput({ text, format }: Extract<AgentEvent, { type: 'output' }>, columns: number): string[] {
  if (!text) return [];
  if (format === 'markdown') return renderMarkdown(text, columns, { flows: true });
  if (format === 'diff') return renderPatch(text, columns);
  const lines = printable(text.trimEnd()).split('\n');
  return format === 'verbatim' ? lines : lines.flatMap((line) => wrapListed(line, columns));
}
