import { expect, onTestFinished, test } from 'vitest';
import { startFakeApi } from '../support/fake-api.ts';
import { scenario } from '../support/scenario.ts';
import { configIn } from './support.ts';

test('the flag beats the settings, which beat the environment', async () => {
  const env = { ANTHROPIC_BASE_URL: 'http://settings.test/v1/', ANTHROPIC_AUTH_TOKEN: 'own' };
  const box = await scenario([], { files: { '~/.claude/settings.json': { env } } });
  const { baseUrl, credential } = configIn(box).connection;
  expect([baseUrl.href, credential.kind, await credential.read()]).toEqual(['http://settings.test/', 'token', 'own']);
  expect(configIn(box, { baseUrl: 'http://flag.test' }).connection.baseUrl.host).toBe('flag.test');
  expect(configIn(box, { bare: true }).connection.baseUrl.origin).toBe(box.api.url);
  expect(configIn(box, { systemPrompt: 'Mine.' }).connection.baseUrl.host).toBe('settings.test');
});

test("apiKeyHelper runs once for a run, a gateway's headers are sent, and a failure names the helper", async () => {
  const { run, api, read, write } = await scenario([{ status: 529, headers: { 'retry-after': '0' } }, 'Hello.']);
  const env = { ANTHROPIC_CUSTOM_HEADERS: 'X-Team: blue' };
  write({ '~/.claude/settings.json': { apiKeyHelper: 'echo x >> calls; echo helper-key', env } });
  expect((await run(['-p', 'hi'])).stdout).toBe('Hello.\n');
  expect(api.requests[1].headers).toMatchObject({ 'x-api-key': 'helper-key', 'x-team': 'blue' });
  expect(read('calls')).toBe('x\n');

  write({ '~/.claude/settings.json': { apiKeyHelper: 'echo vault is locked >&2; exit 3' } });
  const { code, stderr } = await run(['-p', 'hi']);
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/apiKeyHelper in .*settings\.json gave no key \(exit code 3\)\. vault is locked/);
});

test("inside another agent, the host's endpoint and key are only used together, and stderr says so", async () => {
  const box = await scenario(['Hello.']);
  const own = await startFakeApi('Hello.');
  onTestFinished(own.close);
  const env = { CLAUDECODE: '1' };
  expect((await box.run(['-p', 'hi'], { env })).stderr).toContain(
    `inside another agent, with its endpoint ${box.api.url}`,
  );

  expect((await box.run(['-p', 'hi', '--base-url', own.url], { env })).stderr).toContain('are not used');
  expect(JSON.stringify(own.requests[0].headers)).not.toContain('test-key');

  box.write({ '~/.claude/settings.json': { env: { ANTHROPIC_API_KEY: 'own-key' } } });
  const { connection, childEnv } = configIn(box, { env });
  expect(connection.firstParty).toBe(true);
  expect(Object.keys(childEnv).filter((name) => /ANTHROPIC|CLAUDE/.test(name))).toEqual([]);
});

test('children get the credential only when a setting passes it on', async () => {
  const box = await scenario();
  const env = { CLAUDE_PID: '1', EDITOR: 'vi' };
  expect(configIn(box, { env }).childEnv).not.toHaveProperty('ANTHROPIC_API_KEY');
  const { childEnv } = configIn(box, { env, settings: '{"passCredentialToChildren":true}' });
  expect(childEnv).toMatchObject({ ANTHROPIC_API_KEY: 'test-key', EDITOR: 'vi' });
  expect(childEnv).not.toHaveProperty('CLAUDE_PID');
});
