import { join } from 'node:path';
import { statOf } from '../files.ts';
import { gitFolderOf, pendingAutostash } from '../git-folders.ts';
import { CLOCK_SLACK_MS } from './activity.ts';
import type { GitRun } from './git-trace.ts';

/** Runs git in the sandbox, and resolves to its output. */
type ConfinedGit = (args: string[], input?: string) => Promise<string>;

const NAMES_AT_ONCE = 500;
/** A stash's commit is made this long at most before the files are reset. */
const STASHING_MS = 10_000;

/** `discarded`: the files are back as the index has them, which is not how they may have been. */
type Result = 'taken-back' | 'discarded' | 'halfway';

/** What was there before the run. */
interface Earlier {
  paths: ReadonlySet<string>;
  autostash: string | undefined;
}

/**
 * Takes back what a git that stopped halfway has written, as far as it can. It leaves each file whose content git
 * does not hold. `runs` are all of the command's.
 */
export async function takeBack(run: GitRun, runs: GitRun[], git: ConfinedGit, earlier: Earlier): Promise<Result> {
  // `merge --abort` forgets the autostash first, and applies it only once the files are reset.
  if (run.name === 'merge' && earlier.autostash && !pendingAutostash(run.root))
    await git(['update-ref', 'MERGE_AUTOSTASH', earlier.autostash]);
  const tree = new StoppedTree(run, git, earlier.paths);
  // File times are too coarse to tell what a stash has brought back from what this run wrote.
  const applied = runs.filter((one) => one.appliesStash && one !== run && one.root === run.root);
  // The stash that a merge or rebase makes for itself holds no untracked file.
  const knowsNew = applied.every(({ isChild }) => isChild);
  const stash = await stashBefore(run, runs, git);
  if (!stash && run.name === 'stash' && !run.appliesStash)
    return (await tree.restoreOwnStash()) ? 'taken-back' : 'halfway';
  if (knowsNew) await tree.removeNew();
  if (stash) {
    await tree.restoreAutostash(stash);
    return knowsNew ? 'taken-back' : 'halfway';
  }
  if (applied.length > 0) return 'halfway';
  await tree.restoreIndexed();
  if (pendingAutostash(run.root)) return 'halfway';
  return run.discards ? 'discarded' : 'taken-back';
}

/** The working tree as a stopped git has left it. Names start at its root. */
class StoppedTree {
  constructor(
    readonly run: GitRun,
    readonly git: ConfinedGit,
    readonly earlier: ReadonlySet<string>,
  ) {}

  async removeNew(): Promise<void> {
    const untracked = await this.#list('ls-files', '--others', '--exclude-standard');
    await this.#inBatches(['clean', '-qf'], await this.#written(untracked));
  }

  async restoreIndexed(): Promise<void> {
    const changed = new Set(await this.#changed(await this.#list('ls-files', '--modified')));
    const unmerged = await this.#list('diff', '--name-only', '--diff-filter=U');
    // Without its markers, a conflict would look resolved.
    for (const name of unmerged) if (changed.delete(name)) await this.#inBatches(['checkout', '--merge'], [name]);
    await this.#inBatches(['checkout-index', '--force', '--index'], [...changed]);
  }

  async restoreAutostash({ id, from }: { id: string; from: number }): Promise<void> {
    const { name } = this.run;
    const names = await this.#differingFrom(id);
    await this.#restore(id, [...(await this.#written(names, from)), ...names.filter(this.#isMissing)]);
    // Nothing of it has begun, and its autostash joins the list of stashes.
    if (name === 'rebase' || name === 'merge') await this.git([name, '--quit']);
  }

  /** For a `git stash` that could not reset the files. False if it had stored nothing. */
  async restoreOwnStash(): Promise<boolean> {
    const madeAt = Number(await this.git(['log', '-1', '--format=%ct', 'refs/stash'])) * 1000;
    if (!(madeAt > this.run.from - STASHING_MS && madeAt <= this.run.to)) return false;
    await this.#restore('refs/stash', await this.#changed(await this.#differingFrom('refs/stash')));
    const untracked = await this.#list('ls-tree', '-r', '--name-only', 'refs/stash^3');
    await this.#restore('refs/stash^3', untracked.filter(this.#isMissing));
    return true;
  }

  #pathOf(name: string): string {
    return join(this.run.root, name);
  }

  readonly #isMissing = (name: string): boolean => !statOf(this.#pathOf(name));

  async #list(command: string, ...args: string[]): Promise<string[]> {
    const names = (await this.git([command, '-z', ...args])).split('\0');
    return names.filter((name) => name && !this.run.blocked.includes(this.#pathOf(name)));
  }

  #differingFrom(commit: string): Promise<string[]> {
    return this.#list('diff', '--name-only', '--no-renames', commit);
  }

  #restore(commit: string, names: string[]): Promise<void> {
    return this.#inBatches(['restore', `--source=${commit}`], names);
  }

  async #inBatches(args: string[], names: string[]): Promise<void> {
    for (let at = 0; at < names.length; at += NAMES_AT_ONCE)
      await this.git(['--literal-pathspecs', ...args, '--', ...names.slice(at, at + NAMES_AT_ONCE)]);
  }

  async #changed(names: string[]): Promise<string[]> {
    const removed = names.filter((name) => this.#isMissing(name) && this.earlier.has(this.#pathOf(name)));
    return [...(await this.#written(names)), ...removed];
  }

  /** Those that were written while git ran, or from `since` on, with a content that it holds. */
  async #written(names: string[], since = Infinity): Promise<string[]> {
    const from = Math.min(this.run.from, since) - CLOCK_SLACK_MS;
    const written = names.filter((name) => {
      const stats = statOf(this.#pathOf(name));
      const at = stats?.isFile() && !/^"|\n/.test(name) ? stats.ctimeMs : 0;
      return at >= from && at <= this.run.to + 1;
    });
    if (written.length === 0) return [];
    const ids = await this.git(['hash-object', '--stdin-paths'], `${written.join('\n')}\n`);
    const kinds = (await this.git(['cat-file', '--batch-check=%(objecttype)'], ids)).split('\n');
    return written.filter((_, at) => kinds[at] === 'blob');
  }
}

/** The commit that has the files as they were, where they were stashed for this run and HEAD has not moved since. */
async function stashBefore(
  run: GitRun,
  runs: GitRun[],
  git: ConfinedGit,
): Promise<{ id: string; from: number } | undefined> {
  const own = runs.filter(({ root }) => root === run.root);
  const made = own.findLast(({ createsStash, from }) => createsStash && from <= run.to);
  const applied = own.filter(({ appliesStash, from }) => appliesStash && made && from >= made.from);
  // Only the run's own autostash may have been applied already.
  if (!made || applied.some(({ id }) => !id.startsWith(`${run.id}/`))) return undefined;
  const folder = gitFolderOf(run.root);
  if (['rebase-merge', 'rebase-apply'].some((name) => statOf(join(folder, name, 'head-name')))) return undefined;
  const named = pendingAutostash(run.root) ?? applied[0]?.commit ?? 'refs/stash';
  const facts = await git(['log', '-1', '--format=%H %ct %P', named]);
  const [id, seconds, parent] = facts.split(' ');
  const isCurrent = parent === (await git(['rev-parse', 'HEAD'])).trim();
  // A commit's time comes from the coarser clock too.
  const isNew = Number(seconds) >= Math.floor((made.from - CLOCK_SLACK_MS) / 1000);
  return id && isCurrent && isNew ? { id, from: made.from } : undefined;
}
