import { randomUUID } from 'node:crypto';
import { unlessAborted, within } from '../core/abort.ts';
import type { JsonObject, Piece } from '../core/blocks.ts';
import type { FrontmatterHooks, HookEvent, HookOutcome, HookScope, Hooks } from '../core/hook.ts';
import type { Effect } from '../core/tool.ts';
import { CLOSING_SECONDS, EVENTS, isAboutCall } from './events.ts';
import { execute, type HookRun } from './execute.ts';
import type { CallTool } from './handlers.ts';
import { type Hook, hookName, hookNotices, isAwaited, matcherCovers } from './list.ts';
import { combine, interpret } from './outcome.ts';
import { Surroundings } from './surroundings.ts';

interface Sources {
  listed(): readonly Hook[];
  inFrontmatter(source: FrontmatterHooks): readonly Hook[];
  callTool: CallTool;
  /** Gives the model a turn to hear this. */
  wake(piece: Piece): void;
}

/** Between two prompts, so that a hook that always objects does not keep the model at work for ever. */
const MAX_WAKES = 8;

export class HookRunner implements Hooks {
  readonly #surroundings = new Surroundings();
  readonly exported = this.#surroundings.exported;
  readonly #sources: Sources;
  readonly #detached = new Map<Promise<void>, { hook: Hook; controller: AbortController }>();
  /** By conversation. */
  readonly #late = new Map<string, Piece[]>();
  /** The notices that were given, and the `once` hooks that have run. */
  readonly #done = new Set<string>();
  #held: Promise<unknown> = Promise.resolve();
  /** What comes before the first prompt has an id of its own. */
  #promptId: unknown = randomUUID();
  #wakesLeft = MAX_WAKES;

  constructor(sources: Sources) {
    this.#sources = sources;
  }

  /** Does `work` after what is held already. The next prompt or call, and the end of the conversation, wait for it. */
  hold(work: () => Promise<unknown>): void {
    this.#held = this.#held.then(work).catch(() => {});
  }

