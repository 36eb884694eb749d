import type { Skipped } from '../core/section.ts';
import type { TextFile, TextFiles } from './text-files.ts';

/** Past this many files, edits are looked for once a second. New and removed files still show at once. */
const FILES_CHECKED_EVERY_TIME = 200;
const RECHECK_MS = 1000;

/** One pass over files, which remembers what it saw and so can tell when another is needed. */
export class Scan {
  readonly skipped: Skipped[] = [];
  readonly #files: TextFiles;
  readonly #listingsHold: (() => boolean)[] = [];
  readonly #seen = new Map<string, TextFile | undefined>();
  #checkedAt = Date.now();

  constructor(files: TextFiles) {
    this.#files = files;
  }

  isCurrent(): boolean {
    if (!this.#listingsHold.every((holds) => holds())) return false;
    if (this.#seen.size > FILES_CHECKED_EVERY_TIME && Date.now() - this.#checkedAt < RECHECK_MS) return true;
    for (const [path, file] of this.#seen) if (this.#files.read(path) !== file) return false;
    this.#checkedAt = Date.now();
    return true;
  }

  list(how: 'pathsIn' | 'markdownUnder', folder: string): string[] {
    const paths = this.#files[how](folder);
    this.#listingsHold.push(() => this.#files[how](folder) === paths);
    return paths;
  }

  read(path: string): TextFile | undefined {
    const file = this.#files.read(path);
    this.#seen.set(path, file);
    return file;
  }

  /** Returns no items, for use in `flatMap`. */
  skip(path: string, reason: string, needsFix?: boolean): [] {
    this.skipped.push({ path, reason, needsFix });
    return [];
  }
}

export interface Findings<Found> {
  found: Found[];
  skipped: Skipped[];
}

/** Gives the last result of `find` until a file or folder behind it changes. */
export function rescanning<Found>(files: TextFiles, find: (scan: Scan) => Found[]): () => Findings<Found> {
  let last: (Findings<Found> & { scan: Scan }) | undefined;
  return () => {
    if (last?.scan.isCurrent()) return last;
    const scan = new Scan(files);
    last = { scan, found: find(scan), skipped: scan.skipped };
    return last;
  };
}
