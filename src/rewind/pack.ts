import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fstatSync,
  linkSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { childrenOf, statOf } from '../host/files.ts';
import { makePrivateFolder, replacePrivate } from '../host/private-files.ts';
import { CHECKPOINT_FORMAT } from './journal.ts';
import type { Root, Snapshot } from './scan.ts';
import { MEGABYTE, type PathState } from './version.ts';

// A snapshot's contents lie end to end in one file, the pack, and an index says where. All conversations in a
// folder share the latest pair as a cache, so a turn copies only what has changed. An open turn holds both by
// hard links, so the cache can be replaced or deleted at any time.

const SLACK_BYTES = 8 * MEGABYTE;
const CACHE_LIFE_MS = 14 * 24 * 3600 * 1000;

interface Index {
  format: number;
  pack: string;
  /** Plain paths in format 1. */
  roots: (Root | string)[];
  paths: [string, PathState][];
}

export function readIndex(folder: string): Index {
  return JSON.parse(readFileSync(join(folder, 'index.json'), 'utf8')) as Index;
}

export function readSpan(turnFolder: string, [offset, length]: [number, number]): Buffer {
  const file = openSync(join(turnFolder, 'pack'), 'r');
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(file, bytes, 0, length, offset));
  } finally {
    closeSync(file);
  }
}

export class Pack {
  /** What the pack held when the turn began. */
  readonly cached: Snapshot;
  readonly #name: string;
  readonly #file: number;

  constructor(
    readonly cache: string,
    readonly turnFolder: string,
    isSecret: (path: string) => boolean,
  ) {
    const index = this.#adoptCache(isSecret);
    this.cached = new Map(index?.paths.filter(([, { span }]) => span));
    this.#name = index?.pack ?? `${randomUUID()}.pack`;
    this.#file = openSync(join(turnFolder, 'pack'), 'a', 0o600);
    if (!index) this.#replaceCache();
  }

  readonly add = (bytes: Buffer): [number, number] => {
    // Another process may append at the same moment, which leaves the offset in doubt.
    for (;;) {
      const offset = fstatSync(this.#file).size;
      writeFileSync(this.#file, bytes);
      if (fstatSync(this.#file).size === offset + bytes.length) return [offset, bytes.length];
    }
  };

  saveIndex(roots: Root[], snapshot: Snapshot): void {
    const [draft, saved] = [join(this.turnFolder, 'draft'), join(this.turnFolder, 'index.json')];
    const index: Index = { format: CHECKPOINT_FORMAT, pack: this.#name, roots, paths: [...snapshot] };
    replacePrivate(saved, JSON.stringify(index));
    linkSync(saved, draft);
    makePrivateFolder(this.cache);
    renameSync(draft, join(this.cache, 'index.json'));
  }

  close(): void {
    closeSync(this.#file);
  }

  /** Passes over a cache that is missing, damaged or mostly old versions, or that holds what has become secret. */
  #adoptCache(isSecret: (path: string) => boolean): Index | undefined {
    try {
      const index = readIndex(this.cache);
      if (index.format !== CHECKPOINT_FORMAT) return undefined;
      if (index.paths.some(([path, { span }]) => span && isSecret(path))) return undefined;
      const liveBytes = index.paths.reduce((sum, [, { span }]) => sum + (span?.[1] ?? 0), 0);
      const { size } = statSync(join(this.cache, index.pack));
      if (size < liveBytes || size > 2 * liveBytes + SLACK_BYTES) return undefined;
      linkSync(join(this.cache, index.pack), join(this.turnFolder, 'pack'));
      return index;
    } catch {
      return undefined;
    }
  }

  #replaceCache(): void {
    const caches = childrenOf(dirname(this.cache));
    const unused = caches.filter((cache) => (statOf(cache)?.mtimeMs ?? 0) < Date.now() - CACHE_LIFE_MS);
    for (const path of [...unused, ...childrenOf(this.cache)]) rmSync(path, { recursive: true, force: true });
    makePrivateFolder(this.cache);
    linkSync(join(this.turnFolder, 'pack'), join(this.cache, this.#name));
  }
}
