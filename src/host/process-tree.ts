import { readdirSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { uptime } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../core/errors.ts';
import { loadExeca, SYSTEM, UNMANAGED } from './execa.ts';

// A child started with `detached` leads a session. Its tree is that session and all that descends from it,
// which is more than its process group: `timeout` and job control make groups of their own.
// Execa ends only the child itself, and nothing after a SIGKILL of the agent, so trees are ended here.

const GRACE_MS = 1000;
const SWEEP_MS = 1000;
const START_FIELD = 19;
const CLOCK_DRIFT_SECONDS = 120;

interface ProcessRow {
  pid: number;
  parent: number;
  session: number;
  group: number;
}

function processTable(): ProcessRow[] {
  const row = (...fields: unknown[]): ProcessRow => {
    const [pid = 0, parent = 0, session = 0, group = session] = fields.map(Number);
    return { pid, parent, session, group };
  };
  if (process.platform !== 'linux') {
    // This ps shows no session, so the group stands in for it.
    const lines = loadExeca().execaSync('ps', ['-A', '-o', 'pid=,ppid=,pgid='], SYSTEM).stdout.split('\n');
    return lines.map((line) => row(...line.trim().split(/\s+/)));
  }
  return readdirSync('/proc').flatMap((name) => {
    const [state, parent, group, session] = (/^\d+$/.test(name) && statFieldsOf(name)) || [];
    return state ? [row(name, parent, session, group)] : [];
  });
}

/** What Linux says of a living process, from its state on. */
function statFieldsOf(pid: number | string): string[] | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ', START_FIELD + 1);
  return fields?.[0] === 'Z' ? undefined : fields;
}

/** Tells a process from a later one with the same id: by its start on Linux, and elsewhere by the machine's. */
export function startTimeOf(pid: number): number | undefined {
  if (process.platform !== 'linux') return Math.round(Date.now() / 1000 - uptime());
  const fields = statFieldsOf(pid);
  return fields && Number(fields[START_FIELD]);
}

export function isAlive(pid: number, startTime: number): boolean {
  if (process.platform === 'linux') return startTimeOf(pid) === startTime;
  return signalAll([pid], 0) && Math.abs((startTimeOf(pid) ?? 0) - startTime) < CLOCK_DRIFT_SECONDS;
}

/** The living processes that are, descend from, or are in the session or group of one of `roots`. */
export function treeOf(roots: Iterable<number>, table = processTable()): number[] {
  const family = new Set(roots);
  for (let size = 0; size < family.size; ) {
    size = family.size;
    for (const { pid, parent, session, group } of table)
      if (family.has(parent) || family.has(session) || family.has(group)) family.add(pid);
  }
  return table.map(({ pid }) => pid).filter((pid) => family.has(pid));
}

/** False when none of them exists. A negative id names a group. */
export function signalAll(pids: number[], signal: NodeJS.Signals | 0): boolean {
  let reached = false;
  for (const pid of pids) {
    try {
      reached = process.kill(pid, signal);
    } catch {
      // It has already ended.
    }
  }
  return reached;
}

/** Asks the tree to end, so that programs can remove their lock files, and kills what is left a second later. */
export async function endTree(leader: number): Promise<void> {
  let living = treeOf([leader]);
  signalAll(living, 'SIGTERM');
  for (const deadline = Date.now() + GRACE_MS; living.length > 0 && Date.now() < deadline; ) {
    await sleep(15);
    living = treeOf([leader, ...living]);
  }
  signalAll([-leader, ...living], 'SIGKILL');
  forget([leader]);
}

// Like the children themselves, this list belongs to the process, whichever agent in it started them.
const watched = new Map<number, () => void>();
let sweep: NodeJS.Timeout | undefined;
let reaper: Socket | undefined;

/** Waits for its input to close, which even a SIGKILL of the agent brings about, and ends the last list it was sent. */
const REAPER = `while read -r line; do leaders=$line; done
for leader in $leaders; do kill -s KILL -- "-$leader"; pkill -KILL -s "$leader"; done`;

function tellReaper(): void {
  if (!reaper) {
    const child = loadExeca().execa('sh', ['-c', REAPER], {
      ...UNMANAGED,
      ...SYSTEM,
      detached: true,
      stdout: 'ignore',
      stderr: 'ignore',
    });
    for (const event of ['error', 'exit']) child.on(event, () => (reaper = undefined)).unref();
    reaper = (child.stdin as Socket | undefined)?.on('error', () => {}).unref();
  }
  reaper?.write(`${[...watched.keys()].join(' ')}\n`);
}

function killWatched(): void {
  signalAll(treeOf(watched.keys()), 'SIGKILL');
  reaper?.write('\n');
}

/** A finished tree is forgotten soon, since its id may be given to a stranger. */
function forgetFinished(): void {
  const leaderless = [...watched.keys()].filter((leader) => !signalAll([leader], 0));
  if (leaderless.length === 0) return;
  const table = processTable();
  forget(leaderless.filter((leader) => treeOf([leader], table).length === 0));
}

function forget(leaders: number[]): void {
  for (const leader of leaders) {
    watched.get(leader)?.();
    watched.delete(leader);
  }
  tellReaper();
  if (watched.size > 0) return;
  clearInterval(sweep);
  sweep = undefined;
  process.off('exit', killWatched);
}

/** Makes the tree of a `detached` child end with this process. Resolves once the tree is seen to have ended. */
export function watchTree(leader: number): Promise<void> {
  if (!sweep) process.on('exit', killWatched);
  sweep ??= setInterval(forgetFinished, SWEEP_MS).unref();
  return new Promise((ended) => {
    watched.set(leader, ended);
    tellReaper();
  });
}
