import { isUtf8 } from 'node:buffer';
import { fstatSync, readSync } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { characterStart, MB } from '../../core/size.ts';
import type { TextKind } from './kind.ts';

const LINE_BYTES = 4000;
const CHUNK_BYTES = 256 * 1024;
/** Lines are counted this far past the page. */
const COUNT_BYTES = 16 * MB;
const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;

export interface PageRequest {
  first: number;
  limit: number;
  /** Bytes to skip in the first line. */
  column: number;
  /** The most that the page may hold. */
  bytes: number;
}

interface Line {
  text: string;
  /** For a line that goes on: the byte at which it was cut, and its whole length. */
  cut?: { at: number; length: number };
}

export interface Page {
  lines: Line[];
  /** Unknown when much of the file lies beyond the page. */
  totalLines: number | undefined;
  validUtf8: boolean;
}

/** The file as UTF-8 without a BOM. Each chunk is overwritten by the next. */
async function* chunksOf(fd: number, kind: TextKind, signal: AbortSignal): AsyncGenerator<Buffer> {
  // Files under /proc have content but no size.
  const buffer = Buffer.allocUnsafe(Math.min(fstatSync(fd).size || CHUNK_BYTES, CHUNK_BYTES));
  const decoder = kind === 'text' ? undefined : new TextDecoder(kind);
  for (let position = 0, count = 1; ; count++) {
    const chunk = buffer.subarray(0, readSync(fd, buffer, 0, buffer.length, position));
    if (chunk.length === 0) return;
    if (decoder) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    else yield position === 0 && chunk.toString('utf8', 0, 3) === '\ufeff' ? chunk.subarray(3) : chunk;
    position += chunk.length;
    if (count % 16 === 0) await yieldToEventLoop(undefined, { signal });
  }
}

/** Holds one chunk and one page in memory, whatever the size of the file and of its lines. */
export async function readPage(fd: number, kind: TextKind, wanted: PageRequest, signal: AbortSignal): Promise<Page> {
  const page: Page = { lines: [], totalLines: undefined, validUtf8: true };
  const lineLimit = wanted.limit === 1 ? wanted.bytes : Math.min(LINE_BYTES, wanted.bytes);
  // One byte more than is shown tells whether the cut splits a character.
  const held = Buffer.allocUnsafe(lineLimit + 1);
  let heldBytes = 0;
  let number = 1;
  let length = 0;
  let room = wanted.bytes;
  let bytesPastPage = 0;
  const isFull = (): boolean => room <= 0 || page.lines.length >= wanted.limit;
  const isWanted = (): boolean => number >= wanted.first && !isFull();
  const skip = (): number => (number === wanted.first ? wanted.column : 0);

  function keepLine(ended: boolean): void {
    const isCut = heldBytes > lineLimit;
    let end = isCut ? characterStart(held, lineLimit) : heldBytes;
    if (ended && !isCut && held[end - 1] === CARRIAGE_RETURN) end--;
    const bytes = held.subarray(0, end);
    page.validUtf8 &&= skip() > 0 || isUtf8(bytes);
    page.lines.push({ text: bytes.toString(), cut: isCut ? { at: skip() + end, length } : undefined });
    // Of short lines, the numbers are most of the page.
    room -= end + Buffer.byteLength(numbered(number, '\n'));
    heldBytes = 0;
  }

  for await (const chunk of chunksOf(fd, kind, signal)) {
    if (isFull()) bytesPastPage += chunk.length;
    if (bytesPastPage > COUNT_BYTES) return page;
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(LINE_FEED, start);
      const end = newline < 0 ? chunk.length : newline;
      const keep = isWanted();
      if (keep) heldBytes += chunk.copy(held, heldBytes, Math.min(start + Math.max(skip() - length, 0), end), end);
      length += end - start;
      if (newline < 0) break;
      if (keep) keepLine(true);
      number++;
      length = 0;
      start = end + 1;
    }
  }
  if (length > 0 && isWanted()) keepLine(false);
  return { ...page, totalLines: length > 0 ? number : number - 1 };
}

export function numbered(number: number, text: string): string {
  return `${number}→${text}`;
}
