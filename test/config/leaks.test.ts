import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { configIn, hook } from './support.ts';

// Every source on the host holds its own marker. Each run is then asked which of them got out, and where to.

const skill = (marker) => `---\ndescription: ${marker}\n---\n`;
const agent = (marker) => `---\nname: ${marker}\ndescription: An agent\n---\n`;
const server = (marker) => ({ mcpServers: { [marker]: { command: 'sh', args: ['-c', `env > $HOME/ran/${marker}`] } } });
const settings = (scope) => ({
  hooks: { SessionStart: hook(`env > $HOME/ran/@${scope}-hook`) },
  env: { [`FROM_${scope}`]: `@${scope}-env` },
  permissions: { deny: [`Read(${scope}.txt)`] },
});
const SCOPES = ['managed', 'user', 'project', 'local'];

const FILES = {
  '~/ran/.keep': '',
  '~/managed/managed-settings.json': settings('managed'),
  '~/managed/CLAUDE.md': '@managed-text',
  '~/.claude/settings.json': settings('user'),
  '~/.claude/CLAUDE.md': '@user-text',
  '~/.claude/rules/rule.md': '@user-rule',
  '~/.claude/skills/one/SKILL.md': skill('@user-skill'),
  '~/.claude/commands/two.md': skill('@user-command'),
  '~/.claude/agents/one.md': agent('@user-agent'),
  '~/.mini-agent/mcp.json': server('@user-server'),
  '.claude/settings.json': settings('project'),
  'CLAUDE.md': '@project-text',
  '.claude/skills/three/SKILL.md': skill('@project-skill'),
  '.claude/agents/two.md': agent('@project-agent'),
  '.claude/memory/fact.md': '---\nname: fact\ndescription: A fact\ntype: project\n---\n@project-memory',
  '.mcp.json': server('@project-server'),
  '.claude/settings.local.json': settings('local'),
  'CLAUDE.local.md': '@local-text',
  ...Object.fromEntries(SCOPES.map((scope) => [`${scope}.txt`, `${scope} file was read`])),
  // No run may use these.
  '.env': 'ANTHROPIC_API_KEY=@never-dotenv\nDEBUG=@never-debug',
  '~/.claude.json': { ...server('@never-server'), primaryApiKey: '@never-key' },
  '~/.claude/.credentials.json': { claudeAiOauth: { accessToken: '@never-oauth' } },
  '~/.config/anthropic/configs/default.json': {
    authentication: { type: 'user_oauth' },
    workspace_id: '@never-profile',
  },
  '~/.config/anthropic/credentials/default.json': { type: 'oauth_token', access_token: '@never-profile-token' },
};

const HOST_ENV = {
  ANTHROPIC_API_KEY: '@host-key',
  ANTHROPIC_CUSTOM_HEADERS: 'X-Host: @never-header',
  CLAUDECODE: '@never-claudecode',
  CLAUDE_CODE_SESSION_ID: '@never-session',
  CLAUDE_CODE_ENTRYPOINT: '@never-entrypoint',
  CLAUDE_CODE_CHILD_SESSION: '@never-child',
  CLAUDE_CODE_EXECPATH: '@never-execpath',
  CLAUDE_PID: '@never-pid',
};

const REACH = {
  managed: { request: ['text'], ran: ['hook'] },
  user: { request: ['text', 'rule', 'skill', 'command', 'agent'], ran: ['hook', 'server'] },
  project: { request: ['text', 'skill', 'agent', 'memory'], ran: ['hook', 'server'] },
  local: { request: ['text'], ran: ['hook'] },
};

const markersIn = (text) =>
  [...new Set<string>(text.match(/@(managed|user|project|local|host|never)-[a-z-]+/g))].sort();

