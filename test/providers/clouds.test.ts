import { createHash, createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { cloudId, findModel } from '../../src/core/models.ts';
import { createAdapter } from '../../src/model/vertex.ts';
import { configIn } from '../config/support.ts';
import { awsFrame } from '../support/api-stream.ts';
import { scenario } from '../support/scenario.ts';
import { eventsOf, framesOf, json, serve, sse } from './support.ts';

// Every run has static credentials or skips signing in, so no SDK searches for any.
const AWS = {
  AWS_ACCESS_KEY_ID: 'AKIDDUMMY',
  AWS_SECRET_ACCESS_KEY: 'dummy-secret',
  AWS_EC2_METADATA_DISABLED: 'true',
};
const LIST_VARIABLES = { type: 'tool_use', id: 'toolu_1', name: 'Bash', input: { command: 'env' } };

function signatureOf({ url, headers, text }) {
  const [, scope, signed] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
  const sha = (data) => createHash('sha256').update(data).digest('hex');
  const path = url.split('/').map(encodeURIComponent).join('/');
  const canonical = [
    'POST',
    path,
    '',
    ...signed.split(';').map((name) => `${name}:${headers[name]}`),
    '',
    signed,
    sha(text),
  ];
  const toSign = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha(canonical.join('\n'))].join('\n');
  const sign = (key, part) => createHmac('sha256', key).update(part).digest();
  return [...scope.split('/'), toSign].reduce(sign, `AWS4${AWS.AWS_SECRET_ACCESS_KEY}`).toString('hex');
}

/** Runs a tool loop with the cloud's variables in the shell, or in the settings. */
async function loopOn(cloud, variables, { args = [], inSettings = false } = {}) {
  const replies = [LIST_VARIABLES, 'Done.'];
  const server = await serve((_, response) => {
    if (cloud !== 'BEDROCK') return sse(response).end(framesOf(replies.shift()));
    response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' });
    response.end(Buffer.concat(eventsOf(replies.shift()).map(awsFrame)));
  });
  const env = { [`CLAUDE_CODE_USE_${cloud}`]: '1', [`ANTHROPIC_${cloud}_BASE_URL`]: server.url, ...variables };
  const box = await scenario([], { files: inSettings ? { '~/.claude/settings.json': { env } } : {} });
  const run = await box.run(['-p', 'go', '--dangerously-skip-permissions', ...args], {
    env: inSettings ? { ANTHROPIC_CUSTOM_HEADERS: 'X-Other: program' } : env,
  });
  expect(run.stdout, run.stderr).toBe('Done.\n');
  expect(box.api.requests).toEqual([]);
  expect(JSON.stringify(server.seen)).not.toMatch(/test-key|x-other|"diagnostics"/);
  expect(server.seen[1].text).toContain('HOME=');
  expect(server.seen[1].text).not.toMatch(/dummy-/);
  return server.seen[1];
}

test('Bedrock gets a signed request from keys in the settings, also under --system-prompt', async () => {
  const args = ['--model', 'claude-haiku-4-5', '--system-prompt', 'Mine.'];
  const request = await loopOn('BEDROCK', { ...AWS, AWS_REGION: 'eu-west-1' }, { args, inSettings: true });
  expect(decodeURIComponent(request.url)).toBe(
    '/model/eu.anthropic.claude-haiku-4-5-20251001-v1:0/invoke-with-response-stream',
  );
  expect(request.body.anthropic_version).toBe('bedrock-2023-05-31');
  expect(request.headers.authorization).toContain(`Signature=${signatureOf(request)}`);
});

test.each([
  [{ AWS_BEARER_TOKEN_BEDROCK: 'dummy-token' }, 'Bearer dummy-token'],
  [{ CLAUDE_CODE_SKIP_BEDROCK_AUTH: '1', ANTHROPIC_AUTH_TOKEN: 'dummy-token' }, 'Bearer dummy-token'],
  [{ CLAUDE_CODE_SKIP_BEDROCK_AUTH: '1' }, undefined],
])('Bedrock with %j', async (variables, authorization) => {
  const { headers, body } = await loopOn('BEDROCK', variables, { args: ['--model', 'claude-sonnet-4-6[1m]'] });
  expect([headers.authorization, body.anthropic_beta]).toEqual([authorization, ['context-1m-2025-08-07']]);
});

test('Vertex gets its project, region and spelling of the model', async () => {
  const variables = {
    CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
    CLOUD_ML_REGION: 'europe-west1',
    ANTHROPIC_VERTEX_PROJECT_ID: 'p1',
    ANTHROPIC_AUTH_TOKEN: 'dummy-token',
  };
  const { url, body, headers } = await loopOn('VERTEX', variables, {
    args: ['--model', 'claude-haiku-4-5'],
    inSettings: true,
  });
  expect(url).toBe(
    '/v1/projects/p1/locations/europe-west1/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict',
  );
  expect([body.anthropic_version, headers.authorization]).toEqual(['vertex-2023-10-16', 'Bearer dummy-token']);
});

test.each([
  [{ ANTHROPIC_FOUNDRY_API_KEY: 'dummy-key' }, ['dummy-key', undefined]],
  [{ ANTHROPIC_FOUNDRY_AUTH_TOKEN: 'dummy-token' }, [undefined, 'Bearer dummy-token']],
  [{ CLAUDE_CODE_SKIP_FOUNDRY_AUTH: '1' }, [undefined, undefined]],
])('Foundry with %j', async (variables, sent) => {
  const { url, headers } = await loopOn('FOUNDRY', variables);
  expect([url, headers['x-api-key'], headers.authorization]).toEqual(['/v1/messages', ...sent]);
});

