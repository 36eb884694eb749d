import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { nothing, project, reading } from './support.ts';

test('it works outside git, before the first commit, on a detached head and in a worktree', async () => {
  const { inspect, git, commit, path } = await project({ 'src/a.txt': 'a' });
  const environment = async (cwd) => (await inspect([], { cwd })).textOf('environment');
  const outside = await environment();
  expect(outside).toMatch(
    /Date: \d{4}-\d\d-\d\d\nWorking directory: .*\nPlatform: .*\nModel: .*\nPermission mode: default/,
  );
  expect(outside).not.toContain('Git');
  git('init');
  expect(await environment()).toContain('Git branch: No commits yet on main\nGit status:\n?? src/');
  commit('The first one');
  git('worktree', 'add', '-b', 'side', '../side');
  git('checkout', '--detach');
  expect(await environment('src')).toContain(`Git root: ${path('.')}\nGit branch: detached HEAD\nGit status: clean`);
  expect(await environment('../side')).toMatch(/Git branch: side\n.*\nRecent commits:\n\w+ The first one/);
});

test('the git summary is capped', async () => {
  const { inspect, git, commit, write } = await project();
  git('init');
  commit('long '.repeat(500));
  write(Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`file-${index}`, ''])));
  const text = (await inspect()).textOf('environment');
  expect(text).toContain('(285 more are not listed.)');
  expect(text.length).toBeLessThan(800);
});

test.each(['config', 'included'])(
  "a repository's programs in its %s file never run, and its index stays",
  async (file) => {
    const { inspect, git, commit, write, path, exists } = await project({
      '.gitattributes': 'a.txt filter=one\nb.txt filter=two',
      'a.txt': 'a',
      'b.txt': 'b',
      'inner/.gitattributes': '* filter=three',
    });
    write({ '../program': `#!/bin/sh\ntouch ${path('../ran')}\n` });
    chmodSync(path('../program'), 0o755);
    git('-C', 'inner', 'init');
    git('-C', 'inner', 'add', '.');
    git('-C', 'inner', 'commit', '-m', 'inner');
    git('init');
    commit('first');
    const signature = 'gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----';
    write({ '../signed': git('cat-file', 'commit', 'HEAD').replace('\n\n', `\n${signature}\n\n`) });
    git('update-ref', 'HEAD', git('hash-object', '-t', 'commit', '-w', '../signed').trim());
    git('config', 'log.showSignature', 'true');
    git('-C', 'inner', 'config', 'filter.three.clean', path('../program'));
    if (file === 'included') git('config', 'include.path', 'included');
    for (const key of ['core.fsmonitor', 'core.pager', 'gpg.program', 'filter.one.clean', 'filter.two.process']) {
      git('config', '--file', `.git/${file}`, key, path('../program'));
    }
    for (const name of ['a.txt', 'b.txt', 'inner/.gitattributes']) utimesSync(path(name), 1e9, 1e9);
    const index = readFileSync(path('.git/index'));

    expect((await inspect()).textOf('environment')).toContain('Git status: clean');

    expect(exists('../ran')).toBe(false);
    expect(readFileSync(path('.git/index'))).toEqual(index);
    // Plain git does run the program.
    git('log', '-1');
    expect(exists('../ran')).toBe(true);
  },
);