  /** Waits for the running hooks that may give the model another turn. */
  wakersEnded(): Promise<unknown> {
    return Promise.all([...this.#detached].flatMap(([running, { hook }]) => (hook.handler.asyncRewake ? running : [])));
  }

  /** Runs the hooks side by side. */
  async run(
    event: HookEvent,
    given: JsonObject,
    scope: HookScope,
    signal?: AbortSignal,
    effects?: Effect[],
  ): Promise<HookOutcome> {
    this.#promptId = given.prompt_id ?? this.#promptId;
    if (event === 'UserPromptSubmit') this.#wakesLeft = MAX_WAKES;
    const { delivers, exports } = EVENTS[event];
    if (delivers || event === 'SessionEnd') await this.#catchUp(scope, signal);
    const fields = { prompt_id: this.#promptId, ...given };
    const hookRun = { event, fields, scope, signal, callTool: this.#sources.callTool };
    const hooks = await choose(this.#inForce(scope), hookRun, effects);
    const awaited = hooks.filter(isAwaited);
    for (const hook of hooks) if (!awaited.includes(hook)) this.#detach(hook, hookRun);
    const start = (envFile?: string): Promise<HookOutcome[]> =>
      Promise.all(awaited.map((hook) => this.#runOne(hook, { ...hookRun, envFile })));
    const outcomes = await (exports && awaited.length > 0 ? this.#surroundings.withEnvFile(scope, start) : start());
    if (event === 'PreToolUse' && given.command_name) {
      outcomes.push(await this.run('PreSkillShellCommand', given, scope, signal, effects));
    }
    if (event === 'SessionEnd') await this.#endDetached(scope);
    if (delivers) {
      outcomes.unshift({ context: this.#late.get(scope.log.id) ?? [] });
      this.#late.delete(scope.log.id);
    }
    return combine(outcomes);
  }

  async #catchUp(scope: HookScope, signal?: AbortSignal): Promise<void> {
    // A checker may be part of what is held.
    if (scope.subagent?.checker) return;
    const fire = (event: HookEvent, fields: JsonObject): Promise<unknown> => this.run(event, fields, scope, signal);
    if (!scope.subagent) this.hold(() => this.#surroundings.look(scope, this.#inForce(scope), fire));
    await unlessAborted(this.#held, signal).catch(() => {});
  }

  #inForce(scope: HookScope): Hook[] {
    const own = scope.frontmatter.flatMap((source) => this.#sources.inFrontmatter(source));
    for (const text of hookNotices(own)) {
      if (!this.#done.has(text)) scope.emit({ type: 'notice', level: 'warning', text });
      this.#done.add(text);
    }
    const hooks = [...this.#sources.listed(), ...own.filter((hook) => !this.#done.has(onceKey(hook, scope)))];
    // A checker's calls are guarded like any others, but start no checker in turn.
    return scope.subagent?.checker
      ? hooks.filter(({ event, handler }) => isAboutCall(event) && handler.type !== 'agent')
      : hooks;
  }

  async #runOne(hook: Hook, hookRun: HookRun): Promise<HookOutcome> {
    const result = await execute(hook, hookRun);
    if (hook.handler.once && result.exitCode === 0) this.#done.add(onceKey(hook, hookRun.scope));
    return hookRun.signal?.aborted ? { context: [] } : interpret(result, hookRun);
  }

  /** An async hook decides nothing. What it has for the model waits for the next prompt or tool call, unless it wakes it. */
  #detach(hook: Hook, hookRun: HookRun): void {
    const controller = new AbortController();
    const { log, subagent, emit } = hookRun.scope;
    const running = this.#runOne(hook, { ...hookRun, signal: controller.signal }).then(({ context, block }) => {
      this.#detached.delete(running);
      const wantsTurn = block && hook.handler.asyncRewake && !subagent;
      const wakes = wantsTurn && this.#wakesLeft-- > 0;
      this.#late.set(log.id, [...(this.#late.get(log.id) ?? []), ...context, ...(block && !wakes ? [block] : [])]);
      if (block) emit({ type: 'notice', level: 'warning', text: block.text });
      if (wakes) this.#sources.wake(block);
      else if (wantsTurn) emit({ type: 'hook-overruled' });
    });
    this.#detached.set(running, { hook, controller });
  }

  async #endDetached({ emit }: HookScope): Promise<void> {
    this.#wakesLeft = 0;
    const ended = Promise.all(this.#detached.keys());
    await within(CLOSING_SECONDS * 1000, ended);
    for (const { hook, controller } of this.#detached.values()) {
      const text = `The conversation has ended, so ${hookName(hook)} was stopped. Without "async" it would be waited for.`;
      if (hook.handler.async) emit({ type: 'notice', level: 'warning', text });
      controller.abort();
    }
    await ended;
  }
}

async function choose(hooks: readonly Hook[], hookRun: HookRun, effects?: Effect[]): Promise<Hook[]> {
  const chosen = new Map<unknown, Hook>();
  for (const hook of hooks.filter(({ event, off, broken }) => event === hookRun.event && (!off || broken))) {
    const { callback, handler, folder, variables, off } = hook;
    // The same command in several files runs once. In two plugins or folders, the same words are two commands.
    const identity =
      callback ??
      JSON.stringify([
        { ...handler, if: undefined, timeout: undefined, statusMessage: undefined },
        folder,
        variables,
        off,
      ]);
    if (await applies(hook, hookRun, effects)) chosen.set(identity, hook);
  }
  return [...chosen.values()];
}

async function applies(hook: Hook, { event, fields, scope }: HookRun, effects?: Effect[]): Promise<boolean> {
  const field = EVENTS[event].subject;
  const subject = field && (fields[field] ?? scope.subagent?.type);
  if (typeof subject === 'string' && !matcherCovers(hook.matcher, subject)) return false;
  const rule = hook.handler.if;
  if (typeof rule !== 'string' || !effects) return true;
  const server = scope.tools().find(({ name }) => name === subject)?.server;
  return scope.gate.matches(rule, { tool: subject as string, server, input: fields.tool_input as JsonObject, effects });
}

function onceKey({ origin, event, handler }: Hook, { log }: HookScope): string {
  return JSON.stringify([log.id, origin, event, handler]);
}
