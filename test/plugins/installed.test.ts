import { expect, test } from 'vitest';
import { configIn, hook } from '../config/support.ts';
import { EVERYTHING } from '../mcp/servers.ts';
import { json, serve } from '../providers/support.ts';
import { call, scenario, text } from '../support/scenario.ts';

const STORE = '~/.claude/plugins';
const skill = (name) => `---\ndescription: About ${name}\n---\nDo ${name}.`;

/** Lays plugins out as Claude Code does. Each is its files, with `entry` for what the marketplace says of it. */
function install(box, plugins, settings = {}) {
  const list = {};
  for (const [name, { entry = { strict: true }, ...files }] of Object.entries(plugins)) {
    const folder = `${STORE}/cache/shop/${name}/1.0.0`;
    for (const [path, content] of Object.entries(files)) box.write({ [`${folder}/${path}`]: content });
    list[`${name}@shop`] = [{ scope: 'user', installPath: box.path(folder), entryDeclarations: entry }];
  }
  const enabledPlugins = Object.fromEntries(Object.keys(list).map((id) => [id, true]));
  box.write({
    [`${STORE}/installed_plugins.json`]: { version: 2, plugins: list },
    '~/.claude/settings.json': { enabledPlugins, ...settings },
  });
}

const skillNames = (config) => config.catalog.skills().map(({ name }) => name);

test("Claude Code's enabled plugins load in place, and their data goes to our folder", async () => {
  const box = await scenario([text('ok')]);
  install(
    box,
    {
      ops: {
        'skills/deploy/SKILL.md': skill('deploy'),
        'hooks/hooks.json': { hooks: { SessionStart: hook('touch "$CLAUDE_PLUGIN_DATA/ran"') } },
      },
      off: { 'skills/other/SKILL.md': skill('other') },
    },
    { enabledPlugins: { 'ops@shop': true, 'off@shop': false, 'cc-plugin-verbs@builtin': true } },
  );
  expect(await box.run(['-p', '/ops:deploy'])).toEqual({ code: 0, stdout: 'ok\n', stderr: '' });
  expect(JSON.stringify(box.api.requests[0])).toContain('Do deploy.');
  expect(JSON.stringify(box.api.requests[0])).not.toContain('About other');
  expect(box.exists('~/.mini-agent/plugins/data/ops-shop/ran')).toBe(true);
  expect(configIn(box, { bare: true }).plugins).toEqual([]);
  expect(configIn(box, { systemPrompt: 'Mine.' }).plugins).toEqual([]);
});

test("a project's choice of plugins waits for trust, on or off", async () => {
  const box = await scenario([], {
    files: { '.claude/settings.json': { enabledPlugins: { 'a@shop': false, 'b@shop': true } } },
  });
  install(box, { a: { 'commands/x.md': 'x' }, b: { 'commands/y.md': 'y' } }, { enabledPlugins: { 'a@shop': true } });
  expect(skillNames(configIn(box))).toEqual(['a:x']);
  expect(configIn(box).notices.join()).toContain('enabledPlugins.b@shop');
  expect(skillNames(configIn(box, { trustProject: true }))).toEqual(['b:y']);
});

test('an entry that shares its folder gets only its skills, and a folder marketplace runs from its folder', async () => {
  const box = await scenario([], {
    files: { 'shop/skills/a/SKILL.md': skill('a'), 'shop/skills/b/SKILL.md': skill('b') },
  });
  install(box, { docs: { entry: { strict: false, relativeSource: './', skills: ['./skills/a'] } } });
  const source = { source: 'directory', path: box.path('shop') };
  box.write({ [`${STORE}/known_marketplaces.json`]: { shop: { source, installLocation: source.path } } });
  expect(configIn(box).catalog.skills()).toMatchObject([
    { name: 'docs:a', origin: box.path('shop/skills/a/SKILL.md') },
  ]);
});

test('options fill servers and hooks as text, and a secret comes only from the environment', async () => {
  const box = await scenario([text('ok')]);
  const manifest = {
    userConfig: { team: {}, region: { default: 'eu' }, token: { sensitive: true } },
    hooks: { SessionStart: hook('echo "${user_config.team}" > team') },
    mcpServers: { db: { command: 'db', args: ['${user_config.region}', '${user_config.token}'] } },
  };
  const pluginConfigs = { 'ops@shop': { options: { team: '$(touch run)' } } };
  install(box, { ops: { '.claude-plugin/plugin.json': manifest } }, { pluginConfigs });
  expect(configIn(box).mcp.servers[0].definition.env).toMatchObject({ CLAUDE_PLUGIN_OPTION_REGION: 'eu' });
  expect(configIn(box).mcp.servers[0].definition.args).toEqual(['eu', '${CLAUDE_PLUGIN_OPTION_TOKEN}']);
  const { stderr } = await box.run(['-p', 'hi', '--strict-mcp-config']);
  expect(stderr).toContain('Export CLAUDE_PLUGIN_OPTION_TOKEN');
  expect(box.read('team')).toBe('$(touch run)\n');
});

