import { createContext, type ReactNode, use, useSyncExternalStore } from 'react';
import type { App, Status } from '../app/handle.ts';
import { messageOf } from '../core/errors.ts';
import type { Conversation } from './conversation.ts';
import { Editor } from './input/editor.ts';
import { History } from './input/history.ts';
import { TypingGuard } from './input/typing-guard.ts';
import { Terminal } from './terminal/terminal.tsx';

/** The cost of streaming grows with the number of frames. Keys do not wait for one. */
const FRAME_MS = 140;
/** A reply's batches (host/fetch.ts) come at an interval between these two, so each is drawn at once. */
const SPINNER_FRAME_MS = 170;
/** With reduced motion, only the seconds change by themselves. */
const STILL_FRAME_MS = 1000;

/** The REPL's state, which lives outside React. Events, however many, cause one frame in each interval, and none at rest. */
export class Store {
  readonly terminal = new Terminal();
  readonly draft = new Editor();
  readonly guard = new TypingGuard();
  readonly history: History;
  /** As of the last frame. */
  status: Status;
  /** All that follows the agent's events. It loads after the input box is on the screen. */
  conversation: Conversation | undefined;
  /** It lies over the input box and any question. */
  panel: ReactNode;
  showsTasks = true;
  /** Counts the changes to the draft, the questions and the panel. */
  changes = 0;
  frames = 0;
  readonly #listeners = new Set<() => void>();
  #isDue = false;
  #isOutdated = false;
  #pause: NodeJS.Timeout | undefined;
  #tick: NodeJS.Timeout | undefined;

  constructor(
    readonly app: App,
    readonly send: (text: string) => void,
    readonly leave: () => void,
  ) {
    this.status = app.status();
    this.history = new History(app.facts());
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  open(panel: ReactNode): void {
    this.panel = panel;
    this.drawNow();
  }

  readonly closePanel = (): void => this.open(undefined);

  /** For what a key began. False when it fails, which the user is then told. */
  async attempt(work: () => Promise<unknown>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.conversation?.transcript.notice('error', messageOf(error));
      return false;
    } finally {
      this.drawNow();
    }
  }

  /** For a change that the next key depends on. */
  readonly drawNow = (): void => {
    this.changes++;
    this.#schedule();
  };

  readonly drawSoon = (): void => {
    if (this.#pause) this.#isOutdated = true;
    else this.#schedule();
  };

  #schedule(): void {
    if (!this.#isDue) setImmediate(() => this.#draw());
    this.#isDue = true;
  }

  #draw(): void {
    this.#isDue = this.#isOutdated = false;
    this.#pause ??= setTimeout(() => {
      this.#pause = undefined;
      if (this.#isOutdated) this.#schedule();
    }, FRAME_MS);
    this.status = this.app.status();
    clearTimeout(this.#tick);
    if (this.status.busy && !this.conversation?.questions.length) {
      const interval = this.app.facts().display.prefersReducedMotion ? STILL_FRAME_MS : SPINNER_FRAME_MS;
      this.#tick = setTimeout(this.drawSoon, interval);
    }
    const finished = this.conversation?.transcript.take() ?? [];
    this.frames++;
    for (const listener of this.#listeners) listener();
    this.terminal.print(finished);
    this.conversation?.setTitle();
  }
}

export const StoreContext = createContext<Store | undefined>(undefined);

/** The store. The component is rendered again when what `watch` returns changes, or else at each frame. */
export function useStore(watch = (store: Store): unknown => store.frames): Store {
  const store = use(StoreContext) as Store;
  useSyncExternalStore(store.subscribe, () => watch(store));
  return store;
}
