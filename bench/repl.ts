import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from '@lydell/node-pty';
import xterm from '@xterm/headless';

const SIZE = { cols: 100, rows: 30 };
const BRACKETED_PASTE_ON = '\x1b[?2004h';

/** An agent's REPL on a pseudo-terminal. Each wait resolves to the time when it ended. */
export function openRepl(agent, sandbox, extraArgs) {
  const emulator = new xterm.Terminal({ ...SIZE, allowProposedApi: true });
  const env = { ...sandbox.env, ...agent.env, TERM: 'xterm-256color' };
  const startedAt = performance.now();
  const pty = spawn(agent.command, [...agent.args, ...extraArgs], { ...SIZE, cwd: sandbox.project, env });
  const exited = new Promise((done) => pty.onExit(done));
  let onScreen = () => {};
  let tookKeyboard = false;
  emulator.onData((reply) => pty.write(reply));
  pty.onData((data) => {
    tookKeyboard ||= data.includes(BRACKETED_PASTE_ON);
    emulator.write(data, () => onScreen());
  });
  const screen = () => {
    const buffer = emulator.buffer.active;
    return Array.from({ length: SIZE.rows }, (_, row) =>
      buffer.getLine(buffer.baseY + row).translateToString(true),
    ).join('\n');
  };
  const until = (condition) =>
    new Promise((done, fail) => {
      const timer = setTimeout(() => fail(new Error(`${agent.name} is stuck at:\n${screen()}`)), 120_000);
      onScreen = () => {
        if (!condition()) return;
        clearTimeout(timer);
        done(performance.now());
      };
      onScreen();
    });
  const shows = (text) => until(() => screen().includes(text));
  return {
    startedAt,
    shows,
    type: (keys) => pty.write(keys),
    /** Until a typed key shows. Typing starts once the terminal no longer echoes by itself. */
    async ready() {
      await until(() => tookKeyboard);
      const typing = setInterval(() => pty.write('§'), 5);
      pty.write('§');
      return shows('§').finally(() => clearInterval(typing));
    },
    async submit() {
      await sleep(500);
      pty.write('\r');
      return performance.now();
    },
    cpuMs() {
      const [user, system] = readFileSync(`/proc/${pty.pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
      return (Number(user) + Number(system)) * 10;
    },
    peakMb: () => Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pty.pid}/status`, 'utf8'))[1]) / 1024,
    async close() {
      pty.kill('SIGTERM');
      const timer = setTimeout(() => pty.kill('SIGKILL'), 3000);
      await exited;
      clearTimeout(timer);
    },
  };
}
