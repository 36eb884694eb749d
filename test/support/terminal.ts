import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';
import { expect, onTestFinished } from 'vitest';
import { COMMAND } from './sandbox.ts';

export const KEYS = {
  enter: '\r',
  escape: '\x1b',
  backspace: '\x7f',
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
  left: '\x1b[D',
  shiftTab: '\x1b[Z',
  ctrl: (letter) => String.fromCharCode(letter.toUpperCase().charCodeAt(0) - 64),
};

/** A dialog that opens by itself takes no answer for its first 400 ms. */
const DIALOG_SETTLE_MS = 600;

/** The built command on a real pseudo-terminal, read through a terminal emulator. Only with `auto` does it start in that mode. */
export function openTerminal(
  sandbox,
  args = [],
  { columns = 80, rows = 24, env = {}, command = COMMAND, auto = false } = {},
) {
  const managed = join(sandbox.root, 'without-auto');
  sandbox.write({ [join(managed, 'managed-settings.json')]: { permissions: { disableAutoMode: 'disable' } } });
  const mode = auto ? {} : { MINI_AGENT_MANAGED_DIR: managed };
  const emulator = new xterm.Terminal({ cols: columns, rows, scrollback: 20_000, allowProposedApi: true });
  const variables = Object.entries({ ...mode, ...sandbox.env, TERM: 'xterm-256color', ...env }).filter(
    ([, value]) => value !== undefined,
  );
  const pty = spawn(command, args, { cols: columns, rows, cwd: sandbox.project, env: Object.fromEntries(variables) });
  const lines = (from) => {
    const buffer = emulator.buffer.active;
    return Array.from({ length: buffer.length - from }, (_, row) =>
      buffer.getLine(from + row).translateToString(true),
    ).join('\n');
  };
  const terminal = {
    pty,
    emulator,
    /** Every byte that the program wrote. */
    raw: '',
    exited: new Promise((done) => pty.onExit(({ exitCode }) => done(exitCode))),
    screen: () => lines(emulator.buffer.active.baseY),
    /** The scrollback and the screen. */
    text: () => lines(0),
    type: (keys) => pty.write(keys),
    waitFor: (wanted) => expect.poll(terminal.text).toMatch(wanted),
    /** Types a line, and presses Enter once it shows. */
    async submit(line) {
      // Until the input box is there, the terminal itself echoes keys.
      await terminal.waitFor('❯');
      const shown = () => terminal.text().split(line.slice(0, 30)).length;
      const before = shown();
      pty.write(line);
      await expect.poll(shown).toBeGreaterThan(before);
      pty.write('\r');
    },
    /** The scrollback and the screen as a selection would copy them: rows that the terminal wrapped are joined. */
    copied() {
      const buffer = emulator.buffer.active;
      const rows = Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row));
      return rows.map((row) => (row.isWrapped ? '' : '\n') + row.translateToString(true)).join('');
    },
    /** Waits for the input box and the whole start-up screen. */
    ready: () => terminal.waitFor(/(lists commands|No API key)[^]*❯/),
    /** Waits for a dialog that shows `wanted`, and presses `keys` once it takes them. */
    async answer(wanted, keys, settleMs = DIALOG_SETTLE_MS) {
      await expect.poll(terminal.screen).toMatch(wanted);
      await sleep(settleMs);
      pty.write(keys);
    },
    resize(newColumns, newRows) {
      emulator.resize(newColumns, newRows);
      pty.resize(newColumns, newRows);
    },
  };
  pty.onData((data) => {
    terminal.raw += data;
    emulator.write(data);
  });
  onTestFinished(() => pty.kill('SIGKILL'));
  return terminal;
}
