import { setMaxListeners } from 'node:events';
import { runTurn } from '../agent/loop.ts';
import { unlessAborted } from '../core/abort.ts';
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

/**
 * Deals with inputs in the order they were sent, one turn or command at a time. In the REPL, prompts at the head
 * of the queue join the running turn, and instant commands do not wait.
 */
export class Turns {
  readonly #runtime: Runtime;
  readonly #inRepl: boolean;
  #waiting: Waiting[] = [];
  #controller: AbortController | undefined;
  #inTurn = false;
  #closed = false;
  #steering: Promise<void> = Promise.resolve();
  #working: Promise<void> = Promise.resolve();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#inRepl = runtime.config.options.audience === 'repl';
    runtime.agent.inbox.onUrgent = () => void this.send();
  }

  get busy(): boolean {
    return this.#controller !== undefined;
  }

  queued(): string[] {
    const joining = this.#runtime.agent.inbox.prompts.map((prompt) => prompt.typed);
    return [...joining, ...this.#waiting.flatMap(({ input }) => (input ? textOf(input) : []))];
  }

  send(input?: Input): Promise<void> {
    if (this.#closed) return Promise.resolve();
    return new Promise((done) => {
      const waiting = { input, done };
      this.#waiting.push(waiting);
      if (!this.#controller) this.#working = this.#work();
      else if (input && this.#inRepl) void this.#overtake(waiting, input, this.#controller.signal);
    });
  }

  /** Stops the turn. In the REPL, what was queued behind it goes back to the input box. */
  interrupt(): void {
    this.#controller?.abort();
    if (!this.#inRepl) return;
    this.#giveBack(this.queued());
    this.#dropQueued();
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

  async #work(): Promise<void> {
    const { agent } = this.#runtime;
    for (let next = this.#waiting.shift(); next; next = this.#waiting.shift()) {
      this.#controller = new AbortController();
      const { signal } = this.#controller;
      setMaxListeners(0, signal);
      agent.emit({ type: 'status' });
      try {
        if (next.input === undefined ? agent.inbox.needsAnswer() : await this.#take(next.input, signal)) {
          await this.#runTurn(signal);
        }
      } catch (error) {
        this.#report(error, signal);
      }
      // A skill's model and tools must not outlast a prompt that never became a turn.
      agent.gate.endTurn();
      agent.turnModel = undefined;
      next.done();
    }
    this.#controller = undefined;
    agent.emit({ type: 'status' });
  }

  async #runTurn(signal: AbortSignal): Promise<void> {
    const { agent } = this.#runtime;
    agent.emit({ type: 'turn-start' });
    this.#inTurn = true;
    const running = runTurn(agent, signal);
    this.#steer(signal);
    // The SDK loads while the first look waits for git.
    agent.client().catch(() => {});
    const result = await running;
    this.#inTurn = false;
    await this.#steering;
    if (result.outcome !== 'completed') {
      // A prompt that a limit kept from the model must not start turn after turn, nor be lost.
      this.#giveBack(agent.inbox.prompts.splice(0).map((prompt) => prompt.typed));
      agent.inbox.urgent = false;
    }
    await agent.checkpoints.endTurn();
    agent.emit({ type: 'turn-end', result });
  }

  /** Deals with an input that has left the queue. True when it put a prompt in the inbox. */
  async #take(input: Input, signal: AbortSignal): Promise<boolean> {
    const text = textOf(input);
    this.#runtime.agent.emit({ type: 'input', text });
    try {
      return await this.#admit(input, signal);
    } catch (error) {
      if (!isCommandLine(text)) this.#giveBack([text]);
      throw error;
    }
  }

  async #admit(input: Input, signal: AbortSignal): Promise<boolean> {
    const { agent, config, starting } = this.#runtime;
    await unlessAborted(starting, signal);
    const prompt = await readInput(this.#runtime, input, signal);
    if (!prompt) return false;
    requireKey(config);
    signal.throwIfAborted();
    agent.inbox.prompts.push(prompt);
    return true;
  }

  /** Lets an input that came during other work go ahead, if it may. */
  async #overtake(waiting: Waiting, input: Input, signal: AbortSignal): Promise<void> {
    const { emit } = this.#runtime.agent;
    emit({ type: 'status' });
    // An unknown command need not wait for its error.
    const isInstant = await findCommand(this.#runtime, textOf(input)).then(
      (found) => found?.command.instant,
      () => true,
    );
    const leaves = isInstant && !signal.aborted && this.#remove(waiting);
    if (this.#controller) this.#steer(this.#controller.signal);
    if (!leaves) return;
    if (await this.#take(input, signal).catch((error: unknown) => this.#report(error, signal))) void this.send();
    emit({ type: 'status' });
  }

  /** Moves prompts from the head of the queue into the running turn. One behind a command waits for that command. */
  #steer(signal: AbortSignal): void {
    this.#steering = this.#steering.then(async () => {
      while (this.#inRepl && this.#inTurn && !signal.aborted) {
        const next = this.#waiting.find(({ input }) => input);
        const input = next?.input;
        if (!input || isCommandLine(textOf(input))) return;
        try {
          await this.#admit(input, signal);
          // It keeps its place, in case the turn ends before its next step.
          next.input = undefined;
        } catch (error) {
          if (!this.#remove(next)) return;
          this.#giveBack([textOf(input)]);
          this.#report(error, signal);
        }
      }
    });
  }

  /** False when it had already left the queue. */
  #remove(waiting: Waiting): boolean {
    if (!this.#waiting.includes(waiting)) return false;
    this.#waiting = this.#waiting.filter((other) => other !== waiting);
    waiting.done();
    return true;
  }

  #dropQueued(): void {
    this.#runtime.agent.inbox.prompts = [];
    for (const { done } of this.#waiting.splice(0)) done();
  }

  /** Words that never reach the model go back to the input box. */
  #giveBack(texts: string[]): void {
    if (texts.length > 0) this.#runtime.agent.emit({ type: 'draft', text: texts.join('\n') });
  }

  #report(error: unknown, signal: AbortSignal): void {
    const text = signal.aborted ? 'Interrupted.' : messageOf(error);
    this.#runtime.agent.emit({ type: 'notice', level: 'error', text });
  }
}

/** Starts with `!` or `/name`, rather than with a path such as `/tmp/x`. */
function isCommandLine(text: string): boolean {
  return /^(!|\s*\/[^\s/]+(\s|$))/.test(text);
}
