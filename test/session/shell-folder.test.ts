import { expect, test } from 'vitest';
import { repl } from '../repl/support.ts';
import { call, scenario } from '../support/scenario.ts';

const bash = (command) => call('Bash', { command });
const files = { 'sub/a.txt': 'a' };

test('/clear starts the shell where the model is told that it is', async () => {
  const { terminal, api, project } = await repl([bash('cd sub'), 'Moved.', bash('pwd'), 'Looked.'], {
    files,
    baselines: 2,
  });
  await terminal.submit('move');
  await terminal.waitFor('Moved.');
  await terminal.submit('/clear');
  await terminal.waitFor('New conversation');
  await terminal.submit('look');
  await terminal.waitFor('Looked.');
  expect(api.requests.at(-1).results[0].text).toBe(project);
});

test('a resumed shell is where it was, which the model is told once, and again after a compaction', async () => {
  const { run, api, path } = await scenario([bash('cd sub'), 'Moved.', bash('pwd'), 'Looked.', 'A summary.', 'Yes.'], {
    files,
    baselines: 2,
  });
  await run(['-p', 'move']);
  await run(['-p', '-c', 'look']);
  expect(api.requests.at(-1).results[0].text).toBe(path('sub'));
  expect(api.requests.at(-1).text.match(/The shell is/g)).toHaveLength(1);
  await run(['-p', '-c', '/compact']);
  await run(['-p', '-c', 'There?']);
  expect(api.requests.at(-1).text).toContain(`The shell is in ${path('sub')}`);
});
