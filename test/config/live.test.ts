import { expect, test } from 'vitest';
import { scripted } from '../mcp/servers.ts';
import { repl } from '../repl/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { configIn, hook } from './support.ts';

const USER = '~/.claude/settings.json';
const PROJECT = '.claude/settings.json';
const read = call('Read', { file_path: 'a.txt' });
const bash = (command) => call('Bash', { command });

/** Saves `change` while the model is answering with `reply`. */
async function savedMidRun(files, change, reply, args = []) {
  const box = await scenario([], { files: { 'a.txt': 'private', ...files } });
  box.api.script(() => (box.write(change), reply), 'Done.');
  const { stderr } = await box.run(['-p', 'go', ...args]);
  return { ...box, stderr, last: box.api.requests.at(-1) };
}

test.each([USER, PROJECT, '.claude/settings.local.json', '~/.mini-agent/settings.json'])(
  'a deny rule saved in %s holds for the very next call',
  async (file) => {
    const { last, stderr } = await savedMidRun({}, { [file]: { permissions: { deny: ['Read(a.txt)'] } } }, read);
    expect(last.results[0].text).toContain('the deny rule Read(a.txt)');
    expect(stderr).toContain(`Applied the change in ${file}: permissions.deny.`);
  },
);

test('hooks, variables and the model follow too', async () => {
  const settings = { model: 'haiku', env: { GREETING: 'hello' }, hooks: { PostToolUse: hook('touch hooked') } };
  const { last, exists } = await savedMidRun({}, { [USER]: settings }, bash('printenv GREETING'), [
    '--allowedTools',
    'Bash',
  ]);
  expect([last.results[0].text, exists('hooked'), last.body.model]).toEqual(['hello', true, 'claude-haiku-5-5']);
});

test.each(['{"permissions": {', '{"effortLevel": "huge"}', '{"permissions": {"deny": ["no idea at all"]}}'])(
  'a file broken as %s keeps its last good values, while another one applies',
  async (broken) => {
    const change = { [USER]: broken, [PROJECT]: { permissions: { deny: ['Bash(ls)'] } } };
    const { last, stderr } = await savedMidRun({ [USER]: { permissions: { deny: ['Read(a.txt)'] } } }, change, [
      read,
      bash('ls'),
    ]);
    expect(last.results.map(({ text }) => /deny rule (\S+)/.exec(text)[1])).toEqual(['Read(a.txt)', 'Bash(ls)']);
    expect(stderr.match(/last good values of ~\/\.claude\/settings\.json/g)).toHaveLength(1);
  },
);

test('what widens still waits for trust', async () => {
  const change = { [PROJECT]: { permissions: { allow: ['Bash'] }, hooks: { PreToolUse: hook('touch hooked') } } };
  const { exists, stderr } = await savedMidRun({}, change, bash('touch made'));
  expect([exists('made'), exists('hooked')]).toEqual([false, false]);
  expect(stderr).toContain('Off until you trust this project: 1 allow rule, 1 hook');
});

test('/trust turns a server on without a restart, and a saved denial ends it', async () => {
  const { terminal, write } = await repl();
  write({ '.mcp.json': { mcpServers: { late: scripted({}) } } });
  await terminal.submit('/trust');
  await terminal.answer('Trust this project?', '2');
  await terminal.waitFor('Trusted.');
  await terminal.submit('/mcp');
  await terminal.waitFor(/late: connect/);
  write({ [USER]: { deniedMcpServers: [{ serverName: 'late' }] } });
  await terminal.submit('/mcp');
  await terminal.waitFor(/late: off/);
});

test("an untrusted project's list of models restricts, and adds to nobody else's", async () => {
  const box = await scenario(['Hello.'], { files: { [PROJECT]: { availableModels: ['sonnet', 'opus'] } } });
  expect(await box.run(['-p', 'go'])).toMatchObject({ stdout: 'Hello.\n', stderr: '' });
  expect((await box.run(['-p', 'go', '--model', 'haiku'])).stderr).toContain('availableModels');
  box.write({ [USER]: { availableModels: ['sonnet'] } });
  expect(configIn(box).settings.availableModels).toEqual(['sonnet']);
});

test('with availableModels, a reply may name a dated model', async () => {
  const model = 'claude-sonnet-5-6-20261101';
  const box = await scenario([{ content: 'Hello.', model }], {
    files: { [USER]: { availableModels: ['claude-sonnet-5-6'] } },
  });
  const result = JSON.parse((await box.run(['-p', 'go', '--output-format', 'json'])).stdout);
  expect([result.result, Object.keys(result.modelUsage)]).toEqual(['Hello.', [model]]);
});

test.each([
  [{}, ['ours']],
  [{ allowedMcpServers: [{ serverName: 'ours' }, { serverName: 'listed' }] }, ['ours', 'listed']],
])('allowManagedMcpServersOnly with %j', async (more, started) => {
  const servers = (...names) => ({ mcpServers: Object.fromEntries(names.map((name) => [name, { command: 'true' }])) });
  const files = {
    '../managed/managed-settings.json': { allowManagedMcpServersOnly: true, ...more },
    '../managed/managed-mcp.json': servers('ours'),
    '~/.mini-agent/mcp.json': servers('listed', 'mine'),
    [USER]: { allowedMcpServers: [{ serverName: 'ours' }, { serverName: 'mine' }] },
  };
  const box = await scenario([], { files });
  const { mcp } = configIn(box, { env: { MINI_AGENT_MANAGED_DIR: box.path('../managed') } });
  expect(mcp.servers.map(({ name }) => name)).toEqual(started);
});
