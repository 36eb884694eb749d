import { closeSync, openSync, readSync, type Stats, statSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import type { ToolContext } from '../../core/tool.ts';
import { displayPath, entriesOf } from '../../host/files.ts';
import { isImage } from '../../host/images.ts';

export type TextKind = 'text' | 'utf-16le' | 'utf-16be';
export type MediaKind = 'image' | 'pdf';

export const SNIFF_BYTES = 8192;
const MIN_BYTES_PER_NUL = 10;

/** What a file holds, going by its first bytes and never by its name. */
export function kindOf(bytes: Buffer): TextKind | MediaKind | 'binary' {
  const head = bytes.toString('latin1', 0, SNIFF_BYTES);
  if (isImage(bytes)) return 'image';
  if (/^\s*%PDF-\d/.test(head)) return 'pdf';
  // UTF-32 starts like UTF-16, then has two zeros.
  if (/^\xff\xfe(?!\0\0)/.test(head)) return 'utf-16le';
  if (head.startsWith('\xfe\xff')) return 'utf-16be';
  return head.includes('\0') && !hasStrayNuls(head) ? 'binary' : 'text';
}

/** Source code may hold a raw NUL in a string. Binary data has many, or other control characters. */
function hasStrayNuls(head: string): boolean {
  const nuls = head.split('\0').length - 1;
  return nuls * MIN_BYTES_PER_NUL <= head.length && !/\0\0\0|[^\t-\r\x1b -\xff\0]/.test(head);
}

export function isBinary(path: string): boolean {
  const buffer = Buffer.allocUnsafe(SNIFF_BYTES);
  const fd = openSync(path, 'r');
  try {
    const head = buffer.subarray(0, readSync(fd, buffer));
    return head.includes(0) && !/^(text|utf-16)/.test(kindOf(head));
  } finally {
    closeSync(fd);
  }
}

/** Refuses what could block or never end, before it is opened. */
export function statOrdinary(path: string): Stats | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isFile() || stats.isDirectory()) return stats;
  const kind = stats.isFIFO() ? 'named pipe' : stats.isSocket() ? 'socket' : 'device';
  throw new Error(`${path} is a ${kind}, not a file.`);
}

export function notFound(path: string, { workspace, gate }: ToolContext): Error {
  const folder = dirname(path);
  // macOS stores accents decomposed, and puts a narrow space in the names of screenshots.
  const stemOf = (name: string): string => parse(name).name.normalize('NFKC').toLowerCase();
  const stem = stemOf(path);
  const similar = entriesOf(folder)
    .map(({ name }) => name)
    .filter((name) => stemOf(name) === stem)
    .map((name) => join(folder, name))
    .find((other) => other !== path && gate.canList(other));
  const hint = similar ? ` Did you mean ${displayPath(workspace.cwd, similar)}?` : '';
  return new Error(`${path} does not exist.${hint}`);
}
