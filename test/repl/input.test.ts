import { chmodSync, readdirSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { COMMAND } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, lastWords, repl } from './support.ts';

const { ctrl } = KEYS;

test.each([
  ['with', '\x1b[200~', '\x1b[201~'],
  ['without', '', ''],
])('5 KB of Korean pasted %s markers is one draft, sent only on Enter', async (_, start, end) => {
  const lines = Array.from({ length: 100 }, (_, index) => `${index} 안녕하세요 붙여넣기 시험입니다 한글`);
  const { terminal, api } = await repl(['Got it.']);
  const bytes = Buffer.from(`${start}${lines.join('\r\n')}\r\n${end}`);
  const insideLineEnd = bytes.indexOf('\n', 3000);
  for (const [from, to] of [[0, 1001], [1001, insideLineEnd], [insideLineEnd]]) {
    terminal.type(bytes.subarray(from, to));
    await sleep(5);
  }
  await terminal.waitFor('❯ [Paste #1: 100 lines]');
  await terminal.submit('the end');
  await terminal.waitFor('Got it.');
  expect(api.requests.map(lastWords)).toEqual([`${lines.join('\n')}\nthe end`]);
});

test('the real cursor sits at the caret, counting wide cells', async () => {
  const { terminal } = await repl();
  const buffer = terminal.emulator.buffer.active;
  terminal.type('a中文b');
  await terminal.waitFor('❯ a中文b');
  terminal.type(KEYS.left + KEYS.left);
  await expect.poll(() => buffer.cursorX).toBe(5);
  terminal.type('你好');
  await terminal.waitFor('❯ a中你好文b');
  expect(buffer.cursorX).toBe(9);
  expect(terminal.screen().split('\n')[buffer.cursorY]).toContain('a中你好文b');
});

test('keys typed before the first frame are kept', async () => {
  const terminal = openTerminal(await scenario());
  terminal.type('early');
  await terminal.ready();
  expect(terminal.text()).toMatch(/^mini-agent [^]*❯ early/);
});

test('history lasts, is private, and can be searched', async () => {
  const sandbox = await repl(['One.', 'Two.']);
  await sandbox.terminal.submit('first thing');
  await sandbox.terminal.waitFor('One.');
  await sandbox.terminal.submit('second thing');
  await sandbox.terminal.waitFor('Two.');
  const folder = sandbox.path('~/.mini-agent/history');
  expect(statSync(`${folder}/${readdirSync(folder)[0]}`).mode & 0o777).toBe(0o600);

  const terminal = openTerminal(sandbox);
  await terminal.ready();
  terminal.type(`unsent${KEYS.up}`);
  await terminal.waitFor('❯ second thing');
  terminal.type(KEYS.down);
  await terminal.waitFor('❯ unsent');
  terminal.type(`${ctrl('r')}FIRST`);
  await terminal.waitFor(/❯ first thing[^]*search history: FIRST/);
  terminal.type(KEYS.escape);
  await terminal.waitFor('❯ unsent');
});

test('/ completes commands and skills, and @ completes files', async () => {
  const files = {
    '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidy up\n---\nTidy.',
    'my notes.txt': 'the marker',
  };
  const { terminal, api } = await repl(['Read.'], { files });
  terminal.type('/tid');
  await terminal.waitFor(/❯ \/tidy +Tidy up/);
  terminal.type(`${ctrl('u')}/hel`);
  await terminal.waitFor(/❯ \/help +List/);
  terminal.type(KEYS.enter);
  await terminal.waitFor('/compact');
  terminal.type('see @note');
  await terminal.waitFor('❯ my notes.txt');
  terminal.type('\t');
  await terminal.waitFor('❯ see @"my notes.txt"');
  terminal.type(KEYS.enter);
  await terminal.waitFor('Read.');
  expect(api.requests[0].text).toContain('the marker');
});

