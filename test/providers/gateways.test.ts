import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { frame, streamEvents } from '../support/api-stream.ts';
import { finished, REPOSITORY } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { eventsOf, framesOf, json, PIXEL, serve, sse } from './support.ts';

const ECHO = { type: 'tool_use', id: 'toolu_1', name: 'Bash', input: { command: 'echo a' } };
const whole = (reply) => (response) => sse(response).end(framesOf(reply));

async function through(steps, { env = {}, prompt = 'go', files = {} } = {}) {
  const server = await serve((_, response) => steps.shift()(response));
  const { run } = await scenario([], { files });
  return { ...(await run(['-p', prompt], { env: { ANTHROPIC_BASE_URL: server.url, ...env } })), seen: server.seen };
}

test.each(
  Object.entries({
    gzip: (response) => sse(response, { 'content-encoding': 'gzip' }).end(gzipSync(framesOf('Hello.'))),
    brotli: (response) => sse(response, { 'content-encoding': 'br' }).end(brotliCompressSync(framesOf('Hello.'))),
    'no message_stop': (response) => sse(response).end(eventsOf('Hello.').slice(0, -1).map(frame).join('')),
  }),
)('a reply with %s is whole', async (_, step) => {
  expect(await through([step])).toMatchObject({ stdout: 'Hello.\n', stderr: '' });
});

test('a kept connection that is dead is replaced quietly', async () => {
  const run = await through([whole(ECHO), (response) => response.socket.resetAndDestroy(), whole('Hello.')]);
  expect(run).toMatchObject({ stdout: 'Hello.\n', stderr: '' });
});

test('a stream of nothing but pings is tried again', async () => {
  const pings = (response) => {
    sse(response).write(frame(eventsOf('x')[0]));
    const timer = setInterval(() => response.write(frame({ type: 'ping' })), 50);
    response.on('close', () => clearInterval(timer));
  };
  const run = await through([pings, whole('Hello.')], { env: { API_TIMEOUT_MS: '1500' } });
  expect(run).toMatchObject({ stdout: 'Hello.\n', stderr: expect.stringContaining('nothing new') });
});

test.each(['9999999999', '-1'])('a time limit of %s ms does not end the request at once', async (limit) => {
  const slow = (response) => void setTimeout(whole('Hello.'), 100, response);
  const run = await through([slow], { env: { API_TIMEOUT_MS: limit, MINI_AGENT_STREAM_IDLE_MS: limit } });
  expect(run).toMatchObject({ stdout: 'Hello.\n', stderr: '' });
});

test('thinking that came with no signature goes back with an empty one', async () => {
  const events = streamEvents({
    content: [{ type: 'thinking', thinking: 'Hm.' }, ECHO],
    stop: 'tool_use',
    usage: {},
    pieceSize: 9,
  });
  const text = events.map(frame).join('').replace(',"signature":""', '');
  const { seen } = await through([(response) => sse(response).end(text), whole('Hello.')]);
  expect(seen[1].body.messages[1].content[0]).toEqual({ type: 'thinking', thinking: 'Hm.', signature: '' });
});

test('a 500 that refuses images sets them aside', async () => {
  const refusal = (response) =>
    json(response, 500, { error: { message: 'image input is not supported - hint: mmproj' } });
  const { stdout, seen } = await through([refusal, whole('Hello.')], {
    prompt: 'see @a.png',
    files: { 'a.png': PIXEL },
  });
  expect([stdout, seen[1].text.includes('base64')]).toEqual(['Hello.\n', false]);
});

test("a token, a key and the shell's headers all go to the address beside them, and every enum has a type", async () => {
  const { seen } = await through([whole('Hello.')], {
    env: { ANTHROPIC_AUTH_TOKEN: 'token', ANTHROPIC_CUSTOM_HEADERS: 'X-Team: blue' },
  });
  expect(seen[0].headers).toMatchObject({ authorization: 'Bearer token', 'x-api-key': 'test-key', 'x-team': 'blue' });
  JSON.parse(seen[0].text, (_, value) => (value?.enum && expect(value.type).toBe('string'), value));
});

