import say from '../../prompts/loop.md';
import type { ToolCall } from '../core/blocks.ts';
import type { Ending } from '../core/event.ts';
import type { Agent } from './agent.ts';
import { note } from './results.ts';

const WARN_AT = 3;
const STOP_AT = 5;

/** Notices a call that fails in the same way round after round, while nothing is done that could cure it. */
export class Repeats {
  readonly #counts = new Map<string, number>();
  readonly #round = new Map<string, string>();

  failed({ name, input }: ToolCall, result: string): void {
    this.#round.set(JSON.stringify([name, input, result]), name);
  }

  /** A call that does more than read has succeeded, so a failing one may now work. */
  reset(): void {
    this.#counts.clear();
  }

  endRound(agent: Agent): Ending | undefined {
    for (const [key, name] of this.#round) {
      const count = (this.#counts.get(key) ?? 0) + 1;
      this.#counts.set(key, count);
      if (count === WARN_AT) agent.inbox.remind(note(say('repeating', { name, count })));
      if (count < STOP_AT) continue;
      const error = `Stopped: the same ${name} call failed ${count} times. Tell the model what to do differently.`;
      return { outcome: 'failed', error };
    }
    this.#round.clear();
    return undefined;
  }
}
