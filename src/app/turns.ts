import { setMaxListeners } from 'node:events';
import type { Prompt } from '../agent/inbox.ts';
import { runTurn } from '../agent/loop.ts';
import { type Block, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { findCommand, readInput } from './input/read-input.ts';
import { type Runtime, requireKey } from './runtime.ts';

type Input = string | Block[];

interface Waiting {
  /** Absent for a turn that only answers what is in the inbox. */
  input?: Input;
  done(): void;
}

/** Decides when each input is dealt with: one turn or command at a time. */
export class Turns {
  readonly #runtime: Runtime;
  readonly #waiting: Waiting[] = [];
  #controller: AbortController | undefined;
  #inTurn = false;
  #closed = false;
  #steering: Promise<unknown> = Promise.resolve();
  #working: Promise<void> = Promise.resolve();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    runtime.agent.inbox.onUrgent = () => void this.#enqueue();
  }

  get busy(): boolean {
    return this.#controller !== undefined;
  }

  queued(): string[] {
    const steering = this.#runtime.agent.inbox.prompts.map((prompt) => prompt.typed);
    return [...steering, ...this.#waiting.flatMap(({ input }) => (input ? textOf(input) : []))];
  }

  async send(input: Input): Promise<void> {
    const signal = this.#controller?.signal;
    if (!signal || !this.#inTurn || this.#runtime.config.options.audience !== 'repl') return this.#enqueue(input);
    const steering = this.#steering.then(() => this.#reporting(signal, () => this.#steer(input, signal)));
    // A command may hold a dialog open, so only prompts keep their order through this chain.
    if (!textOf(input).startsWith('/')) this.#steering = steering;
    await steering;
  }

  /** Stops the turn. In the REPL, what was queued behind it goes back to the input box. */
  interrupt(): void {
    const { agent, config } = this.#runtime;
    this.#controller?.abort();
    if (config.options.audience !== 'repl') return;
    const text = this.queued().join('\n');
    this.#dropQueued();
    if (text) agent.emit({ type: 'draft', text });
  }

  async idle(): Promise<void> {
    while (this.busy) await this.#working;
  }

  close(): Promise<void> {
    this.#closed = true;
    this.#dropQueued();
    this.#controller?.abort();
    return this.idle();
  }

  #dropQueued(): void {
    this.#runtime.agent.inbox.prompts = [];
    for (const { done } of this.#waiting.splice(0)) done();
  }

  async #steer(input: Input, signal: AbortSignal): Promise<void> {
    const typed = textOf(input);
    const found = await findCommand(this.#runtime, typed);
    if (typed.startsWith('!') || (found && !found.command.instant)) return void this.#enqueue(input);
    const prompt = await this.#admit(input, signal);
    if (!prompt) return;
    this.#runtime.agent.inbox.prompts.push(prompt);
    // In case the turn ends before its next step.
    void this.#enqueue();
  }

  #enqueue(input?: Input): Promise<void> {
    if (this.#closed) return Promise.resolve();
    return new Promise((done) => {
      this.#waiting.push({ input, done });
      if (this.busy) this.#runtime.agent.emit({ type: 'status' });
      else this.#working = this.#work();
    });
  }

  async #work(): Promise<void> {
    const { agent } = this.#runtime;
    const { emit } = agent;
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      const { input, done } = next;
      this.#controller = new AbortController();
      const { signal } = this.#controller;
      setMaxListeners(0, signal);
      emit({ type: 'status' });
      await this.#reporting(signal, () => this.#answer(input, signal));
      // A skill's model and tools must not outlast a prompt that never became a turn.
      agent.gate.endTurn();
      agent.turnModel = undefined;
      done();
    }
    this.#controller = undefined;
    emit({ type: 'status' });
  }

  async #answer(input: Input | undefined, signal: AbortSignal): Promise<void> {
    const { agent, starting } = this.#runtime;
    await starting;
    const prompt = input === undefined ? undefined : await this.#admit(input, signal);
    if (!prompt && (input !== undefined || !agent.inbox.needsAnswer())) return;
    if (prompt) agent.inbox.prompts.push(prompt);
    this.#inTurn = true;
    agent.emit({ type: 'turn-start' });
    const running = runTurn(agent, signal);
    // The SDK loads while the first look waits for git.
    agent.client().catch(() => {});
    const result = await running;
    this.#inTurn = false;
    // A prompt that a limit kept from the model must not start turn after turn, nor be lost.
    if (result.outcome !== 'completed') this.#returnUnsent();
    await agent.checkpoints.endTurn();
    agent.emit({ type: 'turn-end', result });
  }

  /** Words that never reach the model go back to the input box. */
  async #admit(input: Input, signal: AbortSignal): Promise<Prompt | undefined> {
    try {
      const prompt = await readInput(this.#runtime, input, signal);
      if (!prompt) return undefined;
      requireKey(this.#runtime.config);
      signal.throwIfAborted();
      return prompt;
    } catch (error) {
      const text = textOf(input);
      if (!/^[/!]/.test(text)) this.#runtime.agent.emit({ type: 'draft', text });
      throw error;
    }
  }

  #returnUnsent(): void {
    const { inbox, emit } = this.#runtime.agent;
    const text = inbox.prompts
      .splice(0)
      .map((prompt) => prompt.typed)
      .join('\n');
    inbox.urgent = false;
    if (text) emit({ type: 'draft', text });
  }

  async #reporting(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const { emit } = this.#runtime.agent;
    try {
      await work();
    } catch (error) {
      emit({ type: 'notice', level: 'error', text: signal.aborted ? 'Interrupted.' : messageOf(error) });
    }
    emit({ type: 'status' });
  }
}
