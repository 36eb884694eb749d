import { readdirSync, readFileSync, type Stats, statfsSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../../core/errors.ts';
import { statOf } from '../files.ts';

/** A file's time comes from a coarser clock. */
export const CLOCK_SLACK_MS = 20;
/** Ext4, XFS, Btrfs and F2FS. Elsewhere only the count that includes pipes and sockets can be relied on. */
const COUNTS_DISK_WRITES = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010];
/** A child that ends meanwhile spoils a count, and without one the user's new files would pass for the sandbox's. */
const MAX_COUNTS = 10;

/**
 * The bytes that the processes in `proc`, and the children that they have waited for, have written. Undefined unless
 * all `commands` still run, since one that ends takes its count with it.
 */
export function bytesWritten(proc: string, commands: number, folders: readonly string[]): number | undefined {
  for (let tries = 0; tries < MAX_COUNTS; tries++) {
    const bytes = countOnce(proc, commands, folders);
    if (bytes !== undefined) return bytes;
  }
  return undefined;
}

function countOnce(proc: string, commands: number, folders: readonly string[]): number | undefined {
  return attempt(() => {
    const onDisk = folders.every((folder) => COUNTS_DISK_WRITES.includes(statfsSync(folder).type));
    const field = onDisk ? /^write_bytes: (\d+)/m : /^wchar: (\d+)/m;
    const pids = readdirSync(proc).filter(Number);
    const read = (pid: string, name: string): string => readFileSync(`${proc}/${pid}/${name}`, 'utf8');
    const startedOutside = pids.filter((pid) => pid !== '1' && /^PPid:\s0$/m.test(read(pid, 'status')));
    if (startedOutside.length !== commands) return undefined;
    return pids.reduce((sum, pid) => sum + Number(field.exec(read(pid, 'io'))?.[1]), 0);
  });
}

/** From then on, a new file's time is later than all that has been recorded. It touches `folder` to read that clock. */
export async function untilFileClockPasses(folder: string): Promise<void> {
  const time = Date.now() + 1;
  while (Date.now() < time + CLOCK_SLACK_MS && (statOf(folder)?.ctimeMs ?? 0) <= time) {
    await sleep(1);
    attempt(() => utimesSync(folder, new Date(), new Date()));
  }
}

export type Author = 'sandbox' | 'user' | 'nobody' | undefined;

/** When confined programs may have written. The system records no file's author, so this tells theirs from the user's. */
export class Activity {
  readonly #since = Date.now() - CLOCK_SLACK_MS;
  readonly #periods: { from: number; to: number }[] = [];
  #until = 0;
  #written: number | undefined;

  /** Called often while they run. Without a count, they may have written ever since the last call. */
  record(written: number | undefined): void {
    const [from, last] = [this.#until - CLOCK_SLACK_MS, this.#periods.at(-1)];
    this.#until = Date.now() + 1;
    if (written === undefined || written !== this.#written) {
      if (last && last.to >= from) last.to = this.#until;
      else this.#periods.push({ from, to: this.#until });
    }
    this.#written = written;
  }

  /** `nobody` has written in it yet: a folder or an empty file. Undefined where it is too early to tell. */
  authorOf(stats: Stats): Author {
    const { ctimeMs, birthtimeMs } = stats;
    if (ctimeMs < this.#since) return 'user';
    if (ctimeMs > this.#until) return undefined;
    // A link or a new name takes no write, so the file's whole life counts.
    if (stats.isSymbolicLink() || this.#periods.some(({ from, to }) => from <= ctimeMs && birthtimeMs <= to))
      return 'sandbox';
    if (ctimeMs > this.#until - CLOCK_SLACK_MS) return undefined;
    return stats.isFile() && stats.size > 0 ? 'user' : 'nobody';
  }
}
