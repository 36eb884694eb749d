import { type Stats, statSync } from 'node:fs';
import { dirname, join, parse } from 'node:path';
import type { ToolContext } from '../../core/tool.ts';
import { displayPath, entriesOf } from '../../host/files.ts';
import { isImage } from '../../host/images.ts';

export type TextKind = 'text' | 'utf-16le' | 'utf-16be';
export type MediaKind = 'image' | 'pdf';

export const SNIFF_BYTES = 8192;

/** What a file holds, going by its first bytes and never by its name. */
export function kindOf(bytes: Buffer): TextKind | MediaKind | 'binary' {
  const head = bytes.toString('latin1', 0, SNIFF_BYTES);
  if (isImage(bytes)) return 'image';
  if (/^\s*%PDF-\d/.test(head)) return 'pdf';
  // UTF-32 starts like UTF-16, then has two zeros.
  if (/^\xff\xfe(?!\0\0)/.test(head)) return 'utf-16le';
  if (head.startsWith('\xfe\xff')) return 'utf-16be';
  return head.includes('\0') ? 'binary' : 'text';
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
    .find((other) => other !== path && gate.canRead(other));
  const hint = similar ? ` Did you mean ${displayPath(workspace.cwd, similar)}?` : '';
  return new Error(`${path} does not exist.${hint}`);
}
