import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';

const job = (command) => call('Bash', { command, run_in_background: true });
const ARGS = ['-p', 'go', '--permission-mode', 'bypassPermissions'];
const waiting = (ms) => ({ env: { MINI_AGENT_BACKGROUND_WAIT_MS: ms } });

test('under -p the model hears how its job ended, and goes on', async () => {
  const box = await scenario([job('until [ -e go ]; do sleep 0.05; done; sleep 0.5; echo $((6 * 7))x; exit 4')]);
  box.api.script(() => box.write({ go: '' }) ?? 'Waiting.', 'It failed.');
  expect(await box.run(ARGS, waiting(undefined))).toMatchObject({ code: 0, stdout: 'It failed.\n' });
  expect(box.api.requests[2].text).toMatch(/Exit code 4.*42x/);
});

test('a job that never ends is mentioned once, and does not hold the run', async () => {
  const { run, api } = await scenario([job('sleep 1000'), 'It runs.', 'It runs, as I said.']);
  expect(await run(ARGS, waiting('50'))).toMatchObject({ code: 0, stdout: 'It runs, as I said.\n' });
  expect(api.requests[2].text).toMatch(/still running.*wait b[\da-f]{6}/);
});

test('a run that met its limit does not go on for a job', async () => {
  const { run } = await scenario([job('sleep 0.3')]);
  expect((await run([...ARGS, '--max-turns', '1'], waiting(undefined))).code).toBe(1);
});
