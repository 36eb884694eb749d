import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';
import { query, tool } from '../../dist/index.js';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const inSandbox = ({ project, env }, options = {}) => ({ cwd: project, env, ...options });

async function resultsOf(messages) {
  const results = [];
  for await (const message of messages) if (message.type === 'result') results.push(message);
  return results;
}

test("the example runs with its own tool and prompt, and nothing of the host's", async () => {
  const files = { '~/.claude/CLAUDE.md': 'HOST RULE', 'CLAUDE.md': 'HOST RULE' };
  const { run, api } = await scenario(
    [call('CountStock', { fruit: 'apples' }), ({ results }) => `Yes: ${results[0].text}.`],
    { files },
  );

  const { stdout, stderr } = await run([join(REPOSITORY, 'examples/own-agent.js')], { command: process.execPath });

  expect({ stdout, stderr }).toEqual({ stdout: 'Yes: 12 in stock.\n', stderr: '' });
  expect(api.requests[0].body.tools.map(({ name }) => name)).toEqual(['CountStock']);
  expect(api.requests[0].body.system.map(({ text }) => text)).toEqual(['You keep a fruit shop. Answer in one line.']);
  expect(api.requests[0].text).not.toContain('HOST RULE');
});

test('request() is the body that the query then sends', async () => {
  const sandbox = await scenario(['ok'], { files: { 'CLAUDE.md': 'PROJECT RULE' } });
  const asked = query({
    prompt: 'go',
    options: inSandbox(sandbox, { settingSources: ['project'], appendSystemPrompt: 'Extra.' }),
  });

  const { request, blocks } = await asked.request();
  expect(sandbox.api.requests).toEqual([]);
  await resultsOf(asked);

  expect(request).toEqual(sandbox.api.requests[0].body);
  expect(blocks.find(({ block }) => block.text?.includes('PROJECT RULE')).origin).toContain('CLAUDE.md');
});

test('the permission callback decides, and a Zod schema checks the input', async () => {
  const sandbox = await scenario([[call('Add', { to: 1 }), call('Add', { to: 'x' }), call('Add', { to: 13 })], 'ok']);
  const add = tool('Add', 'Adds one', z.object({ to: z.number() }), ({ to }) => ({ sum: to + 1 }));
  const canUseTool = (_name, { to }) => (to === 13 ? { behavior: 'deny', message: 'Unlucky' } : { behavior: 'allow' });

  await resultsOf(query({ prompt: 'go', options: inSandbox(sandbox, { tools: [add], canUseTool }) }));

  expect(sandbox.api.requests[1].results.map(({ text }) => text)).toEqual([
    '{"sum":2}',
    expect.stringContaining('Invalid input'),
    expect.stringContaining('Unlucky'),
  ]);
});

test('queries side by side share nothing', async () => {
  const sandboxes = await Promise.all([scenario(['A1', 'A2']), scenario(['B1', 'B2'])]);
  async function* twoPrompts() {
    yield* ['one', 'two'];
  }
  const results = await Promise.all(
    sandboxes.map((sandbox, index) =>
      resultsOf(query({ prompt: twoPrompts(), options: inSandbox(sandbox, { apiKey: `key-${index}` }) })),
    ),
  );
  expect(results.flat().map(({ result }) => result)).toEqual(['A1', 'A2', 'B1', 'B2']);
  expect(sandboxes.map(({ api }) => api.requests[1].headers['x-api-key'])).toEqual(['key-0', 'key-1']);
});

test('the signal stops the run and its command', async () => {
  const sandbox = await scenario([call('Bash', { command: 'echo $$ > pid.tmp; mv pid.tmp pid; sleep 60' })]);
  const controller = new AbortController();
  const running = resultsOf(
    query({ prompt: 'go', options: inSandbox(sandbox, { allowedTools: ['Bash'], signal: controller.signal }) }),
  );
  await expect.poll(() => sandbox.exists('pid')).toBe(true);

  controller.abort(new Error('Enough'));

  await expect(running).rejects.toThrow('Enough');
  expect(() => process.kill(Number(sandbox.read('pid')), 0)).toThrow('ESRCH');
});

test('it loads no Ink and changes nothing global', async () => {
  const { run } = await scenario(['ok']);
  const program = `
    import { readFileSync } from 'node:fs';
    import { createRequire } from 'node:module';
    const state = () => JSON.stringify([process.env, process.cwd(), ['SIGINT', 'SIGTERM'].map((name) => process.listenerCount(name))]);
    const before = state();
    const { query } = await import(${JSON.stringify(join(REPOSITORY, 'dist/index.js'))});
    for await (const _ of query({ prompt: 'go' }));
    const loaded = Object.keys(createRequire(import.meta.url).cache).map((path) => readFileSync(path, 'utf8'));
    console.log(JSON.stringify({ same: state() === before, loaded: loaded.length > 0, ink: loaded.some((code) => code.includes('ink-box')) }));`;
  const { stdout } = await run(['--input-type=module', '-e', program], { command: process.execPath });
  expect(JSON.parse(stdout)).toEqual({ same: true, loaded: true, ink: false });
});

