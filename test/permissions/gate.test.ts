import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderKey } from '../../src/config/places.ts';
import { call, scenario } from '../support/scenario.ts';
import { gateFor, questionsFor } from './gate-for.ts';

const USER = '~/.claude/settings.json';
const MANAGED = '../managed/managed-settings.json';
const EXTERNAL = { kind: 'external', readOnly: false };
const each = (ask, names) => Promise.all(names.map(ask));

test.each([
  ['manual', 'allow ask ask ask ask ask'],
  ['acceptEdits', 'allow ask allow ask ask ask'],
  ['plan', 'allow ask deny deny ask deny'],
  ['dontAsk', 'allow deny deny deny deny deny'],
  ['bypassPermissions', 'allow allow allow allow allow allow'],
])('%s mode', async (permissionMode, expected) => {
  const { read, change, bash, decide } = gateFor({ permissionMode });
  const behaviors = [
    ...(await each(read, ['a.txt', '../outside/far.txt'])),
    ...(await each(change, ['a.txt', '.git/config'])),
    (await bash('npm test')).behavior,
    (await decide('mcp__a__b', EXTERNAL)).behavior,
  ];
  expect(behaviors.join(' ')).toBe(expected);
});

test('the starting mode comes from the flag or the settings, and bypass can be banned', () => {
  expect(gateFor({ permissions: { defaultMode: 'plan' } }).gate.mode).toBe('plan');
  expect(gateFor({ audience: 'repl' }).gate.mode).toBe('auto');
  expect(gateFor({ audience: 'repl', sandboxProblem: 'there is none' }).gate.mode).toBe('default');
  for (const [limit, notice] of [
    [{ sessionPersistence: false }, 'rests on rewind'],
    [{ permissions: { disableAutoMode: 'disable' } }, 'disableAutoMode'],
  ]) {
    const { gate, notices } = gateFor({ permissionMode: 'auto', ...limit });
    expect([gate.mode, notices]).toEqual(['default', [expect.stringContaining(notice)]]);
    expect(() => gate.setMode('auto')).toThrow(notice);
  }
  const permissions = { disableBypassPermissionsMode: 'disable', defaultMode: 'bypassPermissions' };
  expect(() => gateFor({ permissions, permissionMode: 'bypassPermissions' })).toThrow(/turned off.*settings\.json/);
  const { gate } = gateFor({ permissions, allowDangerouslySkipPermissions: true });
  expect([gate.mode, gate.cycle.at(-1)]).toEqual(['default', 'auto']);
});

test('plan mode lets no allow rule change anything', async () => {
  const { bash, change } = gateFor({ permissionMode: 'plan', allowedTools: ['Bash', 'Write'] });
  expect(await change('a.txt')).toBe('deny');
  expect((await each(bash, ['ls', 'touch y', 'make'])).map(({ behavior }) => behavior)).toEqual([
    'allow',
    'deny',
    'ask',
  ]);
});

test("deny beats ask beats allow, a hook's allow beats neither, and the decision names its rule", async () => {
  const permissions = { allow: ['mcp__a'], ask: ['mcp__a__careful'], deny: ['mcp__*__drop'] };
  const { decide, path, gate } = gateFor({ permissions });
  const hook = { behavior: 'allow', reason: 'a hook' };
  expect((await decide('mcp__a__x', EXTERNAL)).reason).toBe(`the allow rule mcp__a in ${path(USER)}`);
  expect((await decide('mcp__ab__x', EXTERNAL)).behavior).toBe('ask');
  expect(await decide('mcp__ab__x', EXTERNAL, {}, hook)).toMatchObject(hook);
  expect((await decide('mcp__a__careful', EXTERNAL, {}, hook)).behavior).toBe('ask');
  expect((await decide('mcp__a__drop', EXTERNAL, {}, hook)).behavior).toBe('deny');
  expect([gate.hides('mcp__a__drop'), gate.hides('mcp__a__careful')]).toEqual([true, false]);
});

