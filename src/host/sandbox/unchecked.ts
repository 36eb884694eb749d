import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { childrenOf } from '../files.ts';
import type { GitFolders } from '../git-folders.ts';
import { shortHash } from '../hash.ts';
import { writePrivate } from '../private-files.ts';
import { isAlive, startTimeOf } from '../process-tree.ts';
import { HistoryCopy } from './history.ts';

// A run that is killed cannot repair what its command did to a git folder, so it leaves a note for the next one.
// `folder` is the sandbox's for the project.

interface Note {
  pid: number;
  startTime: number;
  git: GitFolders;
}

export function historyIn(folder: string, git: GitFolders, all: GitFolders[]): HistoryCopy {
  return new HistoryCopy(git, all, join(folder, 'git', `${basename(git.own)}-${shortHash(git.own)}`));
}

/** Returns the note's path, to be removed once the git folder has been checked. */
export function noteUnchecked(folder: string, git: GitFolders): string {
  const path = join(folder, 'unchecked', randomUUID());
  const note: Note = { pid: process.pid, startTime: startTimeOf(process.pid) ?? 0, git };
  writePrivate(path, JSON.stringify(note));
  return path;
}

/** Git never removes HEAD, so this needs no note, which a power cut may have lost. */
export function repairWithoutHead(folder: string, git: GitFolders): boolean {
  if (existsSync(join(git.common, 'HEAD'))) return false;
  const history = historyIn(folder, git, []);
  return existsSync(join(history.folder, 'HEAD')) && history.repairAfterKill();
}

/** Returns the git folders in which something was put back. */
export function repairUnchecked(folder: string): string[] {
  return childrenOf(join(folder, 'unchecked')).flatMap((path) => {
    const note = attempt(() => JSON.parse(readFileSync(path, 'utf8')) as Note);
    if (!note || isAlive(note.pid, note.startTime)) return [];
    const isRepaired = historyIn(folder, note.git, []).repairAfterKill();
    rmSync(path, { force: true });
    return isRepaired ? note.git.own : [];
  });
}
