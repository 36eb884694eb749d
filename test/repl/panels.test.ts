import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';
import { AT_REST, repl } from './support.ts';

const { ctrl } = KEYS;
const args = ['--dangerously-skip-permissions'];
const question = (header, more) => ({
  header,
  question: `Which ${header}?`,
  options: ['one', 'two', 'three'].map((label) => ({ label: `${header}-${label}`, description: label })),
  ...more,
});

test('Tab, a note and Enter runs the call once, saves no rule, and sends the note', async () => {
  const touch = () => call('Bash', { command: 'touch a' });
  const { terminal, api, exists } = await repl([touch(), touch(), 'Fine.']);
  await terminal.submit('go');
  await terminal.answer('tab adds a note', '\t');
  expect(terminal.raw).toContain(']0;asking · project · go');
  await terminal.waitFor('enter sends');
  await terminal.submit('then stop 2 times');
  await expect.poll(() => api.requests.length).toBe(2);
  expect(JSON.stringify(api.requests[1].body.messages.slice(-2))).toMatch(
    /tool_result.*approved Bash\(touch a\) and said: then stop 2 times/,
  );
  await terminal.answer(/● Bash[^]*\n❯ then stop 2 times\n[^]*❯ 1\. Yes/, KEYS.down + KEYS.down);
  await terminal.answer('❯ 3. No', '\t', 0);
  await terminal.waitFor('enter sends');
  await terminal.submit('not twice');
  await terminal.waitFor('Fine.');
  expect(api.requests[2].results[0].text).toContain('not twice');
  expect([exists('a'), exists('.claude'), exists('.mini-agent')]).toEqual([true, false, false]);
});

test('Shift+Tab in an approval accepts edits from here on, and never allows a command', async () => {
  const write = (file_path) => call('Write', { file_path, content: 'x\n' });
  const { terminal, exists } = await repl([write('a'), write('b'), call('Bash', { command: 'npm test' })]);
  await terminal.submit('go');
  await terminal.answer('Allow Write(a)?', KEYS.shiftTab);
  await terminal.answer('Allow Bash?', KEYS.shiftTab + KEYS.down);
  await terminal.waitFor('❯ 2. Yes, and always');
  expect(exists('b')).toBe(true);
});

test('Ctrl+B moves a command to the background, where Down finds it, follows it and stops it', async () => {
  const command = 'echo starting; echo up-$((6 * 7)); sleep 600';
  const { terminal } = await repl([call('Bash', { command }), 'Moved.'], { args });
  await terminal.submit('go');
  await terminal.waitFor(/up-42\n.*ctrl\+b moves it/);
  terminal.type(ctrl('b'));
  await terminal.waitFor(/Moved\.[^]*1 background job/);
  await terminal.waitFor(AT_REST);
  terminal.type(`ac${ctrl('b')}b`);
  await terminal.waitFor('❯ abc');
  terminal.type(ctrl('e') + ctrl('u') + ctrl('d'));
  await terminal.waitFor('again to leave and stop echo starting');
  terminal.type(KEYS.down);
  await terminal.waitFor(/Background work\n❯ echo starting.* \d+s\n +up-42/);
  terminal.type(KEYS.enter);
  await terminal.waitFor(/\nstarting\nup-42\nx stops/);
  terminal.type('x');
  await terminal.waitFor(/ended\nstarting\nup-42/);
});

test('several questions are tabs, with a way back and a last tab that sends', async () => {
  const questions = [question('size'), question('tags', { multiSelect: true }), question('name')];
  const { terminal, api } = await repl([call('AskUserQuestion', { questions }), 'Thanks.']);
  await terminal.submit('go');
  await terminal.answer('‹□ size›', '1');
  await terminal.answer('‹□ tags›', KEYS.left, 0);
  await terminal.answer('‹✓ size›', KEYS.down + KEYS.enter, 0);
  await terminal.answer('‹□ tags›', '3', 0);
  await terminal.answer('[x] tags-three', '1', 0);
  await terminal.answer('[x] tags-one', KEYS.enter, 0);
  await terminal.answer('‹□ name›', '4', 0);
  await terminal.answer('enter sends', 'plum\r', 0);
  expect(api.requests).toHaveLength(1);
  await terminal.answer(/Send these answers[^]*plum/, KEYS.enter, 0);
  await terminal.waitFor('Thanks.');
  expect(api.requests[1].results[0].text).toMatch(/→ size-two\n.*\n→ tags-one, tags-three\n.*\n→ plum/);
});

