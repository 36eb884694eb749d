import {
  type AgentContext,
  type ContentBlock,
  methods,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionConfigOption,
  type SessionModeState,
  type SessionUpdate,
  type StopReason,
} from '@agentclientprotocol/sdk';
import { answering } from '../app/answering.ts';
import { type App, commandNamed } from '../app/handle.ts';
import { type JsonObject, textOf } from '../core/blocks.ts';
import { oneOf, UsageError } from '../core/errors.ts';
import type { AgentEvent, TurnResult } from '../core/event.ts';
import { MODES } from '../core/permission.ts';
import type { Answer, Question } from '../core/question.ts';
import { contentFrom } from './content.ts';
import { answerIn, type Form, formFor, permissionRequestFor } from './questions.ts';
import { remark, Updates } from './updates.ts';

type Ending = Pick<TurnResult, 'error' | 'stopReason'> & { outcome: TurnResult['outcome'] | 'refused' };

/** These need a terminal, or would put another conversation behind the editor's thread. */
const NOT_HERE = new Set<string | undefined>(['clear', 'resume', 'branch', 'cd', 'exit', 'copy', 'trust']);

/** One of the editor's threads: a view of one handle. */
export class Session {
  readonly id: string;
  readonly #app: App;
  readonly #client: AgentContext;
  readonly #showsForms: boolean;
  readonly #updates: Updates;
  /** The last value sent of each kind of state. */
  readonly #told = new Map<string, string>();
  #following = false;
  #readsInput = false;
  #ending: Ending | undefined;
  #cancels = 0;

