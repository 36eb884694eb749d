import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { HookEvent, HookOutcome, HookScope } from '../core/hook.ts';
import { GONE, stampOf } from '../host/files.ts';
import { runShell } from '../host/process.ts';
import type { Hook } from './list.ts';

const PRINT_EXPORTS = `source "$CLAUDE_ENV_FILE" >&2; for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
const SET_BY_BASH = ['PWD', 'OLDPWD', 'SHLVL', '_', 'CLAUDE_ENV_FILE'];

type Fire = (event: HookEvent, fields: JsonObject) => Promise<unknown>;

/** The shell's folder, the files that hooks watch, and the variables that hooks export in answer. */
export class Surroundings {
  readonly exported: Record<string, string> = {};
  #cwd: string | undefined;
  #stamps = new Map<string, string>();
  #watchPaths: string[] = [];
  #envFileStamp = GONE;

  /** Fires an event for each change since the last look. Looking between steps needs no watcher, and cannot come late. */
  async look(scope: HookScope, hooks: readonly Hook[], fire: Fire): Promise<void> {
    const { shellCwd: cwd, env } = scope.workspace;
    if (env.CLAUDE_ENV_FILE && stampOf(env.CLAUDE_ENV_FILE) !== this.#envFileStamp) {
      this.#envFileStamp = stampOf(env.CLAUDE_ENV_FILE);
      await this.#source(env.CLAUDE_ENV_FILE, scope).catch((error: unknown) => warn(scope, error));
    }
    const old_cwd = this.#cwd ?? cwd;
    this.#cwd = cwd;
    if (old_cwd !== cwd) await fire('CwdChanged', { old_cwd, new_cwd: cwd });
    const watching = hooks.filter(({ event }) => event === 'FileChanged');
    if (watching.length === 0) return;
    const names = watching.flatMap(({ matcher }) => matcher.split('|')).filter((name) => name.trim());
    const paths = [...names.map((name) => resolve(cwd, name.trim())), ...this.#watchPaths];
    const before = this.#stamps;
    for (const file_path of new Set(paths)) {
      const [was, is] = [before.get(file_path), stampOf(file_path)];
      if (!was || was === is) continue;
      await fire('FileChanged', { file_path, event: was === GONE ? 'add' : is === GONE ? 'unlink' : 'change' });
    }
    // Taken last, so that a hook which rewrites its file does not start itself again.
    this.#stamps = new Map([...paths, ...this.#watchPaths].map((path) => [path, stampOf(path)]));
  }

  /** Gives hooks CLAUDE_ENV_FILE, and takes what they export there and the `watchPaths` that they name. */
  async withEnvFile(scope: HookScope, start: (envFile?: string) => Promise<HookOutcome[]>): Promise<HookOutcome[]> {
    let folder: string | undefined;
    let outcomes: HookOutcome[] | undefined;
    try {
      folder = mkdtempSync(join(tmpdir(), 'mini-agent-env-'));
      const envFile = join(folder, 'exports.sh');
      writeFileSync(envFile, '');
      outcomes = await start(envFile);
      const lists = outcomes.map(({ specific }) => specific?.watchPaths).filter(Array.isArray);
      if (lists.length > 0) this.#watchPaths = lists.flat().map(String).filter(isAbsolute);
      if (statSync(envFile).size > 0) await this.#source(envFile, scope);
    } catch (error) {
      warn(scope, error);
    } finally {
      if (folder) rmSync(folder, { recursive: true, force: true });
    }
    return outcomes ?? start();
  }

  async #source(envFile: string, { workspace }: HookScope): Promise<void> {
    const env: Record<string, string> = { ...workspace.env, CLAUDE_ENV_FILE: envFile };
    const { stdout, stderr } = await runShell(PRINT_EXPORTS, { cwd: workspace.projectRoot, env, timeoutMs: 30_000 });
    const now = new Map([...stdout.matchAll(/(\w+)=([^\0]*)\0/g)].map(([, name = '', value = '']) => [name, value]));
    for (const [name, value] of now)
      if (!SET_BY_BASH.includes(name) && env[name] !== value) this.exported[name] = value;
    // As direnv does when the shell leaves a folder.
    for (const name of Object.keys(this.exported)) if (now.size > 0 && !now.has(name)) delete this.exported[name];
    if (stderr.trim()) throw new Error(stderr.trim());
  }
}

function warn({ emit }: HookScope, error: unknown): void {
  emit({ type: 'notice', level: 'warning', text: `CLAUDE_ENV_FILE: ${messageOf(error)}` });
}
