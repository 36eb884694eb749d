import { execSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { folderKey } from '../../src/config/places.ts';
import { attempt, succeeds } from '../../src/core/errors.ts';
import { bytesUnder, childrenOf } from '../../src/host/files.ts';
import { readIndex } from '../../src/rewind/snapshot-index.ts';
import { ALLOW, bash, treeOf } from '../session/support.ts';
import { call, scenario } from '../support/scenario.ts';

const MB = 2 ** 20;
const IGNORED = { '.gitignore': 'data/\ndist/\n', 'data/sub/rows.csv': 'the only rows' };
const COMMIT = 'git -c user.name=Test -c user.email=test@example.com commit -q';
const TURN = ['-p', 'change things', ...ALLOW];

async function after(commands, files, prepare = (_box) => {}) {
  const box = await scenario([...[commands].flat().map(bash), 'done'], { files });
  prepare(box);
  const before = treeOf(box.project);
  await box.run(TURN);
  return { ...box, before, rewind: (...flags) => box.run(['rewind', '--yes', ...flags]) };
}

const large =
  (name, megabytes = 21) =>
  ({ path, write }) => {
    write({ [name]: 'start' });
    fs.truncateSync(path(name), megabytes * MB);
  };

test.each([
  ['gzip big.db', 'big.db.gz'],
  ['tar czf data.tgz data && rm -r data', 'data.tgz'],
  [['cp -r data copy', 'rm -r data/sub'], 'copy/sub/rows.csv'],
  [['tar czf data.tgz data', 'find data -name "*.csv" -delete'], 'data.tgz'],
  [['cp -r data copy && rm -r data', 'cat copy/sub/* > all.csv; rm -r copy'], 'all.csv'],
  ['d=da; tar czf data.tgz "$d"ta; rm "$d"ta/sub/rows.csv', 'data.tgz'],
  ['d=da; cp "$d"ta/sub/rows.csv .; rm "$d"ta/sub/rows.csv', 'rows.csv'],
  ['cp ~/report.txt . && rm ~/report.txt', 'report.txt'],
  [['mv ~/report.txt .', 'mv report.txt later.txt'], 'later.txt'],
  ['git init -q fresh && echo 1 > fresh/a', 'fresh'],
])('what may be the only copy stays, also by force, and is named: %s', async (commands, copy) => {
  const { rewind, exists } = await after(commands, { ...IGNORED, '~/report.txt': 'only' }, large('big.db'));
  expect((await rewind('--force')).stdout).toContain(`Kept: ${copy}`);
  expect(exists(copy)).toBe(true);
});

test.each([
  ['mv notes notes-2026', 'notes-2026'],
  ['mv notes notes-2026; echo more >> notes-2026', 'notes-2026'],
  [['mv notes moved', 'tar cf moved.tar moved; rm moved'], 'moved.tar'],
  ['tar cf notes.tar notes; rm notes', 'notes.tar'],
])('the old text and the new both survive: %s', async (command, copy) => {
  const { rewind, write, read, exists } = await after(command, { notes: 'old text' });
  write({ notes: 'new text' });
  expect((await rewind()).code).toBe(1);
  expect([read('notes'), read(copy)]).toEqual(['new text', expect.stringContaining('old text')]);
  await rewind('--force');
  expect([read('notes'), exists(copy)]).toEqual(['old text', false]);
});

test('what a command made after the loss is taken back', async () => {
  const { rewind, project } = await after(['gzip big.db', 'echo 1 > later'], {}, large('big.db'));
  await rewind();
  expect(fs.readdirSync(project)).toEqual(['big.db.gz']);
});

test('work under a file moved in from outside comes back by force, and an undo returns that file', async () => {
  const { rewind, read } = await after('mv ~/older a', { a: 'work', '~/older': 'older' });
  expect((await rewind()).stdout).toMatch(/conflict +a/);
  await rewind('--force');
  expect(read('a')).toBe('work');
  await rewind('--undo');
  expect(read('a')).toBe('older');
});

async function killedInCall(command, files, finished = []) {
  const box = await scenario([...finished.map(bash), bash(`${command}; touch ~/ready; sleep 9`), 'forked'], { files });
  const child = box.start(TURN);
  await expect.poll(() => box.exists('~/ready'), { timeout: 20_000 }).toBe(true);
  await sleep(500);
  child.kill('SIGKILL');
  await once(child, 'exit');
  await sleep(200);
  return box;
}

test('a folder renamed after a kill is a conflict', async () => {
  const { run, path, read } = await killedInCall('echo 1 > a', { a: 'a', 'docs/deep/b': 'b' });
  fs.renameSync(path('docs'), path('manual'));
  expect((await run(['rewind', '--yes'])).stdout).toContain('manual/deep/b (its folder was put here, perhaps after');
  expect([read('a'), read('manual/deep/b')]).toEqual(['a', 'b']);
});

test.each([
  ['rm notes; echo half >> a', 'mine', []],
  ['rm notes; echo half >> a', 'mine', ['--force']],
  ['find . -name "n*" -delete; rm -r docs', 'mine', []],
  ['mv docs manual', 'mine', []],
  ['mkdir -p out/deep; echo 1 > out/deep/c', 'out/deep/mine', []],
  ['mkdir -p out/deep; echo 1 > out/deep/c', 'out/mine', []],
])('a killed `%s` is taken back, and %s, made later, stays %j', async (command, mine, flags) => {
  const files = { a: 'a', notes: 'notes', 'docs/deep/b': 'b' };
  const { run, write, read, project } = await killedInCall(command, files, ['echo one > one']);
  write({ [mine]: 'mine', last: 'mine' });
  const { code, stdout } = await run(['rewind', '--yes', ...flags]);
  expect(code, stdout).toBe(0);
  expect(stdout).toMatch(/Kept: .*mine.* \(made after the turn was killed\)/);
  const left = Object.keys(treeOf(project)).filter((name) => fs.statSync(join(project, name)).isFile());
  expect(Object.fromEntries(left.map((name) => [name, read(name)]))).toEqual({
    ...files,
    [mine]: 'mine',
    last: 'mine',
  });
});

test('what is removed or edited after a kill is a conflict, and so is what may be its copy', async () => {
  const { run, path, write, read, exists } = await killedInCall('tar cf all.tar *; touch new', { a: 'a', b: 'b' });
  fs.rmSync(path('a'));
  write({ b: 'mine', draft: 'mine' });
  fs.renameSync(path('draft'), path('new'));
  const { stdout } = await run(['rewind', '--yes']);
  expect(stdout).toContain('a (removed, perhaps after the turn was killed)');
  expect(stdout).toContain('all.tar (may be a copy of a; --force brings that back)');
  for (const name of ['b', 'new']) expect(stdout).toContain(`${name} (changed after the turn was killed)`);
  expect([exists('a'), exists('all.tar'), read('b'), read('new')]).toEqual([false, true, 'mine', 'mine']);
});

test.each([1, 2])('a turn that was killed in format %i is taken back', async (format) => {
  const { run, path, read, exists } = await killedInCall('echo 1 > a; touch new', { a: 'a', b: 'b' });
  const state = path('~/.mini-agent');
  const turn = join(
    state,
    Object.keys(treeOf(state)).find((name) => name.endsWith('/turn')),
  );
  const { pack, roots, snapshot } = readIndex(join(turn, 'index.json'));
  fs.writeFileSync(
    join(turn, 'index.json'),
    JSON.stringify({ format, pack, roots: format === 1 ? roots.map(({ path }) => path) : roots, paths: [...snapshot] }),
  );
  const notes = fs.readFileSync(join(turn, 'notes'), 'utf8');
  fs.writeFileSync(join(turn, 'notes'), notes.replace('{"format":3}', '{"format":2}'));
  if (format === 1) {
    // Its last beat came up to 200 ms before the last change.
    const beat = fs.statSync(path('a')).ctimeMs - 190;
    const { time } = JSON.parse(notes.split('\n')[1]);
    fs.writeFileSync(join(turn, 'notes'), JSON.stringify({ format, time: time - 1 }));
    fs.utimesSync(join(turn, 'notes'), beat / 1000, beat / 1000);
  }
  await run(['rewind', '--yes']);
  expect([read('a'), read('b'), exists('new')]).toEqual(['a', 'b', false]);
});

test('a fork after a kill can rewind the open turn', async () => {
  const { run, read } = await killedInCall('echo 1 > a', { a: 'a' });
  await run(['-p', 'a copy', '-c', '--fork-session']);
  for (const _ of [1, 2]) await run(['rewind', '--yes']);
  expect(read('a')).toBe('a');
});

test.each(['true', 'echo first >> a'])('a line saved between two calls stays (first call: %s)', async (first) => {
  const { run, api, path, read } = await scenario([], { files: { a: 'a\n' } });
  const save = () => {
    fs.appendFileSync(path('a'), 'mine\n');
    return bash('echo last >> a');
  };
  api.script(bash(`touch b; ${first}`), save, 'done');
  await run(TURN);
  await run(['rewind', '--yes']);
  expect(read('a')).toMatch(/mine\n$/);
});

test('in a large project, commands in a row are all taken back, and a file made between them stays', async () => {
  const files = Object.fromEntries(Array.from({ length: 2500 }, (_, at) => [`src/${at % 50}/${at}.js`, `${at}`]));
  const { run, api, write, project, read } = await scenario([], { files });
  const before = treeOf(project);
  const save = async () => {
    await sleep(1500);
    write({ 'src/7/mine.js': 'mine' });
    return bash('rm -r src/7');
  };
  const inRow = ['echo 1 >> src/1/1.js; touch src/2/new', 'echo 2 >> src/1/1.js; mv src/2 src/two', 'rm src/3/3.js'];
  api.script(inRow.map(bash), save, 'done');
  await run(TURN);
  expect((await run(['rewind', '--yes'])).code).toBe(0);
  expect(read('src/7/mine.js')).toBe('mine');
  fs.rmSync(join(project, 'src/7/mine.js'));
  expect(treeOf(project)).toEqual(before);
});

test('a turn that starts from a nearly current cache of the folder is taken back after a kill', async () => {
  const files = Object.fromEntries(Array.from({ length: 1000 }, (_, at) => [`src/${at}.js`, `${at}`]));
  const steps = [
    bash('rm src/1.js'),
    'done',
    bash('echo x | tee src/1.js src/2.js mine; rm src/3.js; touch ~/ready; sleep 2'),
  ];
  const { run, start, write, exists, path, project } = await scenario(steps, { files, baselines: 2 });
  await sleep(20);
  await run(TURN);
  write({ 'src/2.js': 'saved since', mine: 'made since' });
  const cached = () => fs.statSync(childrenOf(path('~/.mini-agent/snapshots'))[0] + '/index.json').ino;
  const [before, index] = [treeOf(project), cached()];
  const child = start(TURN);
  await expect.poll(() => exists('~/ready'), { timeout: 20_000 }).toBe(true);
  await sleep(200);
  child.kill('SIGKILL');
  await once(child, 'exit');
  expect((await run(['rewind', '--yes'])).code).toBe(0);
  expect([treeOf(project), cached()]).toEqual([before, index]);
});

test('--force after a conflict finishes that rewind, and one undo takes back both parts', async () => {
  const steps = [bash('echo 1 > a'), 'did-one', bash('echo 2 > b; echo 2 > c'), 'did-two', 'ok'];
  const { run, write, read, api } = await scenario(steps, { files: { a: 'a', b: 'b', c: 'c' } });
  await run(TURN);
  await run([...TURN, '-c']);
  write({ b: 'mine' });
  expect((await run(['rewind', '--yes'])).stdout).toContain('--force');
  expect((await run(['rewind', '--yes', '--force'])).code).toBe(0);
  expect(['a', 'b', 'c'].map(read)).toEqual(['1\n', 'b', 'c']);
  await run(['rewind', '--yes', '--undo']);
  expect(['a', 'b', 'c'].map(read)).toEqual(['1\n', 'mine', '2\n']);
  await run(['-p', '-c', 'next']);
  expect(api.requests.at(-1).text).toMatch(/did-one.*did-two/);
});

test.each(['Bash', 'Write'])("another agent's %s during a command of this one is spared", async (tool) => {
  const { run, api, read, exists, write, path } = await scenario([], { files: { a: 'a' }, baselines: 2 });
  const theirs =
    tool === 'Bash' ? bash('echo theirs > b') : call('Write', { file_path: path('b'), content: 'theirs\n' });
  api.otherwise = ({ text, results }) => {
    if (results.length > 0) return 'done';
    return text.includes('the-slow')
      ? bash('echo 1 > a; touch ~/ready; until [ -e ~/go ]; do sleep 0.02; done')
      : theirs;
  };
  const slow = run(['-p', 'the-slow', '--name', 'slow', ...ALLOW]);
  await expect.poll(() => exists('~/ready'), { timeout: 20_000 }).toBe(true);
  await run(TURN);
  write({ '~/go': '' });
  await slow;
  await run(['rewind', 'slow', '--yes']);
  expect([read('a'), read('b')]).toEqual(['a', 'theirs\n']);
});

test.each(['echo 1 >> a', 'mv a b', 'sed -i.bak s/a/b/ a'])('owner and hard link are kept: %s', async (command) => {
  const owner = process.getuid() || 1234;
  const { rewind, path, read } = await after(command, { a: 'a' }, ({ path }) => {
    fs.linkSync(path('a'), path('~/twin'));
    fs.chownSync(path('a'), owner, process.getgid());
  });
  await rewind();
  expect(fs.statSync(path('a'))).toMatchObject({ uid: owner, ino: fs.statSync(path('~/twin')).ino });
  expect([read('a'), read('~/twin')]).toEqual(['a', 'a']);
});

test.each(['mv lib vendor', 'mv data kept; mv big.db lib', ['mv lib x', 'mkdir deep; mv x deep/y']])(
  'what has no copy is moved back whole: %s',
  async (...commands) => {
    const { rewind, before, project } = await after(commands, { ...IGNORED, 'lib/a': 'a' }, (box) => {
      box.git('init', 'lib');
      large('big.db')(box);
    });
    const names = (tree) => Object.keys(tree).sort();
    const moved = names(treeOf(project));
    expect((await rewind()).code).toBe(0);
    expect(names(treeOf(project))).toEqual(names(before));
    await rewind('--undo');
    expect(names(treeOf(project))).toEqual(moved);
  },
);

test.each([
  [`git switch -qc feature; echo 1 > a; ${COMMIT} -am one`, 'went from main to feature and made 1 commit'],
  [`echo 1 > a; ${COMMIT} -am one; ${COMMIT} --allow-empty -m two`, 'made 2 commits'],
])('the preview says what git did, and its way back works: %s', async (command, deeds) => {
  const { rewind, git, project, env } = await after(command, { a: 'a' }, ({ git }) => {
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) git(...args);
  });
  const { stdout } = await rewind();
  expect(stdout).toContain(`Git ${deeds}.`);
  execSync(/afterwards: `(.*)`/.exec(stdout)[1], { cwd: project, env });
  expect([git('status', '-sb'), git('log', '--format=%s')]).toEqual(['## main\n', 'first\n']);
});

