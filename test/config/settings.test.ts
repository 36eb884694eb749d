import { lstatSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { removeRule, saveRules } from '../../src/config/save-rules.ts';
import { COMMAND } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { configIn, hook } from './support.ts';

test('single values go to the strongest layer, and lists add up', async () => {
  const layer = (name) => ({
    model: name,
    fallbackModel: [name],
    permissions: { deny: [name, 'All'] },
    env: { [name]: 1 },
  });
  const box = await scenario([], {
    files: {
      '~/.claude/settings.json': { ...layer('user'), language: 'French', effortLevel: 'low' },
      '~/.mini-agent/settings.json': { ...layer('state'), language: 'German' },
      '.claude/settings.json': layer('project'),
      '.claude/settings.local.json': layer('local'),
      '~/managed/managed-settings.json': layer('managed'),
      '~/managed/managed-settings.d/10-a.json': layer('dropIn'),
    },
  });
  const env = { MINI_AGENT_MANAGED_DIR: box.path('~/managed') };
  const { settings } = configIn(box, { env, trustProject: true, settings: JSON.stringify(layer('flag')) });
  expect(settings).toMatchObject({
    model: 'dropIn',
    fallbackModel: ['dropIn'],
    language: 'German',
    effortLevel: 'low',
  });
  expect(settings.permissions.deny).toEqual(['user', 'All', 'state', 'project', 'local', 'flag', 'managed', 'dropIn']);
  expect(settings.env).toMatchObject({ user: '1', dropIn: '1' });
  expect(configIn(box, { env, bare: true }).settings.permissions.deny).toEqual(['managed', 'All', 'dropIn']);
});

test('comments, trailing commas, a BOM and CRLF keep a deny rule, also from a subfolder', async () => {
  const { run, api, git } = await scenario([call('Read', { file_path: 'secret.txt' }), 'Done.'], {
    files: {
      '.claude/settings.local.json':
        '\ufeff{\r\n  // mine\r\n  "permissions": { "deny": ["Read(secret.txt)",], },\r\n}',
      'sub/secret.txt': 'hunter2',
    },
  });
  git('init');
  expect((await run(['-p', 'read it'], { cwd: 'sub' })).stderr).toContain('Read(secret.txt)');
  expect(api.requests[1].text).not.toContain('hunter2');
});

test.each([
  ['{\n  "permissions": {\n    "deny": ["Bash" "Edit"]\n  }\n}', 'line 3: not valid JSON (comma expected'],
  ['{\n  "permissions": {\n    "deny": "Bash"\n  }\n}', 'line 3: permissions.deny must be of type array, not string'],
  ['{ "permissions": { "deny": ["Bash"] },\n  "permissions": {} }', 'line 2: permissions appears twice'],
  ['{ "deny": ["Bash"] }', '"deny" belongs inside "permissions"'],
  ['{ "permissions.deny": ["Bash"] }', '"permissions.deny" is no setting'],
  ['{ "permission": { "deny": ["Bash"] } }', 'inside "permissions"'],
  ['{ "Hooks": {} }', 'inside "hooks"'],
  ['{ "disallowedTools": ["Bash"] }', 'is "deny" inside "permissions"'],
  ['[]', 'must be of type object'],
  ['['.repeat(100_000), 'nested too deeply'],
])('a file that cannot be understood stops the run: %#', async (text, message) => {
  const { run, api, read } = await scenario([], { files: { '.claude/settings.local.json': text } });
  const { code, stderr } = await run(['-p', 'hello']);
  expect(code).toBe(2);
  expect(stderr).toContain('.claude/settings.local.json');
  expect(stderr).toContain(message);
  expect(api.requests).toEqual([]);
  expect(read('.claude/settings.local.json')).toBe(text);
});

test('a comment written as a key is passed over', async () => {
  const settings = JSON.stringify({ hooks: { '//': 'a note', _comment: ['another'], Stop: hook('true') } });
  expect(configIn(await scenario(), { settings }).settings).toEqual({ hooks: { Stop: hook('true') } });
});

test('--settings and --mcp-config read a pipe', async () => {
  const { run } = await scenario();
  const line = `"$0" --show-config --settings <(echo '{"model":"haiku"}') --mcp-config <(echo '{"db":{"command":"db"}}')`;
  expect((await run(['-c', line, COMMAND], { command: 'bash' })).stdout).toMatch(/model +haiku[\s\S]*db +db/);
});

test('bad flags name their cause', async () => {
  const box = await scenario();
  expect(() => configIn(box, { settingSources: ['users'] })).toThrow('Use one of: user, project, local');
  expect(() => configIn(box, { settings: 'nowhere.json' })).toThrow('--settings takes a file or a JSON object');
  expect(() => configIn(box, { pluginDir: ['nowhere'] })).toThrow('does not exist');
  expect(() => configIn(box, { agents: { helper: 'text' } })).toThrow('"helper" must be an object');
});

test("from the home folder, the user's files are not the project's, and nothing is saved under ~/.claude", async () => {
  const box = await scenario([], {
    files: { '~/.claude/settings.json': { permissions: { allow: ['Edit'] } }, '~/.claude/commands/mine.md': '!`date`' },
  });
  const atHome = (options) => configIn(box, { cwd: box.home, ...options });
  expect(atHome().trust.withheld).toEqual([]);
  const projectOnly = atHome({ settingSources: ['project', 'local'] });
  expect([projectOnly.layers, projectOnly.catalog.skills()]).toEqual([[], []]);

  expect(await saveRules(atHome(), 'allow', ['Bash(ls)'])).toContain('.mini-agent');
  expect(box.exists('~/.claude/settings.local.json')).toBe(false);
  expect(atHome().settings.permissions.allow).toEqual(['Edit', 'Bash(ls)']);
  await expect(removeRule(atHome(), box.path('~/.claude/settings.json'), 'allow', 'Edit')).rejects.toThrow(
    'does not change',
  );
});

test('ten processes save a rule each through a link, and all survive with the link and the comments', async () => {
  const box = await scenario([], {
    files: {
      '~/dotfiles/local.json':
        '{\n  "permissions": {\n    "deny": [\n      // never\n      "WebFetch"\n    ]\n  }\n}\n',
    },
  });
  mkdirSync(box.path('.claude'));
  symlinkSync(box.path('~/dotfiles/local.json'), box.path('.claude/settings.local.json'));
  const rules = Array.from({ length: 10 }, (_, index) => `Bash(make target${index})`);
  await Promise.all(rules.map((rule) => box.run(['-p', `/permissions add allow ${rule}`])));
  await box.run(['-p', '/permissions add deny WebSearch']);

  const config = configIn(box);
  expect(config.settings.permissions.allow.toSorted()).toEqual(rules);
  expect(config.settings.permissions.deny).toEqual(['WebFetch', 'WebSearch']);
  expect(config.trust.withheld).toEqual([]);
  expect(lstatSync(box.path('.claude/settings.local.json')).isSymbolicLink()).toBe(true);
  expect(box.read('~/dotfiles/local.json')).toContain('// never');
});

test('--show-config names each origin, masks secrets and starts nothing', async () => {
  const { run, exists, api, write } = await scenario();
  write({
    '~/.claude/settings.json': {
      model: 'haiku',
      theme: 'dark',
      env: { DATABASE: 'secret-1' },
      permissions: { deny: ['WebFetch'] },
      hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] },
    },
    '~/.mini-agent/mcp.json': {
      mcpServers: {
        near: { command: 'touch', args: ['server-ran', '--token', 'secret-2'], env: { A: 'secret-3' } },
        far: { type: 'http', url: `${api.url}/mcp?k=secret-4`, headers: { 'X-Id': 'secret-5' } },
      },
    },
    '.claude/settings.json': { permissions: { allow: ['Bash'] }, env: { B: 'secret-6' } },
  });
  const env = { ANTHROPIC_API_KEY: 'secret-7', ANTHROPIC_CUSTOM_HEADERS: 'X: secret-8' };
  const { stdout, stderr, code } = await run(['--show-config', '--effort', 'low'], { env });
  expect(code).toBe(0);
  for (const row of [
    /model +haiku +~\/\.claude\/settings\.json/,
    /effortLevel +low +--effort/,
    /theme +\(not used\)/,
    /credential +\*{4} +ANTHROPIC_API_KEY/,
    /header +x: \*{4}/,
    /SessionStart +touch hook-ran/,
    /near +touch server-ran/,
    /trust +off: 1 allow rule, 1 variable/,
    /tools +.*\bRead\b/,
  ]) {
    expect(stdout).toMatch(row);
  }
  expect(stdout).toContain(api.url);
  expect(stdout + stderr).not.toMatch(/secret-\d/);
  expect([exists('hook-ran'), exists('server-ran')]).toEqual([false, false]);
});

