import type { Stats } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { entriesOf, statOf } from '../files.ts';

/** A look before each command must be cheap. Past the second number, a search is about as quick. */
const MAX_FOLDERS = { quick: 1000, thorough: 50_000 };
const YIELD_EVERY = 1000;
/** How far a file's time may lag, on a file system that keeps fractions of a second and on one that does not. */
const LAG_MS = { fine: 10, coarse: 2000 };
/** An install shows at the top of these. */
export const HOLDS_PACKAGES = /\/(node_modules|site-packages)$/;

interface Listing {
  inode: number;
  /** The folder's time of change, unless a further change could leave that as it is. */
  time?: number;
  folders: string[];
  noted: string[];
}

export interface Look {
  /** The entries that have been made, moved in or changed, in the folders that have changed. */
  news: string[];
  /** All files that have a noted name. */
  noted: string[];
  isWhole: boolean;
}

const hasChangedSince = (time: number, { ctimeMs }: Stats): boolean =>
  ctimeMs >= time - (ctimeMs % 1000 === 0 ? LAG_MS.coarse : LAG_MS.fine);

/** Tells what a tree has gained by its folders' times, without looking at all its files. */
export class FolderTimes {
  readonly #listings = new Map<string, Listing>();

  constructor(readonly isNoted: (path: string) => boolean) {}

  /** The upper folders come first. A quick look enters neither `.git` nor an installed package. */
  async look(root: string, since: number, pace: keyof typeof MAX_FOLDERS): Promise<Look> {
    const [queue, news, noted] = [[{ folder: root, isInNew: false }], [] as string[], [] as string[]];
    for (const [count, { folder, isInNew }] of queue.entries()) {
      if (count === MAX_FOLDERS[pace]) return { news, noted, isWhole: false };
      if (count > 0 && count % YIELD_EVERY === 0) await yieldToEventLoop();
      const stats = statOf(folder);
      if (!stats?.isDirectory()) continue;
      const hasChanged = hasChangedSince(since, stats);
      // What lies in a folder that was moved in keeps its old times.
      const isNew = isInNew || (hasChanged && this.#listings.get(folder)?.inode !== stats.ino);
      const listing = this.#listingOf(folder, stats);
      if (isNew || hasChanged) for (const path of entriesSince(folder, isNew ? 0 : since)) news.push(path);
      noted.push(...listing.noted);
      for (const inner of enteredIn(folder, listing, pace)) queue.push({ folder: inner, isInNew: isNew });
    }
    return { news, noted, isWhole: true };
  }

  #listingOf(folder: string, stats: Stats): Listing {
    const known = this.#listings.get(folder);
    if (known?.time === stats.ctimeMs && known.inode === stats.ino) return known;
    const time = hasChangedSince(Date.now(), stats) ? undefined : stats.ctimeMs;
    const listing: Listing = { inode: stats.ino, time, folders: [], noted: [] };
    for (const entry of entriesOf(folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) listing.folders.push(path);
      else if (this.isNoted(path)) listing.noted.push(path);
    }
    this.#listings.set(folder, listing);
    return listing;
  }
}

function enteredIn(folder: string, { folders }: Listing, pace: keyof typeof MAX_FOLDERS): string[] {
  if (pace === 'thorough') return folders;
  return HOLDS_PACKAGES.test(folder) ? [] : folders.filter((path) => !path.endsWith('/.git'));
}

function entriesSince(folder: string, time: number): string[] {
  return entriesOf(folder).flatMap(({ name }) => {
    const stats = statOf(`${folder}/${name}`);
    return stats && hasChangedSince(time, stats) ? `${folder}/${name}` : [];
  });
}
