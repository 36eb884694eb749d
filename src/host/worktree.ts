import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { attempt, messageOf, UsageError } from '../core/errors.ts';
import { findRepositoryRoot, isInside, lock, namesIn, readText, realPath } from './files.ts';
import { git, type Repository } from './git.ts';
import { gitFolderOf } from './git-folders.ts';
import { signalAll } from './process-tree.ts';
import { type Copies, copyIncluded, type Git, ignoresOnlyCopies } from './worktree-include.ts';

export type GitAccess = Pick<Repository, 'env' | 'trusted'>;

export const UNTRUSTED_CHECKOUT =
  "The worktree goes without this repository's own git hooks and filters until you run `mini-agent trust`.";

export interface Worktree {
  root: string;
  /** The folder in it that matches the one it was opened from. */
  path: string;
  /** Removes it unless it holds work. Resolves to what the user should know about a kept one. */
  release(): Promise<string | undefined>;
}

interface Checkout {
  git: Git;
  trusted?: boolean;
  /** The main checkout, also when the agent runs in a worktree. */
  main: string;
  commonDir: string;
  /** The cwd, relative to its checkout. */
  prefix: string;
  head: string;
}

/** Makes `.claude/worktrees/<name>` on the branch `worktree-<name>`, or goes back into one that was kept. */
export async function openWorktree(cwd: string, given: string | undefined, access: GitAccess): Promise<Worktree> {
  const { env } = access;
  const name = given ?? randomBytes(4).toString('hex');
  if (!/^(?!.*(\.\.|\.lock$|\.$))[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]{0,63}$/u.test(name)) {
    throw new UsageError(
      `"${name}" cannot name a worktree. Use up to 64 letters, digits, dots, dashes and underscores.`,
    );
  }
  const repository = await findCheckout(cwd, access);
  const { main, prefix } = repository;
  // In a repository of dotfiles, .claude is the user's own folder, which is only ever read.
  const holder = `${env.HOME && realPath(env.HOME) === main ? '.mini-agent' : '.claude'}/worktrees`;
  const root = realPath(join(main, holder, name));
  if (!isInside(main, root)) throw new UsageError(`${holder} links out of the repository. Make it a plain folder.`);
  const branch = `worktree-${name}`;
  const user = `mini-agent-user-${process.pid}-${randomBytes(4).toString('hex')}`;

  const copies = await exclusively(repository, async () => {
    const made = existsSync(join(root, '.git')) ? undefined : await create(repository, holder, root, branch);
    writeFileSync(join(gitFolderOf(root), user), '');
    return made;
  });
  const kept = `Kept the worktree ${root}, on the branch ${branch}.`;
  return {
    root,
    path: existsSync(join(root, prefix)) ? resolve(root, prefix) : root,
    async release() {
      try {
        rmSync(join(gitFolderOf(root), user), { force: true });
        // Only the run that made it knows what in it is not work.
        if (!copies) return `${kept} An earlier run made it, so remove it with \`git worktree remove\`.`;
        return await exclusively(repository, async () => {
          if (namesIn(gitFolderOf(root)).some(isLivingUser)) return `${kept} Another run is using it.`;
          const work = await findWork(repository, root, branch, copies);
          if (work) return `${kept} It holds ${work}.`;
          await repository.git(root, 'worktree', 'remove', root);
          await tidy(repository, root, branch);
          return undefined;
        });
      } catch (error) {
        return `${kept} ${messageOf(error).trim()}`;
      }
    },
  };
}

function isLivingUser(name: string): boolean {
  const pid = /^mini-agent-user-(\d+)-/.exec(name)?.[1];
  return pid !== undefined && signalAll([Number(pid)], 0);
}

/** Should a worktree lose its `.git`, this keeps git from going on up to the main checkout. */
export function worktreeEnv(projectRoot: string, env: Record<string, string>): Record<string, string> {
  if (!/\/\.(claude|mini-agent)\/worktrees$/.test(dirname(projectRoot))) return {};
  return { GIT_CEILING_DIRECTORIES: [dirname(projectRoot), env.GIT_CEILING_DIRECTORIES].filter(Boolean).join(':') };
}

async function findCheckout(cwd: string, access: GitAccess): Promise<Checkout> {
  const run: Git = (root, ...args) => git({ ...access, root }, args);
  const top = findRepositoryRoot(cwd) ?? cwd;
  const facts = await run(top, 'rev-parse', '--git-common-dir', 'HEAD').catch((error: unknown) => {
    const cause = messageOf(error).match(/fatal: .*/)?.[0] ?? messageOf(error);
    throw new UsageError(`A worktree needs a git repository with at least one commit. Git says: ${cause}`);
  });
  const [common = '', head = ''] = facts.split('\n');
  const commonDir = realPath(resolve(top, common));
  const main = basename(commonDir) === '.git' ? dirname(commonDir) : top;
  return { git: run, trusted: access.trusted, main, commonDir, prefix: relative(top, cwd), head };
}

/** Git fails when it meets a worktree that is half made or half removed. */
async function exclusively<Result>({ commonDir }: Checkout, change: () => Promise<Result>): Promise<Result> {
  const unlock = await lock(join(commonDir, 'mini-agent'), { retries: 6000, factor: 1, minTimeout: 50 });
  return change().finally(unlock);
}

async function findWork(
  { git, main, head }: Checkout,
  root: string,
  branch: string,
  copies: Copies,
): Promise<string | undefined> {
  // A new worktree has no ignored files but the copies, so any others were made in it.
  const flags = ['--porcelain', '--ignored', '--untracked-files=normal', '--ignore-submodules=none'];
  const [status, merged] = await Promise.all([git(root, 'status', ...flags), git(main, 'rev-parse', 'HEAD')]);
  if (/^[^!]/m.test(status)) return 'uncommitted changes';
  const commits = await git(root, 'rev-list', '--count', 'HEAD', branch, '--not', head, merged.trim(), '--');
  if (commits.trim() !== '0') return 'commits that are not merged';
  return status && !(await ignoresOnlyCopies(git, root, copies)) ? 'files that git ignores' : undefined;
}

async function create(checkout: Checkout, holder: string, root: string, branch: string): Promise<Copies> {
  const { git, trusted, main, commonDir, head } = checkout;
  const hadBranch = Boolean(await git(main, 'branch', '--list', branch));
  const start = hadBranch ? [root, branch] : ['-b', branch, root, head];
  try {
    await git(main, 'worktree', 'add', ...(trusted ? [] : ['--no-checkout']), ...start);
    // A conditional include may define filters that only show from inside the worktree.
    if (!trusted) await git(root, 'reset', '--hard');
    const excludes = join(commonDir, 'info', 'exclude');
    if (!existsSync(excludes) || !readText(excludes).includes(`/${holder}/`)) {
      mkdirSync(dirname(excludes), { recursive: true });
      appendFileSync(excludes, `\n/${holder}/\n`);
    }
    return await copyIncluded(git, main, root, holder);
  } catch (error) {
    if (existsSync(join(root, '.git'))) await git(main, 'worktree', 'remove', '--force', root).catch(() => {});
    await tidy(checkout, root, hadBranch ? undefined : branch).catch(() => {});
    throw new UsageError(`The worktree could not be made. ${messageOf(error).trim()}`);
  }
}

/** Removes what a worktree leaves behind. Folders that hold something else stay. */
async function tidy({ git, main }: Checkout, root: string, branch: string | undefined): Promise<void> {
  for (const folder of [dirname(root), dirname(dirname(root))]) attempt(() => rmdirSync(folder));
  if (branch) await git(main, 'branch', '-D', branch);
}
