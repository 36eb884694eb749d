import { randomUUID } from 'node:crypto';
import { openApp } from '../app/app.ts';
import type { App } from '../app/handle.ts';
import { loadConfig } from '../config/config.ts';
import { callsOf, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { AgentEvent, Denial, TurnResult } from '../core/event.ts';
import { exactJson } from '../core/integers.ts';
import type { Options } from '../core/options.ts';
import type { CanUseTool, Message, MessageBody } from '../core/public.ts';
import { answerWith } from './answers.ts';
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

/** Such a call is no attempt at the work, and so makes up for no refusal. */
const ONLY_REPORTS = /^(StructuredOutput|TodoWrite|Task(Create|Update|List|Get))$/;

/** A conversation that a program drives, as messages: one result for each prompt. */
export class Script {
  /** Whether the latest result was an error. */
  failed = false;
  /** The refused ones among the latest calls. */
  #refused: Denial[] = [];
  #overruled = false;
  #denials: Denial[] = [];
  #printed: string[] = [];
  #startedAt = 0;

  static async open(options: Options, listeners: Listeners): Promise<Script> {
    const structured = listeners.jsonSchema && new StructuredOutput(listeners.jsonSchema);
    const audience = listeners.canUseTool ? 'program' : 'none';
    const app = await openApp(loadConfig({ ...(structured?.addTo(options) ?? options), audience }));
    return new Script(app, listeners, structured);
  }

  private constructor(
    readonly app: App,
    private readonly listeners: Listeners,
    private readonly structured: StructuredOutput | undefined,
  ) {
    app.subscribe((event) => this.#hear(event));
    if (listeners.canUseTool) answerWith(app, listeners.canUseTool, listeners.onNotice);
  }

  requireKey(): void {
    const { keyAdvice } = this.app.facts();
    if (keyAdvice) throw new UsageError(keyAdvice);
  }

  write(body: MessageBody, uuid: string = randomUUID()): void {
    this.listeners.onMessage({ ...body, uuid, session_id: this.app.status().sessionId });
  }

  #hear(event: AgentEvent): void {
    const notice = noticeFor(event);
    if (notice) this.listeners.onNotice(notice);
    if (event.type === 'input') [this.#printed, this.#startedAt] = [[], Date.now()];
    // A command, or a prompt that was refused, has no turn to report it.
    if (event.type === 'turn-start' || event.type === 'input-end') this.#begin();
    if (event.type === 'input-end') this.#end({ ...event, text: this.#printed.join('\n'), steps: 0, apiMs: 0 });
    if (event.type === 'turn-end') this.#end(this.#withStructuredOutput(event.result));
    this.#noteShortfall(event);
    if (event.type === 'output') this.#printed.push(event.text);
    if (this.listeners.wantsProgress) for (const body of messagesFor(event, this.listeners)) this.write(body);
  }

  #noteShortfall(event: AgentEvent): void {
    if (event.type === 'turn-start' || event.type === 'hook-overruled') this.#overruled = event.type !== 'turn-start';
    if (event.type === 'turn-end') this.#overruled ||= event.result.overruled === true;
    if (event.type === 'denied') for (const list of [this.#denials, this.#refused]) list.push(event.denial);
    if (event.type !== 'entry' || event.entry.type !== 'assistant') return;
    if (callsOf(event.entry.content).some(({ name }) => !ONLY_REPORTS.test(name))) this.#refused = [];
  }

  /** Why the work may not be done although the turn completed, with the exit code for it. */
  shortfall(): { code: number; text: string } | undefined {
    if (this.#overruled) return { code: 1, text: 'The goal or a Stop hook never passed, so the work is not done.' };
    if (this.#refused.length === 0) return undefined;
    const flags = [...new Set(this.#refused.flatMap(({ flag }) => flag ?? []))].join(' ');
    const remedy = flags ? `To allow that, pass ${flags}` : 'No flag allows that; the cause is named above.';
    return { code: 3, text: `The last step was refused, so the work may not be done. ${remedy}` };
  }

  #begin(): void {
    this.#startedAt ||= Date.now();
    if (this.listeners.wantsProgress) this.write(initMessage(this.app));
  }

  #withStructuredOutput(result: TurnResult): Ended {
    const structuredOutput = this.structured?.take();
    if (!this.structured || result.outcome !== 'completed') return result;
    if (structuredOutput !== undefined) return { ...result, structuredOutput, text: exactJson(structuredOutput) };
    const error = 'The model gave no answer that matches the JSON schema.';
    this.listeners.onNotice(error);
    return { ...result, outcome: 'unstructured', error };
  }

  #end(ended: Ended): void {
    this.failed = ended.outcome !== 'completed';
    this.write(resultMessage(this.app, ended, this.#denials.splice(0), Date.now() - this.#startedAt));
    this.#startedAt = 0;
  }
}
