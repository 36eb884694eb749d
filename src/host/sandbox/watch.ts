import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Confinement } from '../../core/sandbox.ts';
import { childPath, entriesOf, foldersDownTo, stampOf } from '../files.ts';
import { type GitFolders } from '../git-folders.ts';
import { stagedRepositories } from './git-index.ts';
import type { HistoryCopy } from './history.ts';
import { Kept } from './kept.ts';
import { worktreesOf } from './repositories.ts';
import { type Accepts, Sweeper } from './sweep.ts';
import { historyIn, noteUnchecked, repairUnchecked, repairWithoutHead } from './unchecked.ts';

const MAX_LISTED = 200_000;
const NOT_ENTERED = /^(\.git|node_modules|\.venv|__pycache__|target)$/;

/** For the folders that no checkpoint looks at, and for the times when none does. */
export function listPaths(
  folders: readonly string[],
  isWanted = (_path: string): boolean => true,
  limit = MAX_LISTED,
): string[] {
  const [queue, paths] = [[...folders], [] as string[]];
  let count = 0;
  for (const folder of queue) {
    for (const entry of count < limit ? entriesOf(folder) : []) {
      count++;
      const path = childPath(folder, entry.name);
      if (isWanted(path)) paths.push(path);
      if (entry.isDirectory() && !NOT_ENTERED.test(entry.name)) queue.push(path);
    }
  }
  return paths;
}

export interface Findings {
  onSwept(paths: string[]): void;
  onRepaired(gitFolder: string): void;
}

/** Undoes what no mount can prevent: a guarded path that is made anew, and damage to a git folder. */
export class Watch {
  /** Paths that may appear while confined programs run. */
  readonly approved = new Set<string>();
  readonly kept: Kept;
  readonly #sweepers = new Map<string, Sweeper>();
  readonly #histories = new Map<string, HistoryCopy>();
  /** The paths of the notes on these. */
  readonly #unchecked: string[] = [];
  readonly #staged = new Map<string, { stamp: string; entries: Promise<string[]> }>();
  /** Those whose programs may still be running. */
  readonly #live = new Set<Sweeper>();

  constructor(
    /** This project's place for copies. */
    readonly folder: string,
    readonly findings: Findings,
    readonly bytesWritten: (folders: string[]) => number | undefined,
  ) {
    this.kept = new Kept(join(folder, 'taken'));
  }

  get isLive(): boolean {
    return this.#live.size > 0;
  }

  /** The guarded paths that are the user's. */
  get accepted(): string[] {
    return [...this.#live].flatMap((sweeper) => [...sweeper.accepted]);
  }

  /** Before a command, which can also write in `scratch`. Returns a sweep of the paths that a later look finds. */
  begin(
    confinement: Confinement,
    paths: readonly string[],
    repositories: GitFolders[],
    scratch: string[],
  ): (later: readonly string[]) => void {
    for (const folder of confinement.folders) this.approved.add(join(folder, '.claude/worktrees'));
    const sweeper = this.#sweepers.get(confinement.key) ?? new Sweeper(confinement, this.kept, this.approved);
    this.#sweepers.set(confinement.key, sweeper);
    for (const folder of scratch) sweeper.scratch.add(folder);
    if (this.isLive) this.check();
    this.#sweep(sweeper, paths, 'rest');
    this.#live.add(sweeper);
    for (const git of repositories) this.#historyOf(git, repositories).save();
    return (later) => this.#sweep(sweeper, later);
  }

  /** The parts of their git folders that are too large to copy, and so must be read-only. */
  uncopied(repositories: GitFolders[]): string[] {
    return repositories.flatMap((git) => this.#historyOf(git, repositories).uncopied);
  }

  /** The `.git` of each repository that these have staged, and of their worktrees. An index is read only when it has changed. */
  async linked(repositories: GitFolders[]): Promise<string[]> {
    const lists = repositories.map((git) => {
      const [stamp, known] = [stampOf(join(git.own, 'index')), this.#staged.get(git.own)];
      const entries = known?.stamp === stamp ? known.entries : stagedRepositories(git);
      this.#staged.set(git.own, { stamp, entries });
      return entries;
    });
    return [...(await Promise.all(lists)).flat(), ...repositories.flatMap(worktreesOf).map(({ entry }) => entry)];
  }

  /** Quick: only the top of each folder, and the repositories that are known. */
  sweep(): void {
    for (const sweeper of this.#live) {
      sweeper.activity.record(this.bytesWritten(sweeper.confinement.folders));
      this.#sweep(sweeper, []);
    }
  }

  /** After a command, or while one may be running. */
  check(): void {
    this.#repair(false);
    this.sweep();
  }

  /** Nothing confined runs any more. `walks` is for when no checkpoint will look at what it has left. */
  rest(walks: boolean): void {
    if (walks) this.check();
    if (walks) for (const sweeper of this.#live) this.#sweep(sweeper, listPaths(sweeper.confinement.folders));
    this.#live.clear();
  }

  /** Takes all that is there for the user's own. */
  accept(): void {
    for (const sweeper of this.#live) sweeper.sweep(listPaths(sweeper.confinement.folders), 'all');
  }

  /** Puts back what was last moved away from `path`, which the user says is theirs. Throws where it cannot. */
  restore(path: string): void {
    this.writeForUser([path], () => this.kept.restore(path));
  }

  /** What `write` puts at `paths` is not taken for a command's. */
  writeForUser(paths: string[], write: () => void): void {
    this.sweep();
    write();
    for (const sweeper of this.#sweepers.values()) sweeper.sweep(paths.flatMap(foldersDownTo), 'all');
  }

  /** Between turns the user may rightly remove what was copied, so the next turn starts afresh. */
  endTurn(): void {
    this.#repair(true);
    if (this.isLive) return;
    this.#histories.clear();
    for (const note of this.#unchecked.splice(0)) rmSync(note, { force: true });
  }

  #historyOf(git: GitFolders, all: GitFolders[]): HistoryCopy {
    const known = this.#histories.get(git.own);
    if (known) return known;
    // Before the copy follows the damage.
    if (this.#histories.size === 0) for (const folder of repairUnchecked(this.folder)) this.findings.onRepaired(folder);
    if (repairWithoutHead(this.folder, git)) this.findings.onRepaired(git.own);
    const history = historyIn(this.folder, git, all);
    this.#histories.set(git.own, history);
    this.#unchecked.push(noteUnchecked(this.folder, git));
    return history;
  }

  #repair(thorough: boolean): void {
    for (const [folder, history] of this.#histories) {
      if (history.repair(thorough)) this.findings.onRepaired(folder);
      history.save();
    }
  }

  #sweep(sweeper: Sweeper, paths: readonly string[], accepts: Accepts = 'sure'): void {
    const moved = sweeper.sweep(paths, accepts);
    if (moved.length > 0) this.findings.onSwept(moved);
  }
}
