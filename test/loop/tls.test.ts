import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

// A self-signed certificate for localhost, whose key protects nothing.
const pem = (name) => join(REPOSITORY, `test/fixtures/tls/${name}.pem`);

test('an endpoint is reached over TLS, and only once its certificate is trusted', async () => {
  const { run, api, write } = await scenario(['Hello.', 'Again.'], { baselines: 2 });
  const server = createServer({ key: readFileSync(pem('key')), cert: readFileSync(pem('cert')) }, (socket) => {
    const inner = connect(Number(new URL(api.url).port), '127.0.0.1').on('error', () => {});
    socket
      .on('error', () => {})
      .pipe(inner)
      .pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const env = { ANTHROPIC_BASE_URL: `https://127.0.0.1:${server.address().port}` };

  expect(await run(['-p', 'go'], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('NODE_EXTRA_CA_CERTS'),
  });
  expect(api.requests).toEqual([]);
  expect((await run(['-p', 'go'], { env: { ...env, NODE_EXTRA_CA_CERTS: pem('cert') } })).stdout).toBe('Hello.\n');
  write({ '~/.claude/settings.json': { env: { NODE_EXTRA_CA_CERTS: pem('cert') } } });
  expect((await run(['-p', 'go'], { env })).stdout).toBe('Again.\n');
});
