import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runCall } from '../../src/agent/call.ts';
import { Runtime } from '../../src/app/runtime.ts';
import { gateFor } from '../permissions/gate-for.ts';

const TOOL = {
  name: 'Bash',
  schema: { type: 'object', required: ['command'] },
  plan: ({ command }, { workspace }) => ({
    title: command,
    effects: [{ kind: 'run', command, cwd: workspace.shellCwd }],
    run: () => ({ content: `ran ${command}` }),
  }),
};

function agentWith(options, answer) {
  const { config, path } = gateFor({ ...options, audience: answer ? 'program' : 'none' });
  const events = [];
  const { agent } = new Runtime(
    config,
    (event) => events.push(event),
    async () => answer,
  );
  const call = (command) => ({ caller: 'model', id: 'call', tool: TOOL, input: { command } });
  return {
    events,
    path,
    attempt: async (command) => (await runCall(agent, call(command), new AbortController().signal)).content,
  };
}

test("a program's answer may change the input, but not into what a rule denies", async () => {
  const changeTo = (command) =>
    agentWith({ disallowedTools: ['Bash(make clean)'] }, { behavior: 'allow', updatedInput: { command } }).attempt(
      'make',
    );
  expect(await changeTo('ls')).toBe('ran ls');
  expect(await changeTo('make clean')).toContain('the deny rule Bash(make clean)');
});

test('a question fires Notification, and "always" saves the rule', async () => {
  const hookCallbacks = [];
  const seen = new Promise((call) => hookCallbacks.push({ event: 'Notification', matcher: 'permission_prompt', call }));
  const { attempt, path } = agentWith({ hookCallbacks }, { behavior: 'allow', always: true });
  await attempt('npm test');
  expect(await seen).toMatchObject({ hook_event_name: 'Notification', message: expect.stringContaining('Bash') });
  expect(JSON.parse(readFileSync(path('.claude/settings.local.json'), 'utf8')).permissions.allow).toEqual([
    'Bash(npm test *)',
  ]);
});

test('a callback decides like a command hook, between a start and an end event', async () => {
  const call = async () => ({ hookSpecificOutput: { permissionDecision: 'allow' } });
  const { attempt, events } = agentWith({ hookCallbacks: [{ event: 'PreToolUse', call }] });
  expect(await attempt('make')).toBe('ran make');
  expect(events).toMatchObject([
    { type: 'hook-start', name: 'PreToolUse:Bash' },
    { type: 'hook-end', id: events[0].id, exitCode: 0 },
    { type: 'tool-start' },
  ]);
});

test.each([
  ['throws', () => Promise.reject(new Error('broken')), 'could not run: broken'],
  ['never answers', () => new Promise(() => {}), 'timed out'],
])('a callback that %s approves nothing', async (_what, call, reason) => {
  const { attempt } = agentWith({ hookCallbacks: [{ event: 'PreToolUse', timeoutSeconds: 0.05, call }] });
  expect(await attempt('ls')).toContain(reason);
});
