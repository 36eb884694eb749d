import say from '../../prompts/loop.md';
import type { ToolCall } from '../core/blocks.ts';
import type { Ending } from '../core/event.ts';
import { shortHash } from '../host/hash.ts';
import type { Agent } from './agent.ts';
import { note } from './results.ts';
import { windowAdvice } from './window.ts';

const WARN_AT = 3;
const STOP_AT = 5;
const MAX_IDLE_SHRINKS = 3;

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

/** Notices a turn that fills its window again and again with nothing that it has not had before. */
export class Progress {
  readonly #seen = new Set<string>();
  /** The length of the log's chain at the last new result. */
  #newAt = Infinity;

  noteResult(agent: Agent, { name, input }: ToolCall, result: string): void {
    const key = shortHash(JSON.stringify([name, input, result]));
    if (!this.#seen.has(key)) this.#newAt = agent.log.chain.length;
    this.#seen.add(key);
  }

  stalled(agent: Agent): Ending | undefined {
    const shrinks = agent.log.chain
      .slice(this.#newAt)
      .filter((entry) => entry.type === 'prune' || (entry.type === 'baseline' && entry.reason === 'compact')).length;
    if (shrinks < MAX_IDLE_SHRINKS) return undefined;
    const cause = `the history was compacted or pruned ${shrinks} times while the model only repeated earlier calls`;
    return {
      outcome: 'failed',
      error: `Stopped: ${cause}. ${windowAdvice(agent.tuning.model)}, or ask for less at a time.`,
    };
  }
}
