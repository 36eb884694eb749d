import { cpSync, readlinkSync, rmdirSync, rmSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { attempt, succeeds } from '../../core/errors.ts';
import type { Confinement } from '../../core/sandbox.ts';
import { childrenOf, isInside, isInsideAny, readText, realPath, statOf } from '../files.ts';
import { configLines, isHarmlessKey } from '../git-config.ts';
import { gitFoldersOf } from '../git-folders.ts';
import { makePrivateFolder } from '../private-files.ts';
import { Activity, type Author } from './activity.ts';
import type { Kept } from './kept.ts';
import { GIT_GUARDED, isGitFolder, modulesIn } from './repositories.ts';

/** Which paths are taken for the user's: those that surely are, all that are not the sandbox's, or all. */
export type Accepts = 'sure' | 'rest' | 'all';

/**
 * A mount needs something to sit on, and a placeholder would show in the project. So a guarded path that is missing
 * can be made, and is moved away afterwards.
 */
export class Sweeper {
  readonly activity = new Activity();
  readonly accepted = new Set<string>();
  /** Where commands can write besides: their /tmp and the caches. A `.git` file may point there. */
  readonly scratch = new Set<string>();
  /** Each by its folder's inode and its name, which an editor's save keeps and a swapped folder does not. */
  readonly #acceptedKeys = new Set<string>();
  readonly #acceptedSettings = new Set<string>();
  readonly #repositories = new Set<string>();
  /** Made while nothing confined wrote, so each file in them is judged by itself. */
  readonly #mixedFolders = new Set<string>();
  #accepts: Accepts = 'sure';
  #moved: string[] = [];

  constructor(
    readonly confinement: Confinement,
    /** Where planted files go. */
    readonly kept: Kept,
    /** What the user has approved, or this program writes. */
    readonly approved: ReadonlySet<string>,
  ) {}

  /** Looks at the top of each writable folder, and at `paths`. Returns what it has moved away. */
  sweep(paths: Iterable<string>, accepts: Accepts): string[] {
    const { confinement } = this;
    this.#accepts = accepts;
    this.#moved = [];
    for (const path of new Set([...confinement.writable.flatMap(childrenOf), ...confinement.named, ...paths])) {
      if (!this.#isWritable(path)) continue;
      if (path.endsWith('/.git')) this.#repositories.add(path);
      else if (path.endsWith('/HEAD') && isGitFolder(dirname(path))) this.#repositories.add(dirname(path));
      else if (
        confinement.isGuarded(path) &&
        (confinement.writable.includes(dirname(path)) || !confinement.isGuarded(dirname(path)))
      )
        this.#check(path);
    }
    for (const entry of this.#repositories) this.#checkRepository(entry);
    return this.#moved;
  }

  #isWritable(path: string): boolean {
    return this.confinement.writable.some(
      (folder) => path.startsWith(`${folder}/`) && !path.includes('/.claude/worktrees/', folder.length),
    );
  }

  #authorOf(stats: Stats): Author {
    const author = this.#accepts === 'all' ? 'user' : this.activity.authorOf(stats);
    return this.#accepts === 'rest' && author !== 'sandbox' ? 'user' : author;
  }

  /** Accepts it, if it is the user's. */
  #judge(path: string, stats: Stats): Author {
    const target = stats.isSymbolicLink() ? attempt(() => readlinkSync(path)) : '';
    const key = `${attempt(() => statSync(dirname(path)).ino)}/${basename(path)}/${target}`;
    if (this.#acceptedKeys.has(key)) return 'user';
    const author = this.approved.has(path) ? 'user' : this.#authorOf(stats);
    if (author === 'user') this.#acceptedKeys.add(key);
    if (author === 'user' && !target) this.accepted.add(path);
    return author;
  }

  #check(path: string): void {
    const stats = statOf(path);
    if (!stats) return;
    const author = this.#judge(path, stats);
    if (author === 'user') return;
    const identity = `${stats.ino} ${stats.birthtimeMs}`;
    if (author === 'nobody' && stats.isDirectory()) this.#mixedFolders.add(identity);
    const isMixed = this.#mixedFolders.has(identity);
    if (!isMixed && author !== 'sandbox') return;
    if (!stats.isDirectory() || !(isMixed || [...this.approved].some((one) => isInside(path, one))))
      return this.#moveAway(path);
    for (const child of childrenOf(path)) this.#check(child);
    if (!isMixed) attempt(() => rmdirSync(path));
  }

  /** A new repository stays, without whatever would make git run a program. */
  #checkRepository(entry: string): void {
    const git = gitFoldersOf(entry);
    if (!git) return;
    for (const folder of new Set([git.own, git.common, ...modulesIn(git.own)])) {
      const [config = '', ownConfig = '', pointer = '', hooks = ''] = GIT_GUARDED.map((name) => join(folder, name));
      if (folder !== git.own || git.own === git.common) this.#check(pointer);
      for (const file of [config, ownConfig]) this.#checkConfig(file);
      const isLink = statOf(hooks)?.isSymbolicLink();
      for (const hook of isLink ? [hooks] : childrenOf(hooks)) if (!hook.endsWith('.sample')) this.#check(hook);
    }
  }

  /** Also in a known repository: when the user's git rewrites the file, running commands lose the mount on it. */
  #checkConfig(path: string): void {
    const stats = attempt(() => statSync(path, { throwIfNoEntry: false }));
    if (!stats?.isFile()) return;
    const lines = configLines(attempt(() => readText(path)) ?? '');
    const unknown = lines.filter(
      ({ key, value }) => key && !isHarmlessKey(key) && !this.#acceptedSettings.has(`${path} ${key}=${value}`),
    );
    const author = this.#authorOf(stats);
    if (author === 'user') for (const { key, value } of unknown) this.#acceptedSettings.add(`${path} ${key}=${value}`);
    else if (author === 'sandbox' && unknown.length > 0) {
      const harmless = lines.filter((line) => !unknown.includes(line)).map(({ line }) => line);
      this.#moveAway(path, harmless.join('\n'));
    }
  }

  #moveAway(path: string, replacement?: string): void {
    // Through a link, the path may name a file that no command could have made.
    const real = join(realPath(dirname(path)), basename(path));
    const isScratch = isInsideAny([...this.scratch], real);
    if (!this.#isWritable(real) && !isScratch && !real.includes('/.git/')) return;
    const copy = this.kept.placeFor(real);
    attempt(() => {
      makePrivateFolder(dirname(copy));
      cpSync(real, copy, { recursive: true, verbatimSymlinks: true });
    });
    if (!succeeds(() => rmSync(real, { recursive: true }))) return;
    if (replacement !== undefined) attempt(() => writeFileSync(real, replacement, { flag: 'wx' }));
    this.kept.note(path, copy);
    this.#moved.push(path);
  }
}