test('what is broken or missing is named, the rest loads, and a guard that cannot be read lets nothing through', async () => {
  const box = await scenario([call('Bash', { command: 'touch made' }), text('ok')]);
  install(
    box,
    {
      ops: {
        '.claude-plugin/plugin.json': { agents: ['../outside.md'] },
        'commands/up.md': 'Up.',
        'hooks/hooks.json': '{"hooks": {"PreToolUse": [',
      },
      gone: {},
    },
    { enabledPlugins: { 'ops@shop': true, 'gone@shop': true, 'never@shop': true } },
  );
  expect(skillNames(configIn(box))).toEqual(['ops:up']);
  const { code, stderr } = await box.run(['-p', 'hi', '--allowedTools', 'Bash']);
  expect(code).toBe(3);
  for (const part of ['../outside.md', 'not valid JSON', 'plugin install gone@shop', 'plugin install never@shop'])
    expect(stderr).toContain(part);
  expect(box.exists('made')).toBe(false);
});

test("a plugin's settings may name its main agent, and nothing else", async () => {
  const box = await scenario();
  const settings = { agent: 'sre', permissions: { allow: ['Bash'] } };
  install(box, {
    ops: { 'settings.json': settings, 'agents/sre.md': '---\nname: sre\n---\nIn ${CLAUDE_PROJECT_DIR}.' },
  });
  const config = configIn(box);
  expect(config.settings).toEqual({ agent: 'ops:sre', enabledPlugins: { 'ops@shop': true } });
  expect(config.catalog.agentTypes().at(-1).prompt).toBe(`In ${box.project}.`);
});

test("a secret reaches its own plugin's hooks and servers, and no command, other plugin or report", async () => {
  const getEnv = call('UseTool', { name: 'mcp__plugin_ops_all__get-env', input: {} });
  const box = await scenario([[call('Bash', { command: 'env' }), getEnv], 'Done.']);
  const { url, seen } = await serve((_, response) => json(response, 200, {}));
  const slot = '${user_config.token}';
  const hooks = [
    { type: 'command', command: 'touch', args: [`${slot}.arg`] },
    { type: 'http', url, headers: { 'x-token': slot }, allowedEnvVars: ['CLAUDE_PLUGIN_OPTION_TOKEN'] },
  ];
  const manifest = {
    userConfig: { token: { sensitive: true } },
    hooks: { Stop: [{ hooks }] },
    mcpServers: { all: { command: process.execPath, args: [EVERYTHING], env: { GIVEN: slot } } },
    lspServers: { notes: { command: 'notes', args: [slot], extensionToLanguage: { '.note': 'note' } } },
  };
  install(box, {
    ops: { '.claude-plugin/plugin.json': manifest },
    other: { 'hooks/hooks.json': { Stop: hook('env > other') } },
  });
  const env = { CLAUDE_PLUGIN_OPTION_TOKEN: 'hush-hush' };
  await box.run(['-p', 'go', '--dangerously-skip-permissions'], { env });
  const [command, server] = box.api.requests[1].results.map((result) => result.text);
  expect(server).toContain('"GIVEN": "hush-hush"');
  expect([box.exists('hush-hush.arg'), seen[0].headers['x-token']]).toEqual([true, 'hush-hush']);
  const reports = [['--show-config'], ['mcp', 'get', 'plugin_ops_all'], ['plugin', 'details', 'ops'], ['-p', '/hooks']];
  const shown = await Promise.all(reports.map(async (args) => (await box.run(args, { env })).stdout));
  for (const output of [command, box.read('other'), ...shown]) expect(output).toMatch(/^(?![^]*hush-hush)[^]+$/);
  expect((await box.run(['plugin', 'details', 'ops'])).stdout).toContain('Export CLAUDE_PLUGIN_OPTION_TOKEN');
});

test('a manifest defines commands by their text or their file, and none outside its folder', async () => {
  const box = await scenario(['Done.']);
  const commands = {
    greet: { content: 'Greet $ARGUMENTS.' },
    ship: { source: './more/file.md', description: 'Ships', allowedTools: ['Bash(ls)'] },
    out: { source: '../../../../installed_plugins.json' },
  };
  const files = { 'more/file.md': skill('file'), 'commands/usual.md': skill('usual') };
  install(box, { ops: { '.claude-plugin/plugin.json': { commands }, ...files } });
  expect(configIn(box).catalog.skills()).toMatchObject([
    { name: 'ops:greet' },
    { name: 'ops:ship', description: 'Ships', body: 'Do file.', allowedTools: ['Bash(ls)'] },
  ]);
  expect((await box.run(['-p', '/ops:greet Ada'])).stderr).toContain('the command out needs "content"');
  expect(box.api.requests[0].text).toContain('Greet Ada.');
});
