import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';
import { ALLOW, bash, logsIn } from './support.ts';

const DOWN = '\x1b[B';

async function openRepl(sandbox, args = []) {
  const terminal = openTerminal(sandbox, [...ALLOW, ...args], { columns: 100, rows: 40 });
  await terminal.waitFor(/mini-agent/);
  return terminal;
}

test('a REPL that is opened, named and closed stores no conversation', async () => {
  const sandbox = await scenario();
  const terminal = await openRepl(sandbox);
  await terminal.submit('/rename empty');
  await terminal.waitFor('Named this conversation');
  await terminal.submit('/exit');
  expect(await terminal.exited).toBe(0);
  expect(sandbox.exists('~/.mini-agent/projects')).toBe(false);
});

test('/rewind shows conflicts, takes back several turns, offers the prompt again, and is undone', async () => {
  const steps = [
    'greeted',
    bash('echo 1 > a; echo 1 > b'),
    'did-one',
    bash('echo 2 > a; echo 2 > b'),
    'did-two',
    'did-otherwise',
  ];
  const sandbox = await scenario(steps, { files: { a: 'a', b: 'b', '__pycache__/c': 'c' } });
  const { run, write, read, api } = sandbox;
  await run(['-p', 'greet']);
  await run(['-p', '-c', 'first-change', ...ALLOW]);
  write({ b: 'mine' });
  await run(['-p', '-c', 'second-change', ...ALLOW]);

  const terminal = await openRepl(sandbox, ['-c']);
  await terminal.submit('/rewind');
  await terminal.waitFor('before which prompt');
  terminal.type(DOWN);
  await terminal.waitFor(/❯.*first-change/);
  terminal.type('\r');
  await terminal.waitFor(
    /conflict +b \(edited in between[^]*restore +a[^]*a build makes: __pycache__\.[^]*- ?2[^]*\+ ?a/,
  );
  terminal.type('\r');
  await terminal.waitFor('Took back the conversation and 2 files');
  expect([read('a'), read('b')]).toEqual(['a', 'mine']);

  await terminal.submit(' differently');
  await expect.poll(() => api.requests.at(-1).text).toContain('first-change differently');
  expect(api.requests.at(-1).text).not.toContain('did-one');
  await terminal.waitFor('did-otherwise');
  await terminal.submit('/exit');
  await terminal.exited;
  expect((await run(['rewind', '--undo', '--yes'])).stdout).toContain('also takes back "first-change differently"');
  expect(read('a')).toBe('2\n');
  expect((await run(['sessions', 'export', (await run(['sessions'])).stdout.slice(0, 8)])).stdout).toContain('did-two');
});

test('--resume offers a searchable list, and /clear starts afresh and lets go of the log', async () => {
  const sandbox = await scenario(['red-reply', 'blue-reply', 'third-reply', 'fourth-reply', 'free'], { baselines: 3 });
  const { run, api } = sandbox;
  await run(['-p', 'about apples', '--name', 'fruit']);
  await run(['-p', 'about the sea']);

  const terminal = await openRepl(sandbox, ['--resume']);
  await terminal.waitFor('about the sea');
  terminal.type('apples');
  await expect.poll(terminal.screen).not.toContain('about the sea');
  terminal.type('\r');
  await terminal.waitFor(/Resumed[^]*red-reply/);
  await terminal.submit('go on');
  await terminal.waitFor('third-reply');
  expect(api.requests[2].text).toContain('red-reply');

  await terminal.submit('/clear');
  await terminal.waitFor('New conversation');
  await terminal.submit('new topic');
  await terminal.waitFor('fourth-reply');
  expect(api.requests[3].text).not.toContain('red-reply');
  expect(logsIn(sandbox)).toHaveLength(3);
  expect((await run(['-p', '-r', 'fruit', 'hello'])).stdout).toBe('free\n');
});

test('/rename and /export work on a resumed conversation', async () => {
  const { run, read } = await scenario(['an answer']);
  await run(['-p', 'a question']);
  await run(['-p', '-c', '/rename My topic']);
  await run(['-p', '-r', 'my topic', '/export "our talk.md"']);
  expect(read('our talk.md')).toBe('# My topic\n\n## User\n\na question\n\n## Assistant\n\nan answer\n');
});

test("/diff shows changed and new files, runs none of the repository's programs, and leaves its index", async () => {
  const files = { a: 'old\n', same: 'same\n', '.gitattributes': '* filter=mark diff=mark\n' };
  const { run, git, write, path, project } = await scenario([], { files });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) git(...args);
  for (const key of ['filter.mark.clean', 'diff.mark.textconv', 'diff.external', 'core.fsmonitor'])
    git('config', key, 'touch ran; cat');
  write({ a: 'new\n', added: 'fresh\n' });
  utimesSync(path('same'), 1, 1);
  const index = readFileSync(path('.git/index'));

  const { stdout } = await run(['-p', '/diff']);
  expect(stdout).toMatch(/-old\n\+new\n[^]*\+\+\+ b\/added\n.*\n\+fresh/);
  expect(stdout).not.toContain('same');
  expect(readdirSync(project)).not.toContain('ran');
  expect(readFileSync(path('.git/index'))).toEqual(index);
});

test('/diff outside git shows what the conversation changed', async () => {
  const { run } = await scenario([bash('echo new > a; rm b'), 'done'], { files: { a: 'old\n', b: 'bye\n' } });
  await run(['-p', 'change', ...ALLOW]);
  expect((await run(['-p', '-c', '/diff'])).stdout).toMatch(/-old\n\+new\n--- a\/b\n\+\+\+ \/dev\/null\n.*\n-bye/);
});

test('/diff before the first prompt stores no conversation', async () => {
  const sandbox = await scenario();
  expect((await sandbox.run(['-p', '/diff'])).stdout).toContain('changed no file');
  expect(logsIn(sandbox)).toEqual([]);
});

test('mini-agent rewind asks in a terminal, and acts only on a yes', async () => {
  const sandbox = await scenario([bash('echo 1 > a'), 'done'], { files: { a: 'a' } });
  await sandbox.run(['-p', 'change', ...ALLOW]);
  for (const [answer, code, content] of [
    ['\r', 1, '1\n'],
    ['y\r', 0, 'a'],
  ]) {
    const terminal = openTerminal(sandbox, ['rewind']);
    await terminal.waitFor(/restore +a\nGo ahead/);
    terminal.type(answer);
    expect([await terminal.exited, sandbox.read('a')]).toEqual([code, content]);
  }
});
