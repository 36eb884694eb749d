import { once } from 'node:events';
import { closeSync, existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Options, ResultPromise, Subprocess } from 'execa';
import { within } from '../core/abort.ts';
import { MB } from '../core/size.ts';
import { millisecondsIn } from '../core/switches.ts';
import { loadExeca, UNMANAGED } from './execa.ts';
import { openPipe } from './process-pipe.ts';
import { endTree, signalAll, treeOf, watchTree } from './process-tree.ts';
import { followTerminalJob, TERMINAL_JOB, type TerminalLender } from './terminal-job.ts';

export interface ProcessRun {
  cwd: string;
  env: Record<string, string | undefined>;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Without it, stdin is at its end from the start. */
  input?: string | Promise<string>;
  /** Sees all output as it comes. */
  onOutput?(chunk: Buffer, stream: 'stdout' | 'stderr'): void;
  /** How much of the start of each stream the result keeps. */
  keepBytes?: number;
  /** Gives the program a stdout that it can also open as `/dev/stdout`. */
  realPipe?: boolean;
  /** The program keeps our terminal, and is lent it if it turns to it. */
  terminal?: TerminalLender;
}

export interface ProcessExit {
  /** As a shell reports it: 128 plus the signal's number for a killed process. */
  code: number;
  stdout: string;
  stderr: string;
  timedOut: boolean;
  aborted: boolean;
  /** What the command left running. It ends with the agent at the latest. */
  leftover?: { done: Promise<void>; stop(): void };
}

export const ABORTED: ProcessExit = { code: 130, stdout: '', stderr: '', timedOut: false, aborted: true };

const KEEP_BYTES = 16 * MB;

/** How long output may still arrive after the exit, when something left running holds the pipes open. */
const DRAIN_MS = 100;
/** What is left running may print this much more, unread, before its pipe is closed. */
const DISCARD_BYTES = 64 * MB;

/** Bash would read `~/.bashrc` when given input, which it takes for a remote login. */
export const BASH_FLAGS = ['--norc', '-c'];

export function runShell(command: string, run: ProcessRun): Promise<ProcessExit> {
  return runProcess('bash', [...BASH_FLAGS, command], run);
}

/**
 * Runs a program in a session of its own, with no terminal. A timeout or an abort ends its whole tree.
 * Rejects only when the program cannot start.
 */
export async function runProcess(file: string, args: string[], run: ProcessRun): Promise<ProcessExit> {
  if (run.signal?.aborted) return ABORTED;
  const pipe = run.realPipe ? openPipe() : undefined;
  const { child, leader, treeEnded, show, end } = await starterFor(run)(file, args, run, {
    stdin: run.input === undefined ? 'ignore' : 'pipe',
    // Execa's types know only the lowest descriptors.
    stdout: (pipe?.writer as 1 | undefined) ?? 'pipe',
  })
    .catch((error: unknown) => {
      pipe?.reader.destroy();
      throw error;
    })
    .finally(() => pipe && closeSync(pipe.writer));
  const stdout = collect((pipe?.reader ?? child.stdout) as Socket, 'stdout', run, show);
  const stderr = collect(child.stderr as Socket, 'stderr', run);
  // A program need not read its input.
  child.stdin?.on('error', () => {});
  void Promise.resolve(run.input).then((input) => child.stdin?.end(input));

  const { code, stopped } = await awaitExit(child, leader, run);
  const drained = await within(DRAIN_MS, Promise.all([stdout.closed, stderr.closed]));
  child.stdin?.destroy();
  end();
  // Looking through all processes is slow, so it waits for a sign: a pipe still open, or a group still there.
  const lingers = (!drained || signalAll([-leader], 0)) && !stopped && treeOf([leader]).length > 0;
  return {
    code,
    stdout: stdout.finish(),
    stderr: stderr.finish(),
    timedOut: stopped === 'timeout',
    aborted: stopped === 'abort',
    leftover: lingers ? { done: treeEnded, stop: () => void endTree(leader) } : undefined,
  };
}