test('rules name hosts, subagents, skills and parameters', async () => {
  const { decide } = gateFor({
    allowedTools: ['WebFetch(domain:*.Example.com)', 'WebFetch(domain:docs.*)'],
    disallowedTools: ['Task(Explore)', 'Skill(deploy *)', 'Agent(model:opus)'],
  });
  const fetch = async (host) => (await decide('WebFetch', { kind: 'fetch', host })).behavior;
  const hosts = ['a.b.example.com.', 'docs.rs', 'example.com', 'badexample.com', 'docs.a.b'];
  expect((await each(fetch, hosts)).join(' ')).toBe('allow allow ask ask ask');
  const invoke = async ([tool, name, input]) => (await decide(tool, { kind: 'invoke', name }, input)).behavior;
  const calls = [
    ['Agent', 'Explore'],
    ['Skill', 'deploy'],
    ['Agent', 'Plan', { model: 'opus' }],
    ['Agent', 'Plan'],
    ['Skill', 'deployment'],
  ];
  expect((await each(invoke, calls)).join(' ')).toBe('deny deny deny allow allow');
});

test.each([
  ['.env', ['.env', 'src/.env', '../outside/.env', '.ENV'], ['.env.example']],
  ['./secrets/**', ['secrets/a', 'src/secrets/a/b'], ['secrets.txt']],
  ['secrets/', ['secrets/a'], ['a/secrets.txt']],
  ['**/*.pem', ['a.pem', 'src/.hidden/a.pem'], ['a.pem.txt']],
  ['~/.ssh/**', ['~/.ssh/id'], ['.ssh/id']],
  ['/private/*', ['~/.claude/private/a'], ['private/a']],
  ['*.{pem,key}', ['a.key', 'src/a.pem'], ['a.pub']],
  ['$HOME/.aws', ['~/.aws/config'], ['.aws']],
  ['/etc/hosts', ['/etc/hosts', '~/.claude/etc/hosts'], ['etc/hosts']],
  ['app/[id]/*', ['app/[id]/a', 'app/i/a'], ['app/x/a']],
  ['Key?.[pP]em', ['key1.pem', 'src/KEY2.PEM'], ['key.pem']],
  ['密钥/*', ['密钥/a'], ['密/a']],
  ['../outside', ['../outside/far.txt'], ['outside/a']],
])('Read(%s) as a deny rule', async (pattern, denied, readable) => {
  const { read, change, gate, path } = gateFor({ permissions: { deny: [`Read(${pattern})`] } });
  for (const name of denied) {
    expect([await read(name), await change(name), gate.canRead(path(name))], name).toEqual(['deny', 'deny', false]);
  }
  for (const name of readable) expect([await read(name), gate.canList(path(name))], name).toEqual(['allow', true]);
});

test('a deny rule holds from a subfolder, for Write(…) too, and takes exceptions', async () => {
  const deny = ['Read(./keys/**)', 'Write(*.lock)', 'Read(.env*)', 'Read(!.env.example)'];
  const { read, change } = gateFor({ git: true, cwd: 'src', permissions: { deny } });
  expect(await each(read, ['keys/a', '.env.local', '.env.example'])).toEqual(['deny', 'deny', 'allow']);
  expect(await change('a.lock')).toBe('deny');
});

test('an allow rule is read narrowly, and must match the link and its target', async () => {
  const { change } = gateFor({ allowedTools: ['Edit(src/**)', 'Edit(*.md)'], links: { 'src/out': '../../outside' } });
  const names = ['src/b.ts', 'docs/a.md', 'lib/src/b.ts', 'src/out/x', '../outside/a.md', 'src/.mcp.json'];
  expect((await each(change, names)).join(' ')).toBe('allow allow ask ask ask ask');
});

test('links are followed: existing, dangling, looping and before ..', async () => {
  const { change, read } = gateFor({
    permissionMode: 'acceptEdits',
    links: { out: '../outside', dangling: '../outside/new/x', near: 'src', config: '.git/config', loop: 'loop/loop' },
  });
  expect(await each(change, ['out/new.txt', 'dangling', 'out/../x', 'config'])).toEqual(['ask', 'ask', 'ask', 'ask']);
  expect(await each(change, ['near/new/x', 'loop'])).toEqual(['allow', 'allow']);
  expect(await read('out/far.txt')).toBe('ask');
});

test('a command rule may hold no-break spaces', async () => {
  const { otherThan } = gateFor({ allowedTools: ['Bash(npm\u00a0test\u00a0*)'] });
  expect(await otherThan('allow', ['npm test -- a'])).toEqual([]);
});

