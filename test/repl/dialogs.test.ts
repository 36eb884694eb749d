import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { PROJECT, PROMPT, REPLIES } from '../support/failing-test.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, CLEARS, count, lastWords, repl } from './support.ts';

const touch = (name) => call('Bash', { command: `touch ${name}` });

test('fixes a failing test through the permission dialogs', async () => {
  const { terminal, run } = await repl(REPLIES, { files: PROJECT });
  await terminal.submit(PROMPT);
  await terminal.answer(/Allow Edit\(median.js\)\?[^]*2 - .*sort\(\);\n.*2 \+ .*a - b/, KEYS.enter);
  await terminal.answer(/Allow Bash\?[^]*node --test/, '1');
  await terminal.waitFor('The test passes now.');

  expect((await run(['--test'], { command: process.execPath })).code).toBe(0);
  expect(terminal.text()).toMatch(
    /○ I will find[^]*● Read 1 file, ran 1 search median.js, "function median"\n\n● Edit/,
  );
  expect(count(terminal.text(), 'a - b')).toBe(1);
  expect(terminal.raw).toContain('\x07');
});

test('"always" spares the next question, and a reason for a no reaches the model', async () => {
  const { terminal, api, exists } = await repl([touch('a'), touch('a'), call('Bash', { command: 'mkdir b' }), 'Kept.']);
  await terminal.submit('go');
  await terminal.answer(/touch a[^]*2\. Yes, and/, '2');
  await terminal.answer(/mkdir b[^]*3\. No/, '3');
  await terminal.waitFor('enter sends');
  await terminal.submit('One is enough');
  await terminal.waitFor('Kept.');
  expect(api.requests.at(-1).results[0].text).toContain('One is enough');
  expect([exists('a'), exists('b')]).toEqual([true, false]);
});

test('keys typed as a dialog opens go to the draft and answer nothing', async () => {
  const typing = deferred();
  const { terminal, exists, api } = await repl([() => typing.promise.then(() => touch('a'))]);
  await terminal.submit('go');
  await expect.poll(() => api.requests.length).toBe(1);
  terminal.type('see step ');
  await terminal.waitFor('❯ see step');
  typing.resolve();
  await terminal.waitFor('Allow Bash?');
  for (const keys of ['x', '1', KEYS.enter, 'y', '2', KEYS.enter]) {
    terminal.type(keys);
    await sleep(120);
  }
  await terminal.waitFor(/see step x1y2 \(your draft\)[^]*Allow Bash\?/);

  terminal.type(KEYS.escape);
  await terminal.waitFor(/Interrupted[^]*─\n❯ see step x1y2 *\n/);
  expect(exists('a')).toBe(false);
});

function deferred() {
  const result = {};
  result.promise = new Promise((resolve) => (result.resolve = resolve));
  return result;
}

test('a long diff is printed whole, once, above its dialog', async () => {
  const lines = Array.from({ length: 120 }, (_, index) => `row <${index}>`);
  const { terminal, read } = await repl([
    call('Write', { file_path: 'rows.txt', content: `${lines.join('\n')}\n` }),
    'Written.',
  ]);
  await terminal.submit('go');
  await terminal.answer(/All 120 lines are printed above[^]*1\. Yes/, KEYS.enter);
  await terminal.waitFor('Written.');
  expect(terminal.text().match(/row <\d+>/g)).toEqual(lines);
  expect(terminal.raw).not.toMatch(CLEARS);
  expect(read('rows.txt')).toContain('row <119>');
});

test('nothing in a command can hide from the dialog, even at 40 columns', async () => {
  const command = `touch a\x1b[8m; touch b\r touch c\u200b\u202e ${'x'.repeat(60)}; touch last`;
  const { terminal } = await repl([call('Bash', { command })], { columns: 40 });
  await terminal.submit('go');
  await terminal.waitFor('1. Yes');
  expect(terminal.screen().replaceAll('\n', '')).toContain(
    `touch a␛[8m; touch b␍ touch c\\u{200b}\\u202e ${'x'.repeat(60)}; touch last`,
  );
});

test('Esc stops a silent reply at once, and gives queued words back', async () => {
  const { terminal, api } = await repl([{ content: 'Half a repl', fault: 'stall' }, 'Next.']);
  await terminal.submit('go');
  await terminal.waitFor('Half a repl');
  await terminal.submit('and this');
  await terminal.waitFor('and this (queued)');
  terminal.type(KEYS.escape);
  await terminal.waitFor(/Half a repl[^]*Interrupted[^]*─\n❯ and this *\n/);
  await terminal.waitFor(AT_REST);
  terminal.type(KEYS.enter);
  await terminal.waitFor('Next.');
  expect(lastWords(api.requests[1])).toBe('and this');
});

test('a message sent during a turn reaches the model at the next step', async () => {
  const waiting = call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done' });
  const { terminal, api, write } = await repl([waiting, 'Noted.'], { args: ['--dangerously-skip-permissions'] });
  await terminal.submit('go');
  await terminal.waitFor('Bash(until');
  await terminal.submit('use tabs');
  await terminal.waitFor('use tabs (queued)');
  write({ 'go-on': '' });
  await terminal.waitFor(/● Bash[^]*❯ use tabs\n\n● Noted\./);
  expect(api.requests[1].text).toContain('use tabs');
});

test('the trust question shows what it is about, and hands over to the REPL', async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hook-ran' }] }] };
  const sandbox = await scenario(['Hello.'], { files: { '.claude/settings.json': { hooks } } });
  const terminal = openTerminal(sandbox);
  await terminal.answer(/touch hook-ran[^]*2\. Yes/, '2');
  await terminal.ready();
  await terminal.submit('go');
  await terminal.waitFor('Hello.');
  expect(sandbox.exists('hook-ran')).toBe(true);
});

test('a window that shrinks below a dialog keeps nothing of it in the scrollback', async () => {
  const { terminal } = await repl([['Before it.', touch('a')]]);
  await terminal.submit('go');
  await terminal.waitFor('esc refuses');
  const drawn = count(terminal.raw, 'Allow Bash?');
  terminal.resize(80, 7);
  await expect.poll(() => count(terminal.raw, 'esc refuses')).toBeGreaterThan(drawn);
  terminal.resize(80, 24);
  await terminal.answer(/Allow Bash\?[^]*3\. No/, KEYS.escape);
  await terminal.waitFor(AT_REST);
  expect(terminal.text()).toMatch(/● Before it\.\n\n✗ Bash/);
});
