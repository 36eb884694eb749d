import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';
import { AT_REST, count, repl } from './support.ts';

const args = ['--dangerously-skip-permissions'];
const edit = (to) => [
  call('Read', { file_path: 'a.js' }),
  call('Edit', { file_path: 'a.js', old_string: 'f(1);', new_string: to }),
  'Edited.',
];
const files = { 'a.js': 'f(1);\n' };

test('the syntax error that an edit makes shows under its diff', async () => {
  const { terminal } = await repl(edit('f(1;'), { args, files });
  await terminal.submit('go');
  await terminal.waitFor(/1 \+ f\(1;\n {4}.*syntax error.*[^]*Edited\./i);
});

test.each([
  ['a dark', '0000/0000/0000', {}, 22],
  ['a light', 'ffff/ffff/ffff', {}, 194],
  ['a true-colour', '0000/0000/0000', { COLORTERM: 'truecolor' }, 0x00200a],
])('changed lines are tinted to suit %s background', async (_, rgb, env, colour) => {
  const { terminal } = await repl(edit('f(2);'), { args, files, env });
  await expect.poll(() => terminal.raw).toContain('\x1b]11;?');
  terminal.type(`\x1b]11;rgb:${rgb}\x1b\\`);
  await terminal.submit('go');
  await terminal.waitFor(/❯ go\n[^]*Edited\./);
  const row = terminal.text().split('\n').indexOf('    1 + f(2);');
  expect(terminal.emulator.buffer.active.getLine(row).getCell(8).getBgColor()).toBe(colour);
});

test('Esc from a list says Cancelled only when nothing was saved', async () => {
  const { terminal } = await repl();
  await terminal.submit('/permissions');
  await terminal.answer('Add to deny', KEYS.escape);
  await terminal.waitFor('Cancelled');
  await terminal.submit('/permissions');
  await terminal.answer('Add to deny', KEYS.enter);
  await terminal.answer('A rule to deny', 'Bash(rm *)');
  await terminal.answer('Bash(rm *)', KEYS.enter);
  await terminal.answer(/Add to allow…\n +deny Bash/, KEYS.escape);
  await terminal.waitFor(AT_REST);
  expect(count(terminal.text(), 'Cancelled')).toBe(1);
});

test('following a job reaches back to the start of a long output', async () => {
  const job = call('Bash', { command: `printf '%0200d\\n' 7; seq 900000; sleep 600`, run_in_background: true });
  const { terminal } = await repl([job, 'Started.'], { args });
  await terminal.submit('go');
  await terminal.waitFor('Started.');
  await terminal.submit('/tasks');
  await terminal.answer(/Background work[^]*\n +900000\n/, KEYS.enter, 0);
  await terminal.answer('\n900000\n↑↓ end', KEYS.up, 0);
  await terminal.answer('\n899999\n↑↓ 99%', '\x1b[H', 0);
  await terminal.answer(/\ds\n0{80}\n0{80}\n0{39}7\n1\n[^]*\n13\n↑↓ 0%/, KEYS.down, 0);
  await terminal.answer(/\ds\n0{80}\n0{39}7\n/, ' ', 0);
  await terminal.answer(/\ds\n15\n/, 'b', 0);
  await terminal.answer(/\ds\n0{80}\n0{39}7\n/, 'x', 0);
  await terminal.answer('· ended', 'G', 0);
  await terminal.waitFor(/ended\n[^]*\n900000\n↑↓ end/);
});

test('after narrowing, Ctrl+O breaks prose between words', async () => {
  const { terminal } = await repl([`${'alphabetical '.repeat(12)}end`]);
  await terminal.submit('go');
  await terminal.waitFor(/● alphabetical[^]*❯\s/);
  terminal.resize(45, 24);
  terminal.type(KEYS.ctrl('o'));
  await terminal.waitFor(/Transcript[^]*\n● alphabetical alphabetical alphabetical\n {2}alphabetical /);
});

test('the start screen names plugins, and the status command gets the style and a transcript', async () => {
  const statusLine = { type: 'command', command: 'cat > next.json; mv next.json facts.json' };
  const { terminal, exists, read } = await repl(['Hello there.'], {
    args: ['--plugin-dir', 'kit'],
    files: {
      'kit/.claude-plugin/plugin.json': { name: 'kit' },
      '~/.claude/output-styles/terse.md': 'Be terse.',
      '~/.claude/settings.json': { statusLine, outputStyle: 'terse' },
    },
  });
  expect(terminal.text()).toMatch(/\nplugins +kit\n/);
  await terminal.submit('go');
  const facts = () => (exists('facts.json') ? JSON.parse(read('facts.json')) : {});
  await expect.poll(() => facts().context_window?.current_usage).toBeTruthy();
  expect(facts().output_style.name).toBe('terse');
  const last = readFileSync(facts().transcript_path, 'utf8').trim().split('\n').at(-1);
  expect(JSON.parse(last).message.content[0].text).toBe('Hello there.');
});

test('Esc closes the list of keys', async () => {
  const { terminal } = await repl();
  terminal.type('?');
  await terminal.answer('next permission mode', KEYS.escape, 0);
  await expect.poll(terminal.screen).toMatch(/\n❯ *\n\n +default mode/);
});

test('a reply that trickles long enough to be read in batches arrives whole, also after a dropped connection', async () => {
  const content = `${Array.from({ length: 300 }, (_, index) => `é${index}`).join(' ')} end`;
  const slow = { content, pieceSize: 7, pieceDelayMs: 4 };
  const { terminal, api } = await repl([{ ...slow, fault: 'drop' }, slow, 'Again.']);
  await terminal.submit('go');
  await expect.poll(() => api.requests.length).toBe(2);
  await terminal.waitFor(/é299\s+end/);
  await terminal.waitFor(AT_REST);
  await terminal.submit('more');
  await terminal.waitFor('Again.');
  expect(api.requests[2].body.messages.find(({ role }) => role === 'assistant').content[0].text).toBe(content);
});
