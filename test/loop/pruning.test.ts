import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startServer } from '../../bench/server.ts';
import { emptyUsage } from '../../src/core/blocks.ts';
import { query } from '../../src/library/query.ts';
import { afterClearing } from '../support/api-rules.ts';
import { call, scenario, thinking } from '../support/scenario.ts';
import { bash, read, UNATTENDED, write } from '../tools/support.ts';
import { blocksIn, logText } from './support.ts';

// In this process, the fake API on loopback is taken for Anthropic's endpoint.
vi.mock('../../src/config/connection.ts', async (original) => {
  const real = await original();
  function resolveConnections(sources) {
    const connections = real.resolveConnections(sources);
    connections.initial.firstParty = true;
    return connections;
  }
  return { ...real, resolveConnections };
});

const STEPS = 50;
const FILES = {
  ...Object.fromEntries(Array.from({ length: STEPS }, (_, at) => [`f${at}`, `content of file ${at}.\n`.repeat(250)])),
  '.claude/skills/style/SKILL.md': `---\ndescription: Style\n---\n${'Keep to the house style.\n'.repeat(100)}`,
};
const work = () => [
  [call('Skill', { skill: 'style' }), bash('seq 7000 7300')],
  ...Array.from({ length: STEPS }, (_, at) => [thinking('Next.'), read(`f${at}`)]),
];
const rebuilds = ({ requests }) => requests.filter(({ usage }) => usage?.cache_creation_input_tokens > 8000);

test('old results give way to a line each, at once, and can be had back', async () => {
  const box = await scenario([...work(), [write('f1', ''), read('f0'), read(`f${STEPS - 1}`)], 'Done.'], {
    files: FILES,
  });
  const { stderr } = await box.run(UNATTENDED);
  const { text, results } = box.api.requests.at(-1);
  expect(rebuilds(box.api), stderr).toHaveLength(1);
  expect(text).toContain('Keep to the house style');
  expect(text).toContain(`content of file ${STEPS - 10}.`);
  expect(text).not.toContain('content of file 2.');
  expect(box.read(/Pruned\. It is in (\S+?)\]/.exec(text)[1])).toContain('\n7299\n');
  expect(results.map((result) => result.text)).toEqual([
    expect.stringContaining('Read of f1 was pruned'),
    expect.stringContaining('250→content of file 0.'),
    expect.stringContaining('unchanged'),
  ]);
  expect(logText(box)).toContain('content of file 2.');
  expect((await box.run(['prompt', '--continue'])).stdout).toMatch(/pruned Read result/);
  expect((await box.run(['-p', '-c', '/context'])).stdout).toMatch(/pruned results, which saves \d+,\d{3}/);

  box.api.script('Again.');
  await box.run([...UNATTENDED, '--continue']);
  expect(rebuilds(box.api)).toHaveLength(1);
});

test('the setting keeps every result', async () => {
  const files = { ...FILES, '~/.mini-agent/settings.json': { autoPruneEnabled: false } };
  const { run, api } = await scenario([...work(), 'Done.'], { files });
  await run(UNATTENDED);
  expect(api.requests.at(-1).text).toContain('content of file 0.');
});

test('a small window is pruned before it is compacted', async () => {
  const files = { ...FILES, '~/.mini-agent/settings.json': { contextWindow: 32_000 } };
  const { run, api } = await scenario([...work(), 'Done.'], { files });
  api.contextWindow = 32_000;
  expect((await run(UNATTENDED)).stdout).toBe('Done.\n');
  expect(api.requests).toHaveLength(STEPS + 2);
});

test('unsigned thinking goes back to the endpoint after a prune', async () => {
  const steps = work().map((step) =>
    step.map((block) => (block.type === 'thinking' ? { ...block, signature: '' } : block)),
  );
  const server = await startServer((index) => ({
    content: steps[index] ?? [{ type: 'text', text: 'Done.' }],
    usage: emptyUsage(),
  }));
  onTestFinished(server.close);
  const { run } = await scenario([], { files: FILES });
  await run(UNATTENDED, { env: { ANTHROPIC_BASE_URL: server.url } });
  const last = String(server.requests.at(-1).body);
  expect(last).toContain('Pruned. Read it again');
  expect(last.match(/"thinking":"Next\."/g)).toHaveLength(STEPS);
});

async function runOnAnthropic({ project: cwd, env }) {
  const options = { cwd, env, permissionMode: 'bypassPermissions', settingSources: ['project'] };
  const messages = [];
  for await (const message of query({ prompt: 'go', options })) messages.push(message);
  expect(messages.at(-1).result).toBe('Done.');
}

test("Anthropic's endpoint clears the same results in every request, and all thinking stays", async () => {
  const box = await scenario([...work(), 'Done.'], { files: FILES });
  await runOnAnthropic(box);
  const last = box.api.requests.at(-1);
  const seen = JSON.stringify(afterClearing(last.body));
  expect(rebuilds(box.api)).toHaveLength(1);
  expect(blocksIn(last).filter(({ type }) => type === 'thinking')).toHaveLength(STEPS);
  expect(last.text).toContain('content of file 2.');
  expect(seen).not.toContain('content of file 2.');
  expect(seen).toContain('Keep to the house style');
  expect(seen).toContain(`content of file ${STEPS - 10}.`);
  const folder = / in (\S+)\/pruned-/.exec(seen)[1];
  expect(box.read(`${folder}/${readdirSync(folder)[0]}`)).toMatch(/^Bash .*seq[^]*7299/);
});

test('an endpoint that refuses to clear is sent pruned results', async () => {
  const steps = work();
  const box = await scenario([], { files: FILES });
  const refusal = { status: 400, message: 'context_management: not supported for this model' };
  box.api.otherwise = ({ body }) => (body.context_management ? refusal : (steps.shift() ?? 'Done.'));
  await runOnAnthropic(box);
  expect(box.api.requests.filter(({ body }) => body.context_management)).toHaveLength(1);
  expect(box.api.requests.at(-1).text).toContain('Pruned. Read it again');
});