test.each([
  [403, 'The security token included in the request is invalid.', 'rejected the credentials: The security token'],
  [400, 'The provided model identifier is invalid.', 'has no model "us.anthropic.claude-opus-5-6"'],
])("Bedrock's %i is explained", async (status, message, shown) => {
  const { url } = await serve((_, response) => json(response, status, { message }));
  const { run } = await scenario();
  expect((await run(['-p', 'go', '--provider', 'bedrock', '--base-url', url], { env: AWS })).stderr).toContain(shown);
});

test('Vertex names the remedy for a key file that is gone', async () => {
  const { url, seen } = await serve((_, response) => json(response, 500, {}));
  const { run } = await scenario();
  // With a file named, Google's library looks nowhere else.
  const env = {
    GOOGLE_APPLICATION_CREDENTIALS: 'gone.json',
    ANTHROPIC_VERTEX_PROJECT_ID: 'p1',
    METADATA_SERVER_DETECTION: 'none',
  };
  const { stderr } = await run(['-p', 'go', '--provider', 'vertex', '--base-url', url], { env });
  expect(stderr).toMatch(/^[^\n]*gone\.json.*gcloud auth/);
  expect(seen).toEqual([]);
});

test("a cloud's address follows from its variables, and a wrong set-up is refused", async () => {
  const box = await scenario();
  const address = (provider, env) => configIn(box, { provider, env }).connection.baseUrl.href;
  expect(address('bedrock', { AWS_REGION: 'eu-west-1' })).toBe('https://bedrock-runtime.eu-west-1.amazonaws.com/');
  expect(address('vertex', { CLOUD_ML_REGION: 'global' })).toBe('https://aiplatform.googleapis.com/v1');
  expect(address('foundry', { ANTHROPIC_FOUNDRY_RESOURCE: 'ours' })).toBe(
    'https://ours.services.ai.azure.com/anthropic',
  );
  expect(address(undefined, { CLAUDE_CODE_USE_BEDROCK: '0' })).toBe(`${box.api.url}/`);
  expect(() => address('foundry', {})).toThrow('ANTHROPIC_FOUNDRY_RESOURCE');
  expect(() => address('bedrock', { AWS_REGION: 'a.test/' })).toThrow('AWS_REGION must be a plain name');
  expect(() => address(undefined, { CLAUDE_CODE_USE_BEDROCK: '1', CLAUDE_CODE_USE_VERTEX: 'true' })).toThrow(
    'set together',
  );
  expect(() => address('gemini', {})).toThrow('Unknown provider');
});

test("a cloud's id has the limits and price of its model", () => {
  for (const id of ['claude-haiku-4-5', 'claude-opus-4-6', 'claude-sonnet-5-6']) {
    for (const spelt of [cloudId(id, 'bedrock', 'us-east-1'), cloudId(id, 'vertex'), `${id}-v1`, `${id}-v1:0`])
      expect(findModel(spelt)).toEqual({ ...findModel(id), id: spelt });
  }
});

test("Bedrock's region is that of the AWS profile, unless a variable names one", async () => {
  const config =
    '\ufeff[default]\r\nregion = eu-west-1 # ours\r\n\r\n[profile work]\r\nsso_region=us-west-2\r\nregion=ap-south-1\r\n[profile bare]\r\n';
  const box = await scenario([], { files: { '~/.aws/config': config, other: '[default]\nregion=a.test/' } });
  const region = (env) => configIn(box, { provider: 'bedrock', env }).connection.baseUrl.host.split('.')[1];
  const choices = [{}, { AWS_PROFILE: 'work' }, { AWS_PROFILE: 'bare' }, { AWS_REGION: 'us-west-1' }];
  expect(choices.map(region)).toEqual(['eu-west-1', 'ap-south-1', 'us-east-1', 'us-west-1']);
  expect(() => region({ AWS_CONFIG_FILE: box.path('other') })).toThrow(/region in .*other must be a plain name/);
});

test.each([
  ['claude-haiku-4-5', 'HAIKU_4_5', 'europe-west4'],
  ['sonnet', '5_6_SONNET', 'europe-west4'],
  ['claude-opus-4@20250514', '4_0_OPUS', 'europe-west4'],
  ['opus', '5_OPUS', 'us-east5'],
])('on Vertex, %s with VERTEX_REGION_CLAUDE_%s goes to %s', async (model, name, region) => {
  const variables = {
    CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
    ANTHROPIC_VERTEX_PROJECT_ID: 'p1',
    [`VERTEX_REGION_CLAUDE_${name}`]: 'europe-west4',
  };
  const args = ['--model', model, '--system-prompt', 'Mine.'];
  expect((await loopOn('VERTEX', variables, { args, inSettings: true })).url).toContain(`/locations/${region}/`);
});

test("a model's own region also chooses Vertex's host", async () => {
  const env = {
    CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
    ANTHROPIC_VERTEX_PROJECT_ID: 'p1',
    VERTEX_REGION_CLAUDE_HAIKU_4_5: 'europe-west4',
  };
  const { connection } = configIn(await scenario(), { provider: 'vertex', env });
  const hosts = [];
  const fetch = async (url) => (hosts.push(new URL(url).host), new Response(''));
  const vertex = createAdapter({ connection, env, fetch, timeoutMs: 9000, idleMs: 9000 });
  for (const model of ['claude-haiku-4-5@20251001', 'claude-opus-5-6'])
    await vertex.open({ model, messages: [], stream: true }, {}, new AbortController().signal);
  expect(hosts).toEqual(['europe-west4-aiplatform.googleapis.com', 'us-east5-aiplatform.googleapis.com']);
});
