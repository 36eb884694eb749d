import { expect, test } from 'vitest';
import { project, skill } from '../prompt/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { configIn } from './support.ts';

const many = (count, pathOf) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [pathOf(n), skill('word '.repeat(44))]));
const agent = (tools) => `---\nname: worker\ndescription: Works\ntools: ${tools}\n---\nWork.`;
const delegate = call('Agent', { subagent_type: 'worker', description: 'Work', prompt: 'Go.' });
const toolNames = ({ body }) => body.tools.map(({ name }) => name);
const sent = (request) => JSON.stringify(request.body);

test.each([40, 150])('%i agents and as many skills are all named and described', async (count) => {
  const { inspect } = await project({
    ...many(count, (n) => `.claude/agents/agent-${n}.md`),
    ...many(count, (n) => `.claude/skills/skill-${n}/SKILL.md`),
  });
  const list = (await inspect()).textOf('skills');
  expect(list.match(/^- (agent|skill)-\d+: (word ){10}/gm)).toHaveLength(2 * count);
});

test("past the ceiling all skills are named, and the project's own keep their descriptions", async () => {
  const { inspect } = await project({
    ...many(600, (n) => `kit/skills/skill-${n}/SKILL.md`),
    '.claude/skills/zebra/SKILL.md': skill('M_OWN'),
  });
  const { textOf, markers } = await inspect(['--plugin-dir', 'kit']);
  expect(textOf('skills').match(/^- kit:skill-\d+/gm)).toHaveLength(600);
  expect(markers).toEqual(['OWN']);
});

test("an agent's tools match in any case", async () => {
  const { run, api } = await scenario([delegate, 'Found.', 'Done.'], {
    files: { '.claude/agents/worker.md': agent('read, GREP') },
    baselines: 2,
  });
  await run(['-p', 'go']);
  expect(toolNames(api.requests[1])).toEqual(['Read', 'Grep']);
});

