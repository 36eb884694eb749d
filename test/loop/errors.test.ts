import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startFakeApi } from '../support/fake-api.ts';
import { call, scenario, text, thinking } from '../support/scenario.ts';
import { AT_ONCE, blocksIn, converse, logText, PNG } from './support.ts';

const html = (status) => ({ status, body: '<html>Welcome</html>', headers: { 'content-type': 'text/html' } });
const json = (status, body) => ({ status, body: JSON.stringify(body) });
const streamed = (type) => ({
  status: 200,
  headers: { 'content-type': 'text/event-stream' },
  body: `event: error\ndata: ${JSON.stringify({ type: 'error', error: { type, message: 'No' } })}\n\n`,
});
const busy = { status: 529, message: 'Overloaded', headers: AT_ONCE };

test.each([
  ['a wrong key', { status: 401, message: 'invalid key' }, /rejected the key from ANTHROPIC_API_KEY/],
  ['an unknown model', { status: 404, message: 'model: claude-opus-5-6' }, /no model "claude-opus-5-6".*--model/],
  ['a wrong path', { status: 404, message: 'Not Found' }, /not the Messages API.*ANTHROPIC_BASE_URL/],
  ['a web page', html(200), /text\/html, not the Messages API/],
  ['a web server', html(501), /an HTML page/],
  ['a redirect', { status: 302, body: '', headers: { location: '/login' } }, /redirect to \/login/],
  ['a spend limit', { status: 429, details: { error_code: 'enforced_spend_limit_reached' } }, /billing/],
  ['a retention rule', { status: 400, message: 'This model requires data retention' }, /--model claude-opus-5-5/],
  ['a refusal inside the stream', streamed('permission_error'), /refused the request \(403\)/],
  ['x-should-retry: false', { status: 500, headers: { 'x-should-retry': 'false' } }, /\(500\)/],
  ['a wait of hours', { status: 429, headers: { 'retry-after': '7200' } }, /Try again in 120 minutes/],
  ['an image error with no image', { status: 400, message: 'bad image' }, /bad image/],
])('%s gets one line and no retry', async (_name, step, message) => {
  const { run, api } = await scenario([step]);
  const { code, stdout, stderr } = await run(['-p', 'go']);
  expect([code, stdout, api.requests.length, stderr.split('\n').length]).toEqual([1, '', 1, 2]);
  expect(stderr).toMatch(message);
});

test('an endpoint that is not there is not retried, but one that has worked is', async () => {
  const { run, api } = await scenario([{ status: 500 }]);
  const other = await startFakeApi([call('Bash', { command: 'until [ -e closed ]; do sleep 0.02; done' })]);
  const sandbox = await scenario();
  const env = { ANTHROPIC_BASE_URL: other.url, CLAUDE_CODE_MAX_RETRIES: '1' };
  const running = sandbox.run(['-p', 'go', '--dangerously-skip-permissions'], { env });
  await expect.poll(() => other.requests.length && logText(sandbox)).toContain('until');
  other.close();
  sandbox.write({ closed: '' });
  expect((await running).stderr).toMatch(/Retry 1 of 1/);

  api.close();
  expect((await run(['-p', 'go'])).stderr).toMatch(/^[^\n]*Cannot reach .*ECONNREFUSED[^\n]*\n$/);
});

test.each([
  ['a rate limit', { status: 429, headers: AT_ONCE }],
  ["a gateway's page", { ...html(502), headers: { 'content-type': 'text/html', ...AT_ONCE } }],
  ['x-should-retry: true', { status: 403, headers: { 'x-should-retry': 'true', ...AT_ONCE } }],
  ...['overloaded', 'drop', 'end', 'stall'].map((fault) => [
    `the stream fault "${fault}"`,
    { content: [text('Void'), call('Write', { file_path: 'x', content: 'x' })], fault, faultAt: 2 },
  ]),
])('%s is retried in the open, with the same request', async (name, step) => {
  const { run, api, exists } = await scenario([step]);
  api.otherwise = 'Done.';
  const env = name.includes('stall') ? { MINI_AGENT_STREAM_IDLE_MS: '500' } : {};
  const { code, stdout, stderr } = await run(['-p', 'go', '--allowedTools', 'Write'], { env });
  expect([code, stdout, exists('x')]).toEqual([0, 'Done.\n', false]);
  expect(stderr).toMatch(/Retry 1 of 10/);
  expect(stderr).not.toContain('<html>');
  expect(api.requests[1].text).toBe(api.requests[0].text);
});

