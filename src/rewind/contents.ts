import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { attempt } from '../core/errors.ts';
import { statOf } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { makePrivateFolder, replacePrivate } from '../host/private-files.ts';
import type { Unsynced } from '../host/unsynced.ts';
import { noteStored, roomIn } from './budget.ts';

// A small content is one file, named by its hash. A larger one is a list of compressed chunks. The bytes themselves
// decide where a chunk ends, so two versions of a file share all but the chunks around their differences.

export const MIN_CHUNK_BYTES = 32 * 1024;
const MAX_CHUNK_BYTES = 256 * 1024;

function* chunksOf(bytes: Buffer): Generator<Buffer> {
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    const limit = Math.min(start + MAX_CHUNK_BYTES, bytes.length);
    end = Math.min(start + MIN_CHUNK_BYTES, limit);
    // A hash of the last 32 bytes, whose top 15 bits are zero once in 32 KB.
    for (let rolling = -1; end < limit && rolling >>> 17 !== 0; end++)
      rolling = ((rolling << 1) + Math.imul((bytes[end] as number) + 1, 0x9e3779b1)) | 0;
    yield bytes.subarray(start, end);
  }
}

/** The earlier versions of one conversation's files. */
export class Contents {
  constructor(
    readonly folder: string,
    readonly unsynced: Unsynced,
  ) {}

  readonly keep = (hash: string, bytes: Buffer): void => {
    if (bytes.length <= MIN_CHUNK_BYTES) return this.#store(hash, () => bytes);
    const chunks = Array.from(chunksOf(bytes), (chunk) => {
      const name = `${shortHash(chunk)}.chunk`;
      this.#store(name, () => deflateRawSync(chunk, { level: 1 }));
      return name;
    });
    this.#store(`${hash}.list`, () => Buffer.from(chunks.join('\n')));
  };

  has(hash: string): boolean {
    return (this.#chunksIn(hash) ?? [hash]).every((name) => statOf(join(this.folder, name)));
  }

  read(hash: string): Buffer {
    const read = (name: string): Buffer => readFileSync(join(this.folder, name));
    const chunks = this.#chunksIn(hash);
    const bytes = attempt(() =>
      chunks ? Buffer.concat(chunks.map((name) => inflateRawSync(read(name)))) : read(hash),
    );
    if (!bytes || shortHash(bytes) !== hash) throw new Error('its saved copy is missing or damaged');
    return bytes;
  }

  #chunksIn(hash: string): string[] | undefined {
    const list = join(this.folder, `${hash}.list`);
    return statOf(list) && readFileSync(list, 'utf8').split('\n');
  }

  #store(name: string, make: () => Buffer): void {
    const path = join(this.folder, name);
    // The budget drops what has gone unused the longest.
    if (statOf(path)?.size) return utimesSync(path, new Date(), new Date());
    makePrivateFolder(this.folder);
    const bytes = make();
    if (bytes.length > roomIn(this.folder)) throw new Error('the disk is nearly full');
    replacePrivate(path, bytes);
    this.unsynced.add(path, 'made');
    noteStored(bytes.length);
  }
}