test('an agent with none of our tools does not start, and the error names them', async () => {
  const { run, api } = await scenario([delegate, 'Done.'], {
    files: { '.claude/agents/worker.md': agent('codebase, usages') },
  });
  await run(['-p', 'go']);
  expect(sent(api.requests[1])).toContain('none of its tools (codebase, usages)');
  expect(await run(['-p', 'go', '--agent', 'worker'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('codebase, usages'),
  });
});

test('--tools takes earlier names and any case, in silence', async () => {
  const { run } = await scenario();
  const { stdout, stderr } = await run(['--show-config', '--tools', 'read,TodoWrite']);
  expect(stderr).toBe('');
  expect(stdout).toMatch(/Read[\s\S]*TaskCreate, TaskUpdate, TaskGet, TaskList/);
  expect((await run(['--show-config', '--disallowedTools', 'TodoWrite'])).stdout).not.toContain('TaskCreate');
});

test('a rule for a tool that only Claude Code has is passed over in silence', async () => {
  const permissions = { allow: ['PowerShell(git status)'], deny: ['PowerShell(Remove-Item *)'] };
  const { run } = await scenario(['Hi.'], { files: { '~/.claude/settings.json': { permissions } } });
  expect(await run(['-p', 'go'])).toEqual({ code: 0, stdout: 'Hi.\n', stderr: '' });
});

test.each(['folder', 'label', 'kit:dir', 'kit:tag', 'tag'])('a skill answers to %s, typed or called', async (name) => {
  const { run, api } = await scenario([call('Skill', { skill: name }), 'Done.'], {
    files: {
      '.claude/skills/folder/SKILL.md': skill('d', 'name: label\n'),
      'kit/skills/dir/SKILL.md': skill('d', 'name: tag\n'),
    },
  });
  await run(['-p', `/${name}`, '--plugin-dir', 'kit', '--allowedTools', 'Skill']);
  expect(sent(api.requests[1]).match(/M_BODY/g)).toHaveLength(2);
});

test("a plugin's agent gets its variables, and a plugin may be one skill", async () => {
  const box = await scenario([], {
    files: { 'kit/agents/a.md': '---\nname: a\n---\nSee ${CLAUDE_PLUGIN_ROOT}/x.', 'solo/SKILL.md': skill('d') },
  });
  const { catalog } = configIn(box, { pluginDir: ['kit', 'solo'] });
  expect(catalog.agentTypes().at(-1).prompt).toBe(`See ${box.path('kit/x')}.`);
  expect(catalog.skills()).toMatchObject([{ name: 'solo:solo' }]);
});

test('a file takes the name of a built-in command, which stays within reach', async () => {
  const { run, api } = await scenario(['Mine.'], {
    files: { '.claude/commands/status.md': 'M_STATUS', '.claude/commands/trust.md': 'M_TRUST' },
  });
  expect((await run(['-p', '/status'])).stdout).toBe('Mine.\n');
  expect((await run(['-p', '/builtin:status'])).stdout).toContain('conversation');
  expect((await run(['-p', '/trust'])).stdout).toContain('needs trust');
  expect(api.requests).toHaveLength(1);
});

test('frontmatter is read below comments', async () => {
  const top = '<!-- a note\nof two lines -->\n\n<!-- lint: off -->\n';
  const box = await scenario([], {
    files: {
      '.claude/agents/worker.md': top + agent('Read'),
      '.claude/skills/s/SKILL.md': top + skill('d', 'disable-model-invocation: true\n'),
    },
  });
  const { catalog } = configIn(box);
  expect(catalog.agentTypes().at(-1)).toMatchObject({ name: 'worker', tools: ['Read'] });
  expect(catalog.skills()).toMatchObject([{ modelInvocable: false }]);
});

test('.agents/skills loads like .claude/skills, and a link between the two is no conflict', async () => {
  const box = await project({
    '~/.agents/skills/mine/SKILL.md': skill('M_HOME'),
    '.agents/skills/ours/SKILL.md': skill('M_PROJECT', 'allowed-tools: Bash\n'),
    '.agents/skills/linked/SKILL.md': skill('d'),
  });
  box.link('.claude/skills/linked', '.agents/skills/linked');
  expect((await box.inspect()).markers).toEqual(['HOME', 'PROJECT']);
  expect((await box.inspect(['--setting-sources', 'project'])).markers).toEqual(['PROJECT']);
  const { catalog } = configIn(box);
  expect(catalog.skills().at(-1)).toMatchObject({ name: 'ours', untrusted: true });
  expect(catalog.skipped()).toEqual([]);
});

test.each([
  ['best', [], 'claude-opus-5-6'],
  [' Sonnet ', [], 'claude-sonnet-5-6'],
  ['opusplan', [], 'claude-sonnet-5-6'],
  ['opusplan', ['--permission-mode', 'plan'], 'claude-opus-5-6'],
])('the model "%s" with %j is %s', async (model, args, id) => {
  const { inspect } = await project({ '.claude/settings.json': { model } });
  expect((await inspect(args)).request.model).toBe(id);
});

test('an output style joins the core prompt with its origin, and replaces the advice on coding unless it keeps it', async () => {
  const { inspect, path } = await project({
    '~/.claude/output-styles/file.md': '---\nname: Tech Writer\n---\nM_WRITER',
    '.claude/output-styles/kept.md': '---\nkeep-coding-instructions: true\n---\nM_KEPT',
    'kit/output-styles/loud.md': '---\nforce-for-plugin: true\n---\nM_FORCED',
  });
  const withStyle = (outputStyle, ...args) => inspect(['--settings', JSON.stringify({ outputStyle }), ...args]);
  const writer = await withStyle('tech writer');
  expect(writer.of('core').at(-1).origin).toBe(path('~/.claude/output-styles/file.md'));
  expect(writer.textOf('core')).toMatch(/^(?!.*# Working).*# Care.*M_WRITER/s);
  expect((await withStyle('kept')).textOf('core')).toMatch(/# Working.*M_KEPT/s);
  expect((await withStyle('Explanatory')).textOf('core')).toContain('Insight');
  expect((await withStyle('kept', '--plugin-dir', 'kit')).markers).toEqual(['FORCED']);
  expect((await withStyle('nope')).stderr).toContain('There is no output style "nope"');
});

test('/output-style holds from the next request, and subagents do not get it', async () => {
  const { run, api } = await scenario(['One.', delegate, 'Found.', 'Two.'], {
    files: { '.claude/agents/worker.md': agent('Read') },
    baselines: 3,
  });
  await run(['-p', 'go']);
  expect((await run(['-p', '/output-style concise'])).stdout).toContain('now Concise');
  expect((await run(['-p', 'more', '-c'])).stderr).toContain('The output style differs');
  expect(api.requests.map((request) => sent(request).includes('# Output style'))).toEqual([false, true, false, true]);
});