test.each(['merge', 'merge --squash', 'rebase', 'cherry-pick'])(
  'the preview says how to end a %s that stopped at a conflict',
  async (name) => {
    const command = `git -c user.name=Test -c user.email=test@example.com ${name} other`;
    const { rewind, git, project, env } = await after(command, { a: 'a' }, ({ git, write }) => {
      for (const step of ['init', 'add .', 'commit -m first', 'switch -c other']) git(...step.split(' '));
      write({ a: 'theirs', b: 'new' });
      for (const step of ['add .', 'commit -m theirs', 'switch main']) git(...step.split(' '));
      write({ a: 'ours' });
      git('commit', '-am', 'ours');
    });
    const { stdout } = await rewind();
    expect(stdout).toContain(`still in the ${name.split(' ')[0]}`);
    for (const [, way] of stdout.matchAll(/: `(git .*)`/g)) execSync(way, { cwd: project, env });
    expect([git('status'), git('log', '--format=%s')]).toEqual([
      'On branch main\nnothing to commit, working tree clean\n',
      'ours\nfirst\n',
    ]);
  },
);

test.each(['loose', 'packed'])(
  'the preview brings back the %s branches, tags and stashes that were dropped',
  async (kind) => {
    const commands = [
      'git branch passing; git stash pop -q; git checkout -q .; git stash clear',
      "git branch -D passing 'wip/$x'; git tag -d gone; git tag -f moved main",
    ];
    let before;
    const listed = (git) => [
      git('for-each-ref', 'refs/heads', 'refs/tags'),
      git('stash', 'list', '--format=%H').split('\n').sort(),
    ];
    const { rewind, git, project, env } = await after(commands, { a: 'a' }, ({ git, write }) => {
      const steps =
        'init,add .,commit -m one,switch -c wip/$x,commit --allow-empty -m two,tag -am x gone,tag moved,switch main';
      for (const step of steps.split(',')) git(...step.split(' '));
      for (const a of ['first', 'second']) {
        write({ a });
        git('stash');
      }
      if (kind === 'packed') git('pack-refs', '--all');
      before = listed(git);
    });
    expect(listed(git)).not.toEqual(before);
    const { stdout } = await rewind();
    for (const [, command] of stdout.matchAll(/bring it back: `(.*)`/g)) execSync(command, { cwd: project, env });
    expect(listed(git)).toEqual(before);
  },
);

