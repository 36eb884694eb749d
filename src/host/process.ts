import { spawn } from 'node:child_process';

export interface ShellRun {
  cwd: string;
  env: Record<string, string>;
  signal?: AbortSignal;
  timeoutMs: number;
  onOutput(chunk: Buffer): void;
}

export interface ShellExit {
  code: number | null;
  timedOut: boolean;
}

/** Runs a command in its own process group, with no terminal and stdin at its end. */
export function runShell(command: string, run: ShellRun): Promise<ShellExit> {
  return new Promise((resolve, reject) => {
    const child = spawn('bash', ['-c', command], {
      cwd: run.cwd,
      env: run.env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    let timedOut = false;
    const kill = (): void => killGroup(child.pid);
    const timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, run.timeoutMs);
    run.signal?.addEventListener('abort', kill);
    child.stdout.on('data', run.onOutput);
    child.stderr.on('data', run.onOutput);
    child.on('error', reject).on('exit', kill);
    child.on('close', (code) => {
      clearTimeout(timer);
      run.signal?.removeEventListener('abort', kill);
      resolve({ code, timedOut });
    });
  });
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // The group has already ended.
  }
}
