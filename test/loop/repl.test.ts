import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';

test('the REPL compacts, offers the models, and keeps to the budget', async () => {
  const costly = { content: 'Second answer.', usage: { output_tokens: 100_000 } };
  const sandbox = await scenario(['First answer.', 'Goal: THE-SUMMARY', costly], { baselines: 2 });
  const terminal = openTerminal(sandbox, ['--max-budget-usd', '0.5', 'one'], { columns: 120 });
  await terminal.waitFor('First answer.');
  await terminal.submit('/compact the goal');
  await terminal.waitFor('Compacted');
  await terminal.submit('/model');
  await terminal.waitFor('claude-haiku-5-5');
  terminal.type('\x1b');
  await expect.poll(terminal.screen).not.toContain('claude-haiku-5-5');
  await terminal.submit('second question');
  await terminal.waitFor('Second answer.');
  await terminal.submit('third question');
  await terminal.waitFor('The budget of $0.5 is spent');
  expect(sandbox.api.requests).toHaveLength(3);
});
