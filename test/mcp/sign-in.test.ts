import { once } from 'node:events';
import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { finished } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { startProtected } from './oauth-server.ts';
import { BROWSER } from './servers.ts';

const FILE = '~/.mini-agent/mcp/credentials.json';

async function withServer(entry = {}) {
  const server = await startProtected();
  const box = await scenario([], { baselines: 9 });
  await box.run(['mcp', 'add-json', 'docs', JSON.stringify({ type: 'http', url: server.url, ...entry })]);
  box.api.otherwise = ({ results }) => (results.length > 0 ? results[0].text : call('mcp__docs__scope'));
  const login = () => box.run(['mcp', 'login', 'docs'], { env: { BROWSER } });
  const use = async () => (await box.run(['-p', 'go', '--allowedTools', 'mcp__docs'])).stdout.trim();
  return { ...box, server, login, use };
}

test('login, use and logout; nothing is registered unasked, and only the owner can read the tokens', async () => {
  const { run, server, login, use, path, read } = await withServer();
  expect(await run(['mcp', 'list'])).toMatchObject({ code: 1, stdout: expect.stringContaining('mcp login docs') });
  expect(server.paths).not.toContain('/register');
  expect(await login()).toMatchObject({ code: 0, stdout: expect.stringContaining('docs: connected, 1 tool') });
  expect(statSync(path(FILE)).mode & 0o777).toBe(0o600);
  expect(await use()).toBe('read');
  expect((await run(['mcp', 'logout', 'docs'])).stdout).toBe('Signed out of docs.\n');
  expect(read(FILE)).not.toContain('token');
  expect((await run(['mcp', 'get', 'docs'])).stdout).toMatch(/needs a sign-in[^]*scope: local/);
});

test('runs side by side renew an expired token once, and a revoked one asks for a sign-in', async () => {
  const { run, server, login, use } = await withServer();
  await login();
  server.valid.clear();
  expect(await Promise.all([use(), use(), use()])).toEqual(['read', 'read', 'read']);
  expect(server.valid.size).toBe(1);
  server.valid.clear();
  server.renewable.clear();
  expect((await run(['mcp', 'list'])).stdout).toContain('mcp login docs');
});

test('a call that needs a wider scope says so, and the next login asks for both', async () => {
  const { server, login, use } = await withServer();
  await login();
  server.needs = 'write';
  expect(await use()).toContain('mcp login docs');
  await login();
  expect(await use()).toBe('read write');
});

test('a token stays with its URL, and goes when its server is removed', async () => {
  const { run, login, read } = await withServer();
  await login();
  const other = await startProtected();
  let sent;
  other.valid.get = (token) => void (sent ??= token);
  await run(['-p', '/mcp', '--mcp-config', JSON.stringify({ mcpServers: { docs: { url: other.url } } })]);
  expect([other.paths.length > 0, sent]).toEqual([true, undefined]);
  const tokens = Object.values(JSON.parse(read(FILE))).find((saved) => saved.tokens).tokens;
  await run(['mcp', 'remove', 'docs']);
  expect(read(FILE)).not.toContain(tokens.access_token);
});

test('without a browser the address can be pasted, and a redirect with another state is refused', async () => {
  const { start } = await withServer();
  const child = start(['mcp', 'login', 'docs', '--no-browser'], { stdin: 'pipe' });
  const [page] = /http\S+/.exec(String(await once(child.stdout, 'data')));
  const back = (await fetch(page, { redirect: 'manual' })).headers.get('location');
  expect((await fetch(back.replace('state=', 'state=x'))).status).toBe(400);
  child.stdin.write(`${back}\n`);
  expect((await finished(child)).code).toBe(0);
});

test('headersHelper beats headers, runs again after a refusal, and its bad output is not quoted', async () => {
  const headersHelper = 'sh helper.sh';
  const { run, server, use, write } = await withServer({ headersHelper, headers: { Authorization: 'Bearer old' } });
  server.valid.set('docs2', 'read');
  write({
    'helper.sh': `echo >> runs; echo "{\\"Authorization\\": \\"Bearer $CLAUDE_CODE_MCP_SERVER_NAME$(grep -c '' runs)\\"}"`,
  });
  expect(await use()).toBe('read');
  write({ 'helper.sh': 'echo hunter2' });
  const { stdout } = await run(['mcp', 'list']);
  expect(stdout).toContain('must print a JSON object');
  expect(stdout).not.toContain('hunter2');
});

test('bad input to the subcommands names its cause', async () => {
  const { run } = await scenario();
  await run(['mcp', 'add', 'local', '--', 'true']);
  const cases = [
    [['add-json', 'x', '{"url": '], 'not valid JSON'],
    [['add-json', 'x', '{}'], 'needs a "command" or a "url"'],
    [['get', 'missing'], 'no server "missing"'],
    [['serve'], 'mini-agent acp'],
    [['login', 'local'], 'nothing to sign in to'],
    [['add', 'x', 'http://localhost/mcp', '--client-id', 'a', '--client-secret'], 'MCP_CLIENT_SECRET'],
  ];
  for (const [args, cause] of cases)
    expect(await run(['mcp'].concat(args))).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test('`mcp get` names the variables without their values, and `mcp list` the file that denies a server', async () => {
  const { run, write } = await scenario();
  await run(['mcp', 'add', 'local', '-e', 'GH_PAT=made-up-value', '--', 'true']);
  const { stdout } = await run(['mcp', 'get', 'local']);
  expect([stdout.includes('GH_PAT'), stdout.includes('made-up-value')]).toEqual([true, false]);
  write({ '~/.claude/settings.json': { deniedMcpServers: [{ serverName: 'local' }] } });
  expect((await run(['mcp', 'list'])).stdout).toMatch(/deniedMcpServers in \S*\.claude\/settings\.json/);
});
