import { once } from 'node:events';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, repl } from './support.ts';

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

/** A REPL after one turn and a `!` line that printed "42nd". */
async function afterShellLine(...laterReplies) {
  const box = await repl(['Hello.', ...laterReplies]);
  const { terminal } = box;
  await terminal.submit('hi');
  await terminal.waitFor('Hello.');
  await terminal.submit('!echo $((6 * 7))nd');
  await terminal.waitFor('42nd');
  await terminal.waitFor(AT_REST);
  return box;
}

test('the output of a `!` line outlasts an exit', async () => {
  const box = await afterShellLine('Seen.', 'Again.');
  const { terminal, api, run } = box;
  await terminal.submit('/exit');
  await terminal.exited;
  for (const _ of [1, 2]) await run(['-p', '-c', 'and now']);
  expect(api.requests.map(({ text }) => text.split('42nd').length - 1)).toEqual([0, 1, 1]);
  await openTerminal(box, ['-c'], {}).waitFor(/❯ !echo .*nd\s+42nd[^]*Again/);
  const { stdout: found } = await run(['sessions', 'search', '42nd']);
  expect((await run(['sessions', 'export', found.slice(0, 8)])).stdout).toContain('$ echo $((6 * 7))nd\n42nd\n');
  expect((await run(['sessions', 'search', '43rd'])).stderr).toContain('No conversation with that text');
});

test('a `!` line is stored at once, so that an export and a conversation left by /clear hold it', async () => {
  const box = await afterShellLine('Seen.');
  const { terminal, api } = box;
  await terminal.submit('/export out.md');
  await terminal.waitFor('Saved this conversation');
  expect(box.read('out.md')).toContain('$ echo $((6 * 7))nd\n42nd\n');
  await terminal.submit('/clear');
  await terminal.waitFor(AT_REST);
  await terminal.submit('/exit');
  await terminal.exited;
  await box.run(['-p', '-c', 'and now']);
  expect(api.requests[1].text.split('42nd')).toHaveLength(2);
});

test('after a kill, the screen names the call that was running', async () => {
  const box = await scenario([call('Bash', { command: 'touch begun; sleep 9' }), 'Went on.']);
  const child = box.start(['-p', 'go', ...args]);
  await expect.poll(() => box.exists('begun'), { timeout: 20_000 }).toBe(true);
  child.kill('SIGKILL');
  await once(child, 'exit');
  const terminal = openTerminal(box, ['-c'], {});
  await terminal.waitFor(/may have run in part: Bash\(touch begun; sleep 9\)/);
  await terminal.ready();
  await terminal.submit('go on');
  await terminal.waitFor(/✗ Bash\(touch begun; sleep 9\)[^]*Went on/);
});
