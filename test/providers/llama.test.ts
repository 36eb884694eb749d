import { spawn } from 'node:child_process';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createSandbox } from '../support/sandbox.ts';
import { tinyModel } from '../support/tiny-model.ts';
import { NO_ANTHROPIC, PIXEL } from './support.ts';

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
    const { stdout, ...rest } = await box.run(['-p', ...args, ...endpoint], { env: NO_ANTHROPIC });
    return { ...rest, ...JSON.parse(stdout) };
  };
  return { ...box, ask, log: () => log };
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
    // A digit is a whole token here, so the estimate lets this result through.
    const { ask, log } = await onLlama(provider, 16_384, ['Bash', { command: 'seq 100000 101300' }]);
    const run = await ask(`go ${'7'.repeat(4000)}`, '--dangerously-skip-permissions', '--max-turns', '2');
    expect(log()).toContain('exceeds the available context size');
    expect(run.num_turns).toBe(2);
  });

  test('goes on without an image, then and later', async () => {
    const { ask, write } = await onLlama(provider, 32_768);
    write({ 'a.png': PIXEL });
    const run = await ask('see @a.png');
    expect(run).toMatchObject({ code: 0, result: 'Done.', stderr: expect.stringContaining('takes only text') });
    expect(await ask('again', '-c')).toMatchObject({ code: 0, result: 'Done.' });
  });

  // Under Claude's name, a server on the Messages route is asked nothing beforehand.
  test.runIf(provider === 'anthropic')('has its own refusal of an image cured', async () => {
    const { run, write, log } = await onLlama(provider, 32_768);
    write({ 'a.png': PIXEL });
    const url = /listening on (http:\S+)/.exec(log())[1];
    const { stdout, stderr } = await run(['-p', 'see @a.png', '--base-url', url], { env: NO_ANTHROPIC });
    expect(stderr).toMatch(/\(500\).*Going on without 1 image/);
    expect(stdout).toBe('Done.\n');
  });
});
