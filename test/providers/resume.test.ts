import { readFileSync, writeFileSync } from 'node:fs';
import glob from 'fast-glob';
import { expect, test } from 'vitest';
import { query } from '../../dist/index.js';
import { scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';
import { chatServer, NO_ANTHROPIC } from './support.ts';

const SETTINGS = '~/.mini-agent/settings.json';
const refused = (words) => ({ code: 2, stderr: expect.stringMatching(words) });
const logOf = (box) => glob.sync(box.path('~/.mini-agent/projects/*/*.jsonl'))[0];
const modelsAt = ({ requests }) => requests.map(({ body }) => body.model);

/** A conversation that was held with flags, and the default endpoint's next replies. */
async function heldWithFlags(steps = [], chatSteps = [], files = {}) {
  const server = await chatServer(['One.', ...chatSteps]);
  const box = await scenario(steps, { files, baselines: 2 });
  await box.run(['-p', 'PRIVATE', '--name', 'private', ...server.flags]);
  return { ...box, server, ask: (...args) => box.run(['-p', ...args]) };
}

test('a conversation that was held with flags goes nowhere else unasked, and the refusal names both ways on', async () => {
  const files = { '~/.claude/agents/helper.md': '---\nname: helper\ndescription: Helps.\nmodel: sonnet\n---\nHelp.' };
  const { ask, api, server } = await heldWithFlags(['Moved.'], ['Two.'], files);
  const ways = new RegExp(`--provider openai --base-url ${server.url}[^]*--provider anthropic`);
  for (const args of [[], ['--model', 'm'], ['--agent', 'helper'], ['--fork-session']])
    expect(await ask('more', '--resume', 'private', ...args), args.join(' ')).toMatchObject(refused(ways));
  await ask('/effort high', '-c');
  for (const command of ['/compact', '/btw what?', 'more']) expect((await ask(command, '-c')).stderr).toMatch(ways);
  expect(api.requests).toEqual([]);
  expect(await ask('more', '-c', '--provider', 'openai', '--base-url', server.url)).toMatchObject({ stdout: 'Two.\n' });
  expect(modelsAt(server)).toEqual(['m', 'm']);
  expect(await ask('more', '-c', '--provider', 'anthropic')).toMatchObject({ stdout: 'Moved.\n' });
  expect(modelsAt(api)).toEqual(['claude-opus-5-6']);
});

test('/resume sends nothing until /model says where, and /clear starts as the run began', async () => {
  const box = await heldWithFlags(['Fresh.', 'Moved.']);
  const terminal = openTerminal(box, []);
  for (const [line, shown] of [
    ['/resume private', 'held elsewhere'],
    ['/clear', 'New conversation'],
    ['hello', 'Fresh.'],
    ['/resume private', /Fresh[^]*held elsewhere/],
    ['/model sonnet', 'now claude-sonnet-5-6 at'],
    ['more', 'Moved.'],
  ]) {
    await terminal.submit(line);
    await terminal.waitFor(shown);
  }
  expect(box.api.requests.map(({ text }) => text.includes('PRIVATE'))).toEqual([false, true]);
});

test('the library is refused too', async () => {
  const box = await heldWithFlags();
  const asked = query({ prompt: 'more', options: { cwd: box.project, env: box.env, continue: true } });
  await expect(asked.next()).rejects.toThrow('held elsewhere');
});

test('a gateway may move, but a variable that led to another model does not give way', async () => {
  const [box, other] = [
    await scenario(['One.', 'Four.'], { baselines: 2 }),
    await scenario(['Two.', 'Three.'], { baselines: 2 }),
  ];
  const there = { ANTHROPIC_BASE_URL: other.api.url };
  await box.run(['-p', 'go']);
  expect(await box.run(['-p', 'more', '-c'], { env: there })).toMatchObject({
    stdout: 'Two.\n',
    stderr: expect.stringContaining(`was held at ${box.api.url}, and goes on at ${other.api.url}`),
  });
  // Without a key nothing could be sent either way, so the words tell the two refusals apart.
  expect(await box.run(['-p', 'more', '-c'], { env: NO_ANTHROPIC })).toMatchObject(refused('held elsewhere'));
  await box.run(['-p', 'PRIVATE'], { env: { ...there, ANTHROPIC_MODEL: 'qwen3' } });
  expect(await box.run(['-p', 'more', '-c'])).toMatchObject(refused(other.api.url));
  expect((await box.run(['-p', 'more', '-c'], { env: { ANTHROPIC_MODEL: 'qwen3' } })).stdout).toBe('Four.\n');
});

test("a profile's address may change, and a new standing profile takes no earlier conversation", async () => {
  const [first, second] = [await chatServer(['Two.']), await chatServer(['Three.'])];
  const box = await scenario(['One.', 'Four.']);
  const at = ({ url }) => ({ profile: 'local', profiles: { local: { provider: 'openai', baseUrl: url, model: 'm' } } });
  await box.run(['-p', 'go', '--name', 'earlier']);
  box.write({ [SETTINGS]: at(first) });
  await box.run(['-p', 'go']);
  box.write({ [SETTINGS]: at(second) });
  expect((await box.run(['-p', 'more', '-c'])).stdout).toBe('Three.\n');
  expect((await box.run(['-p', 'more', '--resume', 'earlier'])).stdout).toBe('Four.\n');
});

test("/cd does not take a conversation away from its project's endpoint", async () => {
  const own = await scenario(['One.']);
  const settings = { env: { ANTHROPIC_BASE_URL: own.api.url }, model: 'qwen3' };
  const box = await scenario([], { files: { '.claude/settings.json': settings, '../other/a.txt': '' } });
  await box.run(['trust']);
  const terminal = openTerminal(box, []);
  for (const [line, shown] of [
    ['PRIVATE', 'One.'],
    ['/cd ../other', 'held elsewhere'],
  ]) {
    await terminal.submit(line);
    await terminal.waitFor(shown);
  }
  expect(box.api.requests).toEqual([]);
});

test("the log holds only an address's origin, and one without it still opens", async () => {
  const server = await chatServer(['One.', 'Two.']);
  const box = await scenario();
  const flags = ['--provider', 'openai', '--base-url', `${server.url.replace('//', '//me:SECRET@')}/SECRET/v1`];
  await box.run(['-p', 'go', ...flags, '--model', 'm']);
  const text = readFileSync(logOf(box), 'utf8');
  expect(text).toContain(server.url);
  expect(text).not.toContain('SECRET');
  writeFileSync(logOf(box), text.replace(/,"origin":"http[^"]*","source":"[^"]*"/, ''));
  expect(await box.run(['-p', 'more', '-c'])).toMatchObject(refused('--provider openai --base-url URL'));
  expect((await box.run(['-p', 'more', '-c', ...flags])).stdout).toBe('Two.\n');
  expect(modelsAt(server)).toEqual(['m', 'm']);
});

test("Claude's name leaves a profile for another maker's model, unless it is a fallback's or the profile is named too", async () => {
  const server = await chatServer([
    'One.',
    { status: 404, body: { error: { message: 'model not found' } } },
    'Two.',
    'Three.',
    'Four.',
  ]);
  const profiles = { local: { provider: 'openai', baseUrl: server.url, model: 'm' } };
  const files = { [SETTINGS]: { profile: 'local', profiles } };
  const { run, api } = await scenario(['A.', 'B.', 'C.'], { files, baselines: 3 });
  const ask = (...args) => run(['-p', ...args]);
  await ask('go');
  expect((await ask('/model sonnet', '-c')).stdout).toContain(`now claude-sonnet-5-6 at ${new URL(api.url).host}`);
  expect((await ask('more', '-c')).stdout).toBe('A.\n');
  expect((await ask('go', '--fallback-model', 'sonnet')).stdout).toBe('Two.\n');
  expect((await ask('more', '-c', '--model', 'anthropic/claude-sonnet-5')).stdout).toBe('Three.\n');
  expect((await ask('more', '-c', '--model', 'haiku')).stdout).toBe('B.\n');
  expect((await ask('go', '--model', 'sonnet')).stdout).toBe('C.\n');
  expect((await ask('go', '--model', 'sonnet', '--profile', 'local')).stdout).toBe('Four.\n');
  expect(modelsAt(api)).toEqual(['claude-sonnet-5-6', 'claude-haiku-5-5', 'claude-sonnet-5-6']);
});

test('where flags leave no other endpoint, /model takes no alias of Claude for the local model', async () => {
  const { ask, server } = await heldWithFlags();
  expect((await ask('/model sonnet', '-c', ...server.flags)).stderr).toContain('--provider anthropic');
});

test("an earlier log of another maker's model goes on at a gateway, but not at Anthropic", async () => {
  const box = await scenario(['One.', 'Two.']);
  await box.run(['-p', 'go', '--model', 'qwen3']);
  writeFileSync(logOf(box), readFileSync(logOf(box), 'utf8').replace(/,"origin":"http[^"]*","source":"[^"]*"/, ''));
  expect(await box.run(['-p', 'more', '-c'], { env: NO_ANTHROPIC })).toMatchObject(refused('held elsewhere'));
  expect((await box.run(['-p', 'more', '-c'])).stdout).toBe('Two.\n');
});
