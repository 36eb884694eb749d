import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../config/config.ts';
import type { Piece } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { HookOutcome } from '../core/hook.ts';
import { runShell } from '../host/process.ts';
import { execute, type Firing, SECONDS_FOR } from './execute.ts';
import type { Hook } from './list.ts';
import { combine, interpret } from './outcome.ts';

/** The events that pass on what an async hook has said since. */
const DELIVERS = ['UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'PostToolUseFailure'];
const PRINT_EXPORTS = `source "$CLAUDE_ENV_FILE" >&2; for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
const SET_BY_BASH = ['PWD', 'OLDPWD', 'SHLVL', '_', 'CLAUDE_ENV_FILE'];

export class HookRunner {
  readonly #config: Config;
  readonly #detached = new Map<Promise<void>, AbortController>();
  /** By conversation. */
  readonly #late = new Map<string, Piece[]>();

  constructor(config: Config) {
    this.#config = config;
  }

  /** Runs the hooks side by side. */
  async run(hooks: Hook[], firing: Firing): Promise<HookOutcome> {
    const { event, scope } = firing;
    const awaited = hooks.filter(({ handler }) => !handler.async && !handler.asyncRewake && event !== 'Notification');
    for (const hook of hooks) if (!awaited.includes(hook)) this.#detach(hook, firing);
    const start = (given: Firing): Promise<HookOutcome[]> =>
      Promise.all(awaited.map((hook) => this.#runOne(hook, given)));
    const outcomes = await (event === 'SessionStart' && awaited.length > 0
      ? withEnvFile(firing, start)
      : start(firing));
    if (event === 'SessionEnd') await this.#endDetached();
    if (DELIVERS.includes(event)) {
      outcomes.unshift({ context: this.#late.get(scope.log.id) ?? [] });
      this.#late.delete(scope.log.id);
    }
    return combine(outcomes);
  }

  async #runOne(hook: Hook, firing: Firing): Promise<HookOutcome> {
    const result = await execute(this.#config, hook, firing);
    return firing.signal?.aborted ? { context: [] } : interpret(result, firing);
  }

  /** An async hook decides nothing. What it has for the model waits for the next prompt or tool call. */
  #detach(hook: Hook, firing: Firing): void {
    const controller = new AbortController();
    const { id } = firing.scope.log;
    const running = this.#runOne(hook, { ...firing, signal: controller.signal }).then(({ context, block }) => {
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

/** Gives the hooks CLAUDE_ENV_FILE, and passes what they export there on to later commands. */
async function withEnvFile(firing: Firing, start: (firing: Firing) => Promise<HookOutcome[]>): Promise<HookOutcome[]> {
  const { workspace, emit } = firing.scope;
  let folder: string | undefined;
  let outcomes: HookOutcome[] | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'mini-agent-env-'));
    const envFile = join(folder, 'exports.sh');
    writeFileSync(envFile, '');
    outcomes = await start({ ...firing, envFile });
    if (statSync(envFile).size === 0) return outcomes;
    const env = { ...workspace.env, CLAUDE_ENV_FILE: envFile };
    const { stdout, stderr } = await runShell(PRINT_EXPORTS, { cwd: workspace.projectRoot, env, timeoutMs: 30_000 });
    for (const [, name = '', value = ''] of stdout.matchAll(/(\w+)=([^\0]*)\0/g)) {
      if (!SET_BY_BASH.includes(name)) workspace.env[name] = value;
    }
    if (stderr.trim()) throw new Error(stderr.trim());
  } catch (error) {
    emit({ type: 'notice', level: 'warning', text: `CLAUDE_ENV_FILE: ${messageOf(error)}` });
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
  return outcomes ?? start(firing);
}
