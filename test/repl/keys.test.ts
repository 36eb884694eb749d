import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMAND } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, lastWords, repl } from './support.ts';

const { ctrl } = KEYS;
const WAIT = 'until [ -e go-on ]; do sleep 0.05; done';
const args = ['--dangerously-skip-permissions'];
const pasted = (text) => `\x1b[200~${text}\x1b[201~`;
const settings = (values) => ({ '~/.claude/settings.json': values });

test('Up takes a queued message back, and Ctrl+X Ctrl+S sends one now', async () => {
  const { terminal, api } = await repl([call('Bash', { command: WAIT }), 'Noted.'], { args });
  await terminal.submit('go');
  await terminal.waitFor('Bash(until');
  await terminal.submit('use tabs');
  await terminal.waitFor(/use tabs \(queued\)[^]*↑ edits what is queued/);
  terminal.type(KEYS.up);
  await expect.poll(terminal.screen).toMatch(/^(?![^]*queued)[^]*─\n❯ use tabs/);
  terminal.type(ctrl('w'));
  await terminal.submit('spaces');
  await terminal.waitFor('use spaces (queued)');
  terminal.type(ctrl('x') + ctrl('s'));
  await terminal.waitFor('Noted.');
  expect(lastWords(api.requests[1])).toBe('use spaces');
  expect(api.requests[1].text).not.toContain('use tabs');
});

test('Ctrl+S puts a draft aside until the next message, and Alt+P keeps it', async () => {
  const { terminal, api } = await repl(['Hi.'], { args: ['--model', 'sonnet'] });
  terminal.type(`a long draft${ctrl('s')}`);
  await terminal.waitFor(/put aside.*\n❯ *\n/);
  await terminal.submit('first');
  await terminal.waitFor(/Hi\.[^]*─\n❯ a long draft/);
  terminal.type('\x1bp');
  await terminal.waitFor(/❯ \d\. claude-sonnet\S+ ✓[^]*‹default›/);
  terminal.type(KEYS.right + KEYS.enter);
  await terminal.waitFor(/❯ a long draft[^]*claude-sonnet\S+ low/);
  expect(api.requests.map(lastWords)).toEqual(['first']);
});

test('a long paste is a chip that deletes as one character, and unfolds when pasted again', async () => {
  const log = Array.from({ length: 200_000 }, (_, index) => `line ${index}`).join('\n');
  const { terminal } = await repl();
  terminal.type(`see ${pasted(log)}`);
  await terminal.waitFor('❯ see [Paste #1: 200000 lines]');
  terminal.type(`${KEYS.backspace}this`);
  await terminal.waitFor('❯ see this');
  terminal.type(pasted(log) + pasted(log));
  await terminal.waitFor(/line 200000 of 200000[^]*line 199999/);
});

test('keybindings.json rebinds, unbinds and makes chords, and a broken one is named', async () => {
  const bindings = { enter: 'chat:newline', 'Control+Y': 'chat:submit', 'ctrl+u': null, 'ctrl+k h': 'command:help' };
  const files = { '~/.claude/keybindings.json': { bindings: [{ context: 'Chat', bindings }] } };
  const { terminal, api, write } = await repl(['Sent.'], { files });
  terminal.type('one\r');
  await terminal.waitFor('❯ one');
  terminal.type(`two${ctrl('u')}${ctrl('y')}`);
  await terminal.waitFor('Sent.');
  expect(api.requests.map(lastWords)).toEqual(['one\ntwo']);
  terminal.type(`${ctrl('k')}h`);
  await terminal.waitFor('/compact');
  write({ '~/.claude/keybindings.json': '{ "bindings": 3 }' });
  terminal.type('x');
  await terminal.waitFor(/keybindings\.json[^]*not\s+bound/);
});

test('shortcuts work on any layout, the keypad types, and Shift+Enter is a new line', async () => {
  const { terminal } = await repl();
  terminal.type('\x1b[57400u\x1b[57413u\x1b[27;2;13~x');
  await terminal.waitFor('❯ 1+\n  x');
  terminal.type('\x1b[1089;5u');
  await terminal.waitFor('Ctrl+C again');
  terminal.type('\x1b[968::99;5u');
  expect(await terminal.exited).toBe(0);
});

