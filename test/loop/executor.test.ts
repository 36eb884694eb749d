import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { query, tool } from '../../dist/index.js';
import { call, scenario, text, thinking } from '../support/scenario.ts';
import { blocksIn, logPath, logText } from './support.ts';

const ANY = { type: 'object' };

async function drain(messages) {
  let last;
  for await (const message of messages) last = message;
  return last;
}

test('neighbouring reads run together, a write runs alone, and results keep their order', async () => {
  const { project, env, api } = await scenario([
    ['first', 'second', 'write', 'third'].map((name) => call(name)),
    'Done.',
  ]);
  const events = [];
  let release;
  const secondRan = new Promise((resolve) => {
    release = resolve;
  });
  const noting = (name, readOnly, work) =>
    tool(
      name,
      'A step',
      ANY,
      async () => {
        events.push(`+${name}`);
        await work?.();
        events.push(`-${name}`);
        return name;
      },
      { readOnly },
    );
  const pause = () => new Promise(setImmediate);
  const tools = [
    noting('first', true, () => secondRan.then(pause)),
    noting('second', true, release),
    noting('write', false, pause),
    noting('third', true),
  ];
  await drain(query({ prompt: 'go', options: { cwd: project, env, tools } }));
  expect(events.join(' ')).toBe('+first +second -second -first +write -write +third -third');
  expect(api.requests[1].results.map((result) => result.text)).toEqual(['first', 'second', 'write', 'third']);
});

test('tools that ignore an interrupt do not hold it up, and every call gets its result', async () => {
  const sandbox = await scenario([[call('deaf'), call('deaf'), call('deaf'), call('write')], 'Resumed.']);
  let started = 0;
  const never = () => {
    if (++started === 3) running.interrupt();
    return new Promise(() => {});
  };
  const tools = [tool('deaf', 'Hangs', ANY, never, { readOnly: true }), tool('write', 'Writes', ANY, never)];
  const options = { cwd: sandbox.project, env: sandbox.env, tools, sessionPersistence: true };
  const running = query({ prompt: 'go', options });
  await drain(running);
  await drain(query({ prompt: 'again', options: { ...options, continue: true } }));
  expect(started).toBe(3);
  expect(sandbox.api.requests[1].results.map((result) => /interrupted|Not run/.exec(result.text)[0])).toEqual([
    ...Array(3).fill('interrupted'),
    'Not run',
  ]);
});

const read = call('Read', { file_path: 'a.txt' });

test.each([
  [
    'a result is missing',
    (lines) =>
      lines.toSpliced(
        lines.findIndex((line) => line.includes('"tool_result"')),
        1,
      ),
  ],
  [
    'a call is missing',
    (lines) =>
      lines.toSpliced(
        lines.findIndex((line) => line.includes('"tool_use"')),
        1,
      ),
  ],
  ['the prompt is missing', (lines) => lines.filter((line) => !line.includes('"kind":"prompt"'))],
  ['a lone surrogate is in it', (lines) => lines.map((line) => line.replace('alpha', 'al\\ud83d \\\\ud83d'))],
  ['an empty text is in it', (lines) => lines.map((line) => line.replace('"text":"Looking."', '"text":""'))],
])('a log gives a valid request when %s', async (_name, damage) => {
  const steps = [[text('Looking.'), read, read], [read], 'FIRST-ANSWER', 'Second.'];
  const sandbox = await scenario(steps, { files: { 'a.txt': 'alpha' }, baselines: 2 });
  await sandbox.run(['-p', 'one']);
  writeFileSync(logPath(sandbox), damage(logText(sandbox).split('\n')).join('\n'));
  expect((await sandbox.run(['-p', '--continue', 'two'])).stdout).toBe('Second.\n');
  expect(sandbox.api.requests[3].text).toContain('FIRST-ANSWER');
});

test("unsigned thinking goes back to the endpoint that wrote it, and never to Anthropic's", async () => {
  const { run, project, env } = await scenario([[{ ...thinking('unsigned'), signature: '' }, text('Hi.')]]);
  await run(['-p', 'one', '--bare']);
  // request() only assembles, and without a key nothing could be sent.
  const thoughts = async (ANTHROPIC_BASE_URL) => {
    const options = { cwd: project, env: { HOME: env.HOME, ANTHROPIC_BASE_URL }, continue: true };
    const { request } = await query({ prompt: 'two', options }).request();
    return blocksIn({ body: request }).filter(({ type }) => type === 'thinking').length;
  };
  expect([await thoughts(env.ANTHROPIC_BASE_URL), await thoughts(undefined)]).toEqual([1, 0]);
});

test("--agent keeps its type's restrictions", async () => {
  const bash = (command) => call('Bash', { command });
  const agent = '---\nname: careful\ndescription: Careful\ndisallowedTools: Bash(touch b)\n---\nBe careful.';
  const { run, exists } = await scenario([bash('touch a'), 'No.', [bash('touch b'), bash('touch c')], 'Half.'], {
    files: { '.claude/agents/careful.md': agent },
    baselines: 2,
  });
  await run(['-p', 'go', '--agent', 'Explore', '--allowedTools', 'Bash']);
  await run(['-p', 'go', '--agent', 'careful', '--allowedTools', 'Bash']);
  expect(['a', 'b', 'c'].map(exists)).toEqual([false, false, true]);
});
