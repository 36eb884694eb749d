import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { topicOf } from '../../src/session/outline.ts';
import { repl } from '../repl/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';

const SERVER = call('Bash', {
  command: 'echo listening; until [ -e stop ]; do sleep 0.05; done; echo last-words',
  description: 'dev server',
  run_in_background: true,
});
const ALLOW = '--allowedTools=Bash';

test.each([[[]], [['--no-session-persistence']]])('a job outlives /clear and reports there %j', async (flags) => {
  const readLog = ({ text }) => call('Read', { file_path: /\(dev server\) (\S+?\.log)/.exec(text)[1] });
  const steps = [SERVER, 'Started.', readLog, 'It is up.', 'It ended.'];
  const { terminal, api, write } = await repl(steps, { args: [ALLOW, ...flags], baselines: 2 });
  await terminal.submit('start it');
  await terminal.waitFor('Started.');
  await terminal.submit('/clear');
  await terminal.waitFor('New conversation');
  await terminal.submit('is it up');
  await terminal.waitFor('It is up.');
  expect(api.requests[3].text).not.toContain('Started.');
  expect(JSON.stringify(api.requests[3].results)).toContain('listening');
  write({ stop: '' });
  await terminal.waitFor('Background command ended');
  await terminal.submit('and now');
  await terminal.waitFor('It ended.');
  expect(JSON.stringify(api.requests[4].body.messages.at(-1))).toContain('last-words');
});

/** A REPL that was cleared while a subagent's command waits for the file `go`. Then it writes a file and reads a long output. */
async function clearedUnderSubagent(flags = []) {
  const task = { description: 'slow work', prompt: 'Do the slow work.', run_in_background: true };
  const own = [
    call('Bash', { command: 'echo > early; until [ -e ../go ]; do sleep 0.05; done; echo new > a; seq 20000' }),
    ({ results }) => call('Read', { file_path: /\/\S+\.log/.exec(results[0].text)[0], limit: 2 }),
    call('Bash', { command: 'echo > late' }),
    ({ body }) => `Read gave ${JSON.stringify(body.messages).includes('is_error":true') ? 'an error' : 'lines'}.`,
  ];
  const started = await repl([call('Agent', task)], { args: [ALLOW, ...flags], files: { a: 'old' }, baselines: 3 });
  const { terminal, api, exists } = started;
  api.otherwise = (request) => {
    if (!request.text.includes('Another agent sent')) return request.text.includes('Read gave') ? 'Heard.' : 'Started.';
    const step = own.shift();
    return typeof step === 'function' ? step(request) : step;
  };
  await terminal.submit('start it');
  await terminal.waitFor('Started.');
  await expect.poll(() => exists('early')).toBe(true);
  await terminal.submit('/clear');
  await terminal.waitFor(/New conversation[^]*1 background job/);
  return started;
}

test.each([[[]], [['--no-session-persistence']]])('a subagent outlives /clear and reports there %j', async (flags) => {
  const { terminal, api, write } = await clearedUnderSubagent(flags);
  write({ '../go': '' });
  await terminal.waitFor('ended: slow work. Its report goes with your first prompt.');
  await terminal.submit('any news');
  await terminal.waitFor('Heard.');
  expect(api.requests.at(-1).text).toMatch(/slow work\) has ended.*Read gave lines/);
  expect(api.requests.at(-1).text).not.toContain('still run');
  expect(api.requests.at(-1).text).not.toContain('Started.');
});

