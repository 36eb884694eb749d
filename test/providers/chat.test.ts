import { expect, test } from 'vitest';
import { call, scenario, thinking } from '../support/scenario.ts';
import { bash, calling, chatServer, delta, finish, PIXEL, piece, sse } from './support.ts';

async function chat(steps, { args = [], env = {}, files = {}, routes = {}, prompt = 'go' } = {}) {
  const [box, server] = [await scenario([], { files }), await chatServer(steps, routes)];
  const run = await box.run(['-p', prompt, ...server.flags, ...args], { env });
  return { ...run, box, server, bodies: server.requests.map(({ body }) => body) };
}
const rejection = (message) => ({ status: 400, body: { error: { message } } });
const resultsIn = ({ messages }) => messages.filter(({ role }) => role === 'tool').map(({ content }) => content.trim());

test('a tool loop extends its last request, counts cached tokens apart, and is what the inspector shows', async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: { cached_tokens: 60 } };
  const more = { prompt_tokens: 50, completion_tokens: 1, prompt_cache_hit_tokens: 20 };
  const { stdout, bodies, box, server } = await chat(
    [
      [...calling(bash('echo one')), { choices: [], usage }],
      [delta({ content: 'Done.' }), { ...finish('stop'), usage: more }],
    ],
    { args: ['--output-format', 'json'] },
  );
  expect(JSON.parse(stdout)).toMatchObject({
    result: 'Done.',
    total_cost_usd: null,
    usage: { input_tokens: 70, cache_read_input_tokens: 80, output_tokens: 6 },
  });
  expect(bodies[0]).toMatchObject({ max_tokens: 32_000, stream_options: { include_usage: true } });
  expect(bodies[1].messages.slice(0, 2)).toEqual(bodies[0].messages);
  expect(resultsIn(bodies[1])).toEqual(['one']);
  expect(JSON.parse((await box.run(['prompt', 'go', '--json', ...server.flags])).stdout).request).toEqual(bodies[0]);
});

const [A, B] = [bash('echo a'), bash('echo b')];
const head = ({ name, arguments: text }) => ({ name, arguments: text.slice(0, 9) });
const tail = ({ arguments: text }) => ({ arguments: text.slice(9) });
test.each(
  Object.entries({
    interleaved: [
      { index: 0, id: 'x', function: head(A) },
      { index: 1, id: 'y', function: head(B) },
      { index: 0, function: tail(A) },
      { index: 1, function: tail(B) },
    ],
    'no index': [{ id: 'x', function: A }, { id: 'y', function: head(B) }, { function: tail(B) }],
    'one index': [
      { index: 0, id: 'x', function: head(A) },
      { index: 0, id: '', function: tail(A) },
      { index: 0, id: 'y', function: B },
    ],
    'no id': [{ function: A }, { function: B }],
    'one id': [
      { index: 0, id: 'x', function: A },
      { index: 1, id: 'x', function: B },
    ],
    'id and name in every piece': [
      { index: 0, id: 'x', function: head(A) },
      { index: 0, id: 'x', function: { name: 'Bash', ...tail(A) } },
      { index: 1, id: 'y', function: B },
    ],
    'objects for arguments': [A, B].map((fn, index) => ({
      index,
      id: `i${index}`,
      function: { ...fn, arguments: JSON.parse(fn.arguments) },
    })),
  }),
)('two calls run, although the reply says stop: %s', async (_, pieces) => {
  const { bodies } = await chat([[...pieces.map(piece), finish('stop')], 'Done.']);
  expect(resultsIn(bodies[1])).toEqual(['a', 'b']);
});

test('broken arguments go back as valid JSON with an error, and a long integer with every digit', async () => {
  const { bodies } = await chat([
    calling({ name: 'Bash', arguments: '{"command": "ech' }),
    calling({ name: 'Nothing', arguments: '{"id":1234567890123456789}' }),
    'Done.',
  ]);
  expect(resultsIn(bodies[1])[0]).toMatch(/^Error: .*JSON/);
  expect(bodies[2].messages.at(-2).tool_calls[0].function.arguments).toBe('{"id":1234567890123456789}');
});

