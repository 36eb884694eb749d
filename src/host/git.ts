import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { SimpleGitOptions } from 'simple-git';
import { unlessAborted } from '../core/abort.ts';
import { attempt } from '../core/errors.ts';
import { loadExeca } from './execa.ts';
import { namesIn, readText } from './files.ts';
import { gitFoldersOf } from './git-folders.ts';

export interface Repository {
  /** Where git runs. */
  root: string;
  env: Record<string, string | undefined>;
  /** The user has trusted the hooks and settings with which this repository starts programs. */
  trusted?: boolean;
  /** A folder of our own that takes the place of the working tree. */
  workTree?: string;
  /** Git is stopped once it has printed this many bytes. */
  maxOutput?: number;
  signal?: AbortSignal;
}

/** The mode 160000, as the index stores it. */
const GITLINK_MODE = Buffer.from([0, 0, 0xe0, 0]);
const READ_TIMEOUT_MS = 10_000;
const INERT = ['core.fsmonitor=', 'core.hooksPath=/dev/null', 'log.showSignature=false', 'submodule.recurse=false'];
/** Without its filter, these would take a file that was only touched for a changed one. They check nothing out. */
const COMPARES = /^(status|diff|diff-index|ls-files)$/;
/** Other settings can make git-lfs start a program, or write elsewhere. */
const LFS_INERT = /\.(repositoryformatversion|(push)?url|access|locksverify|fetch(in|ex)clude|concurrenttransfers)$/;
/** A partial clone would fetch missing objects through the programs that its remotes name. */
const OFFLINE = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: 'none' };
/** Would point git at another repository, or name a program that no command here needs. */
const LEFT_OUT = /^(GIT_(?!CONFIG_|SSH|SSL_|LFS_)|(EDITOR|VISUAL|PAGER|PREFIX|SSH_ASKPASS)$)/i;

/**
 * Runs git, and no program of a repository that is not trusted. Rejects with git's own words. A command that can
 * enter submodules or make a diff needs `--ignore-submodules=all`, `--no-ext-diff` and `--no-textconv`.
 */
export async function git(repository: Repository, args: string[]): Promise<string> {
  if (repository.trusted) return run(repository, args, []);
  // A log never looks at the working files, so no filter could run.
  const filters = args[0] === 'log' ? [] : await filtersOf(repository);
  const off = filters.filter(({ isUsers }) => !isUsers || !COMPARES.test(args[0] ?? ''));
  return run(repository, args, [
    ...INERT,
    ...off.flatMap(({ name }) => ['clean', 'smudge', 'process'].map((key) => `filter.${name}.${key}=`)),
    ...filters.map(({ name }) => `filter.${name}.required=false`),
  ]);
}

/** For a command that only reads, in the repository's root. Undefined on any failure. */
export function readGit({ env, signal, ...repository }: Repository, args: string[]): Promise<string | undefined> {
  // Node 20 may collect an `AbortSignal.timeout` that only `any` holds, and then it never fires.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), READ_TIMEOUT_MS).unref();
  const limits = AbortSignal.any([late.signal, ...(signal ? [signal] : [])]);
  const reading = git({ ...repository, env: { ...env, LC_ALL: 'C' }, signal: limits }, args);
  return unlessAborted(reading, limits)
    .catch(() => undefined)
    .finally(() => clearTimeout(timer));
}

/** Blocks. Only for a command that reads no working file, since it turns off no filter. Undefined on any failure. */
export function readGitSync(
  root: string,
  args: string[],
  { input, index }: { input?: string; index?: string },
): Buffer | undefined {
  const env = { ...environmentOf({ root, env: { PATH: process.env.PATH } }), GIT_INDEX_FILE: index };
  const words = [...INERT.flatMap((setting) => ['-c', setting]), ...args];
  const options = { cwd: root, env, extendEnv: false, input, timeout: READ_TIMEOUT_MS, stripFinalNewline: false };
  return attempt(() => Buffer.from(loadExeca().execaSync('git', words, { ...options, encoding: 'buffer' }).stdout));
}

