import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { ALLOW, bash, logsIn, treeOf } from './support.ts';

const FILES = {
  'a.txt': 'one\r\ntwo\r\n',
  'b.txt': 'gone soon',
  'c.txt': 'on the move',
  'run.sh': 'echo hi\n',
  'data.bin': new Uint8Array([0, 255, 13, 10, 128]),
  'dir/deep/é 文.txt': 'deep',
  'becomes-folder': 'file',
  'becomes-link/inner.txt': 'inner',
  '.env': 'TOKEN=1',
  '.gitignore': '.env\nbuild/\n',
  '.gitattributes': '* text=auto eol=lf\n',
};

const MESS = `sed -i.bak s/one/uno/ a.txt; rm b.txt .env; mv c.txt moved.txt; chmod 755 run.sh; echo x >> data.bin
rm -r dir; mkdir -p new/empty; echo n > new/n.txt; ln -sfn run.sh link; rm becomes-folder; mkdir becomes-folder
echo y > becomes-folder/y; mv becomes-link elsewhere; ln -s elsewhere becomes-link`;

const turn = (run, options?) => run(['-p', 'change things', ...ALLOW], options);
const checkpointsIn = (sandbox) => logsIn(sandbox)[0].replace('.jsonl', '/checkpoints');

test.each([true, false])('what the shell did is undone byte for byte, and redone (git: %s)', async (withGit) => {
  const { run, git, path, project } = await scenario([bash(MESS), 'done'], { files: FILES });
  symlinkSync('a.txt', path('link'));
  chmodSync(path('dir/deep'), 0o750);
  if (withGit) for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) git(...args);
  const before = treeOf(project);
  await turn(run);
  const after = treeOf(project);
  expect(after['new/n.txt']).toBeDefined();

  const preview = await run(['rewind']);
  expect(preview).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect(preview.stdout).toMatch(/restore +a\.txt[^]*recreate +b\.txt[^]*delete +moved\.txt/);
  expect(treeOf(project)).toEqual(after);

  expect(await run(['rewind', '--yes'], { env: { PATH: dirname(process.execPath) } })).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(treeOf(project)).toEqual(before);
  expect((await run(['rewind', '--undo', '--yes'])).code).toBe(0);
  expect(treeOf(project)).toEqual(after);
  await run(['rewind', '--yes']);
  expect(treeOf(project)).toEqual(before);
});

test('in a monorepo, a sibling edited meanwhile is left alone, and a nested repository is covered', async () => {
  const files = { 'app/main.js': 'main', 'app/vendor/lib.js': 'lib', 'other/index.js': 'other' };
  const { run, api, git, write, read, path } = await scenario([], { files });
  git('init');
  git('init', 'app/vendor');
  const repositoryData = () => [treeOf(path('.git')), treeOf(path('app/vendor/.git'))];
  const untouched = repositoryData();
  api.script(bash('echo 1 > main.js; echo 2 > vendor/lib.js'), () => {
    write({ 'other/index.js': 'by hand' });
    return 'done';
  });
  await turn(run, { cwd: 'app' });
  write({ 'app/notes.txt': 'mine' });
  const contents = () => [...Object.keys(files), 'app/notes.txt'].map(read);

  await run(['rewind', '--yes'], { cwd: 'app' });
  expect(contents()).toEqual(['main', 'lib', 'by hand', 'mine']);
  await run(['rewind', '--undo', '--yes'], { cwd: 'app' });
  expect(contents()).toEqual(['1\n', '2\n', 'by hand', 'mine']);
  expect(repositoryData()).toEqual(untouched);
});

test('a command that leaves the subfolder is covered in the whole repository', async () => {
  const steps = [bash('echo 1 > main.js'), bash('echo 2 > ../lock.json; echo 3 > main.js'), 'done'];
  const { run, git, read } = await scenario(steps, { files: { 'app/main.js': 'main', 'lock.json': 'lock' } });
  git('init');
  await turn(run, { cwd: 'app' });
  await run(['rewind', '--yes'], { cwd: 'app' });
  expect([read('app/main.js'), read('lock.json')]).toEqual(['main', 'lock']);
});

