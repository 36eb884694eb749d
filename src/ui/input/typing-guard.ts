import type { Key } from '../terminal/keys.ts';

const SETTLE_MS = 400;
const TYPING_PAUSE_MS = 1000;
const HARMLESS_KEYS = ['escape', 'ctrl+c', 'up', 'down', 'ctrl+p', 'ctrl+n'];

/** Keeps keys that were meant for the draft from answering a dialog that has just opened. */
export class TypingGuard {
  #until = 0;
  #lastTyped = -Infinity;

  /** A dialog has appeared. */
  raise(): void {
    this.#until = Math.max(performance.now() + SETTLE_MS, this.#lastTyped + TYPING_PAUSE_MS);
  }

  /** A key went to the draft. After Enter, the user is no longer in the middle of a sentence. */
  typed({ name }: Key): void {
    this.#lastTyped = name === 'enter' ? -Infinity : performance.now();
  }

  /** Each key that is held back extends the wait, so neither a sentence nor a held key gets through. */
  holdsBack(key: Key, suitsDialog: boolean): boolean {
    if (HARMLESS_KEYS.includes(key.name)) return false;
    if (suitsDialog && performance.now() >= this.#until) return false;
    if (!suitsDialog) this.typed(key);
    this.raise();
    return true;
  }
}