/** The variables that add settings to those that `env` gives git already. */
export function withGitSettings(env: Repository['env'], settings: Record<string, string>): Record<string, string> {
  const variables: Record<string, string> = {};
  let count = Number(env.GIT_CONFIG_COUNT) || 0;
  for (const [key, value] of Object.entries(settings)) {
    variables[`GIT_CONFIG_KEY_${count}`] = key;
    variables[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return { ...variables, GIT_CONFIG_COUNT: String(count) };
}

/** The folders of the nested repositories that the index in `gitFolder` lists. Undefined when git fails. */
export async function gitlinksIn(repository: Repository, gitFolder: string): Promise<string[] | undefined> {
  const isSplit = namesIn(gitFolder).some((name) => name.startsWith('sharedindex.'));
  const index = join(gitFolder, 'index');
  // Most hold none, which spares a process.
  const mayList = attempt(() => readFileSync(index).includes(GITLINK_MODE)) ?? existsSync(index);
  if (!isSplit && !mayList) return [];
  const lines = (await readGit(repository, ['ls-files', '-z', '--stage']))?.split('\0');
  const names = lines?.flatMap((line) => /^160000 .*?\t(.*)/s.exec(line)?.[1] ?? []);
  return names && [...new Set(names)].map((name) => join(repository.root, name));
}

/** True when the repository surely defines no filter, which spares most runs a process. */
function hasPlainConfig(gitDir: string): boolean {
  try {
    const config = join(gitDir, 'config');
    if (existsSync(join(gitDir, 'commondir')) || !statSync(config).isFile()) return false;
    return !/filter|include|lfs|worktreeconfig/i.test(readText(config));
  } catch {
    return false;
  }
}

/** None where only the user can have defined any. `isUsers`: the repository has no say in what the filter runs. */
export async function filtersOf(repository: Repository): Promise<{ name: string; isUsers: boolean }[]> {
  if (hasPlainConfig(join(repository.root, '.git'))) return [];
  const listed = await run({ ...repository, maxOutput: Infinity }, ['config', '--list', '--show-scope', '-z'], INERT);
  const settings = [...listed.matchAll(/(\w+)\0(([^\0\n]*)[^\0]*)\0/g)].map(([, scope, whole, key = '']) => ({
    isLocal: scope !== 'system' && scope !== 'global' && scope !== 'command',
    whole,
    filter: /^filter\.(.*)\./s.exec(key)?.[1] ?? (key.startsWith('lfs.') && !LFS_INERT.test(key) ? 'lfs' : undefined),
  }));
  const users = new Set(settings.filter(({ isLocal }) => !isLocal).map(({ whole }) => whole));
  const names = [...new Set(settings.flatMap(({ filter }) => filter ?? []))];
  if (names.some((name) => !/^[\w .-]+$/.test(name))) throw new Error('One of its filters cannot be turned off.');
  return names.map((name) => ({
    name,
    isUsers: settings.every(({ filter, whole }) => filter !== name || users.has(whole)),
  }));
}

function environmentOf({ root, env, trusted, workTree }: Repository): Repository['env'] {
  // A confined command could plant a `commondir` at any moment, to lead git to settings of its own.
  const commonFolder = !trusted && gitFoldersOf(join(root, '.git'))?.common;
  const inherited = Object.entries(env).filter(([name]) => !LEFT_OUT.test(name));
  const own = {
    GIT_OPTIONAL_LOCKS: '0',
    GIT_TERMINAL_PROMPT: '0',
    GIT_CEILING_DIRECTORIES: dirname(root),
    ...(workTree && { GIT_WORK_TREE: workTree }),
    ...(commonFolder && { GIT_COMMON_DIR: commonFolder }),
    // The user's own filter, such as `python -m nbstripout`, must not import the project's files.
    ...(!trusted && { ...OFFLINE, PYTHONSAFEPATH: '1' }),
  };
  return { ...Object.fromEntries(inherited), ...own };
}

async function run(repository: Repository, args: string[], settings: string[]): Promise<string> {
  const { root, maxOutput = Infinity, signal } = repository;
  const env = environmentOf(repository);
  const full = new AbortController();
  const options: Partial<SimpleGitOptions> = {
    config: ['core.quotePath=false', ...settings],
    abort: signal ? AbortSignal.any([signal, full.signal]) : full.signal,
    // Its guards are for settings and variables from strangers. These are ours and the user's.
    allowEnvironment: Object.keys(env),
    allowConfig: ['*.*', '*.*.*'],
    unsafe: { allowUnsafeConfigEnvCount: true },
    completion: { onClose: true, onExit: false },
    errors: (error, { exitCode }) => error ?? (exitCode === 0 ? undefined : new Error(`git ended with ${exitCode}`)),
  };
  const { simpleGit } = require('simple-git') as typeof import('simple-git');
  const chunks: Buffer[] = [];
  let size = 0;
  const command = simpleGit(root, options)
    .env(env)
    .outputHandler((_command, stdout) =>
      stdout.on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size >= maxOutput) full.abort();
      }),
    );
  return unlessAborted(command.raw(args), full.signal).catch((error: unknown) => {
    if (full.signal.aborted) return Buffer.concat(chunks).toString();
    throw error;
  });
}
