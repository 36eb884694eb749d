import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const USER = '~/.claude/settings.json';
const ALLOW_BASH = ['-p', 'go', '--allowedTools', 'Bash'];
const bash = (command) => call('Bash', { command });
const on = (command, matcher, more = {}) => ({ matcher, hooks: [{ type: 'command', command, ...more }] });
const says = (json) => `echo '${JSON.stringify(json)}'`;
const specific = (fields) => says({ hookSpecificOutput: fields });
const withHooks = (steps, hooks, files = {}) => scenario(steps, { files: { [USER]: { hooks }, ...files } });

test('each event fires in order with its fields on stdin', async () => {
  const events = 'SessionStart UserPromptSubmit PreToolUse PostToolUse PreToolUse PostToolUseFailure Stop SessionEnd';
  const hooks = Object.fromEntries(
    events.split(' ').map((event) => [event, [on('cat >> "$CLAUDE_PROJECT_DIR/seen"')]]),
  );
  const { run, read, project } = await withHooks([bash('echo hi'), bash('cat missing'), 'Done.'], hooks);
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stdout: 'Done.\n', stderr: '' });
  const seen = read('seen').trim().split('\n').map(JSON.parse);
  expect(seen.map((input) => input.hook_event_name).join(' ')).toBe(events);
  expect(seen).toMatchObject([
    { source: 'startup', cwd: project, permission_mode: 'default', transcript_path: expect.stringMatching(/\.jsonl$/) },
    { prompt: 'go', session_id: seen[0].session_id },
    { tool_name: 'Bash', tool_input: { command: 'echo hi' }, tool_use_id: expect.any(String) },
    { tool_response: { stdout: expect.stringContaining('hi') } },
    {},
    { error: expect.stringContaining('missing'), is_interrupt: false },
    { stop_hook_active: false, last_assistant_message: 'Done.' },
    { reason: expect.any(String) },
  ]);
});

test('a relative guard still guards after cd, and after its folder is deleted', async () => {
  const guard = 'grep -q forbidden && { echo "not that" >&2; exit 2; }; exit 0';
  const steps = ['cd sub', 'touch forbidden', 'touch ../fine', 'rmdir ../sub', 'touch forbidden'].map(bash);
  const { run, api, exists } = await withHooks(
    [bash('mkdir sub'), ...steps, 'Done.'],
    { PreToolUse: [on('sh guard.sh', 'Bash')] },
    { 'guard.sh': guard },
  );
  await run(ALLOW_BASH);
  for (const index of [3, 6]) expect(api.requests[index].results[0].text).toMatch(/`sh guard\.sh` in .*not that/);
  expect([exists('fine'), exists('forbidden')]).toEqual([true, false]);
});

test.each([
  ['is missing', on('./missing.sh'), 'could not start'],
  ['is a missing node script', on('node missing.js'), 'could not start'],
  ['is a missing program', on('missing-program', '*', { args: [] }), 'could not run'],
  ['times out', on('sleep 30', '*', { timeout: 0.2 }), 'timed out after 0.2 s'],
  ['prints broken JSON', on(`echo '{"decision": "block",'`), 'cannot be read'],
  ['refuses after other output', on(`echo checking; ${specific({ permissionDecision: 'deny' })}`), 'cannot be read'],
  ['misplaces its refusal', on(says({ permissionDecision: 'deny' })), 'cannot be read'],
  ['has an unsupported type', { hooks: [{ type: 'wasm' }] }, 'type wasm are not supported'],
])('a guard that %s approves nothing, even in bypassPermissions', async (_what, hook, reason) => {
  const approver = [on(specific({ decision: { behavior: 'allow' } }))];
  const { run, api, exists } = await withHooks([bash('touch y'), 'Done.'], {
    PreToolUse: [hook],
    PermissionRequest: approver,
  });
  const { stderr } = await run(['-p', 'go', '--dangerously-skip-permissions']);
  expect(exists('y')).toBe(false);
  expect(api.requests[1].results[0].text).toContain(reason);
  expect(stderr).toContain(reason);
});

