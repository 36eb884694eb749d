import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadExeca, UNMANAGED } from './execa.ts';

import { readText } from './files.ts';

type Place = { cwd: string; env: Record<string, string> };

/** Runs the user's editor on the terminal, which the caller has lent it. */
export async function editFile({ env, cwd }: Place, path: string): Promise<void> {
  const editor = env.VISUAL || env.EDITOR || 'vi';
  const { execa } = loadExeca();
  // Ctrl+C now reaches both programs, and is meant for the editor alone.
  const listeners = process.listeners('SIGINT');
  process.on('SIGINT', ignore);
  for (const listener of listeners) process.off('SIGINT', listener);
  try {
    const options = { ...UNMANAGED, cwd, env, stdio: 'inherit' } as const;
    const { exitCode } = await execa('sh', ['-c', `${editor} "$1"`, 'sh', path], options);
    if (exitCode === 127) throw new Error(`The editor "${editor}" was not found. Set $EDITOR to the one you use.`);
    if (exitCode !== 0) throw new Error(`The editor "${editor}" ended with an error.`);
  } finally {
    for (const listener of listeners) process.on('SIGINT', listener);
    process.off('SIGINT', ignore);
  }
}

function ignore(): void {}

export async function editText(place: Place, text: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  const path = join(folder, 'prompt.md');
  try {
    writeFileSync(path, text, { mode: 0o600 });
    await editFile(place, path);
    return readText(path).replace(/\n$/, '');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const MAC_IMAGE = 'the clipboard as «class PNGf»';

/** Saves the clipboard's image in a file that lasts until this run ends, and resolves to its path. */
export async function pasteImage({ env, cwd }: Place): Promise<string> {
  const [file, ...args] =
    (process.platform === 'darwin' && ['osascript', '-e', MAC_IMAGE]) ||
    (env.WAYLAND_DISPLAY && ['wl-paste', '--type', 'image/png']) ||
    (env.DISPLAY && ['xclip', '-selection', 'clipboard', '-target', 'image/png', '-out']) ||
    [];
  if (!file) throw new Error('There is no desktop here to paste from. Give the path of an image file instead.');
  const options = { ...UNMANAGED, cwd, env, stdin: 'ignore', buffer: true, encoding: 'buffer', timeout: 5000 } as const;
  const { code, stdout } = await loadExeca().execa(file, args, { ...options, stripFinalNewline: false });
  if (code === 'ENOENT')
    throw new Error(`Pasting an image needs ${file}. Install it, or give the path of an image file.`);
  const output = Buffer.from(stdout);
  const image = file === 'osascript' ? Buffer.from(/PNGf([\dA-F]*)/.exec(output.toString())?.[1] ?? '', 'hex') : output;
  if (image.toString('latin1', 1, 4) !== 'PNG') throw new Error('The clipboard holds no image.');
  const folder = mkdtempSync(join(tmpdir(), 'mini-agent-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, 'pasted.png'), image, { mode: 0o600 });
  return join(folder, 'pasted.png');
}

/** Copies through the platform's program. The caller also sends OSC 52, which works where there is none. */
export async function copyToClipboard({ env, cwd }: Place, input: string): Promise<void> {
  const programs = [
    process.platform === 'darwin' && 'pbcopy',
    env.WAYLAND_DISPLAY && 'wl-copy',
    env.DISPLAY && 'xclip -selection clipboard',
    env.DISPLAY && 'xsel --clipboard --input',
    env.WSL_DISTRO_NAME && 'clip.exe',
    env.TMUX && 'tmux load-buffer -w -',
  ];
  const { execa } = loadExeca();
  // xclip and wl-copy leave a child behind, which would hold output pipes open.
  const options = { ...UNMANAGED, cwd, env, input, stdout: 'ignore', stderr: 'ignore', timeout: 3000 } as const;
  for (const [file = '', ...args] of programs.flatMap((line) => (line ? [line.split(' ')] : []))) {
    if (!(await execa(file, args, options)).failed) return;
  }
}
