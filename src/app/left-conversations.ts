import { rmSync } from 'node:fs';
import type { Agent } from '../agent/agent.ts';
import type { Job } from '../core/background.ts';

/**
 * A subagent's log and changes belong to the conversation that started it. So one that the user has left stays
 * open, with its lock and its checkpoints, until its last subagent has ended. Its checkpoint also follows the background
 * commands, until another conversation's does.
 */
export class LeftConversations {
  readonly #open = new Map<string, Agent>();
  readonly #awaitingTurn: (() => void)[] = [];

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

  /** At the end of a turn of the current conversation. */
  handOverCommands(): void {
    for (const resolve of this.#awaitingTurn.splice(0)) resolve();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#open.values()].map((agent) => this.#closeWhenDone(agent)));
  }

  async #closeWhenDone(agent: Agent): Promise<void> {
    const { log, checkpoints, workspace, background } = agent;
    const ended = (jobs: Job[]): Promise<unknown> => Promise.all(jobs.map(({ done }) => done));
    const handedOver = new Promise<void>((resolve) => this.#awaitingTurn.push(resolve));
    const commands = background.running().filter(({ kind }) => kind === 'command');
    await Promise.all([ended(subagentsOf(agent)), Promise.race([handedOver, ended(commands)])]);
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