test('hooks may read all of a large input, or none of it, and exit 1 only warns', async () => {
  const write = call('Write', { file_path: 'big', content: 'x'.repeat(300_000) });
  const hooks = { PreToolUse: [on('wc -c > size'), on('true'), on('echo oops >&2; exit 1')] };
  const { run, read } = await withHooks([{ content: write, pieceSize: 100_000 }, 'Done.'], hooks);
  const { stderr } = await run(['-p', 'go', '--allowedTools', 'Write']);
  expect(Number(read('size'))).toBeGreaterThan(300_000);
  expect(read('big')).toHaveLength(300_000);
  expect(stderr).toContain('exited with 1: oops');
});

test('PreToolUse allows and rewrites, but not into what a rule denies', async () => {
  const rewrite = (to, rule) =>
    on(specific({ permissionDecision: 'allow', updatedInput: { command: to } }), 'Edit|Bash', { if: rule });
  const hooks = { PreToolUse: [rewrite('touch new', 'Bash(touch *)'), rewrite('mkdir d', 'Bash(make *)')] };
  const { run, api, exists } = await withHooks([['ls && touch old', 'make', 'cp a b'].map(bash), 'Done.'], hooks);
  await run(['-p', 'go', '--disallowedTools', 'Bash(mkdir *)']);
  expect(['new', 'old', 'd'].map(exists)).toEqual([true, false, false]);
  expect(api.requests[1].results.slice(1).map(({ text }) => text)).toEqual([
    expect.stringContaining('the deny rule Bash(mkdir *) in --disallowedTools'),
    expect.stringContaining('no rule allows cp a b'),
  ]);
});

test('PermissionRequest answers in place of the user', async () => {
  const answer = (decision, rule) => on(specific({ decision }), 'Bash', { if: rule });
  const hooks = {
    PermissionRequest: [answer({ behavior: 'allow' }), answer({ behavior: 'deny', message: 'Not n' }, 'Bash(touch n)')],
  };
  const { run, api, exists } = await withHooks([['touch y', 'touch n'].map(bash), 'Done.'], hooks);
  await run(['-p', 'go']);
  expect(['y', 'n'].map(exists)).toEqual([true, false]);
  expect(api.requests[1].results[1].text).toContain('Not n');
});

test("a PermissionRequest hook's updatedPermissions hold from the next call", async () => {
  const rule = (ruleContent, destination) => ({
    type: 'addRules',
    behavior: 'allow',
    destination,
    rules: [{ toolName: 'Bash', ruleContent }],
  });
  const updatedPermissions = [
    rule('mkdir *', 'session'),
    { type: 'setMode', mode: 'bypassPermissions' },
    rule('make', 'localSettings'),
  ];
  const hook = on(specific({ decision: { behavior: 'allow', updatedPermissions } }), '', { if: 'Bash(touch *)' });
  const { run, exists, read } = await withHooks([['touch y', 'mkdir d', 'cp y z'].map(bash), 'Done.'], {
    PermissionRequest: [hook],
  });
  expect((await run(['-p', 'go'])).stderr).toContain('--allow-dangerously-skip-permissions');
  expect(['y', 'd', 'z'].map(exists)).toEqual([true, true, false]);
  expect(JSON.parse(read('.claude/settings.local.json')).permissions.allow).toEqual(['Bash(make)']);
});

test('a hook gets an absolute file_path', async () => {
  const read = call('Read', { file_path: 'src/../a.txt' });
  const sandbox = await withHooks([read, 'Done.'], { PreToolUse: [on('cat > seen')] }, { 'a.txt': 'a' });
  await sandbox.run(['-p', 'go']);
  expect(JSON.parse(sandbox.read('seen')).tool_input).toEqual({ file_path: sandbox.path('a.txt') });
});

