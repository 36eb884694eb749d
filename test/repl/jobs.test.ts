import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';
import { repl } from './support.ts';

const args = ['--dangerously-skip-permissions'];
const WAIT = 'until [ -e go-on ]; do sleep 0.05; done';

test('a `!` line in the background says how it ended, and shows nothing that is meant for the model', async () => {
  const { terminal, write } = await repl([]);
  await terminal.submit(`!echo $((6 * 7)); ${WAIT}; false`);
  await terminal.waitFor('└ 42');
  terminal.type(KEYS.ctrl('b'));
  await terminal.waitFor(/42\n.*running in the background as b/);
  write({ 'go-on': '' });
  await terminal.waitFor(/Background command ended[^]*\(Exit\s+code\s+1\)/);
  expect(terminal.text()).not.toContain('TaskStop');
});

test('Ctrl+B moves a subagent to the background, whose report comes later', async () => {
  const { terminal, api, write } = await repl([], { args, baselines: 2 });
  const parent = [call('Agent', { description: 'Look now', prompt: 'Look.' }), 'Went on.'];
  const child = [call('Bash', { command: WAIT }), 'The report.'];
  api.otherwise = (request) => (request.text.includes('start one') ? parent : child).shift() ?? 'Got it.';
  await terminal.submit('start one');
  await terminal.waitFor('Bash(until');
  terminal.type(KEYS.ctrl('b'));
  await terminal.waitFor(/Went on\.[^]*Agent\(Look now\) 1 call · in the background/);
  write({ 'go-on': '' });
  await terminal.waitFor(/Background agent ended: Look now\n\n● Got it\./);
  expect(api.requests.at(-1).text).toContain('The report.');
});

test("a subagent's question and its edit say whose they are", async () => {
  const write = call('Write', { file_path: 'new.txt', content: 'text' });
  const steps = [call('Agent', { description: 'Write', prompt: 'Write.' }), write, 'Written.', 'Done.'];
  const { terminal } = await repl(steps, { baselines: 2 });
  await terminal.submit('go');
  await terminal.answer('A subagent (general-purpose) is asking because', KEYS.enter);
  await terminal.waitFor(/Write\(new\.txt\) by a subagent[^]*Done\./);
});