test('a file edited since is a conflict, is kept unless forced, and comes back with an undo', async () => {
  const steps = [bash('echo 1 > a; echo 1 > b; mkdir made; echo 1 > made/c'), 'done'];
  const { run, write, read } = await scenario(steps, { files: { a: 'a', b: 'b' } });
  await turn(run);
  write({ a: 'mine', 'made/mine': 'mine' });

  const result = await run(['rewind', '--yes', '--only', 'files']);
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('conflict  a (edited since)') });
  expect([read('a'), read('b'), read('made/mine')]).toEqual(['mine', 'b', 'mine']);
  await run(['rewind', '--yes', '--force']);
  expect(read('a')).toBe('a');
  await run(['rewind', '--yes', '--undo']);
  expect(read('a')).toBe('mine');
});

test.for([
  ['files', 'Took back 1 file.'],
  ['conversation', 'Took back the conversation.'],
])('the undo of a rewind of only the %s names only that', async ([part, said]) => {
  const { run } = await scenario([bash('echo 1 > a'), 'done'], { files: { a: 'a' } });
  await turn(run);
  expect((await run(['rewind', '--yes', '--only', part])).stdout).toContain(said);
  expect((await run(['rewind', '--yes', '--undo'])).stdout).toContain(said);
});

test('a rewind of files that finds none does not use up the undo', async () => {
  const { run, read } = await scenario([bash('echo 1 > a'), 'done'], { files: { a: 'a' } });
  await turn(run);
  for (const _ of [1, 2]) await run(['rewind', '--yes', '--only', 'files']);
  await run(['rewind', '--yes', '--undo']);
  expect(read('a')).toBe('1\n');
});

test('Write is covered in ignored folders and outside the project; commands there are reported', async () => {
  const { run, api, path, root, read, exists } = await scenario([], {
    files: { '.gitignore': 'build/\n', 'setup.py': '', 'build/out.js': 'out', 'build/old.js': 'old' },
  });
  const write = (file_path) => call('Write', { file_path, content: 'new' });
  api.script(
    call('Read', { file_path: path('build/out.js') }),
    [bash('rm build/old.js; echo 1 > made'), write(path('build/out.js')), write(join(root, 'far/away/x'))],
    call('Read', { file_path: path('made') }),
    write(path('made')),
    'done',
  );
  await turn(run);
  expect([read('build/out.js'), read('../far/away/x'), read('made')]).toEqual(['new', 'new', 'new']);

  const { stdout } = await run(['rewind', '--yes']);
  expect([read('build/out.js'), exists('../far'), exists('made')]).toEqual(['out', false, false]);
  expect(stdout).toContain('Not covered, and may have changed: build.');
});

test('a file moved in from outside may be the only copy, so it stays', async () => {
  const steps = [bash('mv ~/report.txt .; mv a b; echo more >> b'), 'done'];
  const { run, project } = await scenario(steps, { files: { '~/report.txt': 'only copy', a: 'a' } });
  await sleep(150);
  await turn(run);
  expect((await run(['rewind', '--yes'])).stdout.match(/Kept: .*/g)).toEqual([
    expect.stringContaining('report.txt (came from'),
  ]);
  expect(readdirSync(project)).toEqual(['a', 'report.txt']);
});

test('large files and the folders of a home folder are left out, and named', async () => {
  const steps = [bash('echo 1 > top; echo 1 > docs/inner; echo 1 >> huge'), 'done'];
  const { run, path, read } = await scenario(steps, { files: { '~/top': 'top', '~/docs/inner': 'in', '~/huge': '' } });
  truncateSync(path('~/huge'), 21 * 2 ** 20);
  await turn(run, { cwd: '~/' });
  const { stdout } = await run(['rewind', '--yes'], { cwd: '~/' });
  expect([read('~/top'), read('~/docs/inner')]).toEqual(['top', '1\n']);
  expect(stdout).toMatch(/may have changed: huge[^]*home folder: docs[^]*files over 20 MB: huge/);
});

test('a failed snapshot is reported and restores nothing', async () => {
  const steps = [bash('echo 1 > a; echo 1 > new'), bash('echo 2 > a'), 'done'];
  const { run, read } = await scenario(steps, { files: { a: 'a', '~/.mini-agent/snapshots': 'a file in the way' } });
  expect(await turn(run)).toMatchObject({ code: 0, stderr: expect.stringContaining('A checkpoint failed') });
  expect((await run(['rewind', '--yes'])).stdout).toContain('A snapshot failed');
  expect([read('a'), read('new')]).toEqual(['2\n', '1\n']);
});

