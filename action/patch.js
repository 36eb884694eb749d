import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, existsSync } from 'node:fs';
import { join, resolve } from 'node:path';

// What a run has changed, as the difference between two git trees.

const { MINI_AGENT_ACTION_KEY: _key, ...env } = process.env;

export function git(cwd, args, more, input) {
  return execFileSync('git', args, {
    cwd,
    env: { ...env, ...more },
    input,
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: Infinity,
  });
}

export function checkoutRoot() {
  return spawnSync('git', ['rev-parse', '--show-toplevel'], { env, encoding: 'utf8' }).stdout?.trim();
}

/** The files as a git tree, new ones included. A copy of the index, in `scratch`, leaves the real one alone. */
export function snapshot(root, scratch) {
  const gitPath = (...args) => resolve(root, git(root, ['rev-parse', ...args]).trim());
  const index = gitPath('--git-path', 'index');
  const copy = { GIT_INDEX_FILE: join(scratch, randomUUID()) };
  // By the index's time, git notices a file that changed in the moment when it was written.
  if (existsSync(index)) cpSync(index, copy.GIT_INDEX_FILE, { preserveTimestamps: true });

  // Git takes a repository inside this one for a single commit, and fails on one that has none. So its files are added one by one.
  const inner = innerRepositories(root);
  const outer = { GIT_DIR: gitPath('--git-dir'), GIT_INDEX_FILE: join(scratch, randomUUID()) };
  const files = inner.flatMap((path) => filesUnder(root, path, outer));
  git(root, ['add', '--all', '--', '.', ...inner.map((path) => `:(exclude,literal)${path}`)], copy);
  git(
    root,
    ['update-index', '--add', '--replace', '--remove', '-z', '--stdin'],
    copy,
    files.map((path) => `${path}\0`).join(''),
  );
  return git(root, ['write-tree'], copy).trim();
}

export function writePatch(root, before, after, file) {
  git(root, ['diff-tree', '--patch', '--binary', `--output=${file}`, before, after]);
}

/** The entries that end in a slash are repositories. */
function untracked(cwd, more) {
  return git(cwd, ['ls-files', '-z', '--others', '--exclude-standard'], more).split('\0').slice(0, -1);
}

/** Submodules that are checked out, and repositories that git does not know of. */
function innerRepositories(root) {
  const submodules = git(root, ['ls-files', '-z', '--stage'])
    .split('\0')
    .flatMap((line) => /^160000 .*?\t(.*)/s.exec(line)?.[1] ?? []);
  const unknown = untracked(root).flatMap((path) => (path.endsWith('/') ? path.slice(0, -1) : []));
  return [...submodules.filter((path) => existsSync(join(root, path, '.git'))), ...unknown];
}

/** Listed by the outer repository with an empty index, since the run may have written the inner one's settings. */
function filesUnder(root, folder, outer) {
  const path = join(root, folder);
  return untracked(path, { ...outer, GIT_WORK_TREE: path }).flatMap((name) =>
    name.endsWith('/') ? filesUnder(root, join(folder, name), outer) : join(folder, name),
  );
}
