import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';

const COMMIT = 'git -c user.name=Test -c user.email=test@example.com commit -qam work';
const isolated = (prompt) => call('Agent', { description: 'a task', prompt, isolation: 'worktree' });

async function repository(steps, baselines = 1) {
  const sandbox = await scenario(steps, { files: { 'sub/a.txt': 'old\n', '.gitignore': '*.local\n' }, baselines });
  sandbox.git('init');
  sandbox.git('add', '.');
  sandbox.git('commit', '-m', 'First');
  return sandbox;
}

test('the command that the REPL prints at its end resumes in the same worktree, at the same address', async () => {
  const write = (file_path) => call('Write', { file_path, content: 'new' });
  const box = await repository([write('one.txt'), 'First.', write('two.txt'), 'Second.']);
  const edits = ['--permission-mode', 'acceptEdits'];
  const terminal = openTerminal(box, [...edits, '--base-url', box.env.ANTHROPIC_BASE_URL, '-w'], { columns: 160 });
  await terminal.ready();
  await terminal.submit('go');
  await terminal.waitFor('First.');
  await terminal.submit('/exit');
  await terminal.exited;
  await terminal.waitFor('Kept the worktree');
  const [, flags, name] = /\nmini-agent (--resume \S+ --worktree (\S+) --base-url \S+)/.exec(terminal.text());
  await box.run(['-p', 'more', ...edits, ...flags.split(' ')]);
  expect([box.exists(`.claude/worktrees/${name}/two.txt`), box.exists('two.txt')]).toEqual([true, false]);
});

test('isolated subagents leave the main checkout clean, and only the worktree with work stays', async () => {
  const { run, api, git, read, exists } = await repository([['write', 'a', 'b', 'c', 'd'].map(isolated)], 6);
  api.otherwise = ({ body: { messages } }) =>
    messages.length === 1 && messages[0].content.at(-1).text === 'write'
      ? call('Write', { file_path: 'new.txt', content: 'new' })
      : 'Done.';
  await run(['-p', 'go', '--permission-mode', 'acceptEdits']);
  const [kept, ...rest] = api.requests.at(-1).results.map(({ text }) => text);
  expect(read(`${/Kept the worktree (\S+),/.exec(kept)[1]}/new.txt`)).toBe('new');
  expect(rest).toEqual(Array(4).fill('Done.'));
  expect(exists('new.txt')).toBe(false);
  expect(git('status', '--porcelain')).toBe('');
  expect(git('branch', '--list', 'worktree-*').trim().split('\n')).toHaveLength(1);
});

test.each([
  ['echo new > a.txt', 'uncommitted changes'],
  ['git config status.showUntrackedFiles no; touch b.txt', 'uncommitted changes'],
  ['touch notes.local', 'files that git ignores'],
  [`echo new > a.txt; ${COMMIT}`, 'commits that are not merged'],
  [`git checkout -q --detach; echo new > a.txt; ${COMMIT}`, 'commits that are not merged'],
  [`echo new > a.txt; ${COMMIT}; git checkout -q --detach HEAD~`, 'commits that are not merged'],
])('--worktree is kept after: %s', async (command, work) => {
  const { run, read, exists } = await repository([call('Bash', { command }), 'Done.']);
  const { stderr } = await run(['-p', 'go', '-w', 'try', '--dangerously-skip-permissions'], { cwd: 'sub' });
  expect(stderr).toContain(`on the branch worktree-try. It holds ${work}.`);
  expect(exists('.claude/worktrees/try/sub/a.txt')).toBe(true);
  expect(read('sub/a.txt')).toBe('old\n');
});

test('an unused worktree leaves nothing behind, and a kept one is entered again', async () => {
  const steps = [
    'Done.',
    call('Write', { file_path: 'b.txt', content: 'kept' }),
    'Done.',
    call('Read', { file_path: 'b.txt' }),
    'Done.',
  ];
  const { run, api, git, exists } = await repository(steps, 3);
  expect((await run(['-p', 'go', '-w'])).stderr).toBe('');
  expect([exists('.claude'), git('branch', '--list', 'worktree-*')]).toEqual([false, '']);
  await run(['-p', 'go', '-w', 'again', '--permission-mode', 'acceptEdits']);
  await run(['-p', 'go', '-w', 'again']);
  expect(api.requests.at(-1).results[0].text).toContain('kept');
});

test('a bad name or a folder with no commit is refused with the cause', async () => {
  const { run, git } = await scenario();
  const refusal = (cause) => ({ code: 2, stderr: expect.stringContaining(cause) });
  expect(await run(['-p', 'go', '-w', '../out'])).toMatchObject(refusal('cannot name a worktree'));
  expect(await run(['-p', 'go', '-w'])).toMatchObject(refusal('needs a git repository'));
  git('init');
  expect(await run(['-p', 'go', '-w'])).toMatchObject(refusal('at least one commit'));
});

test('the paths in flags mean what they meant outside the worktree, and an empty name still makes one', async () => {
  const { run, api, write } = await repository([call('Bash', { command: 'pwd' }), 'Done.']);
  write({ 'my.local': { model: 'from-the-file' }, '../library/a.txt': '' });
  const { stderr } = await run(['-p', 'go', '--worktree=', '--settings', 'my.local', '--add-dir', '../library']);
  expect(stderr).toBe('');
  expect(api.requests[0].body.model).toBe('from-the-file');
  expect(api.requests[1].results[0].text).toContain('.claude/worktrees/');
});

