import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, rmdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { lock } from 'proper-lockfile';
import { simpleGit } from 'simple-git';
import { messageOf, UsageError } from '../core/errors.ts';
import { isInside, readText, realPath } from '../host/files.ts';

type Environment = Record<string, string | undefined>;
type Git = (folder: string, ...args: string[]) => Promise<string>;

export interface Worktree {
  root: string;
  /** The folder in it that matches the one it was opened from. */
  path: string;
  /** Removes it unless it holds work. Resolves to what the user should know about a kept one. */
  release(): Promise<string | undefined>;
}

interface Repository {
  git: Git;
  /** The main checkout, also when the agent runs in a worktree. */
  main: string;
  commonDir: string;
  /** The cwd, relative to its checkout. */
  prefix: string;
  head: string;
}

const VALID_NAME = /^(?!.*(\.\.|\.lock$|\.$))[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const FOR_GIT = /^(PATH|HOME|USER|LANG|TMPDIR|XDG_\w+|SSH_AUTH_SOCK|\w+_proxy)$/i;

/** Makes `.claude/worktrees/<name>` on the branch `worktree-<name>`, or goes back into one that was kept. */
export async function openWorktree(cwd: string, given: string | undefined, env: Environment): Promise<Worktree> {
  const name = given ?? randomBytes(4).toString('hex');
  if (!VALID_NAME.test(name)) {
    throw new UsageError(
      `"${name}" cannot name a worktree. Use up to 64 letters, digits, dots, dashes and underscores.`,
    );
  }
  const repository = await findRepository(cwd, env);
  const { main, prefix } = repository;
  // In a repository of dotfiles, .claude is the user's own folder, which is only ever read.
  const holder = `${env.HOME && realPath(env.HOME) === main ? '.mini-agent' : '.claude'}/worktrees`;
  const root = realPath(join(main, holder, name));
  if (!isInside(main, root)) throw new UsageError(`${holder} links out of the repository. Make it a plain folder.`);
  const branch = `worktree-${name}`;
  const existed = existsSync(join(root, '.git'));
  if (!existed) await exclusively(repository, () => create(repository, holder, root, branch));
  const kept = `Kept the worktree ${root}, on the branch ${branch}.`;
  return {
    root,
    path: existsSync(join(root, prefix)) ? resolve(root, prefix) : root,
    async release() {
      // Another run may be using one that this run did not make.
      if (existed) return kept;
      try {
        const work = await findWork(repository, root, branch);
        if (work) return `${kept} It holds ${work}.`;
        await exclusively(repository, () => remove(repository, root, branch));
        return undefined;
      } catch (error) {
        return `${kept} ${messageOf(error).trim()}`;
      }
    },
  };
}

async function findRepository(cwd: string, env: Environment): Promise<Repository> {
  const variables = Object.fromEntries(Object.entries(env).filter(([name]) => FOR_GIT.test(name)));
  const git: Git = (folder, ...args) => simpleGit(folder).env(variables).raw(args);
  const facts = await git(cwd, 'rev-parse', '--show-toplevel', '--git-common-dir', '--show-prefix', 'HEAD').catch(
    (error: unknown) => {
      const cause = messageOf(error).match(/fatal: .*/)?.[0] ?? messageOf(error);
      throw new UsageError(`A worktree needs a git repository with at least one commit. Git says: ${cause}`);
    },
  );
  const [top = '', common = '', prefix = '', head = ''] = facts.split('\n');
  const commonDir = realPath(resolve(cwd, common));
  return { git, main: basename(commonDir) === '.git' ? dirname(commonDir) : top, commonDir, prefix, head };
}

/** Git fails when it meets a worktree that is half made or half removed. */
async function exclusively({ commonDir }: Repository, change: () => Promise<void>): Promise<void> {
  const retries = { retries: 6000, factor: 1, minTimeout: 50 };
  const unlock = await lock(join(commonDir, 'mini-agent'), { realpath: false, retries, onCompromised: () => {} });
  await change().finally(unlock);
}

async function create(
  { git, main, commonDir, head }: Repository,
  holder: string,
  root: string,
  branch: string,
): Promise<void> {
  const excludes = join(commonDir, 'info', 'exclude');
  if (!existsSync(excludes) || !readText(excludes).includes(`/${holder}/`)) {
    mkdirSync(dirname(excludes), { recursive: true });
    appendFileSync(excludes, `\n/${holder}/\n`);
  }
  const start = (await git(main, 'branch', '--list', branch)) ? [root, branch] : ['-b', branch, root, head];
  await git(main, 'worktree', 'add', ...start).catch((error: unknown) => {
    throw new UsageError(`The worktree could not be made. ${messageOf(error).trim()}`);
  });
}

async function findWork({ git, main, head }: Repository, root: string, branch: string): Promise<string | undefined> {
  // A new worktree has no ignored files, so any that it has now were made in it.
  const flags = ['--porcelain', '--ignored', '--untracked-files=normal', '--ignore-submodules=none'];
  const [status, merged] = await Promise.all([git(root, 'status', ...flags), git(main, 'rev-parse', 'HEAD')]);
  if (/^[^!]/m.test(status)) return 'uncommitted changes';
  const commits = await git(root, 'rev-list', '--count', 'HEAD', branch, '--not', head, merged.trim(), '--');
  if (commits.trim() !== '0') return 'commits that are not merged';
  return status ? 'files that git ignores' : undefined;
}

async function remove({ git, main }: Repository, root: string, branch: string): Promise<void> {
  await git(main, 'worktree', 'remove', root);
  await git(main, 'branch', '-D', branch);
  try {
    rmdirSync(dirname(root));
    rmdirSync(dirname(dirname(root)));
  } catch {
    // They hold something else.
  }
}
