import { spawn } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { dirname, join, resolve } from 'node:path';
import { readText } from './files.ts';

// Looking at a repository must run none of the programs that its configuration names, and take no lock.

export interface Repository {
  root: string;
  env: Record<string, string>;
  /** Git is stopped once it has printed this many characters. */
  maxOutput: number;
  /** Nobody waits for the answer, so git must not keep this process alive. */
  inBackground?: boolean;
}

const TIMEOUT_MS = 10_000;
const INERT = ['core.fsmonitor=', 'core.hooksPath=/dev/null', 'core.quotePath=false', 'log.showSignature=false'];

/**
 * Runs a git command that only reads, in the repository's root. Undefined on any failure. A command that can
 * enter submodules or make a diff needs `--ignore-submodules=all`, `--no-ext-diff` and `--no-textconv`.
 */
export async function readGit(repository: Repository, args: string[]): Promise<string | undefined> {
  // A log never looks at the working files, so no filter could run.
  const needsNoLookup = args[0] === 'log' || hasPlainConfig(join(repository.root, '.git'));
  const settings = needsNoLookup ? INERT : await inertSettings(repository);
  return settings && git(repository, args, settings);
}

/** The file that changes when the branch is switched. */
export function headFile(root: string): string {
  const dotGit = join(root, '.git');
  try {
    const gitDir = statSync(dotGit).isFile() ? resolve(root, readText(dotGit).slice('gitdir:'.length).trim()) : dotGit;
    return join(gitDir, 'HEAD');
  } catch {
    return dotGit;
  }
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

/** The `key=value` settings that switch off those programs, each filter among them. Undefined: none would do. */
async function inertSettings(repository: Repository): Promise<string[] | undefined> {
  const listing = await git(repository, ['config', '--list', '--name-only', '-z'], INERT);
  if (listing === undefined || listing.length >= repository.maxOutput) return undefined;
  const filters = [...new Set(listing.split('\0').flatMap((key) => /^filter\..*\./s.exec(key)?.[0] ?? []))];
  if (filters.some((filter) => !/^[\w .-]+$/.test(filter))) return undefined;
  const keys = ['clean=', 'smudge=', 'process=', 'required=false'];
  return [...INERT, ...filters.flatMap((filter) => keys.map((key) => filter + key))];
}

function git(repository: Repository, args: string[], settings: string[]): Promise<string | undefined> {
  const { root, env, maxOutput, inBackground } = repository;
  const options = settings.flatMap((setting) => ['-c', setting]);
  const child = spawn('git', ['--no-pager', '--no-optional-locks', ...options, ...args], {
    cwd: root,
    stdio: ['ignore', 'pipe', 'ignore'],
    env: {
      ...env,
      GIT_DIR: undefined,
      GIT_CONFIG: undefined,
      GIT_WORK_TREE: undefined,
      GIT_INDEX_FILE: undefined,
      GIT_CEILING_DIRECTORIES: dirname(root),
      // A partial clone would fetch missing objects through the programs that its remotes name.
      GIT_NO_LAZY_FETCH: '1',
      GIT_ALLOW_PROTOCOL: 'none',
      LC_ALL: 'C',
    },
  });
  const stdout = child.stdout as Socket | undefined;
  if (inBackground) for (const handle of [child, stdout]) handle?.unref();
  return new Promise((done) => {
    let output = '';
    const timer = setTimeout(() => finish(undefined), TIMEOUT_MS).unref();
    function finish(result: string | undefined): void {
      clearTimeout(timer);
      child.kill();
      stdout?.destroy();
      done(result);
    }
    child.on('error', () => finish(undefined)).on('close', (code) => finish(code === 0 ? output : undefined));
    stdout?.setEncoding('utf8').on('data', (chunk: string) => {
      output += chunk;
      if (output.length >= maxOutput) finish(output);
    });
  });
}
