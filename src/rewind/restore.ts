import { chmodSync, mkdirSync, renameSync, rmdirSync, rmSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf, codeOf } from '../core/errors.ts';
import type { Journal } from './journal.ts';
import type { Step } from './plan.ts';
import { type Content, hasContent, isDirect, isSame, lookAt } from './version.ts';

export interface Restored {
  done: Step[];
  /** Path, then why it was left. */
  failed: Map<string, string>;
}

/** Carries out the steps, and records them at `time` as a checkpoint of their own, so that they can be undone. */
export function restore(journal: Journal, steps: Step[], time: number): Restored {
  const failed = new Map<string, string>();
  const pending = new Set(steps);
  const insideOut = steps.toReversed();
  /** Drops each step for which `act` throws or returns false. */
  function forEach(order: Step[], act: (step: Step) => boolean | void): void {
    for (const step of order.filter((step) => pending.has(step))) {
      try {
        if (act(step) === false) pending.delete(step);
      } catch (error) {
        pending.delete(step);
        failed.set(step.path, causeOf(error));
      }
    }
  }
  const record = (): void =>
    journal.save({ time, changes: [...pending].map(({ path, now, to }) => ({ path, before: now, after: to })) });

  forEach(steps, ({ path, now, to }) => {
    if (hasContent(to)) journal.content(to.hash);
    const current = lookAt(path, journal.keep);
    if (current.kind === 'omitted' || !isSame(current, now)) throw new Error('it changed after the preview');
  });
  try {
    record();
  } catch (error) {
    return { done: [], failed: new Map(steps.map(({ path }) => [path, causeOf(error)])) };
  }
  forEach(insideOut, clear);
  forEach(steps, (step) => put(step, journal));
  // Last, since a mode may shut a folder.
  forEach(insideOut, ({ path, to }) => (to.kind === 'folder' ? chmodSync(path, to.mode) : undefined));
  record();
  return { done: [...pending], failed };
}

/** Removes what must go or is in the way. A folder that still holds something stays. */
function clear({ path, now, to }: Step): boolean | void {
  if (hasContent(now) && !hasContent(to)) return unlinkSync(path);
  if (now.kind !== 'folder' || to.kind === 'folder') return;
  try {
    rmdirSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOTEMPTY' && to.kind === 'absent') return false;
    throw error;
  }
}

function put({ path, to }: Step, journal: Journal): void {
  if (to.kind === 'absent') return;
  if (!isDirect(path)) throw new Error('a folder on the way to it is now a link');
  mkdirSync(hasContent(to) ? dirname(path) : path, { recursive: true });
  if (hasContent(to)) replace(path, to, journal.content(to.hash));
}

/** By a rename, so that a kill leaves the old content or the new, and a link is replaced and not followed. */
function replace(path: string, { kind, mode }: Content, bytes: Buffer): void {
  const draft = join(dirname(path), `.mini-agent-rewind-${process.pid}`);
  try {
    if (kind === 'link') symlinkSync(bytes, draft);
    else {
      writeFileSync(draft, bytes, { flag: 'wx', mode: 0o600 });
      chmodSync(draft, mode);
    }
    renameSync(draft, path);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

export interface Outcome extends Restored {
  conflicts: Step[];
}