test('Ctrl+G edits a plan, the model gets the edit, and /plan shows it', async () => {
  const { terminal, api } = await repl([call('ExitPlanMode', { plan: 'Use tabs.' }), 'Done.'], {
    args: ['--permission-mode', 'plan'],
    env: { EDITOR: 'sed -i s/tabs/spaces/' },
  });
  await terminal.submit('go');
  await terminal.answer(/Use tabs\.[^]*ctrl\+g edits/, ctrl('g'));
  await terminal.answer(/Use spaces\.[^]*ctrl\+g edits/, KEYS.enter);
  await terminal.waitFor('Done.');
  expect(api.requests[1].results[0].text).toMatch(/approved[^]*user edited[^]*Use spaces\./);
  expect(terminal.text()).not.toContain('Use tabs.');
  await terminal.submit('/plan');
  await terminal.waitFor(/❯ \/plan[^]*Use spaces\./);
});

test('reads across steps fold to a line, a failure stands alone, and Ctrl+O unfolds them', async () => {
  const read = (file_path) => call('Read', { file_path });
  const files = { 'a.txt': 'inside a', 'b.txt': 'inside b' };
  const { terminal } = await repl([read('a.txt'), read('b.txt'), read('c.txt'), 'Done.'], { files });
  await terminal.submit('look at the files');
  await terminal.waitFor(/● Read 2 files a.txt, b.txt\n\n✗ Read\(c.txt\)[^]*Done\./);
  expect(terminal.raw).toMatch(/\x1b\]8;;file:\/\/\S+\/project\/b\.txt\x1b\\b\.txt/);
  await expect.poll(() => terminal.raw).toMatch(']0;idle · project · look at the files');
  terminal.type(ctrl('o'));
  await terminal.waitFor(/inside a[^]*inside b/);
});

test('Ctrl+T hides the task list and shows it again', async () => {
  const { terminal } = await repl([call('TaskCreate', { subject: 'Survey' }), 'Done.']);
  await terminal.submit('go');
  await terminal.waitFor(/Done\.[^]*□ Survey/);
  terminal.type(ctrl('t'));
  await expect.poll(terminal.screen).not.toContain('Survey');
  terminal.type(ctrl('t'));
  await terminal.waitFor('□ Survey');
});

test('a paragraph breaks between words, and is one line to the terminal, which rewraps it', async () => {
  const line = Array.from({ length: 25 }, (_, index) => `word${index}`).join(' ');
  const { terminal } = await repl([`${line}\n\n${line} 中文\n- ${line}\n\nDone.`]);
  await terminal.submit(line);
  await terminal.waitFor('Done.');
  await terminal.waitFor(AT_REST);
  expect(
    terminal
      .text()
      .split('●')[1]
      .match(/word\d+/g)
      .join(' '),
  ).toBe([line, line, line].join(' '));
  for (const columns of [80, 47, 130]) {
    terminal.resize(columns, 24);
    await terminal.waitFor(new RegExp(`\n─{${columns}}\n❯`));
    expect(terminal.copied()).toContain(`❯ ${line}\n`);
    // This emulator copies the empty cells at a row's end as blanks.
    expect(terminal.copied().replace(/ +/g, ' ')).toContain(`● ${line}\n\n${line} 中文\n• ${line}\n\nDone.`);
  }
});