test('the preview brings back another branch that was moved, and an autostash that was applied', async () => {
  let [other, autostash] = [];
  const { rewind, git, project, env } = await after(
    ['git merge --abort', 'git branch -f other main'],
    { a: 'a', b: 'b' },
    ({ git, write, read }) => {
      for (const step of 'init,add .,commit -m one,branch other'.split(',')) git(...step.split(' '));
      for (const a of ['other', 'main']) {
        git('switch', a);
        write({ a });
        git('commit', '-am', a);
      }
      write({ b: 'mine' });
      expect(() => git('merge', '--autostash', 'other')).toThrow();
      [other, autostash] = [git('rev-parse', 'other'), read('.git/MERGE_AUTOSTASH')];
    },
  );
  const { stdout } = await rewind();
  for (const [, command] of stdout.matchAll(/bring it back: `(.*)`/g)) execSync(command, { cwd: project, env });
  expect([git('rev-parse', 'other'), git('rev-parse', 'stash')]).toEqual([other, autostash]);
});

test('source is covered before data', async () => {
  const { run, read, ...box } = await scenario([bash('echo 1 > src/a/b/c/main.go'), 'done'], {
    files: { 'src/a/b/c/main.go': 'main' },
  });
  for (let index = 0; index < 32; index++) large(`part-${index}.bin`, 19)(box);
  expect((await run(TURN)).stderr).toContain('too large');
  await run(['rewind', '--yes']);
  expect(read('src/a/b/c/main.go')).toBe('main');
});

