import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { entriesOf, statOf } from '../files.ts';

/** Past this, a search is about as quick. */
const MAX_FOLDERS = 50_000;
const YIELD_EVERY = 1000;
/** How far a file's time may lag, on a file system that keeps fractions of a second and on one that does not. */
const LAG_MS = { fine: 10, coarse: 2000 };

/** Tells whether a tree has gained, lost or renamed an entry, without looking at its files. */
export class FolderTimes {
  /** Each folder's time of change when it was last listed. */
  readonly #listed = new Map<string, number | undefined>();

  add(folder: string): void {
    if (!this.#listed.has(folder)) this.#listed.set(folder, undefined);
  }

  /** True also where it cannot tell. */
  async mayHaveChangedSince(time: number): Promise<boolean> {
    let [hasChanged, count] = [false, 0];
    for (const [folder, listed] of this.#listed) {
      if (this.#listed.size > MAX_FOLDERS) return true;
      if (++count % YIELD_EVERY === 0) await yieldToEventLoop();
      const stats = statOf(folder);
      if (!stats?.isDirectory()) {
        this.#listed.delete(folder);
        continue;
      }
      const { ctimeMs } = stats;
      const isRecent = ctimeMs >= time - (ctimeMs % 1000 === 0 ? LAG_MS.coarse : LAG_MS.fine);
      hasChanged ||= isRecent;
      // A further change could leave a recent time as it is.
      if (isRecent || ctimeMs !== listed) this.#list(folder, isRecent ? undefined : ctimeMs);
    }
    return hasChanged;
  }

  #list(folder: string, time: number | undefined): void {
    this.#listed.set(folder, time);
    for (const entry of entriesOf(folder)) if (entry.isDirectory()) this.add(`${folder}/${entry.name}`);
  }
}
