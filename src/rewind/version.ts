import { lstatSync, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { attempt, realPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';

/** Why a path is outside a snapshot. */
export type Omission = 'ignored' | 'home' | 'large' | 'unreadable' | 'limit' | 'special';

/** A link's content is its target. */
export interface Content {
  kind: 'file' | 'link';
  hash: string;
  mode: number;
}

/** What is at a path. */
export type Version = Content | { kind: 'folder'; mode: number } | { kind: 'absent' };

export type PathState = (Version | { kind: 'omitted'; why: Omission }) & {
  stamp?: string;
  /** Changed so lately that a further change might leave the stamp as it is. */
  recent?: boolean;
  /** The content's offset and length in the pack. */
  span?: [number, number];
};

export const ABSENT: Version = { kind: 'absent' };
export const MEGABYTE = 2 ** 20;
/** For a file that is looked at by name. A scan has a lower limit. */
export const MAX_FILE_BYTES = 512 * MEGABYTE;

export function hasContent<Seen extends PathState>(seen: Seen | undefined): seen is Seen & Content {
  return seen?.kind === 'file' || seen?.kind === 'link';
}

export function versionOf(seen: Version): Version {
  if (hasContent(seen)) return { kind: seen.kind, hash: seen.hash, mode: seen.mode };
  return seen.kind === 'folder' ? { kind: 'folder', mode: seen.mode } : ABSENT;
}

export function isSame(a: Version, b: Version): boolean {
  if (hasContent(a)) return hasContent(b) && a.kind === b.kind && a.hash === b.hash && a.mode === b.mode;
  return a.kind === 'folder' ? b.kind === 'folder' && a.mode === b.mode : b.kind === 'absent';
}

export function stampFrom(stats: Stats): string {
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

export function modeOf(stats: Stats): number {
  return stats.mode & 0o7777;
}

export function isFileOrLink(stats: Stats): boolean {
  return stats.isFile() || stats.isSymbolicLink();
}

export function readContent(path: string, stats: Stats): { content: Content; bytes: Buffer } | undefined {
  const isLink = stats.isSymbolicLink();
  const bytes = attempt(() => (isLink ? readlinkSync(path, 'buffer') : readFileSync(path)));
  if (!bytes) return undefined;
  return {
    bytes,
    content: { kind: isLink ? 'link' : 'file', hash: shortHash(bytes), mode: isLink ? 0 : modeOf(stats) },
  };
}

/** False where a folder on the way has become a link, behind which lie other files than the recorded ones. */
export function isDirect(path: string): boolean {
  return realPath(dirname(path)) === dirname(path);
}

export function statOf(path: string): Stats | undefined {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** What is at one path now. `keep` is given its content. */
export function lookAt(path: string, keep?: (hash: string, bytes: Buffer) => void): PathState {
  const stats = statOf(path);
  if (!stats || !isDirect(path)) return ABSENT;
  if (stats.isDirectory()) return { kind: 'folder', mode: modeOf(stats) };
  const stamp = stampFrom(stats);
  if (!isFileOrLink(stats)) return { kind: 'omitted', why: 'special', stamp };
  if (stats.size > MAX_FILE_BYTES) return { kind: 'omitted', why: 'large', stamp };
  const read = readContent(path, stats);
  if (!read) return { kind: 'omitted', why: 'unreadable', stamp };
  keep?.(read.content.hash, read.bytes);
  return read.content;
}
