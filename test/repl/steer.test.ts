import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { repl } from './support.ts';

test.each(['/diff', '/context', '/prompt', '/config'])('a steer typed after %s joins the turn', async (command) => {
  const steps = [call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done' }), 'Steered.'];
  const { terminal, api, write } = await repl(steps, { args: ['--dangerously-skip-permissions'] });
  await terminal.submit('first job');
  await terminal.waitFor('until [');
  for (const line of [command, 'use tabs']) {
    await terminal.submit(line);
    await terminal.waitFor(`${line} (queued)`);
  }
  write({ 'go-on': '' });
  await expect.poll(() => api.requests.length, { timeout: 20_000 }).toBe(2);
  expect(api.requests[1].text).toContain('use tabs');
});