test.each([
  ['rm -rf data', 'data/sub/rows.csv', 'restored'],
  ['rm data/sub/*.csv', 'data/sub/rows.csv', 'restored'],
  ['echo 1 > data/sub/rows.csv', 'data/sub/rows.csv', 'restored'],
  ['rm big.db', 'big.db', 'restored'],
  ['rm huge.db', 'huge.db', 'asked'],
  ['rm -r lib', 'lib/.git/HEAD', 'asked'],
  ['rm -r dist', 'dist/out.js', 'restored'],
])('acceptEdits destroys nothing that cannot come back: %s', async (command, file, fate) => {
  const box = await scenario([bash(command), 'done'], { files: { ...IGNORED, 'dist/out.js': 'out' } });
  box.git('init', 'lib');
  large('big.db')(box);
  large('huge.db', 200)(box);
  const sizeOf = () => fs.statSync(box.path(file), { throwIfNoEntry: false })?.size;
  const size = sizeOf();
  await box.run(['-p', 'clean up', '--permission-mode', 'acceptEdits']);
  expect(box.api.requests[1].results[0].text.includes('a rewind could not restore')).toBe(fate === 'asked');
  expect(sizeOf() === size).toBe(fate === 'asked');
  await box.run(['rewind', '--yes']);
  expect(sizeOf()).toBe(size);
});

