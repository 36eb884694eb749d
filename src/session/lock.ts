import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../core/errors.ts';
import { writePrivate } from '../host/private-files.ts';
import { signalAll } from '../host/process-tree.ts';

// Each would-be writer leaves a file named after its process, then looks for a living rival's. No name is used
// twice, so clearing a dead process's file cannot race, and nothing has to be refreshed while the program idles.

export interface Lock {
  /** False once a process that could not see this one, such as one in another container, has taken over. */
  held(): boolean;
  release(): void;
}

class InUse extends Error {}

const CLAIM = /^writer-(\d+)-(\d+)-/;
const ATTEMPTS = 5;
const CLOCK_DRIFT_SECONDS = 120;

/** Tells a process from a later one with the same id: by its start on Linux, and elsewhere by the machine's. */
function startTimeOf(pid: number): number | undefined {
  if (process.platform !== 'linux') return Math.round(Date.now() / 1000 - uptime());
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ') ?? [];
    return fields[0] === 'Z' ? undefined : Number(fields[19]);
  } catch {
    return undefined;
  }
}

function isAlive(pid: number, startTime: number): boolean {
  if (process.platform === 'linux') return (startTimeOf(pid) ?? -1) === startTime;
  return signalAll([pid], 0) && Math.abs((startTimeOf(pid) ?? 0) - startTime) < CLOCK_DRIFT_SECONDS;
}

export function takeLock(folder: string): Lock {
  const own = `writer-${process.pid}-${startTimeOf(process.pid) ?? 0}-${randomUUID()}`;
  const path = join(folder, own);
  writePrivate(path, '');
  for (const name of readdirSync(folder)) {
    const [, pid, startTime] = CLAIM.exec(name) ?? [];
    if (!pid || name === own) continue;
    if (isAlive(Number(pid), Number(startTime))) {
      rmSync(path, { force: true });
      throw new InUse(`it is open in another mini-agent (process ${pid})`);
    }
    rmSync(join(folder, name), { force: true });
  }
  return { held: () => existsSync(path), release: () => rmSync(path, { force: true }) };
}

/** Two that ask at the same instant both step back, so each tries again after a random pause. */
export async function awaitLock(folder: string, remedy: string): Promise<Lock> {
  for (let attempt = 1; ; attempt++) {
    try {
      return takeLock(folder);
    } catch (error) {
      if (!(error instanceof InUse)) throw error;
      if (attempt === ATTEMPTS) throw new UsageError(`Cannot use that conversation: ${error.message}. ${remedy}`);
      await sleep(Math.random() * 40);
    }
  }
}
