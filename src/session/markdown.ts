import { writeFileSync } from 'node:fs';
import { type Block, textOf } from '../core/blocks.ts';
import type { Chain, Entry, UserContent } from '../core/entry.ts';
import { causeOf, codeOf, UsageError } from '../core/errors.ts';
import { exactJson } from '../core/integers.ts';
import { shellLinesIn } from '../core/shell-line.ts';
import { fenced } from '../core/text.ts';

function plainText(block: Block): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'tool_use') return exactJson(block.input, 2);
  if (block.type !== 'tool_result') return '';
  if (typeof block.content === 'string') return block.content;
  return (block.content ?? []).map((inner) => (inner.type === 'text' ? inner.text : `[${inner.type}]`)).join('\n');
}

function userText({ parts, typed }: UserContent): string {
  const words = textOf(parts.filter(({ origin }) => origin === 'user').map(({ block }) => block));
  if (typed === undefined) return parts.map(({ block }) => plainText(block)).join('\n');
  return words.endsWith(typed) ? words : `${words}\n${typed}`.trim();
}

/** Reminders are the program's own words, unless the user typed one. */
function isSaid({ kind, typed }: UserContent): boolean {
  return typed !== undefined || kind === 'result' || kind === 'summary';
}

function shellTexts({ parts }: UserContent): string[] {
  return shellLinesIn(parts).map(({ command, output }) => `$ ${command}\n${output}`);
}

/** What the user, the model or a tool said in an entry. */
export function wordsOf(entry: Entry): string {
  if (entry.type === 'assistant') return entry.content.map(plainText).join('\n');
  if (entry.type !== 'user') return '';
  return isSaid(entry) ? userText(entry) : shellTexts(entry).join('\n');
}

function paragraphsOf(entry: Entry): string[] {
  if (entry.type === 'assistant') {
    return entry.content.map((block) =>
      block.type === 'tool_use' ? `**${block.name}**\n\n${fenced(plainText(block), 'json')}` : plainText(block),
    );
  }
  if (entry.type !== 'user') return [];
  if (!isSaid(entry)) return shellTexts(entry).flatMap((text) => ['## User', fenced(text)]);
  if (entry.kind === 'result') return [`Result of ${entry.view?.name ?? 'a tool'}:`, fenced(userText(entry))];
  return entry.kind === 'summary' ? ['## Summary', fenced(userText(entry))] : ['## User', userText(entry)];
}

export function toMarkdown(heading: string, chain: Chain): string {
  const paragraphs = [`# ${heading}`];
  let isModelsTurn = false;
  for (const entry of chain) {
    const added = paragraphsOf(entry).filter(Boolean);
    if (entry.type === 'assistant' && !isModelsTurn) paragraphs.push('## Assistant');
    if (entry.type === 'assistant') isModelsTurn = true;
    else if (added[0]?.startsWith('## ')) isModelsTurn = false;
    paragraphs.push(...added);
  }
  return `${paragraphs.join('\n\n')}\n`;
}

export function saveExport(path: string, markdown: string): void {
  try {
    writeFileSync(path, markdown, { flag: 'wx' });
  } catch (error) {
    if (codeOf(error) === 'EEXIST') throw new UsageError(`${path} exists already. Name another file.`);
    throw new UsageError(
      `Cannot write ${path}: ${codeOf(error) === 'ENOENT' ? 'its folder does not exist' : causeOf(error)}.`,
    );
  }
}