test('reasoning, signatures and odd ids go back only to their maker, as a conversation moves between providers', async () => {
  const extra = { google: { thought_signature: 'SIGNED' } };
  const box = await scenario([[thinking('Private.'), call('Bash', { command: 'echo 1' })], 'One.', 'Three.']);
  const own = await chatServer([
    [
      delta({
        reasoning_content: 'Let me ',
        reasoning: 'Let me ',
        reasoning_details: [{ type: 'reasoning.text', text: 'a' }],
      }),
      delta({ reasoning_content: 'see.', reasoning_details: [{ type: 'reasoning.text', text: 'b' }] }),
      piece({ id: 'functions.Bash:0', function: A }),
      piece({ extra_content: extra }),
      finish('stop'),
    ],
    'Two.',
  ]);
  const other = await chatServer([rejection('Function call is missing a thought_signature'), 'Four.']);
  await box.run(['-p', 'one']);
  expect((await box.run(['-p', 'two', '-c', ...own.flags])).stdout).toBe('Two.\n');
  expect(own.requests[1].text).not.toContain('Private.');
  expect(own.requests[1].body.messages.at(-2)).toEqual({
    role: 'assistant',
    content: '',
    reasoning_content: 'Let me see.',
    reasoning_details: [{ type: 'reasoning.text', text: 'ab' }],
    tool_calls: [{ id: 'functions.Bash:0', type: 'function', function: A, extra_content: extra }],
  });

  expect((await box.run(['-p', 'three', '-c', '--provider', 'anthropic'])).stdout).toBe('Three.\n');
  expect(box.api.requests[2].body.model).toMatch(/^claude/);
  expect(box.api.requests[2].text).toContain('Private.');
  expect((await box.run(['-p', 'four', '-c', ...other.flags])).stdout).toBe('Four.\n');
  for (const { text } of [box.api.requests[2], ...other.requests])
    expect(text).not.toMatch(/Let me see|SIGNED|functions\.Bash|"chat"/);
  expect(other.requests[1].text).toContain('skip_thought_signature_validator');
});

test.each([
  [
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    /"max_completion_tokens":32000/,
  ],
  ['Unknown field stream_options', /"stream":true,"tools"/],
  ['Missing `reasoning_content` field in the assistant message', /"reasoning_content":""/],
  ['Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.', /"tool_call_id":"[a-z\d]{9}"/],
])('a server that says "%s" gets what it wants, quietly', async (message, wanted) => {
  const { stdout, stderr, server } = await chat([calling(A), rejection(message), 'Done.']);
  expect([stdout, stderr]).toEqual(['Done.\n', '']);
  expect(server.requests[2].text).toMatch(wanted);
});

test('a limit that is only too high is lowered, and an effort that is refused is left out', async () => {
  const steps = [
    rejection('Invalid max_tokens value, the valid range is [1, 8192]'),
    rejection('"m" does not support thinking'),
    'Done.',
  ];
  const { bodies } = await chat(steps, { args: ['--effort', 'high'] });
  expect(bodies.map((body) => [body.max_tokens, body.reasoning_effort])).toEqual([
    [32_000, 'high'],
    [8192, 'high'],
    [8192, undefined],
  ]);
});

test("a tool's image follows the results, in a user message", async () => {
  const read = { name: 'Read', arguments: '{"file_path":"a.png"}' };
  const { bodies } = await chat([calling(read), 'Done.'], { files: { 'a.png': PIXEL } });
  expect(bodies[1].messages.at(-1)).toMatchObject({
    role: 'user',
    content: [{ image_url: { url: expect.stringMatching(/^data:image\/png/) } }],
  });
});

test.each([
  [{ error: { code: 'context_length_exceeded', message: 'Too much.' } }],
  [[{ error: { message: 'The input token count (90000) exceeds the maximum number of tokens allowed (65536).' } }]],
  [{ message: 'Input is too long for requested model.' }],
  [{ error: "This model's maximum prompt length is 65536 but the request contains 90000 tokens." }],
  [{ error: { message: 'Prompt too long' } }],
])('an overflow worded as %j leads to a compaction', async (body) => {
  const { stdout, server } = await chat([calling(A), { status: 400, body }, 'THE SUMMARY', 'Done.']);
  expect(stdout).toBe('Done.\n');
  expect(server.requests[3].text).toContain('THE SUMMARY');
});

test('a stream that is cut, stalls or fails is tried again; one that stays open after its end is whole', async () => {
  const line = (chunk) => `data: ${JSON.stringify(chunk)}\n\n`;
  const half = line(delta({ content: 'Hal' }));
  const { stdout, stderr } = await chat(
    [
      (response) => sse(response).end(half),
      (response) => sse(response).write(half),
      (response) => sse(response).end(half + line({ error: { code: 502, message: 'Upstream fell over' } })),
      (response) => sse(response).write(`${line(delta({ content: 'Whole.' }))}data: [DONE]\n\n`),
    ],
    { env: { MINI_AGENT_STREAM_IDLE_MS: '500' } },
  );
  expect(stdout, stderr).toBe('Whole.\n');
  expect(stderr).toMatch(/ended before[^]*stalled[^]*Upstream fell over/);
});

const windowOf = ({ stdout }) => JSON.parse(stdout).modelUsage.m.contextWindow;
test.each(
  Object.entries({
    vLLM: { '/v1/models': { data: [{ id: 'm', max_model_len: 40_000 }] } },
    OpenRouter: {
      '/v1/models': { data: [{ id: 'm', top_provider: { context_length: 40_000, max_completion_tokens: null } }] },
    },
    'llama.cpp': { '/props': { default_generation_settings: { n_ctx: 40_000 } } },
    'LM Studio': {
      '/api/v1/models': {
        models: [{ key: 'm', max_context_length: 9e5, loaded_instances: [{ config: { context_length: 40_000 } }] }],
      },
    },
  }),
)('the window is read from %s', async (_, routes) => {
  expect(windowOf(await chat(['Done.'], { routes, args: ['--output-format', 'json'] }))).toBe(40_000);
});

