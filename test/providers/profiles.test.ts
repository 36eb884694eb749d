import { statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { configIn } from '../config/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { bash, calling, chatServer, NO_ANTHROPIC } from './support.ts';

const SETTINGS = '~/.mini-agent/settings.json';
const env = {
  LOCAL_KEY: 'local-secret',
  OPENAI_API_KEY: 'other-secret',
  OPENAI_ORG_ID: 'org-secret',
  OPENAI_CUSTOM_HEADERS: 'X-A: secret',
};

async function withProfile(steps, chatSteps, { file = SETTINGS, files = {} } = {}) {
  const server = await chatServer(chatSteps, { '/v1/models': { data: [{ id: 'small', max_model_len: 30_000 }] } });
  const profiles = { local: { provider: 'openai', baseUrl: server.url, model: 'small', apiKeyEnv: 'LOCAL_KEY' } };
  const box = await scenario(steps, { files: { [file]: { profiles }, ...files } });
  return { ...box, server, ask: (...args) => box.run(['-p', ...args], { env }) };
}

test('a profile brings its address, model and key alone, is kept by a resume, and gives way to a flag', async () => {
  const { ask, server, api } = await withProfile([], [calling(bash('env')), 'One.', 'Two.', 'Three.']);
  expect((await ask('go', '--profile', 'local', '--dangerously-skip-permissions')).stdout).toBe('One.\n');
  expect(server.requests[1].headers.authorization).toBe('Bearer local-secret');
  expect(server.requests[1].text).toContain('HOME=');
  expect(JSON.stringify(server.seen)).not.toMatch(/test-key|other-secret|KEY=local|"x-a"|"openai-organization"/);
  expect((await ask('more', '-c')).stdout).toBe('Two.\n');
  await ask('go', '--profile', 'local', '--model', 'large');
  expect(server.requests.map(({ body }) => body.model)).toEqual(['small', 'small', 'small', 'large']);
  expect(api.requests).toEqual([]);
});

test("a wrong name, a misspelt field, a missing key or a project's untrusted profile stops the run", async () => {
  const { ask, run, api, write } = await withProfile([], ['Hello.'], { file: '.claude/settings.json' });
  const stopped = (words) => ({ code: 2, stderr: expect.stringContaining(words) });
  expect(await ask('go', '--profile', 'local')).toMatchObject(stopped('mini-agent trust'));
  expect((await run(['trust'])).stdout).toContain('LOCAL_KEY');
  expect(await ask('go', '--profile', 'locl')).toMatchObject(stopped('Use one of: local'));
  expect(await run(['-p', 'go', '--profile', 'local'])).toMatchObject(stopped('Export LOCAL_KEY'));
  expect((await ask('go', '--profile', 'local')).stdout).toBe('Hello.\n');
  write({ [SETTINGS]: { profile: 'mine', profiles: { mine: { baseURL: 'http://localhost' } } } });
  expect(await ask('go')).toMatchObject(stopped('"baseURL"'));
  expect(api.requests).toEqual([]);
});

test("a project's model settings lead to one of the user's profiles only with trust", async () => {
  const files = { '.claude/settings.json': { model: 'local', fallbackModel: 'sonnet,local', subagentModel: 'haiku' } };
  const { ask } = await withProfile(['Usual.'], ['Profile.'], { files });
  expect(await ask('go')).toMatchObject({
    stdout: 'Usual.\n',
    stderr: expect.stringContaining('(model, fallbackModel)'),
  });
  expect((await ask('go', '--trust-project')).stdout).toBe('Profile.\n');
});

test('a conversation whose profile is gone goes nowhere else unasked', async () => {
  const { ask, api, write } = await withProfile(['Two.'], ['One.']);
  await ask('go', '--model', 'local');
  write({ [SETTINGS]: {} });
  expect(await ask('more', '-c')).toMatchObject({ code: 2, stderr: expect.stringContaining('profile "local"') });
  expect(api.requests).toEqual([]);
  expect((await ask('more', '-c', '--provider', 'anthropic')).stdout).toBe('Two.\n');
});

test.each(['profile', 'model'])(
  'a subagent names a profile as its %s, which in a project needs trust',
  async (field) => {
    const files = {
      '.claude/agents/scout.md': `---\nname: scout\ndescription: Looks.\n${field}: local\n---\nLook around.`,
    };
    const task = call('Agent', { subagent_type: 'scout', description: 'Look', prompt: 'Find it.' });
    const { ask, api, server, run } = await withProfile([task, 'Done.'], ['Found.'], { files });
    expect((await run(['prompt', 'go'], { env })).stdout).toContain('it names your profile local');
    await run(['trust']);
    expect((await ask('go')).stdout).toBe('Done.\n');
    expect(server.requests[0].body).toMatchObject({ model: 'small', max_tokens: 10_000 });
    expect(api.requests[1].results[0].text).toContain('Found.');
  },
);

test('/model moves a conversation to a profile and back', async () => {
  const box = await withProfile(['First.', 'Third.'], ['Second.']);
  const terminal = openTerminal(box, [], { env });
  for (const [line, shown] of [
    ['one', 'First.'],
    ['/model local', /now small at[^]*30000/],
    ['two', 'Second.'],
    ['/model default', 'now claude-opus'],
    ['three', 'Third.'],
  ]) {
    await terminal.submit(line);
    await terminal.waitFor(shown);
  }
  expect(box.server.requests[0].text).toContain('First.');
  expect(box.api.requests[1].text).toContain('Second.');
});

const [HERE, THERE] = ['http://here.test', 'http://there.test'];
const OWN = { ANTHROPIC_API_KEY: 'sk-ant-1' };
const inSettings = (settings) => ({ settings: JSON.stringify(settings) });
test.each([
  [OWN, {}, 'sk-ant-1'],
  [OWN, { baseUrl: HERE }, undefined],
  [OWN, { provider: 'openai', baseUrl: HERE }, undefined],
  [OWN, inSettings({ env: { ANTHROPIC_BASE_URL: HERE } }), undefined],
  [{ ANTHROPIC_AUTH_TOKEN: 'sk-ant-1' }, { baseUrl: HERE }, undefined],
  [{ ...OWN, ANTHROPIC_BASE_URL: HERE }, {}, 'sk-ant-1'],
  [{ ...OWN, ANTHROPIC_BASE_URL: HERE }, { baseUrl: THERE }, undefined],
  [{}, { ...inSettings({ env: OWN }), baseUrl: HERE }, undefined],
  [{}, { ...inSettings({ apiKeyHelper: 'echo sk-ant-1' }), baseUrl: HERE }, undefined],
  [{}, { apiKey: 'sk-ant-1', baseUrl: HERE }, 'sk-ant-1'],
  [{ ANTHROPIC_API_KEY: 'gateway' }, { baseUrl: HERE }, 'gateway'],
  [{ ANTHROPIC_API_KEY: 'gateway', ANTHROPIC_BASE_URL: HERE }, { baseUrl: THERE }, undefined],
  [{ OPENAI_API_KEY: 'any' }, { provider: 'openai', baseUrl: HERE }, 'any'],
  [{ OPENAI_API_KEY: 'sk-proj-1' }, { provider: 'openai', baseUrl: HERE }, undefined],
  [{ OPENAI_API_KEY: 'sk-proj-1' }, { provider: 'openai' }, 'sk-proj-1'],
  [
    { OPENAI_API_KEY: 'any' },
    inSettings({ profile: 'p', profiles: { p: { provider: 'openai', baseUrl: HERE } } }),
    undefined,
  ],
  [
    { K: 'own' },
    { ...inSettings({ profile: 'p', profiles: { p: { baseUrl: HERE, apiKeyEnv: 'K' } } }), baseUrl: THERE },
    undefined,
  ],
])('with %j and %j the key is %s', async (variables, options, key) => {
  const { connection } = configIn(await scenario(), { ...options, env: { ...NO_ANTHROPIC, ...variables } });
  expect((await connection.credential?.read()) || undefined).toBe(key);
});

test("--base-url goes on without Anthropic's key, and a 401 says why", async () => {
  const { run, api } = await scenario([{ status: 401 }]);
  const { stderr } = await run(['-p', 'go', '--base-url', api.url], { env: { ...NO_ANTHROPIC, ...OWN } });
  expect(JSON.stringify(api.requests[0].headers)).not.toContain('sk-ant');
  expect(stderr).toContain('ANTHROPIC_API_KEY was not sent');
});

test("children never get Claude Code's login, and keep a key that the agent has no use for", async () => {
  const box = await scenario();
  const given = { env: { CLAUDE_CODE_OAUTH_TOKEN: 'login', OPENAI_API_KEY: 'mine' } };
  expect(configIn(box, given).childEnv.OPENAI_API_KEY).toBe('mine');
  expect(configIn(box, { ...given, provider: 'openai' }).childEnv).not.toHaveProperty('OPENAI_API_KEY');
  for (const passCredentialToChildren of [true, false])
    expect(configIn(box, { ...given, ...inSettings({ passCredentialToChildren }) }).childEnv).not.toHaveProperty(
      'CLAUDE_CODE_OAUTH_TOKEN',
    );
});

test('login stores a piped key for one address and the owner only, and logout removes it', async () => {
  const box = await scenario([call('Read', { file_path: '~/.mini-agent/credentials.json' }), 'Hello.']);
  const keyless = { env: { ANTHROPIC_API_KEY: undefined } };
  expect((await box.run(['login'], { input: '\n' })).code).toBe(2);
  expect((await box.run(['login', 'typed-key'])).stderr).toMatch(/^(?!.*typed-key).*no argument/);
  expect((await box.run(['login'], { ...keyless, input: '\ufeffstored-key\r\n' })).code).toBe(0);
  expect(statSync(box.path('~/.mini-agent/credentials.json')).mode & 0o777).toBe(0o600);
  await box.run(['-p', 'go'], keyless);
  expect(box.api.requests[1].headers['x-api-key']).toBe('stored-key');
  expect(box.api.requests[1].text).not.toContain('stored-key');
  expect(configIn(box, { ...keyless, baseUrl: HERE }).connection.credential).toBeUndefined();
  await box.run(['logout']);
  expect(box.read('~/.mini-agent/credentials.json')).not.toContain('stored-key');
});

test('a first start takes a key without showing it', async () => {
  const box = await scenario();
  const terminal = openTerminal(box, [], { env: NO_ANTHROPIC });
  await terminal.answer('Enter an API key', KEYS.enter);
  await terminal.answer('(hidden)', 'sk-ant-typed\r');
  await terminal.ready();
  await terminal.submit('/status');
  await terminal.waitFor('mini-agent login');
  expect(terminal.raw).not.toContain('sk-ant-typed');
  expect(JSON.parse(box.read('~/.mini-agent/credentials.json'))).toEqual({
    'anthropic https://api.anthropic.com': 'sk-ant-typed',
  });
});

test('a first start sets up a local server', async () => {
  const box = await scenario();
  const server = await chatServer(['Hello.'], { '/v1/models': { data: [{ id: 'small' }] } });
  const terminal = openTerminal(box, [], { env: NO_ANTHROPIC });
  await terminal.answer('Use a local server', '2');
  await terminal.answer('Which server', '5');
  await terminal.answer('Which server', server.url);
  await terminal.answer(server.url, KEYS.enter, 0);
  await terminal.answer(/Which model[^]*small/, KEYS.enter);
  await terminal.ready();
  await terminal.submit('hi');
  await terminal.waitFor('Hello.');
  expect(JSON.parse(box.read(SETTINGS))).toEqual({
    profile: 'local',
    profiles: { local: { provider: 'openai', baseUrl: server.url, model: 'small' } },
  });
});
