import { dirname } from 'node:path';
import { childrenOf, statOf } from '../host/files.ts';
import type { Snapshot } from './scan.ts';
import { clockGrainOf, identityOf } from './version.ts';

// Only a folder's time dates a removal or a move, and the next change in that folder overwrites it. A killed turn's
// last look may come days later, so names that come and go are dated while its command still runs.

export interface NameChange {
  /** Of what has come. Absent for what is gone. */
  identity?: string;
  at: number;
}

const SLICE_MS = 1;

/** Goes round and round a snapshot, a slice at a time. */
export class NameWatcher {
  readonly #known = new Map<string, string | undefined>();
  #round: Iterator<string | undefined> | undefined;

  constructor(
    readonly snapshot: Snapshot,
    /** When its scan began. */
    readonly since: number,
  ) {}

  /** What has come or gone in the next slice, and was not yet told. */
  next(): [string, NameChange][] {
    const found: [string, NameChange][] = [];
    const deadline = performance.now() + SLICE_MS;
    this.#round ??= this.#inChangedFolders();
    while (this.#round && performance.now() < deadline) {
      const { done, value: path } = this.#round.next();
      if (done) this.#round = undefined;
      if (path && this.#isNews(path)) found.push([path, { identity: this.#known.get(path), at: folderTimeOf(path) }]);
    }
    return found;
  }

  #isNews(path: string): boolean {
    const stats = statOf(path);
    const identity = stats && identityOf(stats);
    const isAsKnown = this.#known.has(path)
      ? this.#known.get(path) === identity
      : this.snapshot.has(path) === Boolean(stats);
    if (!isAsKnown) this.#known.set(path, identity);
    return !isAsKnown;
  }

  /** Yields nothing for any other path, so that a slice can end there. */
  *#inChangedFolders(): Generator<string | undefined> {
    const changed = new Set<string>();
    for (const [path, { kind }] of this.snapshot) {
      yield changed.has(dirname(path)) ? path : undefined;
      if (kind !== 'folder') continue;
      const stats = statOf(path);
      if (stats && stats.ctimeMs < this.since - clockGrainOf(stats)) continue;
      changed.add(path);
      yield* childrenOf(path).filter((child) => !this.snapshot.has(child));
    }
  }
}

/** Of the nearest folder above that is left. */
function folderTimeOf(path: string): number {
  return statOf(dirname(path))?.ctimeMs ?? folderTimeOf(dirname(path));
}
