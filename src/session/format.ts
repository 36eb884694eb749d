import { readFileSync } from 'node:fs';
import type { Entry } from '../core/entry.ts';
import { UsageError } from '../core/errors.ts';
import { linesIn } from '../core/text.ts';
import { readBytes } from '../host/files.ts';

// The stored form of a conversation. docs/conversations.md promises it to other programs and to later versions.

export const FORMAT = 1;

/** The first line. It holds all that a list shows, so that listing reads no further. */
export interface Header {
  type: 'header';
  format: number;
  id: string;
  cwd?: string;
  time: string;
  /** Of the program that began the log. */
  version: string;
  title: string;
  forkedFrom?: string;
}

export interface Contents {
  header: Header | undefined;
  /** Of every branch, in the order they were written. */
  entries: Entry[];
  /** A write was cut off, so the next must begin a new line. */
  endsMidLine: boolean;
  /** The last line is not a whole record. */
  torn: boolean;
}

const LINE_FEED = 0x0a;
const HEADER_BYTES = 8192;

/** Some readers split lines at U+2028 and U+2029, so those are escaped. */
export function toLine(record: unknown): string {
  return `${JSON.stringify(record).replace(/[\u2028\u2029]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)}\n`;
}

export function parseLine(line: string): Header | Entry | undefined {
  try {
    const record = JSON.parse(line.trimStart()) as Header | Entry;
    return record.type === 'header' || isWhole(record) ? record : undefined;
  } catch {
    return undefined;
  }
}

function isWhole(entry: Entry): boolean {
  if (typeof entry.uuid !== 'string' || typeof entry.time !== 'string') return false;
  if (entry.type === 'user') return entry.parts.every((part) => part.block.type);
  if (entry.type === 'assistant') return entry.content.every((block) => block.type) && 'input_tokens' in entry.usage;
  return typeof entry.type === 'string';
}

export function readHeader(path: string): Header | undefined {
  const bytes = readBytes(path, 0, HEADER_BYTES);
  const end = bytes.indexOf(LINE_FEED);
  const record = parseLine(bytes.toString('utf8', 0, end < 0 ? undefined : end));
  return record?.type === 'header' ? record : undefined;
}

export function refuseNewer(header: Header | undefined, path: string): void {
  if (!header || header.format === FORMAT) return;
  throw new UsageError(
    `${path} is in format ${header.format}, and this mini-agent reads format ${FORMAT}. Upgrade mini-agent to open it. The file was left as it is.`,
  );
}

export function readContents(path: string): Contents {
  const bytes = readFileSync(path);
  const endsMidLine = bytes.length > 0 && bytes.at(-1) !== LINE_FEED;
  const contents: Contents = { header: undefined, entries: [], endsMidLine, torn: false };
  for (const line of linesIn(bytes)) {
    const record = parseLine(line);
    if (record || line.trim()) contents.torn = !record;
    if (record?.type === 'header') {
      refuseNewer(record, path);
      contents.header ??= record;
    } else if (record) contents.entries.push(record);
  }
  return contents;
}

interface Branch {
  chain: Entry[];
  /** The ids of the parents that are not in the log. */
  missing: string[];
}

/** Follows the parents back from `head`. Where one is missing, the entry written just before stands in. */
export function branchTo(entries: readonly Entry[], head = entries.at(-1)?.uuid): Branch {
  const chain: Entry[] = [];
  const missing: string[] = [];
  let index = entries.findLastIndex(({ uuid }) => uuid === head);
  for (let entry = entries[index]; entry; entry = entries[index]) {
    chain.push(entry);
    if (!entry.parent) break;
    // A parent is always written before its child, so this search also cannot run in a circle.
    let parent = index - 1;
    while (parent >= 0 && entries[parent]?.uuid !== entry.parent) parent--;
    if (parent < 0) missing.push(entry.parent);
    index = parent < 0 ? index - 1 : parent;
  }
  return { chain: chain.reverse(), missing };
}