test('added folders count as working folders', async () => {
  const { read, change } = gateFor({
    permissionMode: 'acceptEdits',
    addDir: ['../outside'],
    permissions: { additionalDirectories: ['~/lib'] },
  });
  expect([await read('../outside/far.txt'), await change('~/lib/x'), await change('~/x')]).toEqual([
    'allow',
    'allow',
    'ask',
  ]);
  expect(() => gateFor({ addDir: ['nowhere'] })).toThrow(/nowhere is not a folder/);
});

test('protected paths ask despite allow rules', async () => {
  const { change, config, otherThan } = gateFor({ allowedTools: ['Write', 'Bash'] });
  const own = ['settings.json', 'trust.json'].map((name) => join(config.projectStateDir, name));
  const names = ['.claude/settings.json', 'sub/.GIT/hooks/x', '.npmrc', '~/.zshrc', '~/.mini-agent/mcp.json', ...own];
  expect(new Set(await each(change, names))).toEqual(new Set(['ask']));
  expect(await each(change, ['.claude/worktrees/x/a.txt', '.gitignore'])).toEqual(['allow', 'allow']);
  expect(await otherThan('ask', ['echo x >> ~/.bashrc', 'cp a.txt .git/config'])).toEqual([]);
});

test("the agent's own files are free, also in plan mode", async () => {
  const { config, outputDir, read, change, otherThan } = gateFor({
    permissionMode: 'plan',
    files: { '~/.claude/skills/a/SKILL.md': '' },
    links: { '~/.claude/skills/linked': '../../../outside' },
  });
  const { memoryDir, stateDir, cwd, projectStateDir } = config;
  const log = join(stateDir, 'projects', folderKey(cwd), 'id.jsonl');
  const free = [
    `${memoryDir}/a.md`,
    `${outputDir}/1.txt`,
    log,
    '~/.claude/skills/a/x.py',
    '~/.claude/skills/linked/far.txt',
  ];
  expect(new Set(await each(read, free))).toEqual(new Set(['allow']));
  const others = [`${projectStateDir}/mcp.json`, `${stateDir}/projects/other/id.jsonl`, '~/.claude/.credentials.json'];
  expect(new Set(await each(read, others))).toEqual(new Set(['ask']));
  expect(await each(change, [`${memoryDir}/a.md`, `${memoryDir}/a.sh`])).toEqual(['allow', 'deny']);
  expect(await otherThan('allow', [`rm ${memoryDir}/a.md`, `grep x ${log}`])).toEqual([]);
  expect(await otherThan('deny', [`rm -r ${memoryDir}`, `rm ${memoryDir}/../a.md`])).toEqual([]);
});

