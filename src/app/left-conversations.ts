import { rmSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import type { Job } from '../core/background.ts';

/**
 * A subagent's log and changes belong to the conversation that started it. So one that the user has left stays
 * open, with its lock and its checkpoints, until its last subagent has ended.
 */
export class LeftConversations {
  readonly #open = new Map<string, Agent>();

  find(id: string): Agent | undefined {
    return this.#open.get(id);
  }

  /** The caller owns it from now on. */
  take(id: string): Agent | undefined {
    const agent = this.find(id);
    this.#open.delete(id);
    return agent;
  }

  add(agent: Agent): void {
    this.#open.set(agent.log.id, agent);
    void this.#closeWhenDone(agent);
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#open.values()].map((agent) => this.#closeWhenDone(agent)));
  }

  async #closeWhenDone(agent: Agent): Promise<void> {
    const { log, checkpoints, workspace } = agent;
    await Promise.all(subagentsOf(agent).map(({ done }) => done));
    if (this.find(log.id) === agent) await checkpoints.endTurn();
    if (this.find(log.id) !== agent) return;
    this.#open.delete(log.id);
    log.close();
    if (!log.path) rmSync(workspace.outputDir, { recursive: true, force: true });
  }
}

export function subagentsOf({ background, log }: Agent): Job[] {
  return background.running().filter(({ conversation }) => conversation === log.id);
}
