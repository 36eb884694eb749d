import { readFileSync, readlinkSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { attempt } from '../core/errors.ts';
import { MB } from '../core/size.ts';
import { foldersDownTo, realPath, stampFrom, statOf } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { isRaw, onDisk } from '../host/raw-names.ts';

/** Why a path is outside a snapshot. `built` is what a build makes again. */
export type Omission =
  'built' | 'ignored' | 'home' | 'large' | 'unreadable' | 'limit' | 'secret' | 'repository' | 'special';

/** Two versions can be the same without these. Format 1 has neither. */
interface Inode {
  /** Stays with a file that is moved or written in place. */
  identity?: string;
  owner?: [uid: number, gid: number];
}

/** A link's content is its target. */
export interface Content extends Inode {
  kind: 'file' | 'link';
  hash: string;
  mode: number;
  /** To be restored too. Only in ignored folders, where a build would take a newer file for an up-to-date one. */
  mtimeMs?: number;
}

/** What is at a path. */
export type Version = Content | ({ kind: 'folder'; mode: number } & Inode) | { kind: 'absent' };

export interface Omitted {
  kind: 'omitted';
  why: Omission;
  identity?: string;
  /** Of a folder: how many names its upper levels hold, where that is watched. */
  entries?: number;
}

export type PathState = (Version | Omitted) & {
  stamp?: string;
  /** Changed so lately that a further change might leave the stamp as it is. */
  recent?: boolean;
  /** The content's offset and length in the pack. */
  span?: [number, number];
  /** The content is in the journal. */
  saved?: boolean;
};

export const ABSENT: Version = { kind: 'absent' };
/** For a file that is looked at by name. A scan has a lower limit. */
export const MAX_FILE_BYTES = 512 * MB;

export function hasContent<Seen extends PathState>(seen: Seen | undefined): seen is Seen & Content {
  return seen?.kind === 'file' || seen?.kind === 'link';
}

export function versionOf(seen: Version): Version {
  if (seen.kind === 'absent') return ABSENT;
  const { mode, identity, owner } = seen;
  return seen.kind === 'folder'
    ? { kind: 'folder', mode, owner }
    : { kind: seen.kind, hash: seen.hash, mode, identity, owner };
}

export function isSame(a: Version, b: Version): boolean {
  if (hasContent(a)) return hasContent(b) && a.kind === b.kind && a.hash === b.hash && a.mode === b.mode;
  return a.kind === 'folder' ? b.kind === 'folder' && a.mode === b.mode : b.kind === 'absent';
}

/** With the time of birth, since a freed inode's number is soon given out again. */
export function identityOf(stats: Stats): string {
  return [stats.ino, stats.birthtimeMs].join(':');
}

/** How far a file's times may lag behind the clock. Some file systems count in steps of two seconds. */
export function clockGrainOf({ ctimeMs }: Stats): number {
  return ctimeMs % 1000 === 0 ? 2000 : 15;
}

export function folderFrom(stats: Stats): Version {
  return { kind: 'folder', mode: stats.mode & 0o7777, owner: [stats.uid, stats.gid] };
}

export function omitted(why: Omission, stats: Stats): PathState {
  return { kind: 'omitted', why, identity: identityOf(stats), stamp: stampFrom(stats) };
}

export function isFileOrLink(stats: Stats): boolean {
  return stats.isFile() || stats.isSymbolicLink();
}

export function readContent(path: string, stats: Stats): { content: Content & PathState; bytes: Buffer } | undefined {
  const isLink = stats.isSymbolicLink();
  const recent = stats.ctimeMs > Date.now() - clockGrainOf(stats) || undefined;
  const bytes = attempt(() => (isLink ? readlinkSync(onDisk(path), 'buffer') : readFileSync(onDisk(path))));
  if (!bytes) return undefined;
  const [kind, mode] = isLink ? (['link', 0] as const) : (['file', stats.mode & 0o7777] as const);
  const [identity, stamp] = [identityOf(stats), stampFrom(stats)];
  return {
    bytes,
    content: { kind, hash: shortHash(bytes), mode, identity, owner: [stats.uid, stats.gid], stamp, recent },
  };
}

/** True when `known` still holds for the file, and has a copy if one is needed. */
export function isCurrent(
  known: PathState | undefined,
  stats: Stats,
  needsCopy: boolean,
): known is PathState & Content {
  if (!hasContent(known) || known.recent || known.stamp !== stampFrom(stats)) return false;
  return !needsCopy || Boolean(known.span ?? known.saved);
}

/** False where a folder on the way has become a link, behind which lie other files than the recorded ones. */
export function isDirect(path: string): boolean {
  const folder = dirname(path);
  return isRaw(folder)
    ? !foldersDownTo(folder).some((one) => statOf(one)?.isSymbolicLink())
    : realPath(folder) === folder;
}

/** What is at one path now. `keep` is given its content. */
export function lookAt(path: string, keep?: (hash: string, bytes: Buffer) => void, known?: PathState): PathState {
  const stats = statOf(path);
  if (!stats || !isDirect(path)) return ABSENT;
  if (stats.isDirectory()) return folderFrom(stats);
  if (!isFileOrLink(stats)) return omitted('special', stats);
  if (stats.size > MAX_FILE_BYTES) return omitted('large', stats);
  if (isCurrent(known, stats, Boolean(keep))) return known;
  const read = readContent(path, stats);
  if (!read) return omitted('unreadable', stats);
  keep?.(read.content.hash, read.bytes);
  return { ...read.content, saved: Boolean(keep) };
}
