import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';
import { AT_REST, repl } from './support.ts';

const EDITS = { '~/.claude/settings.json': { permissions: { defaultMode: 'acceptEdits' } } };

/** A conversation that was left in plan mode, and whose model will next try to write. */
async function leftInPlanMode() {
  const box = await repl(['Hello.', call('Write', { file_path: 'made', content: 'x' }), 'Tried.'], {
    args: ['--permission-mode', 'plan'],
    files: EDITS,
  });
  await box.terminal.submit('hi');
  await box.terminal.waitFor('Hello.');
  await box.terminal.waitFor(AT_REST);
  await box.terminal.submit('/exit');
  await box.terminal.exited;
  return box;
}

test.for([
  { flags: [], isMade: false },
  { flags: ['--permission-mode', 'acceptEdits'], isMade: true },
])('the REPL resumes in a stricter mode unless a flag names one: $flags', async ({ flags, isMade }) => {
  const box = await leftInPlanMode();
  const terminal = openTerminal(box, ['-c', ...flags], {});
  await terminal.ready();
  await terminal.submit('go');
  await terminal.waitFor('Tried.');
  expect([box.exists('made'), terminal.text().includes('goes on in plan mode')]).toEqual([isMade, !isMade]);
});

test('a script resumes in its own mode', async () => {
  const box = await leftInPlanMode();
  await box.run(['-p', '-c', 'go']);
  expect(box.exists('made')).toBe(true);
});

test('a mode that was chosen after the last turn is resumed', async () => {
  const box = await repl(['Hello.'], { files: EDITS });
  await box.terminal.submit('hi');
  await box.terminal.waitFor('Hello.');
  await box.terminal.waitFor(AT_REST);
  await box.terminal.submit('/plan');
  await box.terminal.waitFor('Plan mode is on');
  await box.terminal.submit('/exit');
  await box.terminal.exited;
  const terminal = openTerminal(box, ['-c'], {});
  await terminal.ready();
  expect(terminal.text()).toContain('goes on in plan mode');
});