const ACCEPT_EDITS = ['-p', 'clean up', '--permission-mode', 'acceptEdits'];
const refusals = ({ results }) => results.map(({ text }) => text.includes('a rewind could not restore'));

test('the preview does not call uncovered what it brings back', async () => {
  const { run } = await scenario([bash('rm -r data'), 'done'], { files: IGNORED });
  await run(ACCEPT_EDITS);
  const { stdout } = await run(['rewind', '--yes']);
  expect([stdout.includes('recreate  data/'), stdout.includes('not covered')]).toEqual([true, false]);
});

test('without a stored conversation, acceptEdits asks before a command removes or overwrites a file', async () => {
  const commands = ['rm -r src', 'echo 1 > src/a', 'sed -i s/a/b/ src/a', 'mkdir -p src; touch src/a; echo 1 > new'];
  const { run, api, read } = await scenario([commands.map(bash), 'done'], { files: { 'src/a': 'a' } });
  await run([...ACCEPT_EDITS, '--no-session-persistence']);
  expect(refusals(api.requests[1])).toEqual([true, true, true, false]);
  expect(['src/a', 'new'].map(read)).toEqual(['a', '1\n']);
});

test('without a stored conversation, acceptEdits edits only what git holds or the run wrote', async () => {
  const { run, api, git, write, read } = await scenario([], { files: { clean: 'a', dirty: 'a' } });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) git(...args);
  write({ dirty: 'a, and my work', untracked: 'a note' });
  const edit = (file_path, old_string, new_string) => call('Edit', { file_path, old_string, new_string });
  const own = [edit('clean', 'a', 'b'), edit('clean', 'b', 'c'), edit('new', '', 'x'), edit('new', 'x', 'y')];
  const afterSave = () => {
    write({ clean: 'c, and mine' });
    return edit('clean', 'c,', 'd,');
  };
  api.script([...own, edit('dirty', 'a,', 'b,'), edit('untracked', 'note', '')], afterSave, 'done');
  await run([...ACCEPT_EDITS, '--no-session-persistence']);
  expect(api.requests.slice(1).map(refusals)).toEqual([[false, false, false, false, true, true], [true]]);
  expect(['new', 'dirty', 'untracked', 'clean'].map(read)).toEqual(['y', 'a, and my work', 'a note', 'c, and mine']);
});