test('in vim mode, Esc leaves insert mode before it interrupts', async () => {
  const files = settings({ editorMode: 'vim', prefersReducedMotion: true });
  const { terminal } = await repl([{ content: 'Half', fault: 'stall' }], { files });
  await terminal.submit('go');
  await terminal.waitFor(/Half[^]*\n· Writing…[^]*INSERT/);
  terminal.type(`wrong words${KEYS.escape}`);
  await terminal.waitFor('NORMAL');
  terminal.type('0dw');
  await terminal.waitFor(/esc interrupts[^]*❯ words/);
  terminal.type(KEYS.escape);
  await terminal.waitFor('Interrupted');
  expect(terminal.raw).not.toMatch(/[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/);
});

test.each([
  ['wl-paste', { WAYLAND_DISPLAY: 'none' }],
  ['xclip', { DISPLAY: 'none' }],
])('Ctrl+V takes an image from %s, and says when there is none', async (program, desktop) => {
  const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
  const sandbox = await scenario(['Seen.'], { files: { [`bin/${program}`]: '#!/bin/sh\nbase64 -d clipboard' } });
  chmodSync(sandbox.path(`bin/${program}`), 0o755);
  const terminal = openTerminal(sandbox, [], {
    env: { ...desktop, PATH: `${sandbox.path('bin')}:${sandbox.env.PATH}` },
  });
  await terminal.ready();
  terminal.type(ctrl('v'));
  await terminal.waitFor('holds no image');
  sandbox.write({ clipboard: png });
  terminal.type(`look${ctrl('v')}`);
  await terminal.waitFor('❯ look[Image #1]');
  terminal.type(KEYS.enter);
  await terminal.waitFor('Seen.');
  expect(JSON.stringify(sandbox.api.requests[0].body)).toContain(png);
});

test('Tab completes a path in a ! line, and agents and skills are offered in a sentence', async () => {
  const files = { 'my dir/a.txt': '', '.claude/skills/tidy/SKILL.md': '---\ndescription: Tidy up\n---\nTidy.' };
  const { terminal } = await repl([], { files });
  terminal.type('!cat my');
  await terminal.waitFor('❯ !cat my');
  for (const shown of ['❯ !cat my\\ dir/', '❯ !cat my\\ dir/a.txt']) {
    terminal.type('\t');
    await terminal.waitFor(shown);
  }
  terminal.type(`${ctrl('u')}ask @gene`);
  await terminal.waitFor('❯ agent-general-purpose');
  terminal.type('\t');
  await terminal.waitFor('ask @agent-general-purpose');
  terminal.type('to /ti');
  await terminal.waitFor(/\/tidy +Tidy up/);
  terminal.type('\t');
  await terminal.waitFor('❯ ask @agent-general-purpose to /tidy');
});

test('a stop from outside gives the terminal back, and the modes are set again after any stop', async () => {
  const sandbox = await scenario(['Sent.']);
  const terminal = openTerminal(sandbox, ['--norc'], { command: 'bash', env: { PS1: 'shell> ' }, rows: 50 });
  terminal.type(`sh -c 'echo pid=$$; exec ${COMMAND}'\r`);
  await terminal.ready();
  const pid = Number(/pid=(\d+)/.exec(terminal.text())[1]);
  const stopped = () => expect.poll(() => terminal.text().trimEnd()).toMatch(/Stopped[^]*\nshell>$/);
  const pasteModeBeforeShell = () =>
    terminal.raw
      .slice(0, terminal.raw.lastIndexOf('Stopped'))
      .match(/\?2004[hl]/g)
      .at(-1);
  process.kill(pid, 'SIGTSTP');
  await stopped();
  expect(pasteModeBeforeShell()).toBe('?2004l');
  terminal.type('fg\r');
  await expect.poll(terminal.screen).toMatch(AT_REST);
  process.kill(pid, 'SIGSTOP');
  await expect.poll(() => terminal.text().match(/Stopped/g)).toHaveLength(2);
  const written = terminal.raw.length;
  terminal.type('fg\r');
  await expect.poll(() => terminal.raw.slice(written)).toContain('default mode');
  await terminal.submit('hello there');
  await terminal.waitFor('Sent.');
});