/** It knows a model's window only once that is loaded. */
function ollama(window) {
  const models = [];
  return {
    '/api/ps': { models },
    '/api/generate': ({ body }) => models.push({ name: `${body.model}:latest`, context_length: window }),
    '/api/show': { capabilities: ['completion', 'tools'] },
  };
}

test.each(['openai', 'anthropic'])(
  'Ollama is sent nothing that it would cut, through --provider %s',
  async (provider) => {
    const files = { 'CLAUDE.md': 'A rule of the house.\n'.repeat(900) };
    const { code, stderr, server } = await chat([], { routes: ollama(4096), files, args: ['--provider', provider] });
    expect(code).toBe(1);
    expect(stderr).toMatch(/window is 4096 tokens.*OLLAMA_CONTEXT_LENGTH/);
    expect(server.seen.filter(({ body }) => body?.messages)).toEqual([]);
  },
);

test('the contextWindow setting holds a request back too', async () => {
  const { stderr, bodies } = await chat([], { args: ['--settings', '{"contextWindow":1000}'] });
  expect(stderr).toContain('contextWindow setting');
  expect(bodies).toEqual([]);
});

test('Ollama gets no image or effort that its model cannot take, and a reply to a cut prompt is not used', async () => {
  const cut = [...calling(bash('touch ran')), { usage: { prompt_tokens: 20_000 } }];
  const given = { routes: ollama(20_000), files: { 'a.png': PIXEL }, prompt: 'see @a.png', args: ['--effort', 'high'] };
  const { code, stderr, server, box } = await chat([cut], given);
  expect(server.requests[0].text).not.toMatch(/image_url|reasoning_effort/);
  expect(stderr).toMatch(/takes only text[^]*Ollama cut the request/);
  expect([code, box.exists('ran')]).toEqual([1, false]);
});

test('a prompt that Ollama has shortened by dropping old messages leads to a compaction', async () => {
  const counted = (tokens, chunks) => [...chunks, { usage: { prompt_tokens: tokens } }];
  const steps = [counted(9000, calling(A)), counted(4000, [delta({ content: 'Lost.' })]), 'THE SUMMARY', 'Done.'];
  const { stdout, server } = await chat(steps, { routes: ollama(20_000) });
  expect(stdout).toBe('Done.\n');
  expect(server.requests[3].text).toContain('THE SUMMARY');
});

const inWindow = (contextWindow) => ({ '~/.mini-agent/settings.json': { contextWindow } });
const many = (count, entry) => Object.fromEntries(Array.from({ length: count }, (_, at) => entry(at)));
const using = (name, input, id) => calling({ name, arguments: JSON.stringify(input) }, { id });

test('old results are pruned to fit the window, and each call keeps its answer', async () => {
  const files = { ...inWindow(32_000), ...many(30, (at) => [`f${at}`, `content of file ${at}.\n`.repeat(250)]) };
  const reads = Array.from({ length: 30 }, (_, at) => using('Read', { file_path: `f${at}` }, `call_${at}`));
  const { stdout, bodies } = await chat([...reads, 'Done.'], { files });
  expect([stdout, bodies.length]).toEqual(['Done.\n', 31]);
  const results = resultsIn(bodies.at(-1));
  expect([results.length, results[0], results[29]]).toEqual([
    30,
    expect.stringContaining('Pruned. Read it again'),
    expect.stringContaining('250→content of file 29.'),
  ]);
  expect(bodies.at(-1)).not.toHaveProperty('context_management');
});

test("a small window gets fewer of Glob's files, and fewer memories in full", async () => {
  const files = {
    ...inWindow(8192),
    ...many(100, (at) => [`${'long'.repeat(30)}${at}.txt`, '']),
    ...many(3, (at) => [`.claude/memory/fact${at}.md`, `---\ndescription: Fact ${at}\n---\n${'detail '.repeat(300)}`]),
  };
  const { bodies } = await chat([using('Glob', { pattern: '*.txt' }, 'call_1'), 'Done.'], { files });
  const [list] = resultsIn(bodies[1]);
  expect(list.length).toBeLessThan(5300);
  expect(list).toContain(`The ${list.match(/\.txt/g).length} newest of 100 files`);
  expect(JSON.stringify(bodies[0]).match(/Fact \d|detail detail/g)).toHaveLength(3);
});

test('a page of short lines fits a small window, with its line numbers', async () => {
  const files = { ...inWindow(8192), a: '1\n'.repeat(9000) };
  const { stdout, bodies } = await chat([using('Read', { file_path: 'a', limit: 3000 }, 'call_1'), 'Done.'], { files });
  expect(stdout).toBe('Done.\n');
  expect(Buffer.byteLength(resultsIn(bodies[1])[0])).toBeLessThan(5300);
});
