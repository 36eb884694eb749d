import { expect, test, vi } from 'vitest';
import { askUserTool } from '../../src/tools/ask-user.ts';
import { exitPlanModeTool } from '../../src/tools/exit-plan-mode.ts';
import { builtInTools } from '../../src/tools/index.ts';
import { call } from '../support/fake-api.ts';
import { openTerminal } from '../support/terminal.ts';
import { failures, project, runTool, texts, write } from './support.ts';

test('the tools suit the endpoint and the audience, and stay within their share of the request', async () => {
  const { use, api } = await project();
  await use([call('TaskList')]);
  const names = () => api.requests.at(-1).body.tools.map(({ name }) => name);
  expect(names().filter((name) => /WebSearch|AskUser|ExitPlan/.test(name))).toEqual([]);
  const [unheard] = await use([call('ExitPlanMode', { plan: 'x' })], ['--tools', 'Read,ExitPlanMode']);
  expect(names().sort()).toEqual(['ExitPlanMode', 'Read']);
  expect(unheard.is_error).toBe(true);

  const all = builtInTools({ audience: 'repl' }, true, {});
  const wire = all.map(({ name, description, schema }) => ({ name, description, input_schema: schema }));
  expect(wire).toHaveLength(16);
  expect(Buffer.byteLength(JSON.stringify(wire.slice(0, 4)))).toBeLessThan(2000);
  expect(Buffer.byteLength(JSON.stringify(wire))).toBeLessThan(7000);
});

test('tasks are kept with the conversation', async () => {
  const { use } = await project();
  const create = (subject) => call('TaskCreate', { subject, description: `Do ${subject}` });
  const update = (taskId, change) => call('TaskUpdate', { taskId, ...change });
  const results = await use([
    ...['a', 'b', 'c'].map(create),
    update('1', { status: 'in_progress', addBlocks: ['2'] }),
    update('2', { addBlockedBy: ['3'] }),
    update('1', { addBlockedBy: ['2'], subject: 'lost' }),
    update('3', { status: 'deleted' }),
    update('9', { status: 'completed' }),
  ]);
  expect(failures(results)).toEqual([expect.stringContaining('wait for itself'), expect.stringContaining('no task 9')]);
  expect(texts(await use([create('d'), call('TaskList'), call('TaskGet', { taskId: '1' })], ['--continue']))).toEqual([
    'Created task 4.',
    '#1 [in_progress] a\n#2 [pending] b [blocked by 1]\n#4 [pending] d',
    '#1 [in_progress] a\nDo a\nBlocks: 2',
  ]);
});

test('AskUserQuestion asks in turn, and a dismissal keeps the answers so far', async () => {
  const options = [{ label: 'x' }, { label: 'y' }];
  const input = { questions: ['One?', 'Two?', 'Three?'].map((question) => ({ question, options, multiSelect: true })) };
  const ask = vi.fn().mockResolvedValueOnce(['x', 'y']);
  expect(await runTool(askUserTool, input, { ask })).toMatchObject({
    content: 'One?\n→ x, y\nTwo?\n→ (not answered)\nThree?\n→ (not answered)',
    endsTurn: true,
    data: { answers: { 'One?': 'x, y' } },
  });
  expect(ask).toHaveBeenCalledTimes(2);
  expect(ask.mock.calls[0][0]).toMatchObject({
    title: 'One?',
    multiple: true,
    call: { tool: 'AskUserQuestion', input },
  });
});

test('in the REPL, a question is answered and an approved plan ends plan mode', async () => {
  const box = await project();
  const options = [{ label: 'Tabs', description: 'One a level' }, { label: 'Spaces' }];
  box.api.script(
    call('AskUserQuestion', { questions: [{ question: 'Which indent?', options }] }),
    call('ExitPlanMode', { plan: 'Write the file' }),
    write('made', 'x'),
    'Finished.',
  );
  const terminal = openTerminal(box, ['--permission-mode', 'plan', 'go']);
  // A dialog ignores keys for a moment after it opens.
  const choose = async (title, key, requests) => {
    await terminal.waitFor(title);
    await vi.waitUntil(() => box.api.requests.length >= requests || terminal.type(key), {
      interval: 700,
      timeout: 20_000,
    });
  };
  await choose('Which indent?', '2', 2);
  await choose('Go ahead with this plan?', '2', 3);
  await terminal.waitFor('Finished.');
  expect(box.api.requests[1].results[0].text).toBe('Which indent?\n→ Spaces');
  expect(box.read('made')).toBe('x');
});

test.each([
  [['acceptEdits'], 'acceptEdits', 'approved the plan', undefined],
  [['default'], 'default', 'approved the plan', undefined],
  [['bypassPermissions'], 'plan', 'The user says: bypassPermissions', undefined],
  [['plan'], 'plan', 'not approved', true],
  [undefined, 'plan', 'not approved', true],
])('ExitPlanMode answered with %j leaves the mode %s', async (answer, mode, told, endsTurn) => {
  const gate = { mode: 'plan', cycle: ['default', 'acceptEdits', 'plan'], setMode: (mode) => (gate.mode = mode) };
  const ask = vi.fn().mockResolvedValue(answer);
  const output = await runTool(exitPlanModeTool, { plan: '1. Do it' }, { gate, ask });
  expect(ask.mock.calls[0][0].body).toBe('1. Do it');
  expect([gate.mode, output.content, output.endsTurn]).toEqual([mode, expect.stringContaining(told), endsTurn]);
});

test('a run that may bypass permissions can go back to that after its plan', async () => {
  const gate = {
    mode: 'plan',
    cycle: ['default', 'acceptEdits', 'plan', 'bypassPermissions'],
    setMode: (mode) => (gate.mode = mode),
  };
  await runTool(exitPlanModeTool, { plan: 'x' }, { gate, ask: async ({ options }) => [options[2].value] });
  expect(gate.mode).toBe('bypassPermissions');
});