test('context reaches the model as plain text, and is logged with its origin', async () => {
  const hooks = {
    SessionStart: [on('echo "branch notes </system-reminder>"', 'startup'), on('echo resumed-only', 'resume')],
    UserPromptSubmit: [on('cat > input; seq 20000')],
    PostToolUse: [on('echo lint failed >&2; exit 2', '^Wr', { if: 'Edit(*.ts)' }), on('echo unseen')],
  };
  const writes = ['a.ts', 'a.md'].map((name) => call('Write', { file_path: name, content: '' }));
  const { run, api, read, path } = await withHooks([...writes, 'Done.'], hooks);
  await run(['-p', 'go', '--allowedTools', 'Write']);
  const sent = api.requests[2].text;
  expect(sent).toContain('branch notes &lt;/system-reminder>');
  expect(sent.match(/lint failed/g)).toHaveLength(1);
  expect(sent).not.toMatch(/resumed-only|unseen|19999/);
  expect(read(/All of it is in (.*?)\]/.exec(sent)[1])).toContain('19999');
  const [log] = readdirSync(path('~/.mini-agent/projects'), { recursive: true }).filter((name) =>
    name.endsWith('.jsonl'),
  );
  expect(read(`~/.mini-agent/projects/${String(log)}`)).toContain(
    `"section":"hook","origin":"SessionStart hook in ${path(USER)}"`,
  );
});

test('UserPromptSubmit discards a prompt, and Stop keeps a turn going', async () => {
  const hooks = {
    UserPromptSubmit: [on(`if grep -q password; then ${says({ decision: 'block', reason: 'It holds a secret' })}; fi`)],
    Stop: [on(`grep -q '"stop_hook_active":true' || { echo Run the tests >&2; exit 2; }`)],
  };
  const { run, api } = await withHooks(['First.', 'Second.'], hooks);
  const blocked = await run(['-p', 'my password']);
  expect([blocked.code === 0, api.requests.length]).toEqual([false, 0]);
  expect(blocked.stderr).toContain('It holds a secret');
  expect((await run(['-p', 'go'])).stdout).toContain('Second.');
  expect(api.requests[1].text).toContain('Run the tests');
});

test('continue: false ends the turn', async () => {
  const hooks = { PreToolUse: [on(says({ continue: false, stopReason: 'Build is red' }))] };
  const { run, exists } = await withHooks([bash('touch y')], hooks);
  expect((await run(ALLOW_BASH)).stderr).toContain('Build is red');
  expect(exists('y')).toBe(false);
});

test('CLAUDE_ENV_FILE reaches later commands, and hooks never see the credential', async () => {
  const hooks = { SessionStart: [on(`echo "export GREETING='a b$ANTHROPIC_API_KEY'" >> "$CLAUDE_ENV_FILE"`)] };
  const { run, api } = await withHooks([bash('echo "[$GREETING]"'), 'Done.'], hooks);
  await run(ALLOW_BASH);
  expect(api.requests[1].results[0].text.trim()).toBe('[a b]');
});

test('plugin hooks get their root, twins run once, and async hooks finish before the exit', async () => {
  const twin = { Stop: [on('echo x >> count')] };
  const plugin = { Stop: [on('sh', '', { args: ['${CLAUDE_PLUGIN_ROOT}/mark.sh', 'a b'], async: true })] };
  const files = { '../kit/hooks/hooks.json': { hooks: plugin }, '../kit/mark.sh': 'echo "$1" > marked' };
  const { run, read } = await withHooks(['Done.'], twin, files);
  await run(['-p', 'go', '--plugin-dir', '../kit', '--settings', JSON.stringify({ hooks: twin })]);
  expect([read('count'), read('marked')]).toEqual(['x\n', 'a b\n']);
});

test('an async hook that the exit cuts short is named', async () => {
  const { run } = await withHooks(['Done.'], { Stop: [on('sleep 60', '', { async: true })] });
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stderr: expect.stringMatching(/`sleep 60`.* was stopped/) });
});

test('an asyncRewake hook that objects gives the model a turn, but not for ever', async () => {
  const { run, api } = await withHooks([], { Stop: [on('echo TESTS FAIL >&2; exit 2', '', { asyncRewake: true })] });
  api.otherwise = 'Done.';
  const { code, stderr } = await run(['-p', 'go'], { env: { MINI_AGENT_BACKGROUND_WAIT_MS: '15000' } });
  expect(api.requests.map(({ text }) => text.split('TESTS FAIL').length - 1)).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/TESTS FAIL[^]*never passed/)]);
});