test("/doctor names an agent's tool that does not exist, and knows LSP", async () => {
  const files = { '.claude/agents/nav.md': '---\nname: nav\ntools: LSP, Teleport\n---\nLook.' };
  const { run } = await scenario([], { files });
  expect((await run(['-p', '/doctor'])).stdout).toContain('does not use the tool Teleport.');
});

test('/doctor, /status, /skills and /agents report what is there', async () => {
  const { run } = await scenario([], {
    files: {
      '.claude/settings.json': { permisions: { deny: ['Bash'] } },
      '.claude/commands/ship.md': 'Ship the release.',
      '.claude/agents/open.md': '---\nname: open\ntools: Read\n',
    },
  });
  const [doctor, status, skills, agents] = await Promise.all(
    ['/doctor', '/status', '/skills', '/agents'].map(async (line) => (await run(['-p', line])).stdout),
  );
  expect(doctor).toContain('.claude/settings.json: mini-agent does not use permisions');
  expect(doctor).toContain('open.md: its frontmatter has no closing --- line');
  expect(status).toMatch(/credential +\*{4} \(ANTHROPIC_API_KEY\)/);
  expect(skills).toContain('/ship  (.claude/commands/ship.md)\n  Ship the release.');
  expect(agents).toMatch(/Explore[\s\S]*Skipped\n.*open\.md/);
});
