import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { ALLOW_BASH, bash, RECORD, sh, USER, withHooks } from './support.ts';

const recording = (names) => Object.fromEntries(names.split(' ').map((event) => [event, sh(RECORD)]));
const REFUSE = 'echo "not now" >&2; exit 2';

test('the transcript has the last reply before Stop, and tool calls let a loop run past 8 objections', async () => {
  const last = `grep '"role":"assistant"' "$(sed 's/.*"transcript_path":"\\([^"]*\\).*/\\1/')" | tail -1`;
  const steps = [...Array.from({ length: 10 }, (_, round) => [bash(`echo ${round}`), 'Not yet.']).flat(), 'FINISHED'];
  const { run, seen } = await withHooks(steps, {
    Stop: [...sh(`${last} | grep -q FINISHED || exit 2`), ...sh(RECORD)],
  });
  expect(await run(ALLOW_BASH)).toMatchObject({ code: 0, stdout: 'FINISHED\n' });
  expect(seen()[1]).toMatchObject({
    stop_hook_active: true,
    background_tasks: [],
    prompt_id: seen()[0].prompt_id,
    model: expect.any(String),
    context_window: { context_window_size: expect.any(Number) },
  });
  const lines = readFileSync(seen()[0].transcript_path, 'utf8').trim().split('\n').map(JSON.parse);
  expect(lines).toHaveLength(32);
  expect(lines.slice(0, 3)).toMatchObject([
    { type: 'user', parentUuid: null, sessionId: seen()[0].session_id, message: { role: 'user', content: 'go' } },
    { type: 'assistant', message: { content: [{ type: 'tool_use', name: 'Bash' }], usage: {} } },
    { type: 'user', parentUuid: lines[1].uuid, message: { content: [{ type: 'tool_result' }] } },
  ]);
});

test('the events that only report', async () => {
  const hooks = recording('InstructionsLoaded PostCompact StopFailure DirectoryAdded PostModelSwitch');
  const steps = ['Hi.', 'The user said hello and was greeted.', { status: 401 }];
  const { run, seen, path } = await withHooks(steps, hooks, {
    baselines: 2,
    files: { 'CLAUDE.md': 'Be kind.', '../more/a': '' },
  });
  for (const words of ['hello', '/compact', '/add-dir ../more', '/model haiku', 'again'])
    await run(['-p', words, ...(words === 'hello' ? [] : ['-c'])]);
  const of = (event) => seen().filter((input) => input.hook_event_name === event);
  expect(of('InstructionsLoaded')).toMatchObject([
    { file_path: path('CLAUDE.md'), memory_type: 'Project', load_reason: 'session_start' },
    { load_reason: 'compact' },
  ]);
  expect(of('PostCompact')).toMatchObject([{ trigger: 'manual', compact_summary: steps[1] }]);
  expect(of('DirectoryAdded')).toMatchObject([{ directory: path('../more') }]);
  expect(of('PostModelSwitch')).toMatchObject([{ to_model: expect.stringContaining('haiku') }]);
  expect(of('StopFailure')).toMatchObject([{ error: 'authentication_failed' }]);
});

test('CwdChanged and FileChanged export variables before the next command, as does a CLAUDE_ENV_FILE that is set', async () => {
  const hooks = {
    CwdChanged: sh(`${RECORD}; echo 'export A=moved' > "$CLAUDE_ENV_FILE"`),
    FileChanged: sh(`${RECORD}; echo 'export B=changed; unset A' > "$CLAUDE_ENV_FILE"`, '.envrc|.other'),
  };
  const steps = [bash('cd sub'), bash('echo "$A $C"; touch .envrc'), bash('echo "[$A] $B"'), 'Done.'];
  const { run, api, seen, path } = await withHooks(steps, hooks, {
    files: { 'sub/a': '', 'given.sh': 'export C=given' },
  });
  await run(['-p', 'go', '--dangerously-skip-permissions'], { env: { CLAUDE_ENV_FILE: path('given.sh') } });
  expect([2, 3].map((index) => api.requests[index].results[0].text.trim())).toEqual(['moved given', '[] changed']);
  expect(seen()).toMatchObject([{ new_cwd: path('sub') }, { file_path: path('sub/.envrc'), event: 'add' }]);
});