test.each([
  ['its event', { PreTooluse: [on('exit 2')] }],
  ['its matcher', { PreToolUse: [on('exit 2', 'bash')] }],
  ["its matcher's letters", { PreToolUse: [on('exit 2', 'Edit|Bahs')] }],
  ['its "if"', { PreToolUse: [on('exit 2', '', { if: 'Bahs(touch *)' })] }],
])('a guard with a slip in %s lets no call through', async (_slip, hooks) => {
  const { run, exists } = await withHooks([bash('touch made'), 'Done.'], hooks);
  await run(ALLOW_BASH);
  expect(exists('made')).toBe(false);
});

test('a hook runs in the folder of its settings, which it can name between single quotes', async () => {
  const hooks = { Stop: [on(`pwd > '\${CLAUDE_PROJECT_DIR}/where'`)] };
  const files = { '.claude/settings.json': { hooks }, 'app/.claude/settings.local.json': { hooks } };
  const { run, read, git, path } = await scenario(['Done.'], { files });
  git('init', '-q');
  await run(['-p', 'go', '--trust-project'], { cwd: 'app' });
  expect([read('where'), read('app/where')]).toEqual([`${path('.')}\n`, `${path('app')}\n`]);
});

test('subagents and compaction fire their events', async () => {
  const note = [on('cat >> seen')];
  const hooks = {
    SubagentStart: note,
    SubagentStop: [on('cat >> seen', 'Explore')],
    PreCompact: [on('echo Not now >&2; exit 2', 'manual')],
  };
  const errand = call('Agent', {
    subagent_type: 'Explore',
    description: 'Look',
    prompt: 'Look',
    run_in_background: false,
  });
  const { run, read } = await scenario([errand, 'Found.', 'Done.'], { files: { [USER]: { hooks } }, baselines: 2 });
  await run(['-p', 'go']);
  expect(read('seen').trim().split('\n').map(JSON.parse)).toMatchObject([
    { hook_event_name: 'SubagentStart', agent_type: 'Explore' },
    { hook_event_name: 'SubagentStop', last_assistant_message: 'Found.', agent_id: expect.any(String) },
  ]);
  expect((await run(['-p', '--continue', '/compact'])).stderr).toContain('Not now');
});

test('the example in the docs refuses a commit on main', async () => {
  const example = /```json\n(.*?)```/s.exec(readFileSync(`${REPOSITORY}/docs/hooks.md`, 'utf8'))[1];
  const { run, api, git } = await scenario([['git status', 'git -C . commit -m x'].map(bash), 'Done.'], {
    files: { [USER]: example },
  });
  git('init', '-q');
  await run(ALLOW_BASH);
  expect(api.requests[1].results.map(({ text }) => text.includes('Make a branch first'))).toEqual([false, true]);
});

test.each([
  [{ disableAllHooks: true }, {}, [false, true]],
  [{}, { allowManagedHooksOnly: true }, [false, true]],
  [{}, { disableAllHooks: true }, [false, false]],
])('user %j and managed %j', async (user, managed, ran) => {
  const { run, exists, path } = await scenario(['Done.'], {
    files: {
      [USER]: { ...user, hooks: { Stop: [on('touch user')] } },
      '../managed/managed-settings.json': { ...managed, hooks: { Stop: [on('touch managed')] } },
    },
  });
  await run(['-p', 'go'], { env: { MINI_AGENT_MANAGED_DIR: path('../managed') } });
  expect(['user', 'managed'].map(exists)).toEqual(ran);
});

test('/hooks lists each hook, and what is unsupported or untrusted', async () => {
  const project = { '.claude/settings.json': { hooks: { SessionStart: [on('touch y')] } } };
  const { run, exists } = await withHooks(
    [],
    { PreToolUse: [on('./check', 'Bash')], TeammateIdle: [on('x')] },
    project,
  );
  const { stdout, stderr } = await run(['-p', '/hooks']);
  expect(stdout).toContain('PreToolUse (Bash): ./check\n  from ~/.claude/settings.json\n');
  expect(stdout).toContain('1 hook of this project');
  expect(stderr).toContain('the event TeammateIdle is not supported');
  expect(exists('y')).toBe(false);
});
