import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { approve, planCall } from '../../src/agent/approval.ts';
import { createHooks } from '../../src/hooks/hooks.ts';
import { gateFor } from '../permissions/gate-for.ts';

const TOOL = {
  name: 'Bash',
  schema: { type: 'object', required: ['command'] },
  plan: ({ command }, { workspace }) => ({
    title: command,
    effects: [{ kind: 'run', command, cwd: workspace.shellCwd }],
  }),
};

function agentWith(options, answer) {
  const { gate, config, project, path } = gateFor(options);
  const events = [];
  const agent = {
    gate,
    hooks: createHooks(config, () => {}),
    log: { id: 'conversation' },
    workspace: { shellCwd: project },
    inbox: { remind() {} },
    toolsFor: () => [TOOL],
    emit: (event) => events.push(event),
    ask: answer && (async () => answer),
  };
  const context = { callId: 'call', signal: new AbortController().signal, workspace: agent.workspace };
  return {
    events,
    path,
    attempt: async (command) => approve(agent, await planCall(agent, 'Bash', { command }, context)),
  };
}

test("a program's answer may change the input, but not into what a rule denies", async () => {
  const changeTo = (command) =>
    agentWith({ disallowedTools: ['Bash(make clean)'] }, { behavior: 'allow', updatedInput: { command } }).attempt(
      'make',
    );
  expect(await changeTo('ls')).toMatchObject({ input: { command: 'ls' }, readOnly: true });
  await expect(changeTo('make clean')).rejects.toThrow('the deny rule Bash(make clean)');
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
  expect((await attempt('make')).readOnly).toBe(false);
  expect(events).toMatchObject([
    { type: 'hook-start', name: 'PreToolUse:Bash' },
    { type: 'hook-end', id: events[0].id, exitCode: 0 },
  ]);
});

test.each([
  ['throws', () => Promise.reject(new Error('broken')), 'could not run: broken'],
  ['never answers', () => new Promise(() => {}), 'timed out'],
])('a callback that %s approves nothing', async (_what, call, reason) => {
  const { attempt } = agentWith({ hookCallbacks: [{ event: 'PreToolUse', timeoutSeconds: 0.05, call }] });
  await expect(attempt('ls')).rejects.toThrow(reason);
});