test.each(['while it works', 'after its end'])(
  "a subagent's changes are rewound where it began, resumed %s",
  async (when) => {
    const { terminal, write, read, exists, path } = await clearedUnderSubagent();
    const [, id] = /\/resume\s+(\w{8})/.exec(terminal.text());
    const resume = () => terminal.submit(`/resume ${id}`).then(() => terminal.waitFor('Resumed'));
    if (when === 'while it works') await resume();
    write({ '../go': '' });
    await terminal.waitFor(when === 'while it works' ? 'Heard.' : 'Background agent ended');
    if (when === 'after its end') await resume();
    await terminal.submit('/rewind');
    await terminal.answer(/❯.*start it[^]*esc cancels/, KEYS.enter);
    await terminal.answer(/late[^]*❯ 1\./, KEYS.enter);
    await expect.poll(() => [read('a'), exists('early'), exists('late')]).toEqual(['old', false, false]);
    const projects = path('~/.mini-agent/projects');
    const log = readdirSync(projects, { recursive: true }).find((name) => /agents.*jsonl$/.test(name));
    expect(read(`${projects}/${String(log)}`)).toMatch(/Do the slow work[^]*Read gave lines/);
  },
);

test('a job that ended in another conversation reports to its own once that is resumed', async () => {
  const { terminal, api, write } = await repl([SERVER, 'Started.', 'Heard.'], { args: [ALLOW, '--name', 'first'] });
  await terminal.submit('start it');
  await terminal.waitFor('Started.');
  await terminal.submit('/clear');
  await terminal.waitFor('New conversation');
  write({ stop: '' });
  await terminal.waitFor('Background command ended');
  await terminal.submit('/resume first');
  await terminal.waitFor('Resumed');
  await terminal.submit('any news');
  await terminal.waitFor('Heard.');
  expect(api.requests.at(-1).text).toContain('last-words');
  expect(api.requests.at(-1).text).not.toMatch(/will not report|still run/);
});

test('what a job destroys between /clear and the next turn can be had back', async () => {
  const job = call('Bash', {
    command: 'until [ -e ../go ]; do sleep 0.05; done; rm a; sleep 600',
    run_in_background: true,
  });
  const { terminal, write, exists, read, run } = await repl([job, 'Started.', 'Hello.'], {
    args: [ALLOW, '--name', 'first'],
    files: { a: 'the only copy' },
    baselines: 2,
  });
  await terminal.submit('start it');
  await terminal.waitFor('Started.');
  await terminal.submit('/clear');
  await terminal.waitFor('New conversation');
  write({ '../go': '' });
  await expect.poll(() => exists('a')).toBe(false);
  await terminal.submit('hello');
  await terminal.waitFor('Hello.');
  await expect.poll(async () => (await run(['rewind', 'first', '--force', '--yes'])).code).toBe(0);
  expect(read('a')).toBe('the only copy');
});

test('/exit names the jobs, and asks', async () => {
  const { terminal } = await repl([SERVER, 'Started.'], { args: [ALLOW] });
  await terminal.submit('start it');
  await terminal.waitFor('Started.');
  await terminal.submit('/exit');
  await terminal.answer(/Leaving stops[^]*dev server/, '2');
  await expect.poll(terminal.screen).not.toContain('Leaving stops');
  await terminal.submit('/tasks stop none');
  await terminal.waitFor(/Running: b/);
  await terminal.submit('/quit');
  await terminal.answer('Leaving stops', KEYS.enter);
  expect(await terminal.exited).toBe(0);
});

test('/branch goes on in a copy, with its checkpoints, and leaves the original', async () => {
  const steps = [call('Bash', { command: 'echo new > a' }), 'Changed.', 'In the copy.', 'In the original.'];
  const { run, api, read } = await scenario(steps, { files: { a: 'old' } });
  await run(['-p', 'change it', ALLOW, '-n', 'first']);
  expect((await run(['-p', '-c', '/branch second'])).stdout).toContain('now a copy');
  await run(['-p', '-r', 'second', 'COPY-ONLY']);
  await run(['-p', '-r', 'first', 'go on']);
  expect(api.requests[2].text).toContain('Changed.');
  expect(api.requests[3].text).not.toContain('COPY-ONLY');
  await run(['rewind', 'second', '--yes']);
  await run(['rewind', 'second', '--yes']);
  expect(read('a')).toBe('old');
});