test('after a 401 the key helper runs again, once', async () => {
  const files = { '~/.claude/settings.json': { apiKeyHelper: 'echo >> calls; echo key-$(($(wc -l < calls)))' } };
  const refuse = (response) => json(response, 401, { error: { message: 'Expired' } });
  const { code, stderr, seen } = await through([refuse, whole(ECHO), refuse, refuse], { files });
  expect(seen.map(({ headers }) => headers['x-api-key'])).toEqual(['key-1', 'key-2', 'key-2', 'key-3']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('rejected the key from apiKeyHelper')]);
});

test("the settings' authority is trusted and their certificate presented", async () => {
  const [key, cert] = ['key', 'cert'].map((name) => join(REPOSITORY, `test/fixtures/tls/${name}.pem`));
  const tls = { key: readFileSync(key), cert: readFileSync(cert), ca: readFileSync(cert), requestCert: true };
  const { url } = await serve(
    (_, response) => whole('Hello.')(response),
    (listener) => createServer(tls, listener),
  );
  const { run, write } = await scenario();
  const env = {
    ANTHROPIC_BASE_URL: url.replace('http', 'https'),
    NODE_EXTRA_CA_CERTS: cert,
    CLAUDE_CODE_MAX_RETRIES: '0',
  };
  const runWith = (more) => {
    write({ '~/.claude/settings.json': { env: { ...env, ...more } } });
    return run(['-p', 'go']);
  };
  expect((await runWith({})).code).toBe(1);
  expect((await runWith({ CLAUDE_CODE_CLIENT_CERT: cert, CLAUDE_CODE_CLIENT_KEY: key })).stdout).toBe('Hello.\n');
  expect((await runWith({ CLAUDE_CODE_CLIENT_CERT: 'gone.pem' })).stderr).toMatch(
    /^[^\n]*Cannot read the file that CLAUDE_CODE_CLIENT_CERT names/,
  );
});

test('an unknown model is asked for 32,000 tokens, or for what the variable says', async () => {
  const { run, api } = await scenario(['A.', 'B.']);
  await run(['-p', 'go', '--model', 'glm-5']);
  await run(['-p', 'go', '--model', 'glm-5'], { env: { CLAUDE_CODE_MAX_OUTPUT_TOKENS: '70000' } });
  expect(api.requests.map(({ body }) => body.max_tokens)).toEqual([32_000, 70_000]);
});

test.each([
  ['sonnet[1m]', 'team-sonnet'],
  ['claude-sonnet-4-6[1m]', 'claude-sonnet-4-6'],
])('%s keeps its window, also after --continue', async (name, id) => {
  const { run, api } = await scenario(['A.', 'B.']);
  for (const args of [['--model', name], ['-c']]) {
    const { stdout } = await run(['-p', 'go', '--output-format', 'json', ...args], {
      env: { ANTHROPIC_DEFAULT_SONNET_MODEL: 'team-sonnet' },
    });
    expect(JSON.parse(stdout).modelUsage[id].contextWindow).toBe(1_000_000);
    expect(api.requests.at(-1).headers['anthropic-beta']).toBe('context-1m-2025-08-07');
  }
});

test.each(['sonnet', 'qwen3'])('a signal does not wait for apiKeyHelper, and ends it (%s)', async (model) => {
  const hooks = { SessionEnd: [{ hooks: [{ type: 'command', command: 'touch ended' }] }] };
  const settings = { apiKeyHelper: 'echo $$ > pid; exec sleep 50', hooks };
  const box = await scenario([], { files: { '~/.claude/settings.json': settings } });
  const child = box.start(['-p', 'go', '--model', model]);
  await expect.poll(() => box.exists('pid') && box.read('pid')).toMatch(/\d/);
  child.kill('SIGTERM');
  // A run that is given up on, after its time to end, runs no such hook.
  expect([(await finished(child)).code, box.exists('ended')]).toEqual([143, true]);
  await expect.poll(() => existsSync(`/proc/${box.read('pid').trim()}/cwd`)).toBe(false);
});
