import { randomUUID } from 'node:crypto';
import { openApp } from '../app/app.ts';
import type { App, CommandInfo } from '../app/handle.ts';
import { loadConfig } from '../config/config.ts';
import { unlessAborted } from '../core/abort.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { AgentEvent, Denial, TurnResult } from '../core/event.ts';
import type { Options } from '../core/options.ts';
import type { CanUseTool, Message, MessageBody } from '../core/public.ts';
import { answerWith } from './answers.ts';
import { checkedContent } from './blocks.ts';
import { type Detail, type Ended, initMessage, messagesFor, resultMessage } from './messages.ts';
import { noticeFor } from './streams.ts';
import { StructuredOutput } from './structured-output.ts';

export interface Listeners extends Detail {
  jsonSchema?: JsonObject;
  canUseTool?: CanUseTool;
  /** False when nobody reads more than the results, which spares the work of the other messages. */
  wantsProgress: boolean;
  onMessage(message: Message): void;
  onNotice(text: string): void;
}

/** A conversation that a program drives: prompts in, messages out, and one result for each. */
export class Script {
  readonly app: App;
  /** Whether the latest result was an error. */
  failed = false;
  readonly #listeners: Listeners;
  readonly #structured: StructuredOutput | undefined;
  readonly #unanswered: AbortController[] = [];
  #commands: CommandInfo[] = [];
  #denials: Denial[] = [];
  #printed: string[] = [];
  #refusal: string | undefined;
  #startedAt = 0;
  #results = 0;
  #sending: Promise<void> = Promise.resolve();

  static async open(options: Options, listeners: Listeners): Promise<Script> {
    const structured = listeners.jsonSchema && new StructuredOutput(listeners.jsonSchema);
    const audience = listeners.canUseTool ? 'program' : 'none';
    const app = await openApp(loadConfig({ ...(structured?.addTo(options) ?? options), audience }));
    return new Script(app, listeners, structured);
  }

  private constructor(app: App, listeners: Listeners, structured: StructuredOutput | undefined) {
    this.app = app;
    this.#listeners = listeners;
    this.#structured = structured;
    app.subscribe((event) => this.#hear(event));
    if (listeners.canUseTool) answerWith(app, listeners.canUseTool);
  }

  /** Waits for the prompts before it, and resolves after its result. */
  send(content: unknown): Promise<void> {
    const controller = new AbortController();
    this.#unanswered.push(controller);
    this.#sending = this.#sending.then(async () => {
      await this.#answer(content, controller.signal);
      this.#unanswered.shift();
    });
    return this.#sending;
  }

  /** Ends the oldest prompt that has no result, even if its turn has not begun. */
  interrupt(queuedToo = false): void {
    for (const controller of queuedToo ? this.#unanswered : this.#unanswered.slice(0, 1)) controller.abort();
    this.app.interrupt();
  }

  async settled(): Promise<void> {
    await this.#sending;
    await this.app.settled();
  }

  write(body: MessageBody, uuid: string = randomUUID()): void {
    this.#listeners.onMessage({ ...body, uuid, session_id: this.app.runtime.agent.log.id });
  }

  async #answer(content: unknown, signal: AbortSignal): Promise<void> {
    const resultsBefore = this.#results;
    this.#printed = [];
    this.#refusal = undefined;
    this.#startedAt ||= Date.now();
    try {
      const [input] = await unlessAborted(Promise.all([checkedContent(content), this.#prepare()]), signal);
      signal.throwIfAborted();
      await this.app.send(input);
    } catch (error) {
      this.#hear({ type: 'notice', level: 'error', text: signal.aborted ? 'Interrupted.' : messageOf(error) });
    }
    if (this.#results > resultsBefore) return;
    // A command, or a prompt that was refused, has no turn to report it.
    const error = this.#refusal as string | undefined;
    const outcome = signal.aborted ? 'interrupted' : error ? 'refused' : 'completed';
    this.#begin();
    this.#end({ outcome, error, text: this.#printed.join('\n'), steps: 0, apiMs: 0 });
  }

  async #prepare(): Promise<void> {
    await this.app.runtime.mcp?.settled();
    if (this.#listeners.wantsProgress) this.#commands = await this.app.commands();
  }

  #hear(event: AgentEvent): void {
    const notice = noticeFor(event);
    if (notice) this.#listeners.onNotice(notice);
    if (event.type === 'turn-start') this.#begin();
    if (event.type === 'turn-end') this.#end(this.#withStructuredOutput(event.result));
    if (event.type === 'denied') this.#denials.push(event.denial);
    if (event.type === 'output') this.#printed.push(event.text);
    if (event.type === 'notice' && event.level === 'error') this.#refusal = event.text;
    if (this.#listeners.wantsProgress) for (const body of messagesFor(event, this.#listeners)) this.write(body);
  }

  #begin(): void {
    this.#startedAt ||= Date.now();
    if (this.#listeners.wantsProgress) this.write(initMessage(this.app, this.#commands));
  }

  #withStructuredOutput(result: TurnResult): Ended {
    const structuredOutput = this.#structured?.take();
    if (!this.#structured || result.outcome !== 'completed') return result;
    if (structuredOutput !== undefined) return { ...result, structuredOutput, text: JSON.stringify(structuredOutput) };
    const error = 'The model gave no answer that matches the JSON schema.';
    this.#listeners.onNotice(error);
    return { ...result, outcome: 'unstructured', error };
  }

  #end(ended: Ended): void {
    this.#results++;
    this.failed = ended.outcome !== 'completed';
    this.write(resultMessage(this.app, ended, this.#denials.splice(0), Date.now() - this.#startedAt));
    this.#startedAt = 0;
  }
}
