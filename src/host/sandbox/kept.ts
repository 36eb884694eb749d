import { cpSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, UsageError } from '../../core/errors.ts';
import { realPath, stampOf, statOf } from '../files.ts';
import { shortHash } from '../hash.ts';
import { writePrivate } from '../private-files.ts';

/** What the sandbox keeps away from a path. */
interface Note {
  copy: string;
  /** The stamp of what was left at the path. */
  left: string;
}

/** What was last moved away from each path. It is noted on disk, since the user may want it back in a later run. */
export class Kept {
  constructor(readonly folder: string) {}

  /** Where a copy of `path` can go. */
  placeFor(path: string): string {
    return join(this.folder, String(Date.now()), path);
  }

  note(path: string, copy: string): void {
    attempt(() => writePrivate(this.#noteOn(path), JSON.stringify({ copy, left: stampOf(path) } satisfies Note)));
  }

  /** Throws where it cannot. */
  restore(path: string): void {
    const note = attempt(() => JSON.parse(readFileSync(this.#noteOn(path), 'utf8')) as Note);
    if (!note || !statOf(note.copy)) throw new UsageError(`The sandbox has not moved ${path} away.`);
    if (stampOf(path) !== note.left || realPath(dirname(path)) !== dirname(path) || statOf(path)?.isSymbolicLink())
      throw new UsageError(`${path} has changed since. What was moved away is ${note.copy}.`);
    cpSync(note.copy, path, { recursive: true, verbatimSymlinks: true });
    rmSync(this.#noteOn(path));
  }

  #noteOn(path: string): string {
    return join(this.folder, `${shortHash(path)}.json`);
  }
}
