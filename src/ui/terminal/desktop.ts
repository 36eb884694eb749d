import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../config/config.ts';
import { readText } from '../../host/files.ts';

/** Runs the user's editor on the terminal, which the caller has lent it. */
export async function editFile({ childEnv: env, cwd }: Config, path: string): Promise<void> {
  const editor = env.VISUAL || env.EDITOR || 'vi';
  const { execa } = await import('execa');
  // Ctrl+C now reaches both programs, and is meant for the editor alone.
  const listeners = process.listeners('SIGINT');
  process.on('SIGINT', ignore);
  for (const listener of listeners) process.off('SIGINT', listener);
  try {
    const options = { cwd, env, extendEnv: false, stdio: 'inherit', reject: false, cleanup: false } as const;
    const { exitCode } = await execa('sh', ['-c', `${editor} "$1"`, 'sh', path], options);
    if (exitCode === 127) throw new Error(`The editor "${editor}" was not found. Set $EDITOR to the one you use.`);
    if (exitCode !== 0) throw new Error(`The editor "${editor}" ended with an error.`);
  } finally {
    for (const listener of listeners) process.on('SIGINT', listener);
    process.off('SIGINT', ignore);
  }
}

function ignore(): void {}

export async function editText(config: Config, text: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  const path = join(folder, 'prompt.md');
  try {
    writeFileSync(path, text, { mode: 0o600 });
    await editFile(config, path);
    return readText(path).replace(/\n$/, '');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Copies through the platform's program. The caller also sends OSC 52, which works where there is none. */
export async function copyToClipboard({ childEnv: env, cwd }: Config, input: string): Promise<void> {
  const programs = [
    process.platform === 'darwin' && 'pbcopy',
    env.WAYLAND_DISPLAY && 'wl-copy',
    env.DISPLAY && 'xclip -selection clipboard',
    env.DISPLAY && 'xsel --clipboard --input',
    env.WSL_DISTRO_NAME && 'clip.exe',
    env.TMUX && 'tmux load-buffer -w -',
  ];
  const { execa } = await import('execa');
  // xclip and wl-copy leave a child behind, which would hold output pipes open.
  const options = { cwd, env, extendEnv: false, input, stdout: 'ignore', stderr: 'ignore', cleanup: false } as const;
  for (const [file = '', ...args] of programs.flatMap((line) => (line ? [line.split(' ')] : []))) {
    const { failed } = await execa(file, args, { ...options, timeout: 3000, reject: false });
    if (!failed) return;
  }
}
