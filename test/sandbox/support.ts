import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test as anywhere, onTestFinished } from 'vitest';
import { systemProgram } from '../../src/host/sandbox/bubblewrap.ts';
import { bash, project, texts } from '../tools/support.ts';

export const BWRAP = systemProgram('bwrap');
const works =
  BWRAP &&
  spawnSync(BWRAP, ['--unshare-all', '--unshare-user', '--disable-userns', '--dev-bind', '/', '/', 'true']).status ===
    0;
if (!works && !process.env.CI) console.warn('The sandbox tests are skipped: bubblewrap is missing or does not start.');

/** In CI a missing sandbox is a failure. */
export const test = anywhere.skipIf(!works && !process.env.CI);

export const AUTO = ['--permission-mode', 'auto'];
export const SETTINGS = '~/.claude/settings.json';

/** A committed project. `auto` makes one reply's calls in that mode; a string is a command. */
export async function confined(files = {}) {
  const identity = '[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n';
  const box = await project({ 'a.txt': 'one\n', '~/.gitconfig': identity, ...files });
  box.git('init', '-q');
  box.git('add', '-A');
  box.git('commit', '-qm', 'first');
  const auto = async (calls, options = {}, args = AUTO) =>
    texts(
      await box.use(
        calls.map((one) => (typeof one === 'string' ? bash(one) : one)),
        args,
        options,
      ),
    );
  return { ...box, auto };
}

/** A server of the test's own. It lists the requests that it has had. */
export async function serve(answer = (_request, response) => response.end('served'), address = [0, '127.0.0.1']) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    answer(request, response);
  });
  await once(server.listen(...address), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { server, seen, port: server.address().port };
}

export async function freePort() {
  const { server, port } = await serve();
  await once(server.close(), 'close');
  return port;
}
