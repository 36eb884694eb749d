import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt, UsageError } from '../core/errors.ts';
import { writePrivate } from '../host/private-files.ts';
import { isAlive, startTimeOf } from '../host/process-tree.ts';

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

export function takeLock(folder: string): Lock {
  const own = `writer-${process.pid}-${startTimeOf(process.pid) ?? 0}-${randomUUID()}`;
  const path = join(folder, own);
  const release = (): void => attempt(() => unlinkSync(path));
  writePrivate(path, '');
  for (const name of readdirSync(folder)) {
    const [, pid, startTime] = CLAIM.exec(name) ?? [];
    if (!pid || name === own) continue;
    if (isAlive(Number(pid), Number(startTime))) {
      release();
      throw new InUse(`it is open in another mini-agent (process ${pid})`);
    }
    attempt(() => unlinkSync(join(folder, name)));
  }
  return { held: () => existsSync(path), release };
}

/** Two that ask at the same instant both step back, so each tries again after a random pause. */
export async function awaitLock(folder: string, remedy: string): Promise<Lock> {
  for (let tries = 1; ; tries++) {
    try {
      return takeLock(folder);
    } catch (error) {
      if (!(error instanceof InUse)) throw error;
      if (tries === ATTEMPTS) throw new UsageError(`Cannot use that conversation: ${error.message}. ${remedy}`);
      await sleep(Math.random() * 40);
    }
  }
}
