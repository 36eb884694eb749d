import type { App } from '../app/handle.ts';
import { promptTokens } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { VERSION } from '../core/version.ts';
import { runShell } from '../host/process.ts';
import { contextPercent } from './components/footer.tsx';
import { asRow, withColoursOnly } from './terminal/cells.ts';
import { style } from './terminal/style.ts';

const GATHER_MS = 300;
const TIMEOUT_MS = 5000;
const MAX_ROWS = 4;

/** Runs the `statusLine` command after a change, one run at a time, and never at rest. */
export class StatusCommand {
  rows: string[] = [];
  readonly #startedAt = Date.now();
  #apiMs = 0;
  #state: 'idle' | 'due' | 'running' | 'outdated' = 'idle';

  constructor(
    readonly app: App,
    readonly changed: () => void,
  ) {}

  refresh(addedApiMs = 0): void {
    this.#apiMs += addedApiMs;
    const { command, padding } = this.app.facts().display.statusLine ?? {};
    if (!command) this.rows = [];
    if (this.#state === 'running') this.#state = 'outdated';
    if (!command || this.#state !== 'idle') return;
    this.#state = 'due';
    setTimeout(() => void this.#run(command, padding), this.rows.length > 0 ? GATHER_MS : 0);
  }

  async #run(command: string, padding = 0): Promise<void> {
    const { statusLineCwd: cwd, projectRoot, env: childEnv } = this.app.facts();
    const env = { ...childEnv, CLAUDE_PROJECT_DIR: projectRoot, COLUMNS: String(process.stdout.columns) };
    this.#state = 'running';
    let lines: string[];
    try {
      const input = JSON.stringify(this.#facts());
      const exit = await runShell(command, { cwd, env, input, timeoutMs: TIMEOUT_MS, keepBytes: 10_000 });
      if (exit.timedOut) throw new Error(`it took over ${TIMEOUT_MS / 1000} s`);
      if (exit.code !== 0 && !exit.stdout.trim()) throw new Error(exit.stderr.trim() || `exit code ${exit.code}`);
      lines = exit.stdout.trimEnd().split('\n').slice(0, MAX_ROWS).map(withColoursOnly);
    } catch (error) {
      lines = [style.yellow(`statusLine failed: ${asRow(messageOf(error))}`)];
    }
    this.rows = lines.map((line) => ' '.repeat(2 + Math.max(0, padding)) + line);
    this.changed();
    const outdated = this.#state !== 'running';
    this.#state = 'idle';
    if (outdated) this.refresh();
  }

  /** In the shape that scripts written for Claude Code read. */
  #facts(): object {
    const status = this.app.status();
    const { spend, shellCwd: cwd } = status;
    return {
      session_id: status.sessionId,
      transcript_path: this.app.transcriptPath(),
      cwd,
      version: VERSION,
      permission_mode: status.mode,
      model: { id: status.model, display_name: status.model },
      workspace: { current_dir: cwd, project_dir: this.app.facts().projectRoot },
      output_style: { name: this.app.loaded().outputStyle },
      cost: {
        total_cost_usd: spend.dollars ?? 0,
        total_duration_ms: Date.now() - this.#startedAt,
        total_api_duration_ms: this.#apiMs,
      },
      context_window: {
        total_input_tokens: promptTokens(spend),
        total_output_tokens: spend.output_tokens,
        context_window_size: status.contextWindow,
        used_percentage: contextPercent(status),
        remaining_percentage: 100 - contextPercent(status),
        current_usage: this.app.history().findLast((entry) => entry.type === 'assistant')?.usage ?? null,
      },
      exceeds_200k_tokens: status.contextTokens > 200_000,
    };
  }
}