test('a complete reply counts even if the stream is then held open', async () => {
  const frames = [
    { type: 'message_start', message: {} },
    { type: 'content_block_start', index: 0, content_block: text('Whole.') },
    { type: 'message_stop' },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const url = await serve((_incoming, response) => response.write(frames.join('')));
  const { run } = await scenario();
  expect(await run(['-p', 'go', '--base-url', url])).toEqual({ code: 0, stdout: 'Whole.\n', stderr: '' });
});

test('retries end', async () => {
  const { run, api } = await scenario();
  api.otherwise = busy;
  expect((await run(['-p', 'go'])).code).toBe(1);
  expect(api.requests).toHaveLength(11);
});

test('fallback models take over in order, for one turn', async () => {
  const sandbox = await scenario([busy, busy, busy, { status: 404, message: 'model: x' }, 'From haiku.', 'From opus.']);
  const { say } = converse(sandbox, ['--fallback-model', 'sonnet,opus,haiku']);
  expect((await say('one')).result).toBe('From haiku.');
  await say('two');
  expect(sandbox.api.requests.map(({ body }) => body.model.split('-')[1]).join()).toBe(
    'opus,opus,opus,sonnet,haiku,opus',
  );
});

test.each(['native', 'portable'])('only the rejected image is set aside, for good (%s)', async (layout) => {
  const rejectSecond = ({ body }) => {
    const position = body.messages[0].content.findLastIndex(({ type }) => type === 'image');
    const details = { error_code: 'image_dimensions_too_large', paths: [`messages.0.content.${position}`] };
    return { status: 400, message: 'Too wide', details };
  };
  const sandbox = await scenario([[thinking('I see'), text('Two.')], rejectSecond, 'One.', 'Still.'], { baselines: 2 });
  const { say } = converse(sandbox, ['--prompt-layout', layout]);
  await say([PNG, PNG]);
  expect((await say('again')).result).toBe('One.');
  await say('and again');
  const blocks = blocksIn(sandbox.api.requests[3]);
  const image = blocks.findIndex(({ type }) => type === 'image');
  expect(blocks[image + 1].text).toContain('rejected');
  expect(blocks.some(({ type }) => type === 'thinking')).toBe(false);
  expect(logText(sandbox).split(PNG.source.data)).toHaveLength(3);
});

test.each([
  ['a text-only model', { status: 400, message: 'image input is not supported' }],
  ["a proxy's 413", html(413)],
])("a tool's image that meets %s is set aside, on the cache", async (_name, rejection) => {
  const files = { 'a.png': Buffer.from(PNG.source.data, 'base64') };
  const steps = [[thinking('look'), call('Read', { file_path: 'a.png' })], rejection, 'No image.'];
  const { run, api } = await scenario(steps, { files });
  const { stdout, stderr } = await run(['-p', 'go', '--prompt-layout', 'native']);
  expect(stdout).toBe('No image.\n');
  expect(stderr).toContain('Going on without 1 image');
  expect(api.requests[2].results[0].text).toContain('rejected');
  expect(api.requests[2].text).toContain('"thinking":"look"');
});

test('rejected thinking is set aside, and stays so after a resume', async () => {
  const rejection = { status: 400, message: 'messages.1.content.0: The block is bound to a different conversation' };
  const { run, api } = await scenario([[thinking('old'), text('A')], rejection, [thinking('new'), text('B')], 'C']);
  await run(['-p', 'one']);
  expect((await run(['-p', '--continue', 'two'])).stderr).toContain('without the earlier thinking');
  await run(['-p', '--continue', 'three']);
  expect(blocksIn(api.requests[3]).flatMap((block) => block.thinking ?? [])).toEqual(['new']);
});

test.each([
  ['the system role', { status: 400, message: "role 'system' is not supported on this model" }, '"role":"system"'],
  ['the system role, as a 422', json(422, { detail: [{ loc: ['body', 'messages', 1, 'role'] }] }), '"role":"system"'],
  ['the system role, as a 500', { status: 500, message: 'System message must be at the beginning' }, '"role":"system"'],
  ['thinking', { status: 400, message: "thinking.type: Input should be 'enabled'" }, '"adaptive"'],
  ['effort', { status: 400, message: 'output_config: Extra inputs are not permitted' }, '"effort"'],
  ['cache marks', { status: 400, message: 'system.0.cache_control: unknown field' }, 'cache_control'],
  [
    'the room for a reply',
    { status: 400, message: 'The maximum context length is 32768 tokens. However, you requested 69000 tokens' },
    '"max_tokens":64000',
  ],
  ['max_tokens', { status: 400, message: 'max_tokens: 64000 > 4096, which is the maximum' }, '"max_tokens":64000'],
])('an endpoint that rejects %s gets a request without it', async (_name, rejection, field) => {
  const { run, api } = await scenario([rejection, 'Done.'], { baselines: 2 });
  const { stdout, stderr } = await run(['-p', 'my words', '--prompt-layout', 'native', '--effort', 'low']);
  expect(stdout).toBe('Done.\n');
  expect(stderr).toContain('Going on with');
  expect(api.requests.map((sent) => sent.text.includes(field))).toEqual([true, false]);
  expect(api.requests[1].text).toContain('my words');
});

test('another endpoint gets a plain request, with no key if there is none', async () => {
  const { run, api } = await scenario(['A', 'B'], {
    files: { '~/.claude/settings.json': { effortLevel: 'high' } },
    baselines: 2,
  });
  await run(['-p', 'go', '--model', 'qwen3'], { env: { ANTHROPIC_API_KEY: undefined } });
  await run(['-p', 'go', '--model', 'claude-haiku-4-5', '--effort', 'max']);
  for (const { body } of api.requests) {
    expect(Object.keys(body).sort()).toEqual(['max_tokens', 'messages', 'model', 'stream', 'system', 'tools']);
  }
  const [keyless, keyed] = api.requests.map(({ headers }) => headers);
  expect([keyless.authorization, keyless['x-api-key'], keyless['anthropic-beta']]).toEqual(Array(3).fill(undefined));
  expect(keyed).toMatchObject({
    authorization: 'Bearer test-key',
    'x-api-key': 'test-key',
    'anthropic-version': '2023-06-01',
  });
});

async function serve(handler) {
  const server = createServer(handler);
  server.on('connect', (_incoming, socket) => socket.end('HTTP/1.1 407 Login\r\n\r\n'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

test('the proxy variables are obeyed, except for loopback', async () => {
  const { run, api } = await scenario(['Proxied.', 'Direct.'], { baselines: 2 });
  const seen = [];
  const proxy = await serve((incoming, response) => {
    seen.push(incoming.url);
    const options = { method: 'POST', headers: incoming.headers };
    const pass = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    incoming.pipe(request(`${api.url}/v1/messages`, options, pass));
  });
  const env = { HTTP_PROXY: proxy, https_proxy: proxy.replace('http://', '') };
  expect((await run(['-p', 'go', '--base-url', 'http://model.invalid'], { env })).stdout).toBe('Proxied.\n');
  expect((await run(['-p', 'go'], { env })).stdout).toBe('Direct.\n');
  expect(seen).toEqual(['http://model.invalid/v1/messages']);
  const { code, stderr } = await run(['-p', 'go', '--base-url', 'https://model.invalid'], {
    env: { ...env, CLAUDE_CODE_MAX_RETRIES: '1' },
  });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^[^\n]*proxy[^\n]*407[^\n]*\n$/i);
});
