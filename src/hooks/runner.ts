import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { JsonObject, Piece } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { HookEvent, HookOutcome, HookScope, Hooks } from '../core/hook.ts';
import type { Effect } from '../core/tool.ts';
import { runShell } from '../host/process.ts';
import { execute, type HookRun, SECONDS_FOR } from './execute.ts';
import { type Hook, matcherCovers, SUBJECT_FIELDS } from './list.ts';
import { combine, interpret } from './outcome.ts';

/** The events that pass on what an async hook has said since. */
const DELIVERS = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure'];
const PRINT_EXPORTS = `source "$CLAUDE_ENV_FILE" >&2; for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
const SET_BY_BASH = ['PWD', 'OLDPWD', 'SHLVL', '_', 'CLAUDE_ENV_FILE'];

export class HookRunner implements Hooks {
  readonly exported: Record<string, string> = {};
  readonly #listed: () => readonly Hook[];
  readonly #detached = new Map<Promise<void>, AbortController>();
  /** By conversation. */
  readonly #late = new Map<string, Piece[]>();

  constructor(listed: () => readonly Hook[]) {
    this.#listed = listed;
  }

  /** Runs the hooks side by side. */
  async run(
    event: HookEvent,
    fields: JsonObject,
    scope: HookScope,
    signal?: AbortSignal,
    effects?: Effect[],
  ): Promise<HookOutcome> {
    const hookRun = { event, fields, scope, signal };
    const hooks = await choose(this.#listed(), hookRun, effects);
    const awaited = hooks.filter(({ handler }) => !handler.async && !handler.asyncRewake && event !== 'Notification');
    for (const hook of hooks) if (!awaited.includes(hook)) this.#detach(hook, hookRun);
    const start = (given: HookRun): Promise<HookOutcome[]> =>
      Promise.all(awaited.map((hook) => this.#runOne(hook, given)));
    const outcomes = await (event === 'SessionStart' && awaited.length > 0
      ? withEnvFile(hookRun, start, this.exported)
      : start(hookRun));
    if (event === 'SessionEnd') await this.#endDetached();
    if (DELIVERS.includes(event)) {
      outcomes.unshift({ context: this.#late.get(scope.log.id) ?? [] });
      this.#late.delete(scope.log.id);
    }
    return combine(outcomes);
  }

  async #runOne(hook: Hook, hookRun: HookRun): Promise<HookOutcome> {
    const result = await execute(hook, hookRun);
    return hookRun.signal?.aborted ? { context: [] } : interpret(result, hookRun);
  }

  /** An async hook decides nothing. What it has for the model waits for the next prompt or tool call. */
  #detach(hook: Hook, hookRun: HookRun): void {
    const controller = new AbortController();
    const { id } = hookRun.scope.log;
    const running = this.#runOne(hook, { ...hookRun, signal: controller.signal }).then(({ context, block }) => {
      this.#detached.delete(running);
      this.#late.set(id, [...(this.#late.get(id) ?? []), ...context, ...(block ? [block] : [])]);
    });
    this.#detached.set(running, controller);
  }

  async #endDetached(): Promise<void> {
    const timer = setTimeout(() => {
      for (const controller of this.#detached.values()) controller.abort();
    }, SECONDS_FOR.SessionEnd * 1000);
    await Promise.all(this.#detached.keys());
    clearTimeout(timer);
  }
}

async function choose(hooks: readonly Hook[], hookRun: HookRun, effects?: Effect[]): Promise<Hook[]> {
  const chosen = new Map<unknown, Hook>();
  for (const hook of hooks.filter(({ event, off, broken }) => event === hookRun.event && (!off || broken))) {
    const { callback, handler, folder, variables, off } = hook;
    // The same command in several files runs once. In two plugins or folders, the same words are two commands.
    const identity = callback ?? JSON.stringify([handler.command, handler.args, handler.async, folder, variables, off]);
    if (await applies(hook, hookRun, effects)) chosen.set(identity, hook);
  }
  return [...chosen.values()];
}

async function applies(hook: Hook, { fields, scope }: HookRun, effects?: Effect[]): Promise<boolean> {
  const field = SUBJECT_FIELDS[hook.event];
  const subject = field && (fields[field] ?? scope.subagent?.type);
  if (typeof subject === 'string' && !matcherCovers(hook.matcher, subject)) return false;
  const rule = hook.handler.if;
  if (typeof rule !== 'string' || !effects) return true;
  return scope.gate.matches(rule, { tool: subject as string, input: fields.tool_input as JsonObject, effects });
}

/** Gives the hooks CLAUDE_ENV_FILE, and adds what they export there to `exported`. */
async function withEnvFile(
  hookRun: HookRun,
  start: (hookRun: HookRun) => Promise<HookOutcome[]>,
  exported: Record<string, string>,
): Promise<HookOutcome[]> {
  const { workspace, emit } = hookRun.scope;
  let folder: string | undefined;
  let outcomes: HookOutcome[] | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'mini-agent-env-'));
    const envFile = join(folder, 'exports.sh');
    writeFileSync(envFile, '');
    outcomes = await start({ ...hookRun, envFile });
    if (statSync(envFile).size === 0) return outcomes;
    const env: Record<string, string> = { ...workspace.env, CLAUDE_ENV_FILE: envFile };
    const { stdout, stderr } = await runShell(PRINT_EXPORTS, { cwd: workspace.projectRoot, env, timeoutMs: 30_000 });
    for (const [, name = '', value = ''] of stdout.matchAll(/(\w+)=([^\0]*)\0/g)) {
      if (!SET_BY_BASH.includes(name) && env[name] !== value) exported[name] = value;
    }
    if (stderr.trim()) throw new Error(stderr.trim());
  } catch (error) {
    emit({ type: 'notice', level: 'warning', text: `CLAUDE_ENV_FILE: ${messageOf(error)}` });
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
  return outcomes ?? start(hookRun);
}
