import { spawn } from 'node:child_process';
import { request } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createSandbox } from '../support/sandbox.ts';
import { tinyModel } from '../support/tiny-model.ts';
import { json, NO_ANTHROPIC, PIXEL, serve } from './support.ts';

// `.ci/run` sets LLAMA_SERVER to the path of a real llama-server.
const { LLAMA_SERVER } = process.env;

async function onLlama(provider, window, call = ['Bash', { command: 'echo tiny' }]) {
  const box = createSandbox();
  box.write({ '~/tiny.gguf': tinyModel(...call) });
  const flags = [
    '-m',
    box.path('~/tiny.gguf'),
    '-c',
    window,
    '-np',
    1,
    '-t',
    1,
    '--host',
    '127.0.0.1',
    '--port',
    0,
    '--offline',
  ];
  const server = spawn(LLAMA_SERVER, flags.map(String), {
    env: { HOME: box.home },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => {
    server.kill('SIGKILL');
    box.remove();
  });
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  await expect.poll(() => log).toMatch(/listening on http:\S+\s/);
  const url = /listening on (http:\S+)/.exec(log)[1];
  await expect.poll(async () => (await fetch(`${url}/health`)).status).toBe(200);
  const ask = async (...args) => {
    const endpoint = ['--provider', provider, '--base-url', url, '--model', 'tiny', '--output-format', 'json'];
    const { stdout, ...rest } = await box.run(['-p', ...endpoint, ...args], { env: NO_ANTHROPIC });
    return { ...rest, ...JSON.parse(stdout) };
  };
  return { ...box, ask, url, log: () => log };
}

describe.skipIf(!LLAMA_SERVER).each(['anthropic', 'openai'])('llama-server through --provider %s', (provider) => {
  test('runs a tool loop, with the real window and no price', async () => {
    const { ask, read } = await onLlama(provider, 32_768, ['Bash', { command: 'echo tiny > made' }]);
    const run = await ask('go', '--dangerously-skip-permissions');
    expect(run).toMatchObject({ code: 0, result: 'Done.', num_turns: 2, total_cost_usd: null });
    expect(run.stderr).not.toContain('Retry');
    expect(read('made')).toBe('tiny\n');
    expect(Object.values(run.modelUsage)).toMatchObject([{ contextWindow: 32_768, costUSD: null }]);
    expect(run.usage.cache_read_input_tokens).toBeGreaterThan(1000);
  });

  test('is not sent what cannot fit', async () => {
    const { ask, log } = await onLlama(provider, 1024);
    const run = await ask('go');
    expect(run.code).toBe(1);
    expect(JSON.stringify(run)).toMatch(/not sent.*window is 1024 tokens.*larger -c/);
    expect(log()).not.toContain('exceeds');
  });

  test('has its own overflow error cured by compaction', async () => {
    // A digit is a whole token here, so the estimate lets the second prompt through.
    const { ask, log } = await onLlama(provider, 8192);
    const bare = ['--tools', '', '--system-prompt', 'Be brief.'];
    await ask('7'.repeat(4000), ...bare);
    expect(await ask('8'.repeat(4500), '-c', ...bare)).toMatchObject({ code: 0, result: 'Done.' });
    await expect.poll(log).toContain('exceeds the available context size');
  });

  test('goes on without an image, then and later', async () => {
    const { ask, write } = await onLlama(provider, 32_768);
    write({ 'a.png': PIXEL });
    const run = await ask('see @a.png');
    expect(run).toMatchObject({ code: 0, result: 'Done.', stderr: expect.stringContaining('takes only text') });
    expect(await ask('again', '-c')).toMatchObject({ code: 0, result: 'Done.' });
  });

  test('has its own refusal of an image cured, behind a gateway that hides what it can take', async () => {
    const { ask, write, url } = await onLlama(provider, 32_768);
    const gateway = await serve(({ url: path, text }, response) => {
      if (!text) return json(response, 404, {});
      request(url + path, { method: 'POST', agent: false }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      ).end(text);
    });
    write({ 'a.png': PIXEL });
    const run = await ask('see @a.png', '--base-url', gateway.url);
    expect(run).toMatchObject({ result: 'Done.', stderr: expect.stringMatching(/\(500\).*Going on without 1 image/) });
  });

  test("is asked for its window when it answers under Claude's name", async () => {
    const { ask } = await onLlama(provider, 32_768);
    expect(Object.values((await ask('go', '--model', 'opus')).modelUsage)).toMatchObject([{ contextWindow: 32_768 }]);
  });
});
