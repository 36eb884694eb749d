import { expect, test } from 'vitest';
import { call, scenario, text, thinking } from '../support/scenario.ts';
import { blocksIn, converse, lastMessage } from './support.ts';

const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n' };
const read = (name) => call('Read', { file_path: name });
const cut = (...content) => ({ content, stop: 'max_tokens' });

test('thinking is sent back exactly, also after a resume and on another model', async () => {
  const redacted = { type: 'redacted_thinking', data: 'opaque' };
  const { run, api } = await scenario(
    [[thinking('one'), read('a.txt'), thinking(''), read('b.txt')], [redacted, thinking('two'), text('Done.')], 'Yes.'],
    { files },
  );
  await run(['-p', 'go']);
  expect((await run(['-p', '--continue', '--model', 'sonnet', 'sure?'])).stdout).toBe('Yes.\n');
  const replies = api.requests[2].body.messages.filter(({ role }) => role === 'assistant');
  expect(replies.map(({ content }) => content.map((block) => block.thinking ?? block.data ?? block.type))).toEqual([
    ['one', 'tool_use', '', 'tool_use'],
    ['opaque', 'two', 'text'],
  ]);
});

test('a reply cut by max_tokens is continued and joined', async () => {
  const { run } = await scenario([cut('The first ha'), 'lf and the rest.']);
  expect(await run(['-p', 'go'])).toEqual({ code: 0, stderr: '', stdout: 'The first half and the rest.\n' });
});

test('no call of a cut reply runs, and cut replies are not retried for ever', async () => {
  const { run, api, exists } = await scenario();
  api.otherwise = cut(call('Write', { file_path: 'whole.txt', content: 'x' }), {
    ...call('Write'),
    rawInput: '{"file_path":"half.txt","content":"ab',
  });
  const { code, stderr } = await run(['-p', 'go', '--allowedTools', 'Write']);
  expect([code, exists('whole.txt'), exists('half.txt'), api.requests.length]).toEqual([1, false, false, 4]);
  expect(api.requests[1].results.map((result) => result.text)).toEqual(
    Array(2).fill(expect.stringContaining('output limit')),
  );
  expect(stderr).toContain('output limit');
});

test.each([
  ['nothing', [], 'end_turn', 'empty'],
  ['blank text', [text(' \n')], 'end_turn', 'empty'],
  ['only thinking', [thinking('hm')], 'end_turn', 'empty'],
  ['unsigned, cut thinking', [{ ...thinking('hm'), signature: '' }], 'max_tokens', 'Think more briefly'],
])('a reply with %s gets a nudge and is not sent back', async (_name, content, stop, nudge) => {
  const { run, api } = await scenario([{ content, stop }, 'Here.']);
  expect((await run(['-p', 'go'])).stdout).toBe('Here.\n');
  expect(api.requests[1].body.messages).toHaveLength(1);
  expect(lastMessage(api.requests[1])).toContain(nudge);
});

test('a paused reply is sent back as it is, but not for ever', async () => {
  const { run, api } = await scenario();
  const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: {} };
  api.otherwise = { content: [search], stop: 'pause_turn' };
  expect(await run(['-p', 'go'])).toMatchObject({ code: 1, stderr: expect.stringContaining('paused') });
  expect(api.requests[1].body.messages.at(-1).role).toBe('assistant');
  expect(api.requests).toHaveLength(11);
});

test.each(['refusal', 'schema_enforcement_failed', 'a_future_reason'])(
  'the stop reason %s runs no call, and the conversation goes on',
  async (stop) => {
    const content = [call('Write', { file_path: 'x', content: 'x' })];
    const { run, exists } = await scenario([{ content, stop, stopDetails: { category: 'cyber' } }, 'Fine.']);
    const { code, stderr } = await run(['-p', 'go', '--allowedTools', 'Write']);
    expect([code, exists('x')]).toEqual([1, false]);
    expect(stderr).toContain(stop === 'refusal' ? 'refused to answer (cyber)' : stop);
    expect((await run(['-p', '--continue', 'next'])).stdout).toBe('Fine.\n');
  },
);

test('odd, missing and repeated call ids are replaced, and calls under end_turn run', async () => {
  const withIds = (...ids) => ({ content: ids.map((id) => ({ ...read('a.txt'), id })), stop: 'end_turn' });
  const { run, api } = await scenario([withIds('c0', 'c0', 'functions.Read:0', undefined), withIds('c0'), 'Done.'], {
    files,
  });
  expect((await run(['-p', 'go'])).code).toBe(0);
  expect(new Set(blocksIn(api.requests[2]).flatMap((block) => block.tool_use_id ?? [])).size).toBe(5);
});

test.each(['{"file_path": ', '"a.txt"', 'null'])('the input %s is reported to the model', async (rawInput) => {
  const { run, api } = await scenario([{ ...call('Read'), rawInput }, 'Sorry.']);
  expect((await run(['-p', 'go'])).code).toBe(0);
  expect(api.requests[1].results).toMatchObject([{ is_error: true, text: expect.stringContaining('valid JSON') }]);
});

test('a wide turn keeps the cache', async () => {
  const wide = Array.from({ length: 12 }, (_, index) => [text(`Step ${index}`), read('a.txt')]).flat();
  const { run, api } = await scenario([read('b.txt'), wide, 'Done.'], { files });
  await run(['-p', 'go']);
  const [, before, after] = api.requests.map(({ usage }) => usage);
  expect(after.cache_read_input_tokens).toBe(before.cache_read_input_tokens + before.cache_creation_input_tokens);
});

test('an interrupt keeps the text that was shown, drops a half-made call, and tells the model', async () => {
  const content = [thinking('plan'), text('I was about to'), call('Write', { file_path: 'x', content: 'x' })];
  const sandbox = await scenario([{ content, fault: 'stall' }, 'All right.']);
  const { say, interruptAfter } = converse(sandbox);
  await Promise.all([say('go'), interruptAfter('input_json_delta')]);
  expect((await say('stop that')).result).toBe('All right.');
  const { messages } = sandbox.api.requests[1].body;
  expect(messages[1]).toEqual({ role: 'assistant', content: [text('I was about to')] });
  expect(JSON.stringify(messages[2])).toMatch(/interrupted you.*stop that/);
});

test('an interrupt ends the wait for a retry, and the prompt stays', async () => {
  const sandbox = await scenario([{ status: 529, headers: { 'retry-after': '59' } }, 'Both.']);
  const { say, interruptAfter } = converse(sandbox);
  await Promise.all([say('first words'), interruptAfter('api_retry')]);
  await say('second words');
  expect(lastMessage(sandbox.api.requests[1])).toMatch(/first words.*second words/);
});