test("/cd takes up the folder's instructions and guards, but not on the first one's trust", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] };
  const files = {
    '../other/CLAUDE.md': 'OTHER-RULES',
    '../other/private': 'x',
    '../other/.claude/settings.json': { hooks, permissions: { deny: ['Read(./private)'] } },
  };
  const calls = [call('Bash', { command: 'echo made > here' }), call('Read', { file_path: 'private' })];
  const { terminal, api, exists, run } = await repl(['Hello.', calls, 'Moved.'], {
    args: [ALLOW, '--trust-project', '-n', 'moved'],
    files,
  });
  await terminal.submit('greet me');
  await terminal.waitFor('Hello.');
  await terminal.submit('/cd nowhere');
  await terminal.waitFor(/is not a\s+folder/);
  await terminal.submit('/cd ../other');
  await terminal.waitFor(/Off until you trust[^]*Now in/);
  await terminal.submit('work here');
  await terminal.waitFor('Moved.');
  expect(api.requests[1].text).toMatch(/greet me.*OTHER-RULES/);
  expect(JSON.stringify(api.requests[2].results)).toContain('Read(./private)');
  expect([exists('../other/here'), exists('../other/hooked')]).toEqual([true, false]);
  await terminal.submit('/exit');
  await terminal.exited;
  await run(['rewind', 'moved', '--yes'], { cwd: '../other' });
  expect(exists('../other/here')).toBe(false);
});

test.each([
  ['hi', undefined],
  ['Hello, how are you?', undefined],
  ['/fix 12 and more words', undefined],
  ['TypeError: x is not a function\n    at run (a.js:1:2)\nwhy does this crash?', 'why does this crash?'],
  ['hi, fix the login form', 'hi, fix the login form'],
  ['ログインを直して', 'ログインを直して'],
])('the topic of %j', (prompt, topic) => expect(topicOf(prompt)).toBe(topic));

test('/resume titles, searches, previews, renames and looks in other folders, with no request', async () => {
  const box = await scenario(['Hi.', 'On it.', 'LAST-REPLY', 'Far.'], { files: { '../far/x': '' }, baselines: 2 });
  box.git('init', '-b', 'login-fix');
  await box.run(['-p', 'hi']);
  await box.run(['-p', '-c', 'repair the login form']);
  await box.run(['-p', '-c', 'mind the zebra']);
  await box.run(['-p', 'work far away'], { cwd: '../far' });
  expect((await box.run(['sessions'])).stdout).toContain('repair the login form');
  const terminal = openTerminal(box, ['--resume']);
  await terminal.answer(/repair the login form +just now, login-fix, [^]*zebra[^]*LAST-REPLY/, KEYS.ctrl('r'));
  await terminal.answer('new name', 'forms');
  await terminal.answer('› forms', KEYS.enter);
  await terminal.answer(/\[forms\]/, KEYS.ctrl('a'));
  await terminal.answer('work far away', 'zebra');
  await expect.poll(terminal.screen).not.toContain('work far away');
  terminal.type(KEYS.enter);
  await terminal.waitFor(/Resumed[^]*On it\./);
  expect(box.api.requests).toHaveLength(4);
});

test('a copy of a copy can still read the long output that its history points to', async () => {
  const readOutput = ({ text }) => call('Read', { file_path: /\/[^\s"]*\/output\/[^\s"]*?\.(log|txt)/.exec(text)[0] });
  const { run, api } = await scenario([call('Bash', { command: 'seq 100000' }), 'Long.', readOutput, 'Read.']);
  await run(['-p', 'count', ALLOW]);
  await run(['-p', '-c', '/branch']);
  expect(await run(['-p', '-c', '--fork-session', 'read it'])).toMatchObject({ code: 0, stdout: 'Read.\n' });
  expect(api.requests[3].results.at(-1).text).toContain('19→19');
});
