import { readFileSync, rmSync } from 'node:fs';
import { attempt } from '../core/errors.ts';
import { clip, linesIn, oneLine } from '../core/text.ts';
import { bytesUnder } from '../host/files.ts';
import { FORMAT, parseLine, readHeader } from './format.ts';
import { awaitLock } from './lock.ts';
import { folderOf, nameFileOf } from './log-file.ts';
import { wordsOf } from './markdown.ts';
import { outlineOf, topicOf } from './outline.ts';
import { cacheFolder, outputFolder, type Stored, type Where } from './stored.ts';

export interface Summary extends Stored {
  title: string;
  cwd: string | undefined;
  /** The text around the first match of a search. */
  excerpt?: string;
}

const AGES: [unit: string, minutes: number][] = [
  ['d', 24 * 60],
  ['h', 60],
  ['m', 1],
];
const EXCERPT_MARGIN = 40;

/** Reads past the first line only where the first prompt says too little, and `prompts` are not given. */
export function summarize(stored: Stored, prompts?: string[]): Summary {
  const header = attempt(() => readHeader(stored.path));
  if (header && header.format !== FORMAT) return { ...stored, title: '(needs a newer mini-agent)', cwd: undefined };
  const first = header?.title ?? '';
  const typed = prompts ?? (topicOf(first) ? [] : (attempt(() => outlineOf(stored.path))?.prompts ?? []));
  const topic = typed.map(topicOf).find(Boolean);
  return { ...stored, title: oneLine(topic ?? first) || '(untitled)', cwd: header?.cwd };
}

/** Of the log, and of the checkpoints and the subagents' logs beside it. */
export function bytesOf({ path }: Pick<Stored, 'path'>): number {
  return bytesUnder(path) + bytesUnder(folderOf(path));
}

export function labelOf({ name, title }: Summary): string {
  return clip(name ? `[${name}] ${title}` : title, 80);
}

export function ageOf(time: number): string {
  const elapsed = (Date.now() - time) / 60_000;
  const [unit, minutes] = AGES.find(([, minutes]) => elapsed >= minutes) ?? [];
  return minutes ? `${Math.floor(elapsed / minutes)}${unit} ago` : 'just now';
}

function patternFor(text: string): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
}

/** Line by line, since a log may be more than a string can hold. Only a line whose raw text matches is parsed. */
function excerptFrom(path: string, pattern: RegExp, asStored: RegExp): string | undefined {
  for (const line of linesIn(readFileSync(path))) {
    const entry = asStored.test(line) && parseLine(line);
    const match = entry && entry.type !== 'header' && pattern.exec(wordsOf(entry));
    if (!match) continue;
    const start = Math.max(0, match.index - EXCERPT_MARGIN);
    return oneLine(match.input.slice(start, match.index + match[0].length + EXCERPT_MARGIN).toWellFormed());
  }
  return undefined;
}

/** Looks through all that was said, in every branch and before every compaction, whatever the case. */
export function search(conversations: Stored[], text: string): Summary[] {
  const [pattern, asStored] = [patternFor(text), patternFor(JSON.stringify(text).slice(1, -1))];
  return conversations.flatMap((stored) => {
    const excerpt = attempt(() => excerptFrom(stored.path, pattern, asStored));
    return excerpt || pattern.test(stored.name ?? '') ? { ...summarize(stored), excerpt } : [];
  });
}

/** With its subagents' logs, its checkpoints, its output, and the cached copy of the folder that it worked in. */
export async function deleteConversation(where: Where, { id, path, cwd }: Summary): Promise<void> {
  await awaitLock(folderOf(path), 'Close it there first.');
  const caches = cwd ? [cacheFolder({ ...where, cwd })] : [];
  for (const part of [path, nameFileOf(path), folderOf(path), outputFolder(where, id), ...caches])
    rmSync(part, { recursive: true, force: true });
}
