import { expect, test } from 'vitest';
import { call, scenario, text } from '../support/scenario.ts';

const STREAMING = ['--input-format', 'stream-json', '--output-format', 'stream-json'];
const parseLines = (stdout) =>
  stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
const kinds = (messages) => messages.map(({ type, subtype }) => subtype ?? type);
const userLine = (content) => `${JSON.stringify({ type: 'user', message: { role: 'user', content } })}\r\n`;

test('json is one result, with cost and denials', async () => {
  const input = { file_path: 'a.txt', content: 'a' };
  const { run } = await scenario([call('Write', input), 'Could not.']);
  const { stdout, stderr } = await run(['-p', 'go', '--output-format', 'json']);
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({
    type: 'result',
    subtype: 'success',
    is_error: false,
    result: 'Could not.',
    num_turns: 2,
  });
  expect(result.permission_denials).toMatchObject([{ tool_name: 'Write', tool_input: input }]);
  expect(result.total_cost_usd).toBeGreaterThan(0);
  expect(result.modelUsage['claude-opus-5-6'].costUSD).toBe(result.total_cost_usd);
  expect(stderr).toContain('denied Write(a.txt)');
});

test('stream-json has a line for each block, and escapes U+2028', async () => {
  const { run } = await scenario([[text('Reading.'), call('Read', { file_path: 'a.txt' })], 'Done.'], {
    files: { 'a.txt': 'x\u2028y' },
  });
  const { stdout } = await run(['-p', 'go', '--output-format', 'stream-json']);
  const messages = parseLines(stdout);
  expect(kinds(messages)).toEqual(['init', 'assistant', 'assistant', 'user', 'assistant', 'success']);
  expect(messages[0]).toMatchObject({ tools: expect.arrayContaining(['Read', 'Bash']), mcp_servers: [] });
  expect(messages[3].message.content[0].content).toContain('x\u2028y');
  expect(stdout).not.toContain('\u2028');
});

test('--include-partial-messages adds the stream', async () => {
  const { run } = await scenario([{ content: 'abcd', pieceSize: 2 }]);
  const { stdout } = await run(['-p', 'go', '--output-format', 'stream-json', '--include-partial-messages']);
  expect(parseLines(stdout).flatMap(({ event }) => event?.delta?.text ?? [])).toEqual(['ab', 'cd']);
});

test('each line of stdin is a turn with its own result', async () => {
  const { run, api } = await scenario(['One.', 'Two.']);
  const input = `\ufeff${userLine('first\u2028part')}\n${userLine('/tasks')}${userLine('/nonsense')}${userLine([text('second')])}`;
  const { stdout, code } = await run([...STREAMING, '--replay-user-messages'], { input });
  const results = parseLines(stdout).filter(({ type }) => type === 'result');
  expect(results.map(({ result, errors }) => result ?? errors[0])).toEqual([
    'One.',
    expect.stringContaining('No tasks'),
    expect.stringContaining('no command /nonsense'),
    'Two.',
  ]);
  expect(parseLines(stdout).filter(({ isReplay }) => isReplay)).toHaveLength(4);
  expect(api.requests[1].body.messages).toHaveLength(3);
  expect(code).toBe(0);
});

test('a bad line is named, after the turns before it have finished', async () => {
  const { run } = await scenario(['One.']);
  const { stdout, stderr, code } = await run(STREAMING, { input: `${userLine('first')}not json\n` });
  expect(parseLines(stdout).at(-1).result).toBe('One.');
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining('line 2 of stdin') });
});

test('an unsupported control request gets an error', async () => {
  const { run } = await scenario();
  const { stdout } = await run(STREAMING, {
    input: JSON.stringify({ type: 'control_request', request_id: 'r1', request: { subtype: 'dance' } }),
  });
  expect(JSON.parse(stdout).response).toMatchObject({
    subtype: 'error',
    request_id: 'r1',
    error: expect.stringMatching(/"dance".*interrupt/),
  });
});

const SCHEMA = JSON.stringify({ type: 'object', properties: { count: { type: 'integer' } }, required: ['count'] });

test('--json-schema insists on a valid answer', async () => {
  const { run, api } = await scenario([
    'Three.',
    call('StructuredOutput', { count: 'three' }),
    call('StructuredOutput', { count: 3 }),
  ]);
  const { stdout } = await run(['-p', 'go', '--json-schema', SCHEMA, '--output-format', 'json']);
  expect(JSON.parse(stdout)).toMatchObject({ subtype: 'success', structured_output: { count: 3 } });
  expect(api.requests[2].results[0].text).toMatch(/count.*integer/);
});

test('--json-schema takes a list at the root, and prints the answer as text', async () => {
  const { run } = await scenario([call('StructuredOutput', { answer: [1, 2] })]);
  expect((await run(['-p', 'go', '--json-schema', '{"type":"array"}'])).stdout).toBe('[1,2]\n');
});

test('--json-schema keeps the references of a list that holds itself', async () => {
  const { run } = await scenario([call('StructuredOutput', { answer: [1, [2]] })]);
  const items = { anyOf: [{ $ref: '#/$defs/leaf' }, { $ref: '#' }] };
  const schema = JSON.stringify({ type: 'array', items, $defs: { leaf: { type: 'number' } } });
  expect((await run(['-p', 'go', '--json-schema', schema])).stdout).toBe('[1,[2]]\n');
});

test('--json-schema fails when the model never answers', async () => {
  const { run, api } = await scenario();
  api.otherwise = 'No.';
  const { stdout, code } = await run(['-p', 'go', '--json-schema', SCHEMA, '--output-format', 'json']);
  expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 1, subtype: 'error_max_structured_output_retries' });
});
