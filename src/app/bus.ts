import type { AgentEvent, Emit } from '../core/event.ts';
import type { Answer, Ask, Question } from '../core/question.ts';

type Listener = (event: AgentEvent) => void;

/** Carries events out to the front end, and its answers back. */
export class Bus {
  readonly #listeners = new Set<Listener>();
  readonly #open = new Map<number, (answer: Answer | undefined) => void>();
  #early: AgentEvent[] | undefined = [];
  #lastId = 0;

  readonly emit: Emit = (event) => {
    this.#early?.push(event);
    for (const listener of this.#listeners) listener(event);
  };

  readonly ask = ((question: Question, signal?: AbortSignal) =>
    new Promise<Answer | undefined>((resolve) => {
      if (signal?.aborted) return resolve(undefined);
      const id = ++this.#lastId;
      const dismiss = (): void => this.answer(id, undefined);
      signal?.addEventListener('abort', dismiss);
      this.#open.set(id, (answer) => {
        signal?.removeEventListener('abort', dismiss);
        resolve(answer);
      });
      this.emit({ type: 'question', id, question });
    })) as Ask;

  answer(id: number, answer: Answer | undefined): void {
    const resolve = this.#open.get(id);
    if (!resolve) return;
    this.#open.delete(id);
    this.emit({ type: 'question-closed', id });
    resolve(answer);
  }

  dismissAll(): void {
    for (const id of this.#open.keys()) this.answer(id, undefined);
  }

  subscribe(listener: Listener): () => void {
    const early = this.#early ?? [];
    this.#early = undefined;
    this.#listeners.add(listener);
    for (const event of early) listener(event);
    return () => this.#listeners.delete(listener);
  }
}
