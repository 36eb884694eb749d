import { setMaxListeners } from 'node:events';
import type { Agent } from '../agent/agent.ts';
import type { Input, Prompt } from '../agent/inbox.ts';
import { runTurn } from '../agent/loop.ts';
import { requireKey } from '../config/connection.ts';
import { unlessAborted } from '../core/abort.ts';
import { textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { counted } from '../core/text.ts';
import type { ChangeSummary } from '../rewind/summary.ts';
import { isPrompt } from '../session/log.ts';
import type { Command } from './command.ts';
import type { Content } from './handle.ts';
import { findCommand, readInput } from './input/read-input.ts';
import type { Runtime } from './runtime.ts';

/**
 * Works through the current agent's inbox, one turn or command at a time. In the REPL, prompts at its head join the
 * running turn, and instant commands do not wait.
 */
export class Turns {
  readonly #runtime: Runtime;
  readonly #inRepl: boolean;
  /** Interrupted while they waited. Outside the REPL each still gets an ending of its own. */
  readonly #cancelled = new WeakSet<Input>();
  #controller: AbortController | undefined;
  #closed = false;
  #completed = false;
  #working: Promise<void> = Promise.resolve();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#inRepl = runtime.config.options.audience === 'repl';
  }

  get busy(): boolean {
    return this.#controller !== undefined;
  }

  /** Whether the latest turn ran to its end. */
  get completed(): boolean {
    return this.#completed;
  }

  get #agent(): Agent {
    return this.#runtime.agent;
  }

  /** A report waits for a conversation's first prompt: a turn before that could not be rewound. */
  get #hasReport(): boolean {
    return this.#agent.inbox.wakes && this.#agent.log.chain.some(isPrompt);
  }

  send(content: Content): Promise<void> {
    if (this.#closed) return Promise.resolve();
    const text = Array.isArray(content) ? textOf(content.filter(Boolean)) : String(content);
    return new Promise((done) => {
      let reading: Promise<Prompt | undefined> | undefined;
      const read = (signal: AbortSignal): Promise<Prompt | undefined> =>
        (reading ??= this.#read(input, content, signal));
      const { instant, readOnly } = timingOf(this.#runtime, text);
      const input: Input = { text, done, read, readOnly, joins: this.#inRepl && !isCommandLine(text) };
      if (this.#controller && this.#inRepl && instant) {
        void this.#handle(input, this.#controller.signal);
      } else this.#agent.inbox.add(input);
      this.#agent.emit({ type: 'status' });
      this.wake();
    });
  }

  /** Starts on whatever waits, unless work is going on. */
  wake(): void {
    if (this.#controller || this.#closed) return;
    if (this.#hasReport || this.#agent.inbox.inputs.length > 0) this.#working = this.#work();
  }

  /** Stops the turn. In the REPL, what was queued behind it goes back to the input box. */
  interrupt(queuedToo = false): void {
    const { inputs } = this.#agent.inbox;
    this.#controller?.abort();
    if (this.#inRepl) this.#giveBack(inputs);
    else if (queuedToo) for (const input of inputs) this.#cancelled.add(input);
  }

  takeBack(): void {
    this.#giveBack(this.#agent.inbox.inputs);
    this.#agent.emit({ type: 'status' });
  }

  sendQueuedNow(): void {
    if (this.#agent.inbox.inputs.length > 0) this.#controller?.abort();
  }

  async idle(): Promise<void> {
    while (this.busy) await this.#working;
  }

  close(): Promise<void> {
    this.#closed = true;
    for (const input of this.#agent.inbox.inputs) this.#drop(input);
    this.#controller?.abort();
    return this.idle();
  }

  async #work(): Promise<void> {
    let mayWake = true;
    for (;;) {
      const [input] = this.#agent.inbox.inputs;
      if (!input && !(this.#hasReport && mayWake && !this.#closed)) break;
      this.#controller = new AbortController();
      const { signal } = this.#controller;
      setMaxListeners(0, signal);
      if (input) this.#agent.inbox.remove(input);
      if (input && this.#cancelled.has(input)) this.#controller.abort();
      this.#agent.emit({ type: 'status' });
      // What a limit kept from the model must not start turn after turn.
      mayWake = await (input ? this.#handle(input, signal) : this.#runTurn(signal));
      // A skill's model and tools must not outlast a prompt that never became a turn either.
      this.#agent.endTurn();
    }
    this.#controller = undefined;
    this.#agent.emit({ type: 'status' });
  }

  /** Resolves to false when a turn did not complete. */
  async #handle(input: Input, signal: AbortSignal): Promise<boolean> {
    this.#agent.emit({ type: 'input', text: input.text });
    const prompt = await input.read(signal);
    if (prompt) this.#agent.inbox.lead(prompt);
    const completed = prompt ? await this.#runTurn(signal) : true;
    input.done?.();
    return completed;
  }

  async #runTurn(signal: AbortSignal): Promise<boolean> {
    const agent = this.#agent;
    const startedAt = Date.now();
    agent.emit({ type: 'turn-start' });
    // The SDK loads while the first look waits for git.
    setImmediate(() => void this.#runtime.setup.client(agent.target.profile).catch(() => {}));
    const result = await runTurn(agent, signal);
    const completed = result.outcome === 'completed';
    this.#completed = completed;
    const { inputs } = agent.inbox;
    const behindCommand = inputs.findIndex(({ joins }) => !joins);
    // An interrupt in the REPL has given back what waited then. What came since gets its own turn.
    if (!completed && !(signal.aborted && this.#inRepl))
      this.#giveBack(inputs.slice(0, behindCommand < 0 ? undefined : behindCommand));
    await agent.checkpoints.endTurn(true);
    const hosts = agent.run.sandbox.endTurn();
    const summary = agent.gate.mode === 'auto' && summaryLine(await agent.checkpoints.summarize(startedAt), hosts);
    if (summary) agent.notify('info', summary + (this.#inRepl ? ' · /diff shows it, /rewind undoes it' : ''));
    agent.emit({ type: 'turn-end', result });
    return completed;
  }

  /** Runs a command, or makes a prompt. Where it resolves to none, the user has been told why. */
  async #read(input: Input, content: Content, signal: AbortSignal): Promise<Prompt | undefined> {
    const { text } = input;
    try {
      await unlessAborted(this.#runtime.ready(), signal);
      signal.throwIfAborted();
      this.#runtime.refresh();
      const prompt = await readInput(this.#runtime, content, signal);
      if (prompt) signal.throwIfAborted();
      if (prompt) requireKey(this.#agent.connection);
      else this.#agent.emit({ type: 'input-end', outcome: 'completed' });
      return prompt;
    } catch (cause) {
      const error = signal.aborted ? 'Interrupted.' : messageOf(cause);
      // One that an interrupt took out of the inbox is back in the input box already.
      if (!isCommandLine(text) && !this.#cancelled.has(input)) this.#agent.emit({ type: 'draft', text });
      this.#agent.notify('error', error);
      this.#agent.emit({ type: 'input-end', outcome: signal.aborted ? 'interrupted' : 'refused', error });
      return undefined;
    }
  }

  /** Words that never reach the model go back to the input box. */
  #giveBack(inputs: Input[]): void {
    for (const input of inputs) this.#drop(input);
    if (inputs.length > 0) this.#agent.emit({ type: 'draft', text: inputs.map(({ text }) => text).join('\n') });
  }

  #drop(input: Input): void {
    this.#cancelled.add(input);
    this.#agent.inbox.remove(input);
    input.done?.();
  }
}

/** For a user who comes back to a turn that asked nothing. */
function summaryLine(
  { files, added, removed, commits, references }: ChangeSummary,
  hosts: string[],
): string | undefined {
  if (files + commits + references.length === 0) return undefined;
  const parts = [
    `${counted(files, 'file')} changed (+${added} -${removed})`,
    commits > 0 && counted(commits, 'commit'),
    ...(references.length > 2
      ? [`${references.length} changes to git's branches, tags, stashes or index`]
      : references.map(({ deed, label }) => `${deed} ${label}`)),
    hosts.length > 0 && `reached ${hosts.length > 2 ? counted(hosts.length, 'host') : hosts.join(' and ')}`,
  ];
  return parts.filter(Boolean).join(', ');
}

/** Starts with `!` or `/name`, rather than with a path such as `/tmp/x`. */
function isCommandLine(text: string): boolean {
  return /^(!|\s*\/[^\s/]+(\s|$))/.test(text);
}

function timingOf(runtime: Runtime, text: string): Pick<Command, 'instant' | 'readOnly'> {
  try {
    const { command, args } = findCommand(runtime, text) ?? {};
    return { instant: command?.instant, readOnly: command?.readOnly && !args };
  } catch {
    // An unknown command need not wait for its error.
    return { instant: true };
  }
}
