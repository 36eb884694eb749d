import { execFileSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';
import { configIn, hook } from './support.ts';

async function catalogOf(files, options) {
  const box = await scenario([], { files });
  const { catalog } = configIn(box, options);
  return { ...box, ...catalog, agentTypes: () => catalog.agentTypes().filter(({ origin }) => origin !== 'built-in') };
}

test.each([
  ['---\ndescription: Use when: x\n---\nBody', 'Use when: x'],
  ['---\ndescription: >\n  Use\n  it\n---\nBody', 'Use it'],
  ['\ufeff\r\n---  \r\ndescription: "Use it"\r\n---  \r\nBody', 'Use it'],
  ['---\nargument-hint: [a] | [b]\ndescription: |\n  Use\n  it\n---\nBody', 'Use it'],
  [
    '---\ndescription: Use it. Example:\nuser: "go"\nassistant: fine\nmodel: opus\n---\nBody',
    'Use it. Example: user: "go" assistant: fine',
  ],
  ['---\nDescription: 用于部署\nwhen_to_use: 上线时\n---\nBody', '用于部署 上线时'],
  ['---\ndescription: `make` it\\nnow\n---\nBody', '`make` it now'],
  ['---\n---\nBody', 'Body'],
  [Buffer.from('\ufeff---\ndescription: Wide\n---\nBody', 'utf16le'), 'Wide'],
])('frontmatter as people write it loads: %j', async (text, description) => {
  const { skills } = await catalogOf({ '~/.claude/skills/one/SKILL.md': text });
  expect(skills()).toMatchObject([{ name: 'one', description, body: 'Body' }]);
});

test.each([
  ['description: Use when: x\ntools: Read, Grep', ['Read', 'Grep']],
  ['description: a: b\nuser: hi\ntools:\n- Read\n# - Bash\n- Grep', ['Read', 'Grep']],
  ['description: a: b\n  tools: Read', ['Read']],
  ['tools: [Read, "Bash(git log:*)" # Edit', ['Read', 'Bash(git log:*)']],
  ['tools: Read # not Bash', ['Read']],
  ['description: d\nTools:Read', ['Read']],
  ['description: "never closed\ntools: Read\ncolor: "red"', ['Read']],
  ['tools:\n  Read: true\n  Bash: false', ['Read']],
  ['allowed_tools: Read', ['Read']],
  ['tools: []', []],
  ['tools:', []],
  ['tools: *', undefined],
])("a parse problem never widens an agent's tools: %j", async (fields, tools) => {
  const { agentTypes } = await catalogOf({ '.claude/agents/a.md': `---\nname: a\n${fields}\n---\nBody` });
  expect(agentTypes().map((type) => type.tools)).toEqual([tools]);
});

test('a file that cannot be used is named, and the rest load', async () => {
  const { skills, agentTypes, skipped, path } = await catalogOf({
    '.claude/agents/twice.md': '---\nname: twice\ntools: Read\ntools: Bash\n---\n',
    '.claude/agents/README.md': 'Our agents.',
    '.claude/skills/empty/notes.txt': '',
    '.claude/commands/huge.md': 'x'.repeat(5 * 1024 * 1024),
    '.claude/commands/fine.md': '---\n\nA rule, then text.',
  });
  execFileSync('mkfifo', [path('.claude/commands/pipe.md')]);
  symlinkSync('.', path('.claude/commands/loop'));
  expect([skills().map(({ name }) => name), agentTypes()]).toEqual([['fine'], []]);
  expect(Object.fromEntries(skipped().map(({ path, reason }) => [basename(path), reason]))).toEqual({
    empty: 'a skill is a folder that holds SKILL.md',
    'huge.md': 'it is over 512 KB',
    'pipe.md': 'it is not a regular file',
    'README.md': 'an agent needs frontmatter with a name and a description',
    'twice.md': 'its frontmatter sets tools twice',
  });
});

test('nested folders are walked through links, each once, and a change deep inside shows', async () => {
  const { skills, skipped, path, write } = await catalogOf({
    '.claude/commands/a/b/c.MD': 'x',
    '.claude/commands/a/node_modules/readme.md': 'x',
    '.claude/commands/a/.draft/d.md': 'x',
    '.claude/commands/odd [name].md/e.md': 'x',
    'shared/f.md': 'x',
  });
  for (const name of ['up', 'again']) symlinkSync('..', path(`.claude/commands/a/${name}`));
  symlinkSync(path('shared'), path('.claude/commands/team'));
  symlinkSync('nowhere', path('.claude/commands/a/broken.md'));
  const names = () => skills().map(({ name }) => name);
  expect(names()).toEqual(['a:b:c', 'odd-[name].md:e', 'team:f']);
  expect(skipped()).toMatchObject([{ path: path('.claude/commands/a/broken.md'), reason: 'its link leads nowhere' }]);
  write({ 'shared/g.md': 'x' });
  expect(names()).toContain('team:g');
});

test('a walk that meets too many folders says where it stopped', async () => {
  const files = Object.fromEntries(Array.from({ length: 1005 }, (_, n) => [`.claude/commands/${n}/a.md`, 'x']));
  const { skills, skipped } = await catalogOf(files);
  expect(skills()).toHaveLength(999);
  expect(skipped()).toMatchObject([{ reason: 'only the first 1000 folders are searched', needsFix: true }]);
});

test('a folder that is found twice is no clash', async () => {
  const { skills, skipped } = await catalogOf({ '.claude/commands/a.md': 'x' }, { addDir: ['.'] });
  expect([skills().length, skipped()]).toEqual([1, []]);
});

test('the skills option keeps only the skills that it names', async () => {
  const files = { '.claude/commands/a.md': 'x', '.claude/commands/git/a.md': 'x', '.claude/commands/beta.md': 'x' };
  expect((await catalogOf(files, { skills: ['a'] })).skills().map(({ name }) => name)).toEqual(['a', 'git:a']);
});

test("the user's skill and the project's agent win, and a skill beats a command", async () => {
  const agent = (name, prompt) => `---\nname: ${name}\ndescription: d\n---\n${prompt}`;
  const { skills, agentTypes } = await catalogOf(
    {
      '~/.claude/skills/a/SKILL.md': 'user',
      '.claude/skills/a/SKILL.md': 'project',
      '~/.claude/commands/b.md': 'command',
      '.claude/skills/b/SKILL.md': 'skill',
      '.claude/commands/git/push now.md': 'nested',
      '.claude/commands/hidden.md': 'hidden',
      '~/.claude/agents/x.md': agent('x', 'user'),
      '.claude/agents/team/any.md': agent('x', 'project'),
      '.claude/agents/y.md': agent('y', 'project'),
    },
    { agents: { y: { description: 'd', prompt: 'flag' } }, settings: '{"skillOverrides":{"hidden":"off"}}' },
  );
  expect(skills().map(({ name, body }) => `${name}=${body}`)).toEqual(['a=user', 'b=skill', 'git:push-now=nested']);
  expect(agentTypes().map(({ name, prompt }) => `${name}=${prompt}`)).toEqual(['x=project', 'y=flag']);
});

test('the list stays the same object until a file is added, changed or removed', async () => {
  const { skills, write, path } = await catalogOf({ '.claude/skills/a/notes.txt': '' });
  expect(skills()).toBe(skills());
  const bodies = () => skills().map(({ body }) => body);
  write({ '.claude/skills/a/SKILL.md': 'one' });
  expect(bodies()).toEqual(['one']);
  write({ '.claude/skills/a/SKILL.md': 'three', '.claude/commands/b/c.md': 'two' });
  expect(bodies()).toEqual(['three', 'two']);
  rmSync(path('.claude/skills/a/SKILL.md'));
  expect(bodies()).toEqual(['two']);
});

test("a plugin's parts load under its name, even with --bare", async () => {
  const box = await scenario([], {
    files: {
      'kit/.claude-plugin/plugin.json': { name: 'ops', commands: ['./extra/up.md'], hooks: { Stop: hook('inline') } },
      'kit/skills/dir/SKILL.md': '---\nname: deploy\nallowed-tools: Bash\n---\n',
      'kit/extra/up.md': 'Up.',
      'kit/agents/sre.md': '---\ndescription: d\npermissionMode: bypassPermissions\n---\n',
      'kit/hooks/hooks.json': { description: 'd', hooks: { Stop: hook('file') } },
      'kit/.mcp.json': { db: { command: '${CLAUDE_PLUGIN_ROOT}/db', args: ['${HOME}'] } },
    },
  });
  const config = configIn(box, { bare: true, pluginDir: ['kit'] });
  const { skills, agentTypes } = config.catalog;
  expect(skills()).toMatchObject([{ name: 'ops:deploy', allowedTools: ['Bash'] }, { name: 'ops:up' }]);
  expect(agentTypes().at(-1)).toMatchObject({ name: 'ops:sre', permissionMode: undefined });
  expect(config.settings.hooks.Stop).toEqual([...hook('file'), ...hook('inline')]);
  expect(config.mcp.servers).toMatchObject([
    { name: 'plugin_ops_db', definition: { command: box.path('kit/db'), args: ['${HOME}'] } },
  ]);
});

test('the strongest scope names a server, and the settings can keep one off', async () => {
  const servers = (command, ...names) => ({ mcpServers: Object.fromEntries(names.map((name) => [name, { command }])) });
  const box = await scenario([], {
    files: { '~/.mini-agent/mcp.json': servers('user', 'a', 'b', 'c'), '.mcp.json': servers('project', 'a', 'b') },
  });
  const found = (options) =>
    configIn(box, { mcpConfig: [JSON.stringify(servers('flag', 'a'))], ...options }).mcp.servers.map(
      ({ name, definition }) => [name, definition.command].join('='),
    );
  expect(found({ trustProject: true })).toEqual(['a=flag', 'b=project', 'c=user']);
  expect(found()).toEqual(['a=flag', 'b=user', 'c=user']);
  expect(found({ strictMcpConfig: true })).toEqual(['a=flag']);
  expect(found({ settings: '{"deniedMcpServers":[{"serverCommand":["user"]}]}' })).toEqual(['a=flag']);
  expect(found({ settings: '{"allowedMcpServers":[{"serverName":"c"}]}' })).toEqual(['c=user']);
});

test('a list of MCP servers judges what would really start', async () => {
  const mcpServers = {
    plain: { url: 'https://a.corp.test' },
    variable: { url: 'https://${TEAM}.corp.test/mcp' },
    led: { url: 'https://${AWAY}.corp.test/mcp' },
    slash: { url: 'https://other.test\\.corp.test/mcp' },
    both: { command: '${TOOL}', url: 'https://a.corp.test/mcp' },
    remote: { type: 'http', command: 'tool', url: 'https://other.test/mcp' },
  };
  const box = await scenario([], { files: { '~/.mini-agent/mcp.json': { mcpServers } } });
  const env = { TEAM: 'b', AWAY: 'other.test/', TOOL: 'tool' };
  const found = (settings) =>
    configIn(box, { env, settings: JSON.stringify(settings) }).mcp.servers.map(({ name }) => name);
  expect(found({ allowedMcpServers: [{ serverUrl: 'https://*.corp.test/*' }] })).toEqual(['plain', 'variable']);
  expect(found({ allowedMcpServers: [{ serverCommand: ['tool'] }] })).toEqual(['both']);
  const deniedMcpServers = [{ serverUrl: 'https://other.test/*' }, { serverCommand: ['tool'] }];
  expect(found({ deniedMcpServers })).toEqual(['plain', 'variable']);
});

test("a chosen style's broken file is named", async () => {
  const box = await scenario([], { files: { '.claude/output-styles/terse.md': '---\nname: terse\nBe terse.' } });
  const { notices } = configIn(box, { settings: '{"outputStyle":"terse"}' });
  expect(notices.join()).toContain('terse.md is left out: its frontmatter has no closing --- line');
});
