import { readFileSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { isInside, namesIn, statOf } from '../host/files.ts';
import { appendPrivate } from '../host/private-files.ts';
import { signalAll } from '../host/process-tree.ts';
import { isGarbled } from '../host/raw-names.ts';
import type { NameChange } from './name-changes.ts';
import type { Site } from './site.ts';
import { identityOf } from './version.ts';

/** When and where one call may have changed files. */
export interface Period {
  id: string;
  from: number;
  /** Absent while it runs. */
  to?: number;
  /** The files that a tool names. */
  files: string[];
  /** Where a command or a hook may change anything. */
  folders: string[];
  /** Not told to other conversations. */
  command?: string;
  /** All that the command can write, if that is known. */
  targets?: string[];
}

const RECORD_LIFE_MS = 24 * 3600 * 1000;

export function reaches({ files, folders }: Period, path: string): boolean {
  return files.includes(path) || folders.some((folder) => isInside(folder, path));
}

/** A command also makes the folders above what it writes. */
export function couldWrite({ targets }: Period, path: string): boolean {
  return targets?.some((target) => isInside(target, path) || isInside(path, target) || isGarbled(target)) ?? true;
}

function activityFolder({ stateDir }: Site): string {
  return join(stateDir, 'activity');
}

/** Tells the other conversations, at a call's start and again at its end. */
export function announce(site: Site, { id, from, to, files, folders }: Period): void {
  const line = JSON.stringify({ id, from, to, files, folders });
  appendPrivate(join(activityFolder(site), `${process.pid}-${basename(site.folder)}`), `${line}\n`);
}

/** The calls of other conversations that have run at some time after `since`. */
export function otherCalls(site: Site, since: number): Period[] {
  const calls = new Map<string, Period>();
  for (const name of namesIn(activityFolder(site)).filter((name) => !name.endsWith(basename(site.folder)))) {
    const path = join(activityFolder(site), name);
    const written = statOf(path)?.mtimeMs ?? 0;
    const isAlive = signalAll([Number.parseInt(name, 10)], 0);
    if (!isAlive && written < Date.now() - RECORD_LIFE_MS) rmSync(path, { force: true });
    if (!isAlive && written < since) continue;
    for (const line of attempt(() => readFileSync(path, 'utf8').split('\n')) ?? []) {
      const call = attempt(() => JSON.parse(line) as Period);
      if (call) calls.set(call.id, { ...call, to: call.to ?? (isAlive ? Infinity : written) });
    }
  }
  return [...calls.values()].filter(({ to = Infinity }) => to > since);
}

/**
 * The latest time at which a path can have changed. A deletion leaves its time on the nearest folder that is left, and
 * a move on the folder that was moved and on the one that took it in.
 */
export function changedAt(path: string, made: Set<string>, nameChanges?: Map<string, NameChange>): number {
  const [stats, above, seen] = [statOf(path), dirname(path), nameChanges?.get(path)];
  const notedAt = seen?.identity === (stats && identityOf(stats)) ? seen?.at : undefined;
  if (!stats) return notedAt ?? changedAt(above, made, nameChanges);
  const isNewFolder = stats.isDirectory() && made.has(path);
  const own = isNewFolder ? Math.min(stats.ctimeMs, notedAt ?? statOf(above)?.ctimeMs ?? Infinity) : stats.ctimeMs;
  return made.has(above) ? Math.max(own, changedAt(above, made, nameChanges)) : own;
}