test('a damaged saved copy never replaces a file', async () => {
  const sandbox = await scenario([bash('echo 1 > a'), 'done'], { files: { a: 'a' } });
  await turn(sandbox.run);
  const contents = join(checkpointsIn(sandbox), 'contents');
  for (const name of readdirSync(contents)) writeFileSync(join(contents, name), 'x');
  const result = await sandbox.run(['rewind', '--yes']);
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('Could not restore a') });
  expect(sandbox.read('a')).toBe('1\n');
});

test('a rewind does not write through a folder that has become a link', async () => {
  const { run, path, home } = await scenario([bash('rm dir/a'), 'done'], { files: { 'dir/a': 'a' } });
  await turn(run);
  rmSync(path('dir'), { recursive: true });
  mkdirSync(join(home, 'other'));
  symlinkSync(join(home, 'other'), path('dir'));
  expect((await run(['rewind', '--yes'])).stdout).toContain('is now a link');
  expect(readdirSync(join(home, 'other'))).toEqual([]);
});

test('a killed turn is rewound, and what changed after the kill stays', async () => {
  const { api, start, run, write, read } = await scenario([], { files: { a: 'a', b: 'b' } });
  api.script(bash('echo 1 > a'), () => {
    child.kill('SIGKILL');
    return 'unheard';
  });
  const child = start(['-p', 'change things', ...ALLOW]);
  await new Promise((done) => child.on('close', done));
  write({ b: 'mine' });
  expect((await run(['rewind', '--yes'])).code).toBe(0);
  expect([read('a'), read('b')]).toEqual(['a', 'mine']);
});

test('turns go back one by one, also in a fork, and the model sees only what is left', async () => {
  const steps = ['hello', bash('echo 1 > a'), 'did-one', bash('echo 2 > a'), 'did-two', 'forked', 'ok', 'ok'];
  const { run, api, read } = await scenario(steps, { files: { a: 'a' } });
  await run(['-p', 'greet']);
  for (const prompt of ['first-change', 'second-change']) await run(['-p', prompt, '-c', ...ALLOW]);
  await run(['-p', 'a copy', '-c', '--fork-session']);
  for (const _ of [1, 2]) await run(['rewind', '--yes']);
  expect(read('a')).toBe('1\n');
  await run(['rewind', '--yes', '--only', 'files']);
  expect(read('a')).toBe('a');

  await run(['-p', 'next', '-c']);
  expect(api.requests.at(-1).text).toMatch(/did-one.*The user undid the recent changes/);
  expect(api.requests.at(-1).text).not.toMatch(/second-change|did-two/);
});

test('a turn that only reads stores no snapshot, and neither does one that is not stored', async () => {
  const { run, api, path, exists } = await scenario([], { files: { a: 'a' }, baselines: 2 });
  api.script(call('Read', { file_path: path('a') }), 'done', bash('echo 1 > a'), 'done');
  await turn(run);
  await run(['-p', 'again', '--no-session-persistence', ...ALLOW]);
  expect(exists('~/.mini-agent/snapshots')).toBe(false);
});

test('an added folder is covered when a command reaches it', async () => {
  const { run, read, path } = await scenario([bash('echo 1 > ../lib/a'), 'done'], { files: { '../lib/a': 'a' } });
  await run(['-p', 'change things', ...ALLOW, '--add-dir', path('../lib')]);
  expect(read('../lib/a')).toBe('1\n');
  await run(['rewind', '--yes']);
  expect(read('../lib/a')).toBe('a');
});

test("what the user edits while the model is thinking stays, and a Stop hook's work does not", async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo formatted > a' }] }] };
  const files = { a: 'a', b: 'b', '~/.claude/settings.json': { hooks } };
  const { run, api, write, read } = await scenario([], { files });
  api.script(bash('echo 1 > a'), () => {
    write({ b: 'mine', fresh: 'mine' });
    return 'done';
  });
  await turn(run);
  expect(read('a')).toBe('formatted\n');
  expect((await run(['rewind', '--yes'])).code).toBe(0);
  expect(['a', 'b', 'fresh'].map(read)).toEqual(['a', 'mine', 'mine']);
});