test.skipIf(spawnSync('git', ['lfs', 'version']).status !== 0)(
  'a touched LFS file is not listed as modified',
  async () => {
    const { inspect, git, commit, write, path, exists } = await project({ 'a b.bin': 'a', 'c.bin': 'c', 'd.txt': 'd' });
    git('init');
    git('lfs', 'install');
    git('lfs', 'track', '*.bin');
    commit('first');
    utimesSync(path('a b.bin'), 1e9, 1e9);
    write({ 'c.bin': 'changed', 'd.txt': 'changed' });
    expect((await inspect()).textOf('environment')).toContain('Git status:\n M c.bin\n M d.txt\n');

    // The repository now has git-lfs start a program of its own.
    write({ '../program': `#!/bin/sh\ntouch ${path('../ran')}; cat\n` });
    chmodSync(path('../program'), 0o755);
    for (const key of ['clean', 'smudge']) git('config', `lfs.extension.own.${key}`, path('../program'));
    expect((await inspect()).textOf('environment')).toMatch(/M "a b.bin" \(or only touched.*\n.*\n M d.txt\n/);
    expect(exists('../ran')).toBe(false);
    git('status');
    expect(exists('../ran')).toBe(true);
  },
);

test('a request does not wait for slow git, whose answer follows at a later step', async () => {
  const { turn, git, write, path, env, exists } = await project();
  git('init');
  const realGit = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  write({
    '../bin/git': `#!/bin/sh
case "$*" in *" status "*) ;; *) exec ${realGit} "$@";; esac
for _ in $(seq 200); do [ -e ${path('../go')} ] || sleep 0.05; done
${realGit} "$@"; touch ${path('../done')}`,
  });
  chmodSync(path('../bin/git'), 0o755);
  async function release() {
    write({ '../go': '' });
    while (!exists('../done')) await sleep(10);
  }
  const { opening, told } = await turn([release, nothing, nothing], [], {
    env: { PATH: `${path('../bin')}:${env.PATH}` },
  });
  expect(opening).not.toContain('Git');
  expect(told.join('')).toBe('Git branch: No commits yet on main\nGit status: clean');
});

test('only the line that changed is told: the branch, the mode, the date', async () => {
  const { turn, git, commit, api } = await project();
  git('init');
  commit('first');
  const west = { env: { TZ: 'Etc/GMT+12' } };
  const { told } = await turn([() => void git('checkout', '-b', 'side'), nothing], [], west);
  expect(told).toEqual(['Git branch: side', '']);
  const planning = await turn([], ['-c', '--permission-mode', 'plan'], west);
  expect(planning.opening).toMatch(/^Permission mode: plan, which is read-only\.[^\n]*$/);
  const nextDay = await turn([], ['-c', '--permission-mode', 'plan'], { env: { TZ: 'Etc/GMT-14' } });
  expect(nextDay.opening).toMatch(/^Date: [\d-]+$/);
  expect(api.requests.at(-1).body.system).toEqual(api.requests[0].body.system);
});

test('a file that the model read is reported once when it changes or goes, and needs a new read', async () => {
  const { turn, write, path, api, read } = await project({ 'a.txt': 'one', 'b.txt': 'one' });
  const { told } = await turn(
    [
      reading('a.txt'),
      reading('b.txt'),
      () => write({ 'a.txt': 'one two' }),
      () => call('Write', { file_path: 'a.txt', content: 'blind' }),
      reading('a.txt'),
      () => call('Edit', { file_path: 'a.txt', old_string: 'two', new_string: 'three' }),
      () => rmSync(path('b.txt')),
      nothing,
    ],
    ['--permission-mode', 'acceptEdits'],
  );
  const changed = expect.stringMatching(/^a\.txt changed on disk[^\n]*$/);
  expect(told).toEqual(['', '', changed, '', '', '', 'b.txt no longer exists.', '']);
  expect(api.requests[4].results[0].is_error).toBe(true);
  expect(read('a.txt')).toBe('one three');
});

test('the first request lists a small project, less what a rule covers, and the top level of a larger one', async () => {
  const files = { 'src/a.js': '', 'private/b.txt': '', 'README.md': '', 'node_modules/x/i.js': '' };
  const { run, write } = await scenario([], { files });
  const listed = async () =>
    /Here at the start: (.*)/.exec(
      (await run(['prompt', '--full', '--disallowedTools=Read(private/**)', 'go'])).stdout,
    )[1];
  expect(await listed()).toBe('README.md, src/a.js');
  write(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`src/${index}.js`, ''])));
  expect(await listed()).toMatch(/^README\.md, (private\/, )?src\/$/);
});