test.each([
  ['acceptEdits', 'a'],
  ['bypassPermissions', 'b'],
])('when saving fails, %s leaves the file as %j', async (mode, content) => {
  const id = '11111111-2222-4333-8444-555555555555';
  const { run, api, write, read, project } = await scenario([], { files: { a: 'a' } });
  api.script(() => {
    write({ [`~/.mini-agent/projects/${folderKey(project)}/${id}/checkpoints`]: 'in the way' });
    return call('Edit', { file_path: 'a', old_string: 'a', new_string: 'b' });
  }, 'done');
  const { stderr } = await run(['-p', 'go', '--session-id', id, '--permission-mode', mode]);
  expect([stderr, read('a')]).toEqual([expect.stringContaining('A checkpoint failed'), content]);
  expect(api.requests[1].results[0].text.startsWith('Not run')).toBe(content === 'a');
});

test('the shell that was started for a command whose snapshot failed runs nothing, and ends', async () => {
  const files = {
    a: 'a',
    '~/.mini-agent/snapshots': 'in the way',
    '~/bash': '#!/bin/sh\necho $$ >> ~/pids; exec bash "$@"',
  };
  const { run, api, path, read } = await scenario([], { files });
  fs.chmodSync(path('~/bash'), 0o755);
  const isAlive = (pid) => succeeds(() => process.kill(Number(pid), 0));
  let left;
  api.script(bash('sh -c "rm a"'), async () => {
    await sleep(1500);
    left = (attempt(() => read('~/pids').trim().split('\n')) ?? []).filter(isAlive);
    return 'done';
  });
  await run([...ACCEPT_EDITS, '--allowedTools', 'Bash'], { env: { CLAUDE_CODE_SHELL: path('~/bash') } });
  expect([api.requests[1].results[0].text, read('a'), left]).toEqual([expect.stringMatching(/^Not run/), 'a', []]);
});

test('what is saved amid a long command is a conflict, unless the command names it or writes many', async () => {
  const midway = 'echo 1 > named; touch ~/ready; until [ -e ~/go ]; do sleep 0.02; done; sleep 1; touch many{1..25}';
  const command = `sh first.sh; sleep 1.1; ${midway}; sleep 1.1`;
  const files = { 'first.sh': 'echo 1 > early', early: 'early', named: 'named', mine: 'old' };
  const { run, write, exists, project } = await scenario([bash(command), 'done'], { files });
  const before = treeOf(project);
  const running = run(TURN);
  await expect.poll(() => exists('~/ready'), { timeout: 20_000 }).toBe(true);
  write({ mine: 'my save', '~/go': '' });
  await running;
  expect((await run(['rewind', '--yes'])).stdout).toMatch(/conflict +mine \(saved while a long command ran/);
  expect(treeOf(project)).toEqual({ ...before, mine: expect.stringContaining('my save') });
});

test.each([
  ['that could not write it', 'mkdir -p new/deep; sed -i s/a/b/ own; cat go > new/out', {}, 'not by its calls'],
  ["with an editor's swap file", 'sh format.sh', { '.mine.swp': 'saved' }, 'open in an editor'],
])('a save in the last moment of a command, %s, is a conflict', async (_how, command, beside, reason) => {
  const format = 'echo b > own; cat go';
  const files = { own: 'a', '.own.swp': 'idle', mine: 'old', '.mine.swp': 'typing', 'format.sh': format };
  const { run, write, read, path, exists } = await scenario([bash(command), 'done'], { files });
  execSync('mkfifo go', { cwd: path('.') });
  const running = run(TURN);
  const pipe = await fs.promises.open(path('go'), 'w');
  write({ mine: 'my save', ...beside });
  await pipe.close();
  await running;
  expect((await run(['rewind', '--yes'])).stdout).toMatch(new RegExp(`conflict +mine \\(.*${reason}`));
  expect([read('mine'), read('own'), exists('new')]).toEqual(['my save', 'a', false]);
});

test('acceptEdits asks before a file tool changes a file that is never copied', async () => {
  const { run, api, path, read } = await scenario([], { files: { '~/lib/.env': 'A=1' } });
  api.script(call('Edit', { file_path: path('~/lib/.env'), old_string: 'A=1', new_string: '' }), 'done');
  await run([...ACCEPT_EDITS, '--add-dir', path('~/lib'), '--allowedTools', 'Read(~/lib/.env)']);
  expect([refusals(api.requests[1]), read('~/lib/.env')]).toEqual([[true], 'A=1']);
});

test("a subagent in a worktree removes its own files unasked, but not the user's that have no copy", async () => {
  const box = await scenario([], { files: { a: 'a' }, baselines: 2 });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) box.git(...args);
  large('~/lib/huge.db', 200)(box);
  const delegate = call('Agent', { description: 'clean', prompt: 'Clean.', isolation: 'worktree' });
  box.api.script(delegate, ['rm a', 'rm ~/lib/huge.db'].map(bash), 'cleaned', 'done');
  await box.run([...ACCEPT_EDITS, '--add-dir', box.path('~/lib')]);
  expect([refusals(box.api.requests[2]), box.exists('~/lib/huge.db')]).toEqual([[false, true], true]);
});

