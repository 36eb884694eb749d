import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { COMMAND } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, count, repl } from './support.ts';

test.each([
  ['a code', 'echo Open the page; printf "Code: " >/dev/tty; read -r code </dev/tty', 1],
  ['a code, with no prompt there', 'echo Open the page; echo Code:; read -r code </dev/tty', 1],
  ['a code, on stdin,', 'echo Open the page; read -r -p "Code: " code', 1],
  [
    'a code, by polling,',
    `echo Open the page; printf "Code: "; code=$(node -e "process.stdin.once('data', (d) => process.stdout.write(d, () => process.exit()))")`,
    1,
  ],
  ['a secret', 'echo Open the page; read -rs -p "Code: " code </dev/tty', 0],
])('a ! line that reads %s from the terminal is lent it', async (_, asking, echoes) => {
  const { terminal, api } = await repl(['Seen.'], { files: { 'login.sh': `${asking}\necho "got \${#code} letters"` } });
  await terminal.submit('!bash login.sh');
  await terminal.answer(/❯ !bash login.sh\nOpen the page\nCode:\s*$/, 'sesame\r');
  await terminal.waitFor('got 6 letters');
  await terminal.waitFor(AT_REST);
  expect([count(terminal.text(), 'sesame'), count(terminal.text(), 'got 6')]).toEqual([echoes, 1]);
  expect(terminal.text()).not.toContain('trap');
  await terminal.submit('and now');
  await terminal.waitFor('Seen.');
  expect(api.requests[0].text).toContain('got 6 letters');
  expect(api.requests[0].text).not.toContain('sesame');
});

test.runIf(process.platform === 'linux')("a ! line's gpg is lent the terminal before its agent opens it", async () => {
  // Like gpg's agent, the reader is in another session, which job control does not stop.
  const gpg = `#!/bin/sh\nsetsid -w sh -c 'printf "Passphrase: " >$GPG_TTY; head -n 1 $GPG_TTY' </dev/null | wc -c`;
  const sandbox = await scenario([], { files: { 'bin/gpg': gpg } });
  chmodSync(sandbox.path('bin/gpg'), 0o755);
  const start = `GPG_TTY=$(tty) PATH=$PWD/bin:$PATH exec ${COMMAND}`;
  const terminal = openTerminal(sandbox, ['-c', start], { command: '/bin/sh' });
  await terminal.ready();
  await terminal.submit('!echo "got $(sh -c gpg) bytes"');
  await terminal.answer(/\nPassphrase:\s*$/, 'sesame\r');
  await terminal.waitFor(/got 7 bytes[^]*\n❯ *\n/);
});

test('Ctrl+C ends a ! line that has the terminal, and Esc one that has not', async () => {
  const { terminal } = await repl();
  await terminal.submit('!printf "Code: " >/dev/tty; read -r code </dev/tty');
  await terminal.answer(/\nCode:\s*$/, KEYS.ctrl('c'));
  await terminal.waitFor(AT_REST);
  await terminal.submit('!echo pid=$$; sleep 600');
  await terminal.waitFor(/pid=\d+/);
  terminal.type(KEYS.escape);
  await terminal.waitFor(AT_REST);
  await expect.poll(() => () => process.kill(Number(/pid=(\d+)/.exec(terminal.text())[1]), 0)).toSatisfy(throws);
});

function throws(work) {
  try {
    work();
    return false;
  } catch {
    return true;
  }
}

test("a ! line has the user's aliases and functions. The model's shell has neither, and no terminal for gpg", async () => {
  const rc =
    'case $- in *i*) ;; *) return ;; esac\necho welcome\nalias one="echo alias-$((6 * 7))"\ntwo() { echo function-$1; }';
  const { terminal, api } = await repl([call('Bash', { command: 'one; echo gpg=$GPG_TTY' }), 'Done.'], {
    files: { '~/.bashrc': rc },
    env: { SHELL: '/bin/bash', GPG_TTY: '/dev/pts/0' },
    args: ['--dangerously-skip-permissions'],
  });
  await terminal.submit('!one; two 7; sleep 600 &');
  await terminal.waitFor(/&\nalias-42\nfunction-7[^]*1 background job/);
  await terminal.submit('go');
  await terminal.waitFor('Done.');
  expect(api.requests[1].results[0].text).toMatch(/one: command not found\ngpg=\/dev\/tty/);
});

test("a ! line's output shows the user a secret, and the model its mask", async () => {
  const { terminal, api } = await repl(['Seen.'], { files: { '.env': 'API_KEY=hush-of-the-api\n' } });
  await terminal.submit('!cat .env');
  await terminal.waitFor('API_KEY=hush-of-the-api');
  await terminal.waitFor(AT_REST);
  await terminal.submit('and now');
  await terminal.waitFor('Seen.');
  expect(api.requests[0].text).toMatch(/^(?![^]*hush)[^]*API_KEY=\[masked\]/);
});

test("after a cd, a mention finds a file in the shell's folder, and names a namesake there", async () => {
  const files = { 'f.txt': 'upper', 'sub/f.txt': 'lower', 'sub/g.txt': 'only-below' };
  const { terminal, api } = await repl(['Seen.'], { files });
  await terminal.submit('!cd sub; echo $((6 * 7))');
  await terminal.waitFor('42');
  await terminal.waitFor(AT_REST);
  await terminal.submit('see @f.txt and @g.txt now');
  await terminal.waitFor(/write @sub\/f.txt[^]*Seen/);
  expect(api.requests[0].text).toMatch(/upper.*only-below/s);
});