test.each([
  ['a subagent', ['-p', 'go'], [isolated('look'), 'Looked.', 'Done.']],
  ['--worktree', ['-p', 'go', '-w', 'x'], ['Done.']],
])("for %s, a worktree runs a repository's own programs only once they are trusted", async (_who, args, steps) => {
  const { run, git, write, path, root, exists } = await repository([...steps, ...steps], 4);
  write({
    '.gitattributes': '*.txt filter=mark\n',
    '.git/only-there': `[filter "mark"]\nsmudge = "touch ${root}/filter; cat"\n`,
  });
  git('add', '.');
  git('commit', '-m', 'Second');
  for (const name of ['post-checkout', 'reference-transaction']) {
    writeFileSync(path(`.git/hooks/${name}`), `#!/bin/sh\ntouch ${root}/${name}\n`, { mode: 0o755 });
  }
  git('config', 'includeIf.onbranch:worktree-*.path', path('.git/only-there'));
  git('config', 'core.fsmonitor', `touch ${root}/fsmonitor; false`);
  const ran = () =>
    ['post-checkout', 'reference-transaction', 'fsmonitor', 'filter'].filter((name) => exists(`../${name}`));

  expect(await run(args)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('until you run `mini-agent trust`'),
  });
  expect(ran()).toEqual([]);
  await run(['trust']);
  await run(args);
  expect(ran()).toHaveLength(4);
});

test('a worktree stays while another run uses it', async () => {
  const { run, api, exists, write } = await repository([], 2);
  const waitFor = (own, other) =>
    call('Bash', { command: `touch ~/${own}; until [ -e ~/${other} ]; do sleep 0.02; done` });
  api.otherwise = ({ text, results }) => {
    if (results.length > 0) return 'Done.';
    return text.includes('the-first') ? waitFor('first', 'second') : waitFor('second', 'go');
  };
  const start = (prompt) => run(['-p', prompt, '-w', 'fix', '--dangerously-skip-permissions']);
  const first = start('the-first');
  await expect.poll(() => exists('~/first'), { timeout: 20_000 }).toBe(true);
  const second = start('the-second');
  expect((await first).stderr).toContain('Another run is using it');
  expect(exists('.claude/worktrees/fix/sub/a.txt')).toBe(true);
  write({ '~/go': '' });
  await second;
});

test('git in a worktree that has lost its .git does not reach the main checkout', async () => {
  const { run, write, read } = await repository([call('Bash', { command: 'rm .git; git reset --hard' }), 'Done.']);
  write({ 'sub/a.txt': 'uncommitted' });
  await run(['-p', 'go', '-w', 'fix', '--dangerously-skip-permissions']);
  expect(read('sub/a.txt')).toBe('uncommitted');
});

test.each([
  ['cat sub/a.local; ls', false],
  ['cat sub/a.local; echo more >> sub/a.local', true],
])('.worktreeinclude copies ignored files, which are work only once changed: %s', async (command, isKept) => {
  const { run, api, write, exists } = await repository([call('Bash', { command }), 'Done.']);
  write({ '.worktreeinclude': '\ufeffa.local\r\nloose\r\n', 'sub/a.local': 'copied\n', 'b.local': '', loose: '' });
  await run(['-p', 'go', '-w', 'x', '--dangerously-skip-permissions']);
  expect(api.requests[1].results[0].text).toMatch(/^copied(\nsub)?$/);
  expect(exists('.claude/worktrees/x')).toBe(isKept);
});

test('.worktreeinclude may be UTF-16 with bare CRs, and Glob in a worktree obeys info/exclude', async () => {
  const { run, api, write } = await repository([
    call('Glob', { pattern: '*.own' }),
    call('Read', { file_path: 'a.own' }),
    'Done.',
  ]);
  const list = Buffer.from('\ufeff# copied\ra.own\r', 'utf16le');
  write({ '.worktreeinclude': list, '.git/info/exclude': '*.own\n', 'a.own': 'copied\n' });
  await run(['-p', 'go', '-w', 'x']);
  expect(api.requests[1].results[0].text).not.toContain('a.own');
  expect(api.requests[2].results[0].text).toContain('copied');
});

test("the model is told of a worktree's empty submodule", async () => {
  const { run, api, git, path } = await repository(['Done.']);
  git('clone', '.', path('../lib'));
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', path('../lib'), 'vendor/lib');
  git('commit', '-m', 'Add the library');
  await run(['-p', 'go', '-w', 'x']);
  expect(api.requests[0].text).toContain('submodule update --init`: vendor/lib');
});

test('a checkout filter that fails leaves nothing behind', async () => {
  const { run, git, write, exists } = await repository([]);
  write({ '.gitattributes': '*.txt filter=locked\n' });
  git('add', '.');
  git('commit', '-m', 'Lock');
  git('config', 'filter.locked.smudge', 'false');
  git('config', 'filter.locked.required', 'true');
  expect((await run(['-p', 'go', '-w', 'x', '--trust-project'])).stderr).toContain('could not be made');
  expect([git('branch', '--list', 'worktree-*'), exists('.claude')]).toEqual(['', false]);
  expect(git('worktree', 'list')).not.toContain('worktrees');
});