test.each(['echo 1 > ~/lib/a', 'd=lib; echo 1 > "$HOME/$d/a"', 'echo 1 > link/a', 'sh script.sh'])(
  'an added folder is covered however it is spelled: %s',
  async (command) => {
    const files = { '~/lib/a': 'a', 'script.sh': 'echo 1 > ~/lib/a' };
    const { run, read, path } = await scenario([bash(command), 'done'], { files });
    fs.symlinkSync(path('~/lib'), path('link'));
    await run([...TURN, '--add-dir', path('~/lib')]);
    expect(read('~/lib/a')).toBe('1\n');
    await run(['rewind', '--yes']);
    expect(read('~/lib/a')).toBe('a');
  },
);

test('denied files and credentials from elsewhere are never copied, and a new rule clears the cache', async () => {
  const files = { 'private/a': 'DENIED', '~/.netrc': 'STORE', '../lib/.env': 'FOREIGN', '.env': 'OWN' };
  const { run, path, read } = await scenario([bash('touch b'), 'done', bash('sh run.sh'), 'done'], {
    files: { ...files, 'run.sh': 'echo 1 | tee private/a .env ~/.netrc ../lib/.env' },
    baselines: 2,
  });
  const flags = [...TURN, '--add-dir', path('../lib'), path('~/')];
  await run(flags);
  await run([...flags, '--disallowedTools', 'Read(private/**)']);
  expect(Object.values(treeOf(path('~/.mini-agent'))).join()).not.toMatch(/DENIED|STORE|FOREIGN/);
  expect((await run(['rewind', '--yes'])).stdout).toMatch(/never copied: .*private\/a/);
  expect(read('.env')).toBe('OWN');
});

test('versions of a large file share their storage, and `sessions` shows the size', async () => {
  const text = randomBytes(2.5 * MB)
    .toString('hex')
    .replace(/.{63}/g, '$&\n');
  const edits = Array.from({ length: 12 }, (_, index) =>
    bash(`sed -i.bak '${index * 5000 + 1}a line' big; rm big.bak`),
  );
  const { run, path, read } = await scenario([...edits, 'done'], { files: { big: text } });
  await run(TURN);
  const [{ bytes }] = JSON.parse((await run(['sessions', '--json'])).stdout);
  expect(bytes).toBeGreaterThan(2 * MB);
  expect(bytesUnder(path('~/.mini-agent'))).toBeLessThan(12 * MB);
  expect((await run(['sessions'])).stdout).toMatch(/ [\d.]+ MB +change things/);
  await run(['rewind', '--yes']);
  expect(read('big') === text).toBe(true);
});

test('past the budget, the oldest contents go with a notice, and conversations stay', async () => {
  const steps = [bash('mv a b'), 'did-one', bash('echo 1 > c'), 'done'];
  const { run, path, read } = await scenario(steps, { files: { a: 'a' }, baselines: 2 });
  await run([...TURN, '--name', 'old']);
  const [contents] = Object.keys(treeOf(path('~/.mini-agent'))).filter((name) => name.endsWith('/contents'));
  const filler = join(path('~/.mini-agent'), contents, 'filler');
  fs.writeFileSync(filler, '');
  fs.truncateSync(filler, 2049 * MB);
  fs.rmSync(path('~/.mini-agent/checkpoints-measured'));
  expect((await run(TURN)).stderr).toMatch(/2 GB.*can no longer be restored/);
  expect((await run(['sessions', 'export', 'old'])).stdout).toContain('did-one');
  expect((await run(['rewind', 'old', '--yes'])).stdout).toContain('Kept: b');
  expect(read('b')).toBe('a');
});

