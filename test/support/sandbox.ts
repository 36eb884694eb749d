import { execFileSync, spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { text as readAll } from 'node:stream/consumers';

export const REPOSITORY = resolve(import.meta.dirname, '../..');
export const COMMAND = join(REPOSITORY, 'bin/mini-agent');

/** A scratch home and project, and an environment that holds nothing of this machine's but its PATH. */
export function createSandbox(apiUrl, projectName = 'project') {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'mini-agent-')));
  const home = join(root, 'home');
  const project = join(root, projectName);
  mkdirSync(home);
  mkdirSync(project, { recursive: true });
  const env = {
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    HOME: home,
    LANG: 'C.UTF-8',
    ANTHROPIC_BASE_URL: apiUrl,
    ANTHROPIC_API_KEY: 'test-key',
    // Many tests leave a job running at the end. test/print/background.test.ts tests the wait.
    MINI_AGENT_BACKGROUND_WAIT_MS: '0',
  };
  const children = new Set();
  /** Relative to the project; `~/` is the scratch home. */
  const path = (name) => (name.startsWith('~/') ? join(home, name.slice(2)) : resolve(project, name));

  /** `env` adds variables, and removes those set to undefined. Without `stdin: 'pipe'`, stdin is /dev/null. */
  function start(args, { env: extra = {}, cwd = '.', stdin = 'ignore', command = COMMAND } = {}) {
    const child = spawn(command, args, { cwd: path(cwd), env: { ...env, ...extra }, stdio: [stdin, 'pipe', 'pipe'] });
    children.add(child);
    return child;
  }

  return {
    root,
    home,
    project,
    env,
    path,
    start,
    /** Takes names and contents; an object is written as JSON. */
    write(files) {
      for (const [name, content] of Object.entries(files)) {
        mkdirSync(dirname(path(name)), { recursive: true });
        writeFileSync(
          path(name),
          typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
        );
      }
    },
    read: (name) => readFileSync(path(name), 'utf8'),
    exists: (name) => existsSync(path(name)),
    git: (...args) =>
      execFileSync(
        'git',
        ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'init.defaultBranch=main', ...args],
        {
          cwd: project,
          env,
          encoding: 'utf8',
          stdio: 'pipe',
        },
      ),
    /** Runs the built command to its end. `input` is piped in. */
    run(args, { input, ...options } = {}) {
      const child = start(args, { ...options, stdin: input === undefined ? 'ignore' : 'pipe' });
      child.stdin?.on('error', () => {}).end(input);
      return finished(child);
    },
    remove() {
      for (const child of children) child.kill('SIGKILL');
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export async function finished(child) {
  const exit = new Promise((done) => child.on('close', done));
  const [stdout, stderr, code] = await Promise.all([readAll(child.stdout), readAll(child.stderr), exit]);
  return { stdout, stderr, code };
}
