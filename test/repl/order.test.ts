import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';
import { AT_REST, count, lastWords, repl } from './support.ts';

const WAIT = 'until [ -e go-on ]; do sleep 0.05; done';
const args = ['--dangerously-skip-permissions'];
const hooked = (event, command) => ({
  '~/.claude/settings.json': { hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } },
});

async function queue(terminal, line) {
  await terminal.submit(line);
  await terminal.waitFor(`${line} (queued)`);
}

test('a prompt sent after a queued /clear goes to the new conversation', async () => {
  const steps = [call('Bash', { command: WAIT }), 'Old.', 'New.'];
  const { terminal, api, write } = await repl(steps, { args, baselines: 2 });
  await terminal.submit('first job');
  await terminal.waitFor('Bash(until');
  await queue(terminal, '/clear');
  await queue(terminal, 'second job');
  write({ 'go-on': '' });
  await terminal.waitFor(/Old\.\n\n❯ \/clear\n[^]*New conversation.*\n\n❯ second job\n\n● New\./);
  expect(api.requests[1].text).not.toContain('second job');
  expect(api.requests[2].text).not.toContain('first job');
});

test('Alt+P during a turn changes the model for its next step, and keeps the draft', async () => {
  const { terminal, api, write } = await repl([call('Bash', { command: WAIT }), 'Done.'], { args, baselines: 2 });
  await terminal.submit('go');
  await terminal.answer('Bash(until', 'half a thought', 0);
  await terminal.answer('❯ half a thought', '\x1bp', 0);
  await terminal.answer('Which model?', KEYS.down + KEYS.enter, 0);
  await terminal.waitFor(/The model is now claude-sonnet[^]*❯ half a thought/);
  write({ 'go-on': '' });
  await terminal.waitFor('Done.');
  expect(api.requests[1].body.model).toContain('sonnet');
});

test('a reply goes on after a blank line where a command came between', async () => {
  const { terminal } = await repl([{ content: 'First line\nsecond line', fault: 'stall' }]);
  await terminal.submit('go');
  await terminal.waitFor('second line');
  await terminal.submit('/rename topic');
  await terminal.answer('Named this', KEYS.escape, 0);
  await terminal.waitFor(/Named this.*\n\nsecond line\n\n! Interrupted/);
});

test('prompts keep their order behind a slow hook, and each shows once', async () => {
  const { terminal, api, write } = await repl([], { files: hooked('UserPromptSubmit', WAIT) });
  api.otherwise = (request) => `Got ${lastWords(request).toUpperCase()}.`;
  await terminal.submit('<one>');
  await terminal.waitFor('Running UserPromptSubmit hook');
  await queue(terminal, '<two>');
  await queue(terminal, '<three>');
  write({ 'go-on': '' });
  await terminal.waitFor('Got <THREE>.');
  await terminal.waitFor(AT_REST);
  expect(api.requests.at(-1).text.match(/<(one|two|three)>/g)).toEqual(['<one>', '<two>', '<three>']);
  expect(terminal.text().match(/<(one|two|three)>/g)).toEqual(['<one>', '<two>', '<three>']);
});

test('a prompt that a hook is still checking shows as queued, and Esc gives it back once', async () => {
  const files = hooked('UserPromptSubmit', `! grep -q checked || ${WAIT}`);
  const { terminal } = await repl([{ content: 'Half', fault: 'stall' }], { files });
  await terminal.submit('go');
  await terminal.waitFor('Half');
  await queue(terminal, 'checked words');
  terminal.type(KEYS.escape);
  await terminal.waitFor(AT_REST);
  expect(terminal.text()).toMatch(/Interrupted[^]*─\n❯ checked words/);
  expect([count(terminal.text(), 'checked words'), count(terminal.text(), 'Interrupted')]).toEqual([1, 1]);
});

test('a prompt sent while an interrupted command is dying gets its own turn', async () => {
  const stubborn = call('Bash', { command: `trap '' TERM; echo started-$((6 * 7)); ${WAIT}` });
  const { terminal, api } = await repl([stubborn, 'Next.'], { args });
  await terminal.submit('go');
  await terminal.waitFor('started-42');
  terminal.type(`${KEYS.ctrl('c')}instead\r`);
  await terminal.waitFor('Next.');
  expect(lastWords(api.requests[1])).toBe('instead');
});

test('Esc does not wait for a SessionStart hook', async () => {
  const { terminal } = await repl([], { files: hooked('SessionStart', WAIT) });
  await terminal.submit('my words');
  await terminal.waitFor('esc interrupts');
  terminal.type(KEYS.escape);
  await terminal.waitFor(/Interrupted[^]*─\n❯ my words/);
});

test('/exit does not wait for a ! line', async () => {
  const { terminal } = await repl();
  await terminal.submit(`!${WAIT}`);
  await terminal.waitFor('esc interrupts');
  await terminal.submit('/exit');
  expect(await terminal.exited).toBe(0);
});