test('hooks refuse a task and its completion, and PostToolBatch ends the turn', async () => {
  const hooks = {
    TaskCreated: sh(`! grep -q '"bad"' || exit 2`),
    TaskCompleted: sh(REFUSE),
    PostToolBatch: sh(`${RECORD}; ! grep -q TaskList seen || exit 2`),
  };
  const create = ['one', 'bad', 'two'].map((subject) => call('TaskCreate', { subject }));
  const { run, api, seen } = await withHooks(
    [create, call('TaskUpdate', { taskId: '1', status: 'completed' }), call('TaskList')],
    hooks,
  );
  expect((await run(['-p', 'go', '--tools', 'TaskCreate,TaskUpdate,TaskList'])).code).toBe(1);
  expect(api.requests[2].results[0].text).toContain('not now');
  expect(seen()[2].tool_calls).toMatchObject([
    { tool_name: 'TaskList', tool_response: '#1 [pending] one\n#2 [pending] two' },
  ]);
});

test.each([
  ['UserPromptExpansion', '/deploy now', { command_name: 'deploy', command_args: 'now' }],
  ['PreSkillShellCommand', '/deploy', { tool_input: { command: 'touch ran' }, invoked_by: 'user' }],
  ['PreModelSwitch', '/model haiku', { to_model: expect.stringContaining('haiku') }],
])('%s blocks %s', async (event, typed, fields) => {
  const files = { '~/.claude/commands/deploy.md': '!`touch ran`' };
  const { run, exists, seen } = await withHooks([], { [event]: sh(`${RECORD}; ${REFUSE}`) }, { files });
  expect(await run(['-p', typed, '--allowedTools', 'Bash'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not now'),
  });
  expect([exists('ran'), seen()]).toMatchObject([false, [fields]]);
});

test.each([
  ['exit 0', 'new'],
  [REFUSE, 'old'],
])('a ConfigChange hook (%s) decides on a saved change before the next call', async (answer, value) => {
  const hooks = { ConfigChange: sh(`sleep 0.2; ${answer}`, 'user_settings') };
  const { run, api, write } = await withHooks([], hooks, { env: { VALUE: 'old' } });
  api.script(() => {
    write({ [USER]: { hooks, env: { VALUE: 'new' } } });
    return bash('printenv VALUE');
  }, 'Done.');
  await run(ALLOW_BASH);
  expect(api.requests[1].results[0].text.trim()).toBe(value);
});

test('hooks make and remove a worktree without git, and one that holds work stays', async () => {
  const hooks = {
    WorktreeCreate: sh('mkdir ../copy; echo making; echo "$PWD/../copy"'),
    WorktreeRemove: sh('rm -r ../copy'),
  };
  const { run, exists } = await withHooks(['Idle.', bash('touch work'), 'Done.'], hooks, { baselines: 2 });
  expect([(await run(['-w', 'x', ...ALLOW_BASH])).code, exists('../copy')]).toEqual([0, false]);
  expect((await run(['-w', 'x', ...ALLOW_BASH])).stderr).toContain('is kept');
  expect(exists('../copy/work')).toBe(true);
});

test("a hook and a skill learn the model's own effort where none is set, and the first event has a prompt_id", async () => {
  const { run, seen, write, api } = await withHooks(['Done.'], { SessionStart: sh(RECORD), Stop: sh(RECORD) });
  write({ '.claude/commands/level.md': 'Work at ${CLAUDE_EFFORT}.' });
  await run(['-p', '/level']);
  expect(seen()).toMatchObject([{ prompt_id: expect.any(String) }, { effort: { level: 'medium' } }]);
  expect(api.requests[0].text).toContain('Work at medium.');
});
