import { join } from 'node:path';
import { expect, test } from 'vitest';
import { takeTurn } from '../bench/relay.ts';
import { passesHiddenTests, TASKS } from '../bench/repair/tasks.ts';
import { REPOSITORY } from './support/sandbox.ts';
import { scenario } from './support/scenario.ts';

test.each(TASKS)('the hidden tests of $name fail until every part of the repair is made', async (task) => {
  const box = await scenario([], { files: task.files });
  for (const [path, from, to] of task.repair) {
    expect(await passesHiddenTests(task, box)).toBe(false);
    box.write({ [path]: box.read(path).replace(from, () => to) });
  }
  expect(await passesHiddenTests(task, box)).toBe(true);
});

test('whoever answers the relay sees only what is new, and is scored', async () => {
  const { run, path } = await scenario();
  const { prompt, repair } = TASKS.find(({ name }) => name === 'long-log');
  const [file_path, old_string, new_string] = repair[0];
  const folder = path('relay');
  const args = [join(REPOSITORY, 'bench/repair/run.ts'), '--relay', folder, '--only', 'long-log'];
  const running = run(args, { command: join(REPOSITORY, 'node_modules/.bin/tsx') });
  expect(await takeTurn(folder)).toContain(prompt);
  await expect(takeTurn(folder, 'CALL Edit {')).rejects.toThrow('JSON');
  const result = await takeTurn(folder, `Fixing.\nCALL Edit ${JSON.stringify({ file_path, old_string, new_string })}`);
  expect(result).toMatch(/^=== user ===\n\[result\]\nEdited src\/calendar.js/);
  expect(await takeTurn(folder, 'Done.')).toMatch(/all \| mini-agent \| 1 of 1 \| 2 \| [1-9]/);
  expect((await running).code).toBe(0);
});
