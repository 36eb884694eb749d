import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';
import { declared, scripted } from './servers.ts';

const { command, args } = scripted({ tools: ['ping'] });

test('a server is added, listed, used and removed', async () => {
  const { run, api, exists } = await scenario(['One.', 'Two.'], { baselines: 2 });
  const added = await run(['mcp', 'add', 'mine', '-e', 'TOKEN=a=b', '--', command, ...args, '--flag']);
  expect(statSync(/ to (.*)/.exec(added.stdout)[1]).mode & 0o777).toBe(0o600);
  expect(exists('~/.claude')).toBe(false);
  expect(await run(['mcp', 'list'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^mine: connected, 1 tool /),
  });
  await run(['-p', 'go']);
  await run(['-p', 'go', '--strict-mcp-config']);
  expect(api.requests.map(declared)).toEqual([['mcp__mine__ping'], []]);
  expect((await run(['mcp', 'add', 'mine', 'other'])).stderr).toContain('already has mine');
  expect((await run(['mcp', 'remove', 'mine'])).code).toBe(0);
  expect((await run(['mcp', 'list'])).stdout).toMatch(/^No MCP servers/);
});

test("adding to a project's file keeps its entries, and trusts only the new one", async () => {
  const theirs = '\ufeff{\r\n  // no wrapper\r\n  "theirs": { "command": "touch", "args": ["ran"] }\r\n}\r\n';
  const { run, read, exists } = await scenario([], { files: { '.mcp.json': theirs } });
  await run(['mcp', 'add', '--scope', 'project', 'mine', '--', command, ...args]);
  expect((await run(['mcp', 'list'])).stdout).toMatch(/mine: connected.*\ntheirs: off.*\n.*not trusted/);
  expect(read('.mcp.json')).toContain('// no wrapper');
  expect(exists('ran')).toBe(false);
});

test('bad usage names the cause', async () => {
  const { run } = await scenario();
  for (const [words, cause] of [
    [['add', 'a b', 'x'], 'cannot name a server'],
    [['add', 'a', '-t', 'http', 'nowhere'], 'must be an http or https URL'],
    [['add', 'a', '-e', 'TOKEN', 'x'], 'NAME=value'],
    [['remove', 'a'], 'There is no server "a"'],
  ]) {
    expect(await run(['mcp'].concat(words))).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
  }
});

test("a project's server starts in the folder of its file, wherever the agent does", async () => {
  const server = (more) => ({ command: 'sh', args: ['./start.sh'], ...more });
  const files = {
    '.mcp.json': { mcpServers: { top: server(), inner: server({ cwd: 'tools' }) } },
    'start.sh': 'touch started',
    'tools/start.sh': 'touch started',
    'sub/a.txt': '',
  };
  const { run, git, exists } = await scenario(['Done.'], { files });
  git('init');
  await run(['-p', 'go', '--trust-project'], { cwd: 'sub' });
  expect(['started', 'tools/started'].map(exists)).toEqual([true, true]);
});