test.each(['ends', 'is killed'])(
  'after a run %s, a resume tells the model once that its jobs are gone',
  async (how) => {
    const { run, start, api } = await scenario([call('Bash', { command: 'sleep 3', run_in_background: true })]);
    api.script(
      () => {
        if (how === 'is killed') child.kill('SIGKILL');
        return 'done';
      },
      'ok',
      'ok',
    );
    const child = start(TURN);
    await once(child, 'exit');
    for (const _ of [1, 2]) await run(['-p', '-c', 'next']);
    expect(api.requests.at(-1).text.match(/without its background tasks.*?\(sleep 3\)/g)).toHaveLength(1);
  },
);

test('replace_all with millions of matches fits in a small heap', async () => {
  const { run, api, path, read } = await scenario([], { files: { big: 'a = b;\n'.repeat(3_000_000) } });
  const edit = { file_path: path('big'), old_string: 'b', new_string: 'cc', replace_all: true };
  api.script(call('Read', { file_path: path('big'), limit: 1 }), call('Edit', edit), 'done');
  await run(TURN, { env: { NODE_OPTIONS: '--max-old-space-size=160' } });
  expect(api.requests.at(-1).results[0].text).toContain('Made 3000000 replacements');
  expect(read('big') === 'a = cc;\n'.repeat(3_000_000)).toBe(true);
});

test('an undo that takes later work with it can be undone', async () => {
  const steps = [bash('echo 1 > a'), 'did-one', bash('echo 2 > b'), 'did-two', 'ok'];
  const { run, read, api } = await scenario(steps, { files: { a: 'a', b: 'b' }, baselines: 2 });
  await run(TURN);
  await run(['rewind', '--yes']);
  await run(['-p', 'the later work', '-c', ...ALLOW]);
  const { stdout } = await run(['rewind', '--yes', '--undo']);
  expect(stdout).toMatch(/also takes back "the later work"[^]*--undo` undoes this/);
  expect(['a', 'b'].map(read)).toEqual(['1\n', 'b']);
  await run(['rewind', '--yes', '--undo']);
  expect(['a', 'b'].map(read)).toEqual(['a', '2\n']);
  await run(['-p', '-c', 'next']);
  expect(api.requests.at(-1).text).toContain('did-two');
});

test.each([[[['--force']]], [[[], ['--force']]]])(
  'an edit that a forced undo overwrote comes back: %j',
  async (undos) => {
    const { rewind, write, read } = await after('echo 1 > a; echo 1 > b', { a: 'a', b: 'b' });
    await rewind();
    write({ a: 'mine' });
    for (const flags of undos) await rewind('--undo', ...flags);
    expect(['a', 'b'].map(read)).toEqual(['1\n', '1\n']);
    await rewind('--undo');
    expect(['a', 'b'].map(read)).toEqual(['mine', 'b']);
  },
);

test('nothing is put back where a moved project used to be', async () => {
  const { run, path, exists, read } = await scenario([bash('rm a; touch new'), 'done'], { files: { 'old/a': 'a' } });
  await run([...TURN, '--name', 'work'], { cwd: 'old' });
  fs.renameSync(path('old'), path('renamed'));
  expect(await run(['rewind', 'work', '--yes'], { cwd: 'renamed' })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('move it back'),
  });
  expect(exists('old')).toBe(false);
  fs.mkdirSync(path('old'));
  expect((await run(['rewind', 'work', '--yes'], { cwd: 'renamed' })).code).toBe(2);
  fs.renameSync(path('renamed'), path('old'));
  await run(['rewind', '--yes'], { cwd: 'old' });
  expect([read('old/a'), exists('old/new')]).toEqual(['a', false]);
});

test('the preview deletes no folder that will stay', async () => {
  const { rewind, write } = await after('mkdir -p mine/deep edited gone; touch mine/deep/a edited/a gone/a', {});
  write({ 'mine/deep/notes': 'mine', 'edited/a': 'mine' });
  const deleted = [...(await rewind()).stdout.matchAll(/delete +(.*)/g)].map(([, name]) => name);
  expect(deleted).toEqual(['gone/', 'gone/a', 'mine/deep/a']);
});