test('/tasks lists a subagent with its last call, and Enter follows it', async () => {
  const agent = call('Agent', { description: 'Look around', prompt: 'Look.', subagent_type: 'general-purpose' });
  const { terminal } = await repl(
    [agent, ['Starting here.', call('Bash', { command: 'echo $((6 * 7))' })], call('Bash', { command: 'sleep 600' })],
    { args, baselines: 2 },
  );
  await terminal.submit('go');
  await terminal.waitFor('Bash(sleep');
  await terminal.submit('/tasks');
  await terminal.waitFor(/❯ Look around +subagent.*\n +Bash\(sleep 600\)/);
  terminal.type(KEYS.enter);
  await terminal.waitFor(/\nLook around · subagent[^]*● Starting here\.[^]*\n42\n\n● Bash\(sleep 600\)/);
});

test('the transcript lies over a question, which its closing key does not answer', async () => {
  const { terminal, exists } = await repl([call('Bash', { command: 'touch a' }), 'Made.']);
  await terminal.submit('go');
  await terminal.answer('Allow Bash?', ctrl('o'));
  await terminal.answer(/A question is waiting[^]*Transcript/, KEYS.enter);
  await expect.poll(terminal.screen).toMatch(/^(?![^]*Transcript)[^]*Allow Bash\?/);
  expect(exists('a')).toBe(false);
  await terminal.answer('Allow Bash?', KEYS.enter);
  await terminal.waitFor('Made.');
});

test.each([40, 60])('a dialog stays whole in a window of 12 rows and %i columns', async (columns) => {
  const command = Array.from({ length: 6 }, (_, index) => `touch f${index}`).join('\n');
  const { terminal } = await repl([call('Bash', { command })], { columns, rows: 12, args: ['--bare'] });
  await terminal.submit('go');
  await terminal.waitFor(/printed above[^]*❯ 1\. Yes/);
  await expect.poll(() => terminal.text().match(/(?<=^ {2}touch )f\d/gm)).toEqual(['f0', 'f1', 'f2', 'f3', 'f4', 'f5']);
});

test("a list's rows hang under its text, in Chinese too", async () => {
  const [words, chinese] = [`${'word '.repeat(20)}end`, '中文'.repeat(25)];
  const { terminal } = await repl([`List:\n\n10. ${words}\n    - item ${chinese} last\n\nDone.`]);
  await terminal.submit('go');
  await terminal.waitFor(/\n10\. word[ a-z]+\n {4}word[ a-z]+end\n {4}• item 中文\S+ *\n {6}\S+ last\n\nDone/);
});

test('a name is offered before an alias, and sending now interrupts nothing at rest', async () => {
  const { terminal } = await repl(['Done.']);
  await terminal.ready();
  terminal.type('/res');
  await expect.poll(terminal.screen).toMatch(/\/resume[^]*\/clear/);
  terminal.type(`${ctrl('u')}hello`);
  await terminal.waitFor('❯ hello');
  terminal.type(ctrl('x') + ctrl('s'));
  await terminal.waitFor('Done.');
  expect(terminal.text()).not.toContain('Interrupted');
});

test('a key that is bound to no known action says so', async () => {
  const bindings = [{ context: 'Chat', bindings: { 'ctrl+y': 'chat:bogus' } }];
  const { terminal } = await repl([], { files: { '~/.claude/keybindings.json': { bindings } } });
  await terminal.ready();
  terminal.type(ctrl('y'));
  await terminal.waitFor('binds this key to chat:bogus');
});

test('narrowing under a streaming paragraph with emoji neither repeats nor erases a line', async () => {
  const words = Array.from({ length: 600 }, (_, index) => `w${index}${index % 9 ? '' : '🎉'}`);
  const reply = {
    content: [{ type: 'text', text: `First line.\n\n${words.join(' ')}` }],
    pieceSize: 20,
    pieceDelayMs: 15,
  };
  const { terminal } = await repl([reply], { columns: 160, rows: 30 });
  await terminal.submit('go');
  await terminal.waitFor('w300');
  terminal.resize(80, 30);
  await terminal.waitFor(/w0🎉[^]*w599/);
  await terminal.waitFor(AT_REST);
  expect(terminal.text()).toContain('First line.');
  expect(terminal.text().match(/\bw\d+/g)).toHaveLength(words.length);
});
