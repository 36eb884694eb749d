import { join } from 'node:path';
import { expect, test } from 'vitest';
import { z } from 'zod';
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
