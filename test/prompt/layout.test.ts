import { expect, test } from 'vitest';
import { scripted, using } from '../mcp/servers.ts';
import { call } from '../support/scenario.ts';
import { memory, memoryFolder, project, skill } from './support.ts';

const FILES = {
  'CLAUDE.md': 'M_RULES',
  '.claude/memory/a.md': 'M_MEMORY',
  '.claude/skills/deploy/SKILL.md': skill('M_SKILL'),
};

function outline(blocks) {
  const places = blocks.filter(({ role }) => role !== 'tools');
  return [...new Set(places.map(({ path, section }) => `${path.replace(/(\.content)?\[\d+\]$/, '')} ${section}`))].join(
    ', ',
  );
}

test.each([
  [
    'native',
    'system core, system tools, messages[0] memory, messages[0] instructions, messages[0] environment, messages[0] conversation, messages[1] skills',
  ],
  [
    'portable',
    'system core, system tools, system skills, system memory, system instructions, messages[0] environment, messages[0] conversation',
  ],
])('the %s layout places each section', async (layout, expected) => {
  const { inspect } = await project(FILES);
  expect(outline((await inspect(['--prompt-layout', layout])).blocks)).toBe(expected);
});

test('--omit-sections leaves sections out, and refuses an unknown one', async () => {
  const { inspect, run } = await project(FILES);
  const { blocks } = await inspect(['--omit-sections', 'core,tools,skills,memory,environment']);
  expect(outline(blocks)).toBe('system instructions, messages[0] conversation');
  const appended = await inspect(['--omit-sections', 'core', '--append-system-prompt', 'APPENDED']);
  expect(appended.request.system[0].text).toMatch(/^APPENDED/);
  expect(await run(['prompt', '--omit-sections', 'git'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('core, tools'),
  });
});

test.each(['native', 'portable'])(
  'with --system-prompt, system is the given text alone in the %s layout',
  async (layout) => {
    const { inspect } = await project(FILES);
    const args = ['--prompt-layout', layout, '--system-prompt', ' Mine.\n', '--append-system-prompt', 'More.'];
    const { request, markers } = await inspect([...args, '--setting-sources', 'user,project']);
    expect(request.system.map(({ text }) => text)).toEqual([' Mine.\n', 'More.']);
    expect(new Set(markers)).toEqual(new Set(['MEMORY', 'RULES', 'SKILL']));
  },
);

test('the tool guidance speaks only of tools that are offered', async () => {
  const { inspect } = await project();
  expect((await inspect()).textOf('tools')).toContain('Bash');
  expect((await inspect(['--tools', 'Read'])).textOf('tools').trim()).toMatch(/^Put tool calls in one reply[^.]*\.$/);
  expect((await inspect(['--tools', ''])).of('tools')).toEqual([]);
});

test('native tools and system are the same bytes in any project, on any day', async () => {
  const { inspect, git } = await project({ ...FILES, '../other/.keep': '' });
  git('init');
  const here = await inspect(['--prompt-layout', 'native'], { env: { TZ: 'Etc/GMT+12' } });
  const there = await inspect(['--prompt-layout', 'native'], { cwd: '../other', env: { TZ: 'Etc/GMT-14' } });
  expect([there.request.tools, there.request.system]).toEqual([here.request.tools, here.request.system]);
});

test('a resumed conversation keeps its layout until the model cannot take it or the user asks', async () => {
  const { turn, api } = await project(FILES, { baselines: 3 });
  const isNative = () => api.requests.at(-1).body.messages[1].role === 'system';
  await turn([], ['--prompt-layout', 'native']);
  expect([(await turn([], ['-c'])).stderr, isNative()]).toEqual(['', true]);
  expect((await turn([], ['-c', '--model', 'claude-haiku-4-5'])).stderr).toContain('prompt layout differs');
  expect([(await turn([], ['-c', '--model', 'opus'])).stderr, isNative()]).toEqual(['', false]);
  await turn([], ['-c', '--model', 'opus', '--prompt-layout', 'native']);
  expect(isNative()).toBe(true);
});

test.each(['native', 'portable'])(
  'a wide turn, changed sources and a resume all hit the cache in %s',
  async (layout) => {
    const { turn, api, write } = await project(FILES);
    function wideTurn() {
      write(
        Object.fromEntries(Array.from({ length: 25 }, (_, index) => [`.claude/rules/${index}.md`, `Rule ${index}`])),
      );
      return Array.from({ length: 12 }, (_, index) => call('Glob', { pattern: `*.${index}` }));
    }
    await turn([wideTurn], ['--prompt-layout', layout]);
    write({ 'CLAUDE.md': 'M_EDITED' });
    await turn([], ['-c']);
    expect(api.requests).toHaveLength(3);
    for (const [index, { usage }] of api.requests.slice(1).entries()) {
      const before = api.requests[index].usage;
      expect(usage.cache_read_input_tokens).toBe(before.cache_read_input_tokens + before.cache_creation_input_tokens);
    }
  },
);

test('after an endpoint has rejected the native layout, a resumed conversation does not try it again', async () => {
  const { turn, api, run } = await project(FILES, { baselines: 2 });
  api.script({ status: 400, message: "role 'system' is not supported on this model" }, 'Done.');
  expect((await run(['-p', 'go', '--prompt-layout', 'native'])).stderr).toContain('portable');
  expect((await turn([], ['-c', '--prompt-layout', 'native'])).stderr).toBe('');
  expect(api.requests.at(-1).body.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user']);
});

const numbered = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, index) => entry(index)));

test('the first request is small', async () => {
  const { inspect, git, commit } = await project(numbered(200, (index) => [`src/file-${index}.js`, 'x']));
  git('init');
  commit('Add the first files');
  const bytes = async (args) => Buffer.byteLength(JSON.stringify((await inspect(args)).request));
  expect(await bytes([])).toBeLessThan(12_500);
  expect(await bytes(['--tools=Bash,Read,Edit,Write'])).toBeLessThan(4600);
});

test('1,000 skills and 500 memories stay within their budgets, and a step with no change adds nothing', async () => {
  const text = 'word '.repeat(50);
  const world = await project(
    numbered(1000, (index) => [`.claude/skills/skill-number-${index}/SKILL.md`, skill(text)]),
  );
  const folder = await memoryFolder(world);
  world.write(numbered(500, (index) => [`${folder}/fact-${index}.md`, memory(text, text)]));
  const { textOf } = await world.inspect();
  expect(Buffer.byteLength(textOf('skills'))).toBeLessThan(25_000);
  expect(textOf('skills').match(/^- skill-number-/gm)).toHaveLength(1000);
  expect(Buffer.byteLength(textOf('memory'))).toBeLessThan(21_000);
  const { told } = await world.turn([() => {}, () => world.write({ '.claude/skills/zebra/SKILL.md': skill('new') })]);
  expect(told).toEqual(['', 'New or changed skills:\n- zebra: new']);
});

test("a server's instructions reach only the agent types that have one of its tools", async () => {
  const { inspect } = await project();
  const servers = using({ db: scripted({ tools: ['ping'], instructions: 'M_GENTLY' }) });
  const as = (tools) => ['--agents', JSON.stringify({ a: { description: 'd', prompt: 'p', tools } }), '--agent', 'a'];
  expect((await inspect([...as(['Read']), ...servers])).markers).toEqual([]);
  expect((await inspect([...as(['mcp__db__ping']), ...servers])).markers).toEqual(['GENTLY']);
});