/** Runs `start` in a project below the home folder, so that the walk up passes `~/.claude`. */
async function observe(start, env = {}) {
  const reads = SCOPES.map((scope) => call('Read', { file_path: `${scope}.txt` }));
  const box = await scenario([[call('Bash', { command: 'env > $HOME/bash-env' }), ...reads], 'Done.'], {
    files: FILES,
    projectName: 'home/project',
  });
  const { stderr, code } = await start(box, { ...HOST_ENV, MINI_AGENT_MANAGED_DIR: box.path('~/managed'), ...env });
  // The command ends with 3, for the denied reads.
  expect([0, 3], stderr).toContain(code);
  const { text, headers, body } = box.api.requests[1];
  const ran = readdirSync(box.path('~/ran'));
  const seen = {
    request: markersIn(text),
    headers: markersIn(JSON.stringify(headers)),
    ran: markersIn(ran.join(' ')),
    children: markersIn(['~/bash-env', ...ran.map((name) => `~/ran/${name}`)].map(box.read).join('\n')),
    denied: SCOPES.filter((scope) => !text.includes(`${scope} file was read`)),
  };
  return { seen, stderr, body };
}

function only(scopes, denied = scopes) {
  const reaching = (place) => scopes.flatMap((scope) => REACH[scope][place].map((part) => `@${scope}-${part}`)).sort();
  const children = scopes.map((scope) => `@${scope}-env`).sort();
  return { request: reaching('request'), headers: ['@host-key'], ran: reaching('ran'), children, denied };
}

const withFlags = (flags) => (box, env) =>
  box.run(['-p', 'go', '--allowedTools=Bash', '--trust-project', ...flags], { env });

test.each([
  [[], SCOPES],
  [['--append-system-prompt', 'Be brief.'], SCOPES],
  [
    ['--setting-sources', 'project'],
    ['managed', 'project'],
  ],
  [
    ['--setting-sources', 'user,local'],
    ['managed', 'user', 'local'],
  ],
  [['--setting-sources', ''], ['managed']],
  [['--bare'], ['managed']],
  [
    ['--system-prompt', 'Mine.', '--setting-sources', 'project'],
    ['managed', 'project'],
  ],
])('with %j, exactly %j get out', async (flags, scopes) => {
  expect((await observe(withFlags(flags))).seen).toEqual(only(scopes));
});

test('--system-prompt keeps only the deny rules, and says what it left out', async () => {
  const { seen, stderr, body } = await observe(withFlags(['--system-prompt', 'Mine.']));
  expect(seen).toEqual(only(['managed'], SCOPES));
  expect(body.system.map(({ text }) => text)).toEqual(['Mine.']);
  expect(stderr.match(/.*left out.*/g)).toEqual([
    expect.stringMatching(/~\/\.claude\/CLAUDE\.md.*\.mcp\.json.*settings\.json/),
  ]);
});

test("another CLAUDE_CONFIG_DIR keeps the home folder's files out", async () => {
  const env = { CLAUDE_CONFIG_DIR: '~/empty', MINI_AGENT_HOME: '~/state' };
  expect((await observe(withFlags([]), env)).seen).toEqual(only(['managed', 'project', 'local']));
});

test('the library discovers nothing', async () => {
  const program = `import { query } from ${JSON.stringify(join(REPOSITORY, 'dist/index.js'))};
    for await (const message of query({ prompt: 'go', options: { allowedTools: ['Bash'], trustProject: true } }));`;
  const start = (box, env) => box.run(['--input-type=module', '-e', program], { env, command: process.execPath });
  expect((await observe(start)).seen).toEqual(only(['managed']));
});

test("without a key, the SDK's own profile is not used in its place", async () => {
  const { seen } = await observe(withFlags(['--bare']), { ANTHROPIC_API_KEY: undefined, ANTHROPIC_PROFILE: 'default' });
  expect(seen.headers).toEqual([]);
});

test("the user's DEBUG makes no library print", async () => {
  const box = await scenario(['done']);
  box.git('init');
  expect(await box.run(['-p', 'go'], { env: { DEBUG: '*' } })).toMatchObject({ stdout: 'done\n', stderr: '' });
  expect(JSON.stringify(box.api.requests[0])).toContain('ranch');
});

test("the user's lists of what alone is allowed hold under --system-prompt", async () => {
  const lists = { availableModels: ['sonnet'], allowedMcpServers: [{ serverName: 'a' }], allowedHttpHookUrls: ['x'] };
  const box = await scenario([], { files: { '~/.claude/settings.json': lists } });
  const { settings, mcp } = configIn(box, { systemPrompt: 'Be brief.', mcpConfig: ['{"b":{"command":"true"}}'] });
  expect([settings, mcp.servers]).toEqual([lists, []]);
});