  constructor(app: App, client: AgentContext, showsForms: boolean) {
    this.id = app.status().sessionId;
    this.#app = app;
    this.#client = client;
    this.#showsForms = showsForms;
    this.#updates = new Updates(app.facts().cwd);
    for (const update of this.#choiceUpdates()) this.#isNews(update);
  }

  get modes(): SessionModeState {
    const { mode, modes } = this.#app.status();
    return { currentModeId: mode, availableModes: [...new Set([...modes, mode])].map((id) => ({ id, name: id })) };
  }

  get configOptions(): SessionConfigOption[] {
    const { mode, model, effort = 'default', modes } = this.#app.status();
    const { models, efforts } = this.#app.choices();
    const select = (id: string, name: string, category: string, currentValue: string, values: readonly string[]) => {
      const options = [...new Set([...values, currentValue])].map((value) => ({ value, name: value }));
      return { type: 'select', id, name, category, currentValue, options } satisfies SessionConfigOption;
    };
    return [
      select('mode', 'Mode', 'mode', mode, modes),
      select('model', 'Model', 'model', model, models),
      ...(efforts.length > 0 ? [select('effort', 'Effort', 'thought_level', effort, efforts)] : []),
    ];
  }

  async choose(option: string, value: string): Promise<void> {
    const name = oneOf(['mode', 'model', 'effort'], option, 'option');
    if (name === 'mode') this.#app.setMode(oneOf(MODES, value, 'mode'));
    else if (name === 'model') await this.#app.setModel(value);
    else this.#app.setEffort(value);
  }

  replay(): void {
    this.#send(this.#updates.replay(this.#app.history()));
  }

  /** An editor drops updates until it has been told the session's id. */
  follow(): void {
    if (this.#following) return;
    this.#following = true;
    this.#tellCommands();
    this.#tellState();
    const answer = answering(this.#app, (...asked) => this.#answerTo(...asked));
    this.#app.subscribe((event) => {
      answer(event);
      this.#handle(event);
    });
  }

  async prompt(prompt: ContentBlock[]): Promise<StopReason> {
    this.follow();
    const content = contentFrom(prompt);
    const typed = /^\s*\/(\S+)/.exec(textOf(content.slice(-1)))?.[1];
    if (typed && NOT_HERE.has(commandNamed(this.#app.commands(), typed)?.builtIn))
      throw new UsageError(
        `/${typed} works only in the terminal. Start or open a thread with the editor's own controls.`,
      );
    const cancels = this.#cancels;
    await this.#app.send(content);
    this.#tellCommands();
    return cancels === this.#cancels && this.#ending ? stopReasonOf(this.#ending) : 'cancelled';
  }

  cancel(): void {
    this.#cancels++;
    this.#app.interrupt(true);
  }

  close(): Promise<void> {
    this.#cancels++;
    return this.#app.close();
  }

  #handle(event: AgentEvent): void {
    if (!event.parentCallId) this.#trackTurn(event);
    // The refusal of a prompt goes out as the request's error.
    if (event.type === 'notice' && event.level === 'error' && this.#readsInput) return;
    this.#send(this.#updates.follow(event));
    if (['status', 'tool-end', 'turn-end'].includes(event.type)) this.#tellState();
  }

  #trackTurn(event: AgentEvent): void {
    if (['input', 'input-end', 'turn-start'].includes(event.type)) this.#readsInput = event.type === 'input';
    if (event.type === 'input-end') this.#ending = event;
    if (event.type !== 'turn-end') return;
    this.#ending = event.result;
    const { outcome, error } = event.result;
    if (error && outcome !== 'failed' && outcome !== 'interrupted') this.#send(remark(error));
  }

  /** Undefined if the editor shows no forms. */
  fillIn(form: Form, signal: AbortSignal): Promise<JsonObject> | undefined {
    if (!this.#showsForms) return undefined;
    const params = { ...form, mode: 'form', sessionId: this.id };
    return this.#client.request<JsonObject>(methods.client.elicitation.create, params, { cancellationSignal: signal });
  }

  /** Anything but a filled form or a pick among the options dismisses the question. */
  async #answerTo(question: Question, signal: AbortSignal, id: number): Promise<Answer | undefined> {
    const needsForm = question.kind === 'choice' && (question.freeText || question.multiple);
    const filled =
      needsForm && question.call?.tool !== 'ExitPlanMode' && (await this.fillIn(formFor(question), signal));
    if (filled) return filled.action === 'accept' ? answerIn(question, filled.content) : undefined;
    const request = permissionRequestFor(question, id, this.#updates.cwd);
    if (!request) {
      if (needsForm) this.#send(remark(`"${question.title}" needs a typed answer, which this editor cannot ask for.`));
      return undefined;
    }
    const options = request.options.map(({ answer: _answer, ...option }) => option);
    const params: RequestPermissionRequest = { sessionId: this.id, toolCall: request.toolCall, options };
    const { outcome } = await this.#client.request<RequestPermissionResponse>(
      methods.client.session.requestPermission,
      params,
      { cancellationSignal: signal },
    );
    return request.options.find(({ optionId }) => outcome.outcome === 'selected' && optionId === outcome.optionId)
      ?.answer;
  }

  #tellCommands(): void {
    const availableCommands = this.#app
      .commands()
      .filter(({ builtIn }) => !NOT_HERE.has(builtIn))
      .map(({ name, description, argumentHint: hint }) => ({ name, description, input: hint ? { hint } : null }));
    const update = { sessionUpdate: 'available_commands_update', availableCommands } as const;
    if (this.#isNews(update)) this.#send([update]);
  }

  #tellState(): void {
    const { tasks, contextTokens: used, contextWindow: size, spend } = this.#app.status();
    const entries = tasks.map(({ subject: content, status }) => ({ content, status, priority: 'medium' as const }));
    const cost = spend.dollars === undefined ? undefined : { amount: spend.dollars, currency: 'USD' };
    const updates = this.#choiceUpdates();
    if (entries.length > 0 || this.#told.has('plan')) updates.push({ sessionUpdate: 'plan', entries });
    if (used > 0) updates.push({ sessionUpdate: 'usage_update', used, size, cost });
    this.#send(updates.filter((update) => this.#isNews(update)));
  }

  #choiceUpdates(): SessionUpdate[] {
    return [
      { sessionUpdate: 'current_mode_update', currentModeId: this.modes.currentModeId },
      { sessionUpdate: 'config_option_update', configOptions: this.configOptions },
    ];
  }

  #isNews(update: SessionUpdate): boolean {
    const [before, now] = [this.#told.get(update.sessionUpdate), JSON.stringify(update)];
    this.#told.set(update.sessionUpdate, now);
    return now !== before;
  }

  #send(updates: SessionUpdate[]): void {
    // The library writes in order. A closed connection ends the process by itself.
    for (const update of updates)
      this.#client.notify(methods.client.session.update, { sessionId: this.id, update }).catch(() => {});
  }
}

function stopReasonOf({ outcome, error, stopReason }: Ending): StopReason {
  if (outcome === 'interrupted') return 'cancelled';
  if (outcome === 'max-turns' || outcome === 'max-budget') return 'max_turn_requests';
  if (stopReason === 'refusal' || stopReason === 'max_tokens') return stopReason;
  if (outcome === 'failed' || outcome === 'refused') throw new RequestError(-32603, error ?? 'The turn failed.');
  return 'end_turn';
}
