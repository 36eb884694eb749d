import { expect, onTestFinished, test } from 'vitest';
import { openApp } from '../../src/app/app.ts';
import { loadConfig } from '../../src/config/config.ts';
import { toRunOptions } from '../../src/library/options.ts';
import { scenario } from '../support/scenario.ts';
import { bash } from './support.ts';

test('a front end can move the running command to the background, and read its output there', async () => {
  const {
    api,
    project: cwd,
    env,
    exists,
    write,
  } = await scenario([
    bash('echo early; touch started; until [ -e go ]; do sleep 0.02; done; echo late; sleep 100'),
    'Done.',
  ]);
  const options = toRunOptions({ cwd, env, permissionMode: 'bypassPermissions' });
  const app = await openApp(loadConfig({ ...options, audience: 'none' }));
  onTestFinished(() => app.close());
  expect(app.sendToBackground()).toBe(false);

  const before = Date.now();
  const turn = app.send('go');
  await expect.poll(() => exists('started')).toBe(true);
  const running = Date.now();
  expect(app.sendToBackground()).toBe(true);
  await turn;
  expect(api.requests[1].results[0].text).toContain('moved it to the background');
  const [{ id, startedAt }] = app.status().jobs;
  expect([startedAt >= before, startedAt <= running]).toEqual([true, true]);
  write({ go: '' });
  await expect.poll(() => app.jobOutput(id)).toBe('early\nlate\n');
});
