import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fstatSync,
  linkSync,
  openSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MB } from '../core/size.ts';
import { childrenOf, readBytes, statOf } from '../host/files.ts';
import { makePrivateFolder } from '../host/private-files.ts';
import type { Unsynced } from '../host/unsynced.ts';
import { type Update, updatesOf } from './compare.ts';
import { TURN_FORMAT } from './journal.ts';
import type { Root, Snapshot } from './scan.ts';
import { type Index, readIndex, writeIndex } from './snapshot-index.ts';

// A snapshot's contents lie end to end in one file, the pack, and an index says where. All conversations in a
// folder share the latest pair as a cache, so a turn copies only what has changed. An open turn holds both by
// hard links, so the cache can be replaced or deleted at any time.

/** Updates beside the cached index, and their contents, may take this much for each of its entries: about 1%. */
const UPDATE_BYTES_PER_ENTRY = 3;
const ENTRY_BYTES = 300;
const SLACK_BYTES = 8 * MB;
const CACHE_LIFE_MS = 14 * 24 * 3600 * 1000;

export function readSpan(turnFolder: string, [offset, length]: [number, number]): Buffer {
  return readBytes(join(turnFolder, 'pack'), offset, length);
}

export class Pack {
  /** What the pack held when the turn began. */
  readonly cached: Snapshot;
  readonly #path: string;
  readonly #name: string;
  readonly #file: number;
  #size: number;
  /** Those of the cached index, until the turn has an index. */
  #cachedRoots: Root[] | undefined;

  constructor(
    readonly cache: string,
    readonly turnFolder: string,
    isSecret: (path: string) => boolean,
    readonly unsynced: Unsynced,
  ) {
    this.#path = join(turnFolder, 'pack');
    const index = this.#adoptCache(isSecret);
    this.cached = index?.snapshot ?? new Map();
    this.#cachedRoots = index?.roots;
    this.#name = index?.pack ?? `${randomUUID()}.pack`;
    this.#file = openSync(this.#path, 'a', 0o600);
    this.#size = fstatSync(this.#file).size;
    if (!index) this.#replaceCache();
  }

  readonly add = (bytes: Buffer): [number, number] => {
    this.unsynced.add(this.#path, 'extended');
    // Another process may append at the same moment, which leaves the offset in doubt.
    for (;;) {
      const offset = this.#size;
      writeFileSync(this.#file, bytes);
      this.#size = fstatSync(this.#file).size;
      if (this.#size === offset + bytes.length) return [offset, bytes.length];
    }
  };

  /** Where the cached index is nearly right, it serves, and the updates to it are returned for the turn to note. */
  saveIndex(roots: Root[], snapshot: Snapshot): Update[] | undefined {
    const [draft, saved] = [join(this.turnFolder, 'draft'), join(this.turnFolder, 'index.json')];
    const updates = isDeepStrictEqual(this.#cachedRoots, roots) ? updatesOf(this.cached, snapshot) : undefined;
    const bytes = updates?.reduce((sum, [, seen]) => sum + ENTRY_BYTES + (seen?.span?.[1] ?? 0), 0) ?? Infinity;
    this.#cachedRoots = undefined;
    for (const path of [saved, this.#path]) this.unsynced.add(path, 'made');
    makePrivateFolder(this.cache);
    if (bytes <= snapshot.size * UPDATE_BYTES_PER_ENTRY) {
      renameSync(draft, saved);
      utimesSync(this.cache, new Date(), new Date());
      return updates;
    }
    rmSync(draft, { force: true });
    writeIndex(draft, { pack: this.#name, roots, snapshot });
    renameSync(draft, saved);
    linkSync(saved, draft);
    renameSync(draft, join(this.cache, 'index.json'));
    return undefined;
  }

  close(): void {
    closeSync(this.#file);
  }

  /** Passes over a cache that is missing, damaged or mostly old versions, or that holds what has become secret. */
  #adoptCache(isSecret: (path: string) => boolean): Index | undefined {
    try {
      const draft = join(this.turnFolder, 'draft');
      linkSync(join(this.cache, 'index.json'), draft);
      const index = readIndex(draft);
      if (index.format !== TURN_FORMAT) return undefined;
      let liveBytes = 0;
      for (const [path, { span }] of index.snapshot) {
        if (span && isSecret(path)) return undefined;
        liveBytes += span?.[1] ?? 0;
      }
      const { size } = statSync(join(this.cache, index.pack));
      if (size < liveBytes || size > 2 * liveBytes + SLACK_BYTES) return undefined;
      linkSync(join(this.cache, index.pack), this.#path);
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
    linkSync(this.#path, join(this.cache, this.#name));
  }
}