test('Ctrl+G lends the terminal to $EDITOR, which gets every key', async () => {
  const files = { 'editor.sh': 'echo editing; read -r words; printf " $words\\nmore\\n" >> "$1"' };
  const { terminal } = await repl([], { files, env: { EDITOR: 'sh editor.sh' } });
  terminal.type(`before${ctrl('g')}`);
  await terminal.waitFor('editing');
  terminal.type('after\r');
  await terminal.waitFor(/❯ before after\n {2}more/);
  terminal.type('!');
  await terminal.waitFor('more!');
});

test('Shift+Tab cycles the mode, and Ctrl+C clears before it leaves', async () => {
  const { terminal } = await repl();
  for (const mode of ['accept edits', 'plan mode', 'default mode']) {
    terminal.type(KEYS.shiftTab);
    await terminal.waitFor(mode);
  }
  terminal.type(`words${ctrl('c')}`);
  await terminal.waitFor(/❯ *\n\n +Ctrl\+C again/);
  terminal.type(ctrl('_'));
  await terminal.waitFor('❯ words');
  terminal.type(ctrl('c') + ctrl('c'));
  expect(await terminal.exited).toBe(0);
});

test('Ctrl+Z, Ctrl+D and a signal all give the shell its terminal back', async () => {
  const env = { PS1: 'shell> ' };
  const terminal = openTerminal(await scenario(), ['--norc'], { command: 'bash', env, rows: 50 });
  const isRestored = async (label) => {
    await expect.poll(() => terminal.text().trimEnd()).toMatch(/shell>$/);
    const last = (pattern) => terminal.raw.match(pattern).at(-1);
    expect(last(/\x1b\[\?25[hl]/g)).toBe('\x1b[?25h');
    expect(terminal.text()).not.toContain('❯');
    terminal.type(`echo ${label}-$((6 * 7))\r`);
    await terminal.waitFor(`${label}-42`);
  };
  terminal.type(`${COMMAND}\r`);
  await terminal.ready();
  terminal.type(`kept${ctrl('z')}`);
  await isRestored('suspended');
  terminal.type('fg\r');
  await terminal.waitFor('❯ kept');
  terminal.type(ctrl('u') + ctrl('d'));
  await isRestored('left');

  terminal.type(`sh -c 'echo pid=$$; exec ${COMMAND}'; stty -a | grep -o ' icanon'\r`);
  await terminal.waitFor(AT_REST);
  process.kill(Number(/pid=(\d+)/.exec(terminal.text())[1]));
  await isRestored('killed');
  expect(terminal.text()).toMatch(/\n icanon\n/);
});

test('closing the window ends the program in order', async () => {
  const hooks = { SessionEnd: [{ hooks: [{ type: 'command', command: 'touch ended' }] }] };
  const { terminal, exists } = await repl([], { files: { '~/.claude/settings.json': { hooks } } });
  const exit = new Promise((done) => terminal.pty.onExit(done));
  terminal.pty.destroy();
  expect((await exit).signal).toBe(0);
  expect(exists('ended')).toBe(true);
});

test('an editor that is missing is named, and the draft stays', async () => {
  const { terminal } = await repl([], { env: { EDITOR: 'no-such-editor' } });
  terminal.type(`kept${ctrl('g')}`);
  await terminal.waitFor(/"no-such-editor" was not found[^]*❯ kept/);
});

test("/copy hands the last reply to the desktop's clipboard program, without the key", async () => {
  const sandbox = await scenario(['Copy me.'], { files: { 'bin/wl-copy': '#!/bin/sh\n(env; cat) > copied' } });
  chmodSync(sandbox.path('bin/wl-copy'), 0o755);
  const env = { WAYLAND_DISPLAY: 'none', PATH: `${sandbox.path('bin')}:${sandbox.env.PATH}` };
  const terminal = openTerminal(sandbox, ['go'], { env });
  await terminal.waitFor('Copy me.');
  await terminal.submit('/copy');
  await expect.poll(() => sandbox.exists('copied') && sandbox.read('copied')).toMatch(/Copy me\.$/);
  expect(sandbox.read('copied')).not.toContain('test-key');
});