test('a deny rule that is not understood is named and fails closed', async () => {
  const { notices, bash, decide } = gateFor({
    permissionMode: 'bypassPermissions',
    permissions: { deny: ['Bash(git push', 'WebFetch(https://example.com)'], allow: ['*'] },
  });
  expect(notices).toHaveLength(3);
  expect(notices[0]).toMatch(/Bash\(git push in .*settings\.json is not understood/);
  expect((await bash('ls')).behavior).toBe('ask');
  expect((await decide('WebFetch', { kind: 'fetch', host: 'a.test' })).behavior).toBe('ask');
  expect(() => gateFor({ permissions: { deny: ['rm -rf *'] } })).toThrow(/rm -rf \* in .* is not understood/);
});

test('a deny rule with a misspelt tool, or a file alone, does not pass in silence', async () => {
  const { notices, bash } = gateFor({ permissionMode: 'bypassPermissions', permissions: { deny: ['Bahs(rm *)'] } });
  expect(notices).toEqual([expect.stringMatching(/no tool Bahs, but there is Bash.*every Bash call needs approval/)]);
  expect((await bash('rm a.txt')).behavior).toBe('ask');
  for (const file of ['.env', '*.pem', 'keys.d/**'])
    expect(() => gateFor({ permissions: { deny: [file] } })).toThrow(`write it as Read(${file})`);
});

test('restrictions that are not implemented are named and fail closed', async () => {
  const withSettings = (settings) =>
    gateFor({ files: { [USER]: settings }, permissionMode: 'bypassPermissions', sandboxProblem: 'there is none' });
  const sandboxed = withSettings({ sandbox: { enabled: true } });
  expect([(await sandboxed.bash('ls')).behavior, await sandboxed.change('a.txt')]).toEqual(['ask', 'allow']);
  const required = withSettings({ sandbox: { enabled: true, failIfUnavailable: true } });
  expect((await required.bash('ls')).behavior).toBe('deny');
  const misspelled = withSettings({ permissions: { denied: ['Write'] } });
  expect(misspelled.notices).toEqual([expect.stringContaining('permissions.denied')]);
  expect([await misspelled.change('a.txt'), await misspelled.read('a.txt')]).toEqual(['ask', 'allow']);
});

test('the restrictive switches hold', async () => {
  const permissions = {
    blockReadsOutsideWorkingDirectories: true,
    blockWritesOutsideWorkingDirectories: true,
    denyInsteadOfPrompting: true,
    allow: ['Read', 'Write', 'Bash(make)'],
  };
  const { read, change, otherThan, gate, path } = gateFor({
    files: { [MANAGED]: { permissions, allowManagedPermissionRulesOnly: true } },
    allowedTools: ['Bash'],
  });
  expect([await read('~/x'), await change('~/x'), gate.canRead(path('~/x'))]).toEqual(['deny', 'deny', false]);
  expect(await otherThan('allow', ['make'])).toEqual([]);
  expect(await otherThan('deny', ['npm test', 'cat ~/x'])).toEqual([]);
});

test("a skill's rules last one turn and leave the tool list alone", async () => {
  const { gate, bash, read } = gateFor();
  gate.addTurnRules({ allow: ['Bash(make *)'], deny: ['Read'] }, 'a skill');
  expect([(await bash('make')).behavior, await read('a.txt'), gate.hides('Read')]).toEqual(['allow', 'deny', false]);
  gate.endTurn();
  expect([(await bash('make')).behavior, await read('a.txt')]).toEqual(['ask', 'allow']);
});

test('a narrowed gate never allows more than its parent', async () => {
  const { gate, path } = gateFor({ allowedTools: ['Bash(make *)'] });
  const child = (limits) => questionsFor(gate.narrow(limits), path);
  const eager = child({ mode: 'bypassPermissions', deny: ['Bash(make clean)'] });
  expect([await eager.change('a.txt'), (await eager.bash('make clean')).behavior]).toEqual(['ask', 'deny']);
  expect((await child({ mode: 'plan' }).bash('make')).behavior).toBe('deny');
  gate.setMode('plan');
  expect(await eager.change('a.txt')).toBe('deny');
  gate.setMode('dontAsk');
  expect(await child({ mode: 'plan' }).read('~/x')).toBe('deny');
});

test("a subagent's worktree is judged like the project", async () => {
  const tree = '~/.mini-agent/worktrees/x';
  const { gate, path } = gateFor({
    permissionMode: 'acceptEdits',
    files: { [`${tree}/.git`]: '' },
    permissions: { deny: ['Read(keys/**)'] },
  });
  const { change } = questionsFor(gate.narrow({ cwd: path(tree) }), path);
  expect(await each(change, [`${tree}/a.txt`, `${tree}/keys/a`, `${tree}/.mcp.json`])).toEqual([
    'allow',
    'deny',
    'ask',
  ]);
  expect(await change('a.txt')).toBe('deny');
});

test('with memory off, its folder is not free', async () => {
  const { config, read, change } = gateFor({ bare: true, permissionMode: 'acceptEdits' });
  expect([await read(`${config.memoryDir}/a.md`), await change(`${config.memoryDir}/a.md`)]).toEqual(['ask', 'ask']);
});

test.each([
  [{ allowManagedPermissionRulesOnly: true }, 'touch a'],
  [{ permissions: { disableBypassPermissionsMode: 'disable' } }, 'touch .git/config'],
])('under the managed %j, a refusal advises no flag that would not count', async (managed, command) => {
  const steps = [call('Bash', { command }), 'Done.'];
  const { run, path } = await scenario([...steps, ...steps], { files: { [MANAGED]: managed }, baselines: 2 });
  expect((await run(['-p', 'go'])).stderr).toContain('To allow that, pass --');
  const { code, stderr } = await run(['-p', 'go'], { env: { MINI_AGENT_MANAGED_DIR: path('../managed') } });
  expect([code, stderr]).toEqual([3, expect.stringContaining('No flag allows that')]);
});