interface Started {
  child: Subprocess;
  leader: number;
  treeEnded: Promise<void>;
  /** For a program on the terminal: takes its output, and is told of its end. */
  show?(output: Buffer): void;
  end(): void;
}

function starterFor({ terminal: lender }: ProcessRun): typeof startProcess {
  if (!lender) return startProcess;
  return async (file, args, { cwd, env }, streams) => {
    const stdio = [streams?.stdin, streams?.stdout, 'pipe', 'pipe'] as Options['stdio'];
    const child = loadExeca().execa('bash', ['--norc', '-c', TERMINAL_JOB, 'bash', file, ...args], {
      ...UNMANAGED,
      cwd,
      env,
      stdio,
    });
    const { group, ...job } = followTerminalJob((child.stdio as unknown[])[3] as Socket, lender);
    const leader = await group;
    return { ...job, child: child as Subprocess, leader, treeEnded: watchTree(leader) };
  };
}

/** Starts a program in a session of its own, whose tree ends with the agent at the latest. */
export async function startProcess(
  file: string,
  args: string[],
  { cwd, env }: Pick<ProcessRun, 'cwd' | 'env'>,
  streams: Pick<Options, 'stdin' | 'stdout'> = {},
): Promise<Started> {
  const child = loadExeca().execa(file, args, { ...UNMANAGED, ...streams, cwd, env, detached: true }) as ResultPromise;
  if (child.pid !== undefined) return { child, leader: child.pid, treeEnded: watchTree(child.pid), end() {} };
  const { code = '', originalMessage } = await child;
  const missing = existsSync(cwd) ? 'it was not found' : `the folder ${cwd} does not exist`;
  const why = { ENOENT: missing, E2BIG: 'the command is too long' }[code] ?? originalMessage;
  throw Object.assign(new Error(`Cannot start ${file}: ${why}.`), { code });
}

/** Execa would also wait for the pipes, which a server that the command left running holds open. */
async function awaitExit(
  child: Subprocess,
  leader: number,
  run: ProcessRun,
): Promise<{ code: number; stopped?: 'timeout' | 'abort' }> {
  let stopping: { why: 'timeout' | 'abort'; ending: Promise<void> } | undefined;
  const stop = (why: 'timeout' | 'abort'): void => {
    stopping ??= { why, ending: endTree(leader) };
  };
  const abort = (): void => stop('abort');
  const timer = run.timeoutMs && setTimeout(stop, millisecondsIn(run.timeoutMs), 'timeout');
  run.signal?.addEventListener('abort', abort);
  if (run.signal?.aborted) abort();
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  clearTimeout(timer);
  run.signal?.removeEventListener('abort', abort);
  await stopping?.ending;
  return { code: code ?? 128 + constants.signals[signal], stopped: stopping?.why };
}

interface Collector {
  closed: Promise<unknown>;
  /** Ends the collecting and gives the text. */
  finish(): string;
}

function collect(stream: Socket, name: 'stdout' | 'stderr', run: ProcessRun, show?: Started['show']): Collector {
  const kept: Buffer[] = [];
  let room = run.keepBytes ?? KEEP_BYTES;
  stream.on('data', (chunk: Buffer) => {
    if (room > 0) kept.push(chunk.subarray(0, room));
    room -= chunk.length;
    run.onOutput?.(chunk, name);
    show?.(chunk);
  });
  const finish = (): string => {
    // A server left running would die of a closed pipe at its next log line.
    const limit = stream.bytesRead + DISCARD_BYTES;
    stream.removeAllListeners('data').on('data', () => stream.bytesRead > limit && stream.destroy());
    if (!stream.destroyed) stream.unref();
    return Buffer.concat(kept).toString();
  };
  return { closed: new Promise((resolve) => stream.on('close', resolve)), finish };
}