test.each([
  [{ abortController: new AbortController() }, /Unknown option "abortController".*signal/],
  [{ disallowedTools: 'Bash' }, /disallowedTools must be of type array/],
  [{ systemPrompt: { type: 'preset' } }, /systemPrompt must be of type string/],
  [{ maxTurns: 0 }, /positive number/],
  [{ cwd: '/no/such/folder' }, /must be a folder/],
  [{ tools: [{ name: 'Bare' }] }, /come from tool\(\)/],
  [{ tools: [1, 2].map(() => tool('Same', '', { type: 'object' }, () => '')) }, /named Same/],
])('a bad option is refused at once (%#)', (options, message) => {
  expect(() => query({ prompt: 'go', options })).toThrow(message);
});

test("a Zod schema's defaults and refinements hold", async () => {
  const sandbox = await scenario([[call('Half', {}), call('Half', { n: 3 })], 'ok']);
  const even = z.number().refine((n) => n % 2 === 0, 'It must be even');
  const half = tool('Half', 'Halves', z.object({ n: even.default(8) }), ({ n }) => `${n / 2}`);
  await resultsOf(query({ prompt: 'go', options: inSandbox(sandbox, { tools: [half] }) }));
  expect(sandbox.api.requests[1].results.map(({ text }) => text)).toEqual(['4', 'Invalid input: It must be even']);
});

test('a Zod 3 schema is refused by name', () => {
  expect(() => tool('Old', '', z3.object({ n: z3.number() }), () => '')).toThrow(/Zod 3.*pass a JSON Schema/);
});

test('rows that resemble content blocks arrive whole, and so does a thrown value', async () => {
  const rows = [
    [{ type: 'text', id: 7, text: 'row' }],
    [{ type: 'image', name: 'a.png' }],
    [{ type: 'text', text: 1 }],
  ];
  const outputs = [...rows, [{ type: 'text', text: 'block' }]];
  const give = tool('Give', 'Gives', z.object({ n: z.number() }), ({ n }) => outputs[n] ?? Promise.reject({ code: 5 }));
  const sandbox = await scenario([[0, 1, 2, 3, 4].map((n) => call('Give', { n })), 'ok']);
  await resultsOf(query({ prompt: 'go', options: inSandbox(sandbox, { tools: [give] }) }));
  expect(sandbox.api.requests[1].results.map(({ text }) => text)).toEqual([
    ...rows.map((value) => JSON.stringify(value)),
    'block',
    '{ code: 5 }',
  ]);
});

test('the callback answers a question and approves a plan', async () => {
  const questions = [{ question: 'Which?', options: [{ label: 'A' }, { label: 'B' }] }];
  const sandbox = await scenario([[call('AskUserQuestion', { questions }), call('ExitPlanMode', { plan: 'B' })], 'ok']);
  const canUseTool = (_name, input) => ({ behavior: 'allow', updatedInput: { ...input, answers: { 'Which?': 'B' } } });
  await resultsOf(query({ prompt: 'go', options: inSandbox(sandbox, { permissionMode: 'plan', canUseTool }) }));
  expect(sandbox.api.requests[1].results.map(({ text }) => text)).toEqual([
    expect.stringMatching(/ B$/),
    expect.stringContaining('approved the plan'),
  ]);
});

test("a command's question that the callback cannot answer is named", async () => {
  const notices = [];
  const options = { canUseTool: () => ({ behavior: 'allow' }), onNotice: (text) => notices.push(text) };
  async function* prompts() {
    yield* ['go', '/rewind'];
  }
  await resultsOf(query({ prompt: prompts(), options: inSandbox(await scenario(['ok']), options) }));
  expect(notices).toEqual([expect.stringContaining('"Rewind to before which prompt?" went unanswered')]);
});

test('a break ends the run, and an endless source of prompts with it', async () => {
  const sandbox = await scenario();
  sandbox.api.otherwise = 'ok';
  let ended = false;
  async function* endless() {
    try {
      for (;;) yield 'again';
    } finally {
      ended = true;
    }
  }
  for await (const { type } of query({ prompt: endless(), options: inSandbox(sandbox) })) if (type === 'result') break;
  await expect.poll(() => ended).toBe(true);
});

test('many queries leave no listener or open file behind, and the process ends by itself', async () => {
  const { run, api } = await scenario([], { baselines: 25 });
  api.otherwise = ({ results }) => (results.length > 0 ? 'ok' : call('Bash', { command: 'echo hello' }));
  const program = `
    import { getEventListeners } from 'node:events';
    import { readdirSync } from 'node:fs';
    import { query } from ${JSON.stringify(join(REPOSITORY, 'dist/index.js'))};
    const { signal } = new AbortController();
    const held = () => readdirSync('/dev/fd').length + process.listenerCount('exit') + getEventListeners(signal, 'abort').length;
    let early;
    for (let count = 0; count < 25; count++) {
      if (count === 5) early = held();
      for await (const { type } of query({ prompt: 'go', options: { signal } })) if (count % 2 && type === 'user') break;
    }
    console.log(held() - early);`;
  const { stdout, stderr, code } = await run(['--input-type=module', '-e', program], { command: process.execPath });
  expect({ stderr, code }).toEqual({ stderr: '', code: 0 });
  expect(Number(stdout)).toBeLessThan(5);
});

test('what onNotice throws comes out of the iterator', async () => {
  const sandbox = await scenario([{ status: 429 }]);
  const onNotice = () => {
    throw new Error('Mine');
  };
  await expect(resultsOf(query({ prompt: 'go', options: inSandbox(sandbox, { onNotice }) }))).rejects.toThrow('Mine');
});
