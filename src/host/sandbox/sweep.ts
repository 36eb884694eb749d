import { cpSync, readlinkSync, rmdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Confinement } from '../../core/sandbox.ts';
import { attempt, childrenOf, isInside, readText, realPath, statOf, succeeds } from '../files.ts';
import { makePrivateFolder } from '../private-files.ts';
import { configLines, GIT_GUARDED, gitFoldersOf } from './repositories.ts';

/** A file's time comes from a coarser clock. */
const CLOCK_SLACK_MS = 20;

/**
 * A mount needs something to sit on, and a placeholder would show in the project. So a guarded path that is missing
 * can be made, and is moved away afterwards.
 */
export class Sweeper {
  /** Until when a confined program may have run. What is newer is the user's. */
  activeUntil = 0;
  readonly #since = Date.now() - CLOCK_SLACK_MS;
  /** Each by its folder's inode and its name, which an editor's save keeps and a swapped folder does not. */
  readonly #accepted = new Set<string>();
  readonly #acceptedSettings = new Set<string>();
  readonly #repositories = new Set<string>();
  #moved: string[] = [];

  constructor(
    readonly confinement: Confinement,
    /** Where planted files go. */
    readonly folder: string,
    /** What the user has approved, or this program writes. */
    readonly approved: ReadonlySet<string>,
  ) {}

  /** Looks at the top of each writable folder, and at `paths`. Returns what it has moved away. */
  sweep(paths: Iterable<string> = [], acceptsAll = false): string[] {
    const { confinement } = this;
    const until = acceptsAll ? 0 : this.activeUntil;
    this.#moved = [];
    for (const path of new Set([...confinement.writable.flatMap(childrenOf), ...confinement.named, ...paths])) {
      if (!this.#isWritable(path)) continue;
      if (path.endsWith('/.git')) this.#repositories.add(path);
      else if (
        confinement.isGuarded(path) &&
        (confinement.writable.includes(dirname(path)) || !confinement.isGuarded(dirname(path)))
      )
        this.#check(path, until);
    }
    for (const entry of this.#repositories) this.#checkRepository(entry, until);
    return this.#moved;
  }

  #isWritable(path: string): boolean {
    return this.confinement.writable.some(
      (folder) => path.startsWith(`${folder}/`) && !path.includes('/.claude/worktrees/', folder.length),
    );
  }

  #isNew(changedAt: number, until: number): boolean {
    return changedAt >= this.#since && changedAt <= until;
  }

  #check(path: string, until: number): void {
    const stats = statOf(path);
    if (!stats) return;
    const target = stats.isSymbolicLink() ? attempt(() => readlinkSync(path)) : '';
    const key = `${attempt(() => statSync(dirname(path)).ino)}/${basename(path)}/${target}`;
    if (this.#accepted.has(key)) return;
    if (this.approved.has(path) || !this.#isNew(stats.ctimeMs, until)) return void this.#accepted.add(key);
    if (!stats.isDirectory() || ![...this.approved].some((one) => isInside(path, one))) return this.#moveAway(path);
    for (const child of childrenOf(path)) this.#check(child, until);
    attempt(() => rmdirSync(path));
  }

  /** A new repository stays, without whatever would make git run a program. */
  #checkRepository(entry: string, until: number): void {
    const git = gitFoldersOf(entry);
    if (!git) return;
    const pointsAt = attempt(() => realPath(join(git.own, readText(join(git.own, 'commondir')).trim())));
    for (const folder of new Set([git.own, git.common])) {
      const [config = '', ownConfig = '', pointer = '', hooks = ''] = GIT_GUARDED.map((name) => join(folder, name));
      if (git.own === git.common && pointsAt) this.#check(pointer, until);
      for (const file of [config, ownConfig]) this.#checkConfig(file, until);
      const isLink = statOf(hooks)?.isSymbolicLink();
      for (const hook of isLink ? [hooks] : childrenOf(hooks)) if (!hook.endsWith('.sample')) this.#check(hook, until);
    }
  }

  /** Also in a known repository: when the user's git rewrites the file, running commands lose the mount on it. */
  #checkConfig(path: string, until: number): void {
    const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
    if (!stats?.isFile()) return;
    const lines = configLines(attempt(() => readText(path)) ?? '');
    const unknown = lines.filter(({ risk }) => risk && !this.#acceptedSettings.has(`${path} ${risk}`));
    if (!this.#isNew(stats.ctimeMs, until))
      for (const { risk } of unknown) this.#acceptedSettings.add(`${path} ${risk}`);
    else if (unknown.length > 0) {
      this.#moveAway(path);
      const kept = lines.filter((line) => !unknown.includes(line)).map(({ line }) => line);
      attempt(() => writeFileSync(path, kept.join('\n'), { flag: 'wx' }));
    }
  }

  #moveAway(path: string): void {
    // Through a link, the path may name a file that no command could have made.
    const real = join(realPath(dirname(path)), basename(path));
    if (!this.#isWritable(real) && !real.includes('/.git/')) return;
    const kept = join(this.folder, String(Date.now()), real);
    attempt(() => {
      makePrivateFolder(dirname(kept));
      cpSync(real, kept, { recursive: true, verbatimSymlinks: true });
    });
    if (succeeds(() => rmSync(real, { recursive: true }))) this.#moved.push(path);
  }
}
