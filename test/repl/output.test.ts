import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call, scenario, text, thinking } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { AT_REST, CLEARS, count, repl } from './support.ts';

const numbered = (length, line) => Array.from({ length }, (_, index) => line(index));
const COLOUR = /\x1b\[[\d;]*m/;

test('the start-up screen names the model, the folder and what was loaded', async () => {
  const files = {
    'CLAUDE.md': 'Be brief.',
    '~/.claude/CLAUDE.md': 'Be kind.',
    '~/.claude/skills/tidy/SKILL.md': '---\ndescription: Tidy up\n---\nTidy.',
  };
  const { terminal } = await repl([], { files, args: ['--model', 'sonnet'] });
  expect(terminal.text()).toMatch(/model +claude-sonnet.*\nfolder +.*project\n/);
  expect(terminal.text()).toMatch(/instructions +~\/.claude\/CLAUDE.md, CLAUDE.md\nskills +1 in ~\/.claude\/skills/);
});

test('without a key it says how to get going', async () => {
  const env = { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined };
  const terminal = openTerminal(await scenario(), [], { env });
  await terminal.answer('3. Not now', '3');
  await terminal.ready();
  expect(terminal.copied()).toMatch(/ANTHROPIC_API_KEY[^]*\nmini-agent --base-url/);
});

test.each([80, 40])(
  '200 streamed lines are each printed once at %i columns, under the shell history',
  async (columns) => {
    const prose = numbered(100, (index) => `- prose <${index}> goes on for long enough to wrap in a narrow window`);
    const code = numbered(100, (index) => `const line = '<${100 + index}>';`);
    const content = [...prose, '```js', ...code, '```', 'The end.'].join('\n');
    const sandbox = await scenario([{ content, pieceSize: 50, pieceDelayMs: 3 }]);
    const terminal = openTerminal(sandbox, ['go'], { columns });
    terminal.emulator.write('earlier shell line\r\n');
    await terminal.waitFor('The end.');
    await terminal.waitFor(AT_REST);

    expect(terminal.text().match(/(?<=<)\d+(?=>)/g)).toEqual(numbered(200, String));
    expect(terminal.text()).toMatch(/^earlier shell line\n/);
    expect(terminal.raw).not.toMatch(CLEARS);
    expect(count(terminal.text(), '% context')).toBe(1);
  },
);

test('six changes of size redraw only the live area', async () => {
  const lines = numbered(40, (index) => `line <${index}>`);
  const stalled = { content: `${lines.join('\n')}\nan unfinished line ${'word '.repeat(10)}`, fault: 'stall' };
  const { terminal } = await repl([stalled]);
  await terminal.submit('go');
  await terminal.waitFor('an unfinished line');
  terminal.type('draft');
  await terminal.waitFor('❯ draft');
  // A frame that crosses a resize on its way to the terminal is drawn for the old width, so the spinner stops first.
  terminal.type(KEYS.escape);
  await terminal.waitFor(AT_REST);
  for (const [columns, rows] of [
    [50, 24],
    [100, 30],
    [40, 15],
    [80, 24],
    [45, 24],
    [70, 24],
  ]) {
    terminal.resize(columns, rows);
    await expect.poll(terminal.screen).toMatch(new RegExp(`\n─{${columns}}\n❯ draft *\n *\n +default mode`));
  }

  expect(terminal.copied().match(/(?<=<)\d+(?=>)/g)).toEqual(numbered(40, String));
  expect(terminal.copied().match(/─+/g)).toHaveLength(1);
  expect(count(terminal.copied(), 'an unfinished line')).toBe(1);
  expect(terminal.copied()).toContain('Interrupted');
  expect(terminal.raw).not.toMatch(CLEARS);
});

test('code copies clean', async () => {
  const code = [`curl ${'--header "X-Long: value" '.repeat(6)}localhost`, "cat <<'END'", '  indented', '', 'END'].join(
    '\n',
  );
  const inList = code.replace(/^/gm, '   ');
  const { terminal } = await repl([`1. Run:\n   \`\`\`bash\n${inList}\n   \`\`\`\nDone.`]);
  await terminal.submit('go');
  await terminal.waitFor('Done.');
  expect(terminal.copied()).toContain(`\n${code}\n`);
});

test('escape codes in model and tool text never reach the terminal', async () => {
  const codes = '\x1b[2J\x1b]0;title\x07\x1b[8m\x9b2J';
  const { terminal } = await repl(
    [[thinking(`thought ${codes}`), text(`said ${codes}`), call('Bash', { command: 'cat codes.txt' })], 'Done.'],
    { files: { 'codes.txt': `\x1b[31mred\x1b[0m ${codes} shown` }, args: ['--allowedTools', 'Bash'] },
  );
  await terminal.submit('go');
  await terminal.waitFor('Done.');
  terminal.type(KEYS.ctrl('o'));
  await terminal.waitFor('esc closes');
  expect(terminal.text()).toMatch(/thought ␛\[2J[^]*said ␛\[2J[^]*red +shown/);
  expect(terminal.raw).not.toMatch(/\x1b\[2J|\x1b\]0;title|\x1b\[8m|\x9b/);
});

test('NO_COLOR leaves no colour code, and the structure still reads', async () => {
  const reply = '# Plan\n\nUse `npm test`.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```js\nconst a = 1;\n```\nDone.';
  const { terminal } = await repl([reply], { env: { NO_COLOR: '1' } });
  await terminal.submit('go');
  await terminal.waitFor('Done.');
  expect(terminal.text()).toContain('● # Plan\n\nUse `npm test`.\n\na  b\n─  ─\n1  2\n\n── js\nconst a = 1;\n──');
  expect(terminal.raw).not.toMatch(COLOUR);
});

test('a running command shows its tail, and Ctrl+O shows all of its output', async () => {
  const command = 'seq 101 160; until [ -e go-on ]; do sleep 0.05; done';
  const { terminal, write } = await repl([call('Bash', { command }), 'Done.'], {
    args: ['--dangerously-skip-permissions'],
  });
  await terminal.submit('go');
  await terminal.waitFor(/Bash\(seq.* \ds\n.*156\n[^]*160\n/);
  terminal.type(KEYS.ctrl('o'));
  await terminal.waitFor(/\n150\n[^]*160\n↑↓/);
  terminal.type('q');
  await expect.poll(terminal.screen).toContain('esc interrupts');
  write({ 'go-on': '' });
  await terminal.waitFor(/56 more lines \(ctrl\+o\)[^]*Done\./);
  expect(terminal.text()).not.toContain('130');
  terminal.type(KEYS.ctrl('o'));
  await terminal.waitFor(/160\n\n● Done\.\n↑↓/);
  terminal.type(KEYS.left);
  await terminal.waitFor(/Transcript\n● Bash\(seq.*\n101\n/);
  terminal.type(' ');
  await terminal.waitFor(/\n130\n/);
  terminal.type(KEYS.escape);
  await expect.poll(terminal.screen).toMatch(AT_REST);
});

test('a reply that breaks off is marked, and the retry counts down', async () => {
  const broken = { content: 'first try\nunfinished', fault: 'drop' };
  const busy = { status: 529, message: 'Overloaded', headers: { 'retry-after': '1' } };
  const { terminal } = await repl([broken, busy, 'second try']);
  await terminal.submit('go');
  await terminal.waitFor(/Retrying in 1s \(2 of/);
  await terminal.waitFor('second try');
  expect(terminal.text()).not.toContain('unfinished');
  expect(terminal.text()).toMatch(/❯ go\n\n(● first try\n.*does not count\.\n\n)?● second try/);
});

test('the status line follows the cost, and nothing is drawn at rest', async () => {
  const { terminal } = await repl(['One.', 'Two.']);
  await terminal.submit('first');
  await terminal.waitFor('One.');
  await terminal.submit('second');
  await terminal.waitFor(/Two\.[^]*default mode · claude-\S+ · \d+% context · [1-9]\d*% cached · \$0\.\d\d/);
  await terminal.waitFor(AT_REST);
  const written = terminal.raw.length;
  await sleep(500);
  expect(terminal.raw).toHaveLength(written);
});

test('the statusLine command gets the facts, and may use colours but no other code', async () => {
  const files = {
    'status.cjs': `const facts = JSON.parse(require('fs').readFileSync(0));
      console.log('\\x1b[32m' + facts.model.id + '\\x1b[0m\\x1b[2J out:' + facts.context_window.total_output_tokens);`,
    '~/.claude/settings.json': { statusLine: { type: 'command', command: 'node status.cjs' } },
  };
  const { terminal } = await repl([{ content: 'Hello.', usage: { output_tokens: 77 } }], { files });
  await terminal.waitFor(/claude-\S+ out:0/);
  await terminal.submit('go');
  await terminal.waitFor('out:77');
  expect(terminal.raw).toContain('\x1b[32mclaude');
  expect(terminal.raw).not.toMatch(CLEARS);
});

test('leaving says how to resume, and resuming shows the conversation again', async () => {
  const sandbox = await repl([call('Read', { file_path: 'a.txt' }), 'It says hello.'], { files: { 'a.txt': 'hello' } });
  await sandbox.terminal.submit('read it');
  await sandbox.terminal.waitFor('It says hello.');
  await sandbox.terminal.submit('/exit');
  expect(await sandbox.terminal.exited).toBe(0);
  await sandbox.terminal.waitFor('--resume');
  const [, id] = /\nmini-agent --resume (\S+)/.exec(sandbox.terminal.text());

  await openTerminal(sandbox, ['--resume', id]).waitFor(/❯ read it\n\n● Read\(a.txt\) 1 line\n\n● It says hello\./);
});

test("the task list and a subagent's progress show while they last", async () => {
  const { terminal, write } = await repl(
    [
      [
        call('TaskCreate', { subject: 'Survey the code', description: 'All of it' }),
        call('Agent', { description: 'Look around', prompt: 'Look.', subagent_type: 'general-purpose' }),
      ],
      call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done' }),
      'The private report.',
      'Done.',
    ],
    { args: ['--dangerously-skip-permissions'], baselines: 2 },
  );
  await terminal.submit('go');
  await terminal.waitFor(/Agent\(Look around\) 1 call.*\n.*Bash\(until[^]*□ Survey the code/);
  write({ 'go-on': '' });
  await terminal.waitFor('Done.');
  expect(terminal.text()).not.toMatch(/Bash\(until|private report/);
});

test('a ! line prints all of its output, right under itself', async () => {
  const { terminal } = await repl();
  await terminal.submit('!seq 101 130');
  await terminal.waitFor(['❯ !seq 101 130', ...numbered(30, (index) => 101 + index)].join('\n'));
  await terminal.submit('!true');
  await terminal.waitFor('❯ !true\n  └ no output');
});

test('at 40 columns, listings and diffs go on under their own column', async () => {
  const write = call('Write', { file_path: 'a.txt', content: `${'x'.repeat(40)}\n` });
  const { terminal } = await repl([write, 'Done.'], { columns: 40, args: ['--permission-mode', 'acceptEdits'] });
  await terminal.submit('/help');
  await terminal.waitFor(/\n\/tasks( +)Show the task.*\n {6}\1\w/);
  await terminal.submit('go');
  await terminal.waitFor(`    1 + ${'x'.repeat(32)}\n        ${'x'.repeat(8)}\n`);
  terminal.type('?');
  await terminal.waitFor(/❯ \?\n[^]*Shift\+Tab/);
});

test('task calls print nothing until the list is done, and a background command says when it ends', async () => {
  const { terminal, write } = await repl(
    [
      call('TaskCreate', { subject: 'Survey' }),
      call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done', run_in_background: true }),
      call('TaskUpdate', { taskId: '1', status: 'completed' }),
      'Done.',
    ],
    { args: ['--dangerously-skip-permissions'] },
  );
  await terminal.submit('go');
  await terminal.waitFor(/✓ Survey\n\n● Done\.[^]*1 background job/);
  expect(terminal.text()).not.toMatch(/TaskCreate|TaskUpdate/);
  write({ 'go-on': '' });
  await terminal.waitFor('Background command ended');
  await expect.poll(terminal.screen).not.toContain('background job');
});

test('a background subagent shows until it ends, and its end is announced', async () => {
  const { terminal, api, write } = await repl([], { args: ['--dangerously-skip-permissions'], baselines: 2 });
  const parent = [call('Agent', { description: 'Look later', prompt: 'Look.', run_in_background: true }), 'Started.'];
  const child = [call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done' }), 'The report.'];
  api.otherwise = (request) => (request.text.includes('start one') ? parent : child).shift() ?? 'Got it.';
  await terminal.submit('start one');
  await terminal.waitFor(/Started\.[^]*Agent\(Look later\) 1 call · in the background\n.*Bash\(until/);
  write({ 'go-on': '' });
  await terminal.waitFor(/Background agent ended: Look later\n\n● Got it\./);
  await expect.poll(terminal.screen).not.toMatch(/1 call|background job/);
});
