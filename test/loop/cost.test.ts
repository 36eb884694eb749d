import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { converse, lastMessage, logPath, logText } from './support.ts';

const files = { 'a.txt': 'alpha\n' };
const read = call('Read', { file_path: 'a.txt' });
const uncached = { cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
/** Costs $0.40 + $0.20 on the default model. */
const priced = (content) => ({ content, usage: { ...uncached, input_tokens: 100_000, output_tokens: 10_000 } });

test("/cost counts earlier runs, subagents' share included", async () => {
  const delegate = call('Agent', { description: 'Look', prompt: 'Look around', run_in_background: false });
  const { run } = await scenario([priced([delegate]), priced('Report.'), priced('Done.')], { baselines: 2 });
  await run(['-p', 'go']);
  const { stdout } = await run(['-p', '--continue', '/usage']);
  expect(stdout).toMatch(/This run: \$0\.0000.*\nThis conversation: \$1\.80, 300,000 tokens in .* 30,000 out/);
});

test('what a rewound turn cost still counts', async () => {
  const { run } = await scenario([priced('Done.')]);
  await run(['-p', 'go']);
  await run(['rewind', '--yes']);
  expect((await run(['-p', '--continue', '/cost'])).stdout).toContain('This conversation: $0.6000');
});

test('an unknown price shows as unknown, and cannot have a budget', async () => {
  const { run, api } = await scenario(['Hi.']);
  await run(['-p', 'go', '--model', 'qwen3']);
  expect((await run(['-p', '--continue', '/cost'])).stdout).toContain('This conversation: price unknown');
  const { code, stderr } = await run(['-p', 'go', '--model', 'qwen3', '--max-budget-usd', '5']);
  expect([code, api.requests.length]).toEqual([1, 1]);
  expect(stderr).toMatch(/price of qwen3 is unknown.*--max-turns/);
});

test.each([
  ['--max-budget-usd', '1', 2],
  ['--max-turns', '3', 3],
])('%s stops the run', async (flag, value, requests) => {
  const { run, api } = await scenario([], { files });
  api.otherwise = priced([read]);
  expect(await run(['-p', 'go', flag, value])).toMatchObject({ code: 1, stderr: expect.stringContaining(flag) });
  expect(api.requests).toHaveLength(requests);
});

test('a model that repeats a failing call is warned, then stopped', async () => {
  const { run, api } = await scenario([], { files });
  api.otherwise = [read, call('Read', { file_path: 'missing.txt' })];
  expect(await run(['-p', 'go'])).toMatchObject({ code: 1, stderr: expect.stringContaining('failed 5 times') });
  expect(lastMessage(api.requests[3])).toContain('Do something different');
  expect(api.requests).toHaveLength(5);
});

test('a test that keeps failing between edits is no repetition', async () => {
  const round = (n) => [call('Write', { file_path: `${n}.txt`, content: 'x' }), call('Bash', { command: 'false' })];
  const { run } = await scenario([...[1, 2, 3, 4, 5, 6].flatMap(round), 'Done.']);
  expect((await run(['-p', 'go', '--allowedTools', 'Write,Bash'])).stdout).toBe('Done.\n');
});

test('an unexpected cache miss gets one line with its cause', async () => {
  const sandbox = await scenario([], { files });
  const { run, api } = sandbox;
  const losingCache = (step) => () => {
    api.expireCache();
    return step;
  };
  api.script(read, losingCache(read), 'One.', losingCache('Two.'), 'Three.');
  expect((await run(['-p', 'one'])).stderr).toMatch(/^[^\n]*Cache miss: \d+ tokens.*lost the cache\.\n$/);

  const earlier = new Date(Date.now() - 7.5 * 60_000).toISOString();
  writeFileSync(logPath(sandbox), logText(sandbox).replace(/"time":"[^"]+"/g, `"time":"${earlier}"`));
  expect((await run(['-p', '--continue', 'two'])).stderr).toContain('the last request was 7 minutes ago');
  expect((await run(['-p', '--continue', '--model', 'sonnet', 'three'])).stderr).toBe('');
});

test('an endpoint that reports no caching gets no such line', async () => {
  const { run } = await scenario([priced([read]), priced([read]), priced('Done.')], { files });
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stderr: '' });
});

test('/model and /effort tell their cost, and a resume keeps them unless others are named', async () => {
  const sandbox = await scenario();
  const { run, api } = sandbox;
  api.otherwise = 'Yes.';
  await run(['-p', 'one']);
  expect((await run(['-p', '--continue', '/model sonnet'])).stdout).toMatch(
    /claude-sonnet-5-6.*cache: about \d+ tokens, \$/,
  );
  expect((await run(['-p', '--continue', '/effort high'])).stdout).toContain('now high');
  expect((await run(['-p', '--continue', '/effort extreme'])).stderr).toContain('Use one of');
  await run(['-p', '--continue', 'two']);
  await converse(sandbox, ['--continue', '--model', 'haiku', '--effort', 'low']).say('three');
  expect(api.requests.map(({ body }) => [body.model, body.output_config?.effort])).toEqual([
    ['claude-opus-5-6', undefined],
    ['claude-sonnet-5-6', 'high'],
    ['claude-haiku-5-5', 'low'],
  ]);
});

test('availableModels picks the default and rules out the rest', async () => {
  const { run, api } = await scenario(['Hi.'], {
    files: { '~/.claude/settings.json': { availableModels: ['sonnet'] } },
  });
  await run(['-p', 'go']);
  for (const args of [['go', '--model', 'opus'], ['go', '--fallback-model', 'haiku'], ['/model fable']]) {
    expect(await run(['-p', ...args])).toMatchObject({
      stdout: '',
      stderr: expect.stringContaining('Use one of: sonnet'),
    });
  }
  expect(api.requests.map(({ body }) => body.model)).toEqual(['claude-sonnet-5-6']);
});

test('a budget refuses a fallback with no price before anything is sent', async () => {
  const { run, api } = await scenario();
  const { code, stderr } = await run(['-p', 'go', '--fallback-model', 'haiku,foo', '--max-budget-usd', '5']);
  expect([code, stderr, api.requests]).toEqual([1, expect.stringContaining('The price of foo is unknown'), []]);
});