test("subagents' changes are covered, side by side and in a command that outlasts the turn", async () => {
  const { run, api, start, write, exists, read, project } = await scenario([], {
    files: { a: 'a', b: 'b' },
    baselines: 4,
  });
  const commands = {
    first: 'echo 1 > a',
    second: 'echo 1 > b',
    slow: 'touch started; until [ -e ~/go ]; do sleep 0.02; done; echo 1 > late',
  };
  const errand = (name) =>
    call('Agent', { description: name, prompt: `errand-${name}`, run_in_background: name === 'slow' });
  api.script(Object.keys(commands).map(errand));
  api.otherwise = async ({ body, results }) => {
    const name = /errand-(\w+)/.exec(JSON.stringify(body.messages[0]))?.[1];
    if (name) return results.length > 0 ? 'reported' : bash(commands[name]);
    await expect.poll(() => exists('started')).toBe(true);
    return 'done';
  };
  const before = treeOf(project);
  const child = start(['-p', 'change things', ...ALLOW, '--output-format', 'stream-json', '--verbose']);
  child.stdout.on('data', (lines) => String(lines).includes('"text":"done"') && setTimeout(write, 300, { '~/go': '' }));
  await once(child, 'close');
  expect(['a', 'b', 'late'].map(read)).toEqual(['1\n', '1\n', '1\n']);
  await run(['rewind', '--yes']);
  expect(treeOf(project)).toEqual(before);
});

test('what a skill changes before its prompt is sent belongs to that prompt', async () => {
  const files = { a: 'a', b: 'b', '~/.claude/commands/bump.md': 'Bumped: !`echo 2 > b`' };
  const { run, read } = await scenario([bash('echo 1 > a'), 'done', 'noted'], { files });
  await turn(run);
  await run(['-p', '-c', '/bump', ...ALLOW]);
  expect(read('b')).toBe('2\n');
  await run(['rewind', '--yes']);
  expect([read('a'), read('b')]).toEqual(['1\n', 'b']);
});

test('a rewind goes back across a compaction, and the conversation resumes from there', async () => {
  const steps = ['did-one', bash('echo 2 > a'), 'did-two', 'the-summary', 'ok'];
  const { run, api, read } = await scenario(steps, { files: { a: 'a' } });
  await run(['-p', 'one']);
  for (const prompt of ['two', '/compact']) await run(['-p', '-c', prompt, ...ALLOW]);
  await run(['rewind', '--yes']);
  await run(['-p', '-c', 'three']);
  expect(read('a')).toBe('a');
  expect(api.requests.at(-1).text).toContain('did-one');
  expect(api.requests.at(-1).text).not.toMatch(/did-two|the-summary/);
});

test('two conversations can snapshot one folder at once', async () => {
  const { run, api, read } = await scenario([], { files: { a: 'a', b: 'b' }, baselines: 2 });
  const names = ['a', 'b'];
  api.otherwise = ({ text, results }) => (results.length > 0 ? 'done' : bash(`echo 1 > ${/edit-(.)/.exec(text)[1]}`));
  const runs = await Promise.all(names.map((name) => run(['-p', `edit-${name}`, '--name', name, ...ALLOW])));
  expect(runs.map(({ stderr }) => stderr)).toEqual(['', '']);
  for (const name of names) await run(['rewind', name, '--yes', '--force']);
  expect(names.map(read)).toEqual(names);
});

test('a checkpoint in a newer format is refused, and nothing changes', async () => {
  const sandbox = await scenario([bash('echo 1 > a'), 'done'], { files: { a: 'a' } });
  await turn(sandbox.run);
  const folder = checkpointsIn(sandbox);
  const path = join(
    folder,
    readdirSync(folder).find((name) => name.endsWith('.json')),
  );
  writeFileSync(path, sandbox.read(path).replace('"format":2', '"format":3'));
  const result = await sandbox.run(['rewind', '--yes']);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('needs a newer mini-agent') });
  expect(sandbox.read('a')).toBe('1\n');
});

test('a fork can undo a rewind from before it', async () => {
  const { run, api, read } = await scenario(['did-one', bash('echo 2 > a'), 'did-two', 'forked', 'ok'], {
    files: { a: 'a' },
  });
  await run(['-p', 'one']);
  await run(['-p', '-c', 'two', ...ALLOW]);
  await run(['rewind', '--yes']);
  await run(['-p', '-c', 'a copy', '--fork-session']);
  await run(['rewind', '--undo', '--yes']);
  expect((await run(['-p', '-c', 'three'])).stderr).toBe('');
  expect(read('a')).toBe('2\n');
  expect(api.requests.at(-1).text).toMatch(/did-one.*did-two/);
});
