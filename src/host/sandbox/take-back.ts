import { join } from 'node:path';
import { readIfOrdinary, statOf } from '../files.ts';
import { gitFolderOf } from '../git.ts';
import { CLOCK_SLACK_MS } from './activity.ts';
import type { GitRun } from './git-trace.ts';

/** Runs git in the sandbox, and resolves to its output. */
type ConfinedGit = (args: string[], input?: string) => Promise<string>;

const AUTOSTASHES = ['MERGE_AUTOSTASH', 'rebase-merge/autostash', 'rebase-apply/autostash'];
const NAMES_AT_ONCE = 500;
/** A stash's commit is made this long at most before the files are reset. */
const STASHING_MS = 10_000;

/**
 * Takes back what a git that stopped halfway has written, and resolves to whether it could. It leaves each file whose
 * content git does not hold. `runs` are all of the command's, and `earlier` the paths from before it.
 */
export async function takeBack(
  run: GitRun,
  runs: GitRun[],
  git: ConfinedGit,
  earlier: ReadonlySet<string>,
): Promise<boolean> {
  const pathOf = (name: string): string => join(run.root, name);
  const list = async (command: string, ...args: string[]): Promise<string[]> =>
    (await git([command, '-z', ...args])).split('\0').filter((name) => name && !run.blocked.includes(pathOf(name)));
  const isMissing = (name: string): boolean => !statOf(pathOf(name));
  const changedIn = async (names: string[]): Promise<string[]> => [
    ...(await writtenBy(run, names, git)),
    ...names.filter((name) => isMissing(name) && earlier.has(pathOf(name))),
  ];
  const inBatches = async (args: string[], names: string[]): Promise<void> => {
    for (let at = 0; at < names.length; at += NAMES_AT_ONCE)
      await git(['--literal-pathspecs', ...args, '--', ...names.slice(at, at + NAMES_AT_ONCE)]);
  };
  // File times are too coarse to tell what a stash has brought back from what this run wrote.
  const applied = runs.filter((one) => one.appliesStash && one !== run && one.root === run.root);
  // The stash that a merge or rebase makes for itself holds no untracked file.
  const knowsNew = applied.every(({ isChild }) => isChild);
  const removeNew = async (): Promise<void> => {
    const untracked = knowsNew ? await list('ls-files', '--others', '--exclude-standard') : [];
    await inBatches(['clean', '-qf'], await writtenBy(run, untracked, git));
  };

  const stash = await stashBefore(run, runs, git);
  if (stash) {
    await removeNew();
    const names = await list('diff', '--name-only', '--no-renames', stash.id);
    const written = await writtenBy({ ...run, from: Math.min(run.from, stash.from) }, names, git);
    await inBatches(['restore', `--source=${stash.id}`], [...written, ...names.filter(isMissing)]);
    // Nothing of it has begun, and its autostash joins the list of stashes.
    if (run.name === 'rebase' || run.name === 'merge') await git([run.name, '--quit']);
    return knowsNew;
  }
  if (run.name === 'stash' && !run.appliesStash) {
    const madeAt = Number(await git(['log', '-1', '--format=%ct', 'refs/stash'])) * 1000;
    if (!(madeAt > run.from - STASHING_MS && madeAt <= run.to)) return false;
    const tracked = await changedIn(await list('diff', '--name-only', '--no-renames', 'refs/stash'));
    await inBatches(['restore', '--source=refs/stash'], tracked);
    const untracked = await list('ls-tree', '-r', '--name-only', 'refs/stash^3');
    await inBatches(['restore', '--source=refs/stash^3'], untracked.filter(isMissing));
    return true;
  }
  await removeNew();
  if (applied.length > 0) return false;
  await inBatches(['checkout-index', '--force', '--index'], await changedIn(await list('ls-files', '--modified')));
  return pendingAutostash(run.root) === undefined;
}

function pendingAutostash(root: string): string | undefined {
  return AUTOSTASHES.flatMap((name) => readIfOrdinary(join(gitFolderOf(root), name))?.match(/^[\da-f]+/) ?? [])[0];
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

/** Those that were written while it ran, with a content that git holds. */
async function writtenBy({ root, from, to }: GitRun, names: string[], git: ConfinedGit): Promise<string[]> {
  const written = names.filter((name) => {
    const stats = statOf(join(root, name));
    const at = stats?.isFile() && !/^"|\n/.test(name) ? stats.ctimeMs : 0;
    return at >= from - CLOCK_SLACK_MS && at <= to + 1;
  });
  if (written.length === 0) return [];
  const ids = await git(['hash-object', '--stdin-paths'], `${written.join('\n')}\n`);
  const kinds = (await git(['cat-file', '--batch-check=%(objecttype)'], ids)).split('\n');
  return written.filter((_, at) => kinds[at] === 'blob');
}
