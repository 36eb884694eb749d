import { closeSync, fsync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from '../core/errors.ts';
import { SYSTEM } from './execa.ts';
import { runProcess } from './process.ts';

/** Past this many files, syncing their whole file system is quicker. */
const MAX_SEPARATE = 100;
/** The other errors come from a file that is gone, or from a file system that cannot sync. */
const NOT_WRITTEN = /^(EIO|ENOSPC|EDQUOT)$/;

const syncFile = promisify(fsync);

async function syncPath(path: string): Promise<void> {
  try {
    const file = openSync(path, 'r');
    await syncFile(file).finally(() => closeSync(file));
  } catch (error) {
    if (NOT_WRITTEN.test(codeOf(error) ?? '')) throw error;
  }
}

/** Files on one file system that have been written, but would not yet survive a power cut. */
export class Unsynced {
  readonly #paths = new Set<string>();

  /** A new file's name is part of its folder. */
  add(path: string, how: 'made' | 'extended'): void {
    this.#paths.add(path);
    if (how === 'made') this.#paths.add(dirname(path));
  }

  async sync(): Promise<void> {
    const paths = [...this.#paths];
    this.#paths.clear();
    if (paths.length > MAX_SEPARATE) await runProcess('sync', ['-f', paths[0] as string], SYSTEM);
    // On macOS, only these also empty the drive's own cache.
    await Promise.all(paths.slice(0, paths.length > MAX_SEPARATE ? 1 : undefined).map(syncPath));
  }
}
