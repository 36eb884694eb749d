import { chmodSync, truncateSync } from 'node:fs';
import { expect } from 'vitest';
import { gitIn } from '../../src/host/sandbox/git-index.ts';
import { bash } from '../tools/support.ts';
import { AUTO, confined, SETTINGS, test } from './support.ts';

test('git works from a subfolder and from a worktree', async () => {
  const box = await confined({ 'sub/b.txt': 'b\n' });
  box.git('worktree', 'add', '-q', '../tree', '-b', 'tree');
  const work = (name) =>
    `set -e; git checkout -qb ${name}; echo 1 > ${name}; git add -A; git commit -qm one; echo 2 >> ${name}; git stash -q; git stash pop -q; git commit -qam two; git rebase -q --force-rebase main; git branch old; git log --format=%s`;
  expect(await box.auto([work('x')], { cwd: 'sub' })).toEqual(['two\none\nfirst']);
  expect(await box.auto([work('y').replace('old', 'older'), 'git log -1 --format=%s'], { cwd: '../tree' })).toEqual([
    'two\none\nfirst',
    'two',
  ]);
});

test.each([
  'rm -rf .git',
  'rm -rf .git/refs/heads/*',
  'mv .git gone',
  'echo > .git/HEAD',
  String.raw`for f in .git/objects/??/*; do chmod +w $f; node -e 'f = process.argv[1]; b = fs.readFileSync(f); b[b.findIndex((x) => x > 0xf5)] ^= 1; fs.writeFileSync(f, b)' $f; done`,
  'for f in .git/objects/??/*; do chmod +w $f; echo > $f; done',
])('history survives %s', async (command) => {
  const box = await confined();
  box.git('gc', '-q');
  await box.auto(['echo 2 >> a.txt; git commit -qam second', command]);
  expect(box.git('log', '--format=%s')).toBe('second\nfirst\n');
  box.git('fsck', '--full');
});

test.each(['rm -rf .git', 'rm -rf .git/refs .git/info', 'rm -rf .git/lfs', 'rm -rf .git/modules'])(
  'all that git keeps survives %s',
  async (command) => {
    const box = await confined({ 'b/b.txt': '' });
    box.git('clone', '-q', '.', '../origin');
    box.git('remote', 'add', '-f', 'origin', '../origin');
    box.git('branch', '-qu', 'origin/main');
    box.git('-c', 'protocol.file.allow=always', 'submodule', '-q', 'add', box.path('../origin'), 'libs/one');
    box.git('-C', 'libs/one', 'commit', '-q', '--allow-empty', '-m', 'not pushed');
    box.git('commit', '-qam', 'second');
    box.git('submodule', '-q', 'deinit', '--all');
    box.git('notes', 'add', '-m', 'noted');
    box.git('replace', '--graft', 'HEAD');
    box.git('sparse-checkout', 'set', 'b');
    box.git('worktree', 'add', '-q', 'inner');
    box.write({ '.git/info/exclude': 'private\ninner\n', private: '', '.git/lfs/objects/ab/cd/abcd': 'not pushed' });
    const state = () => [
      box.git('status', '-sb'),
      box.git('for-each-ref'),
      box.git('log', '--notes'),
      box.git('reflog', 'origin/main'),
      box.git('sparse-checkout', 'list'),
      box.git('-C', 'inner', 'status', '-sb'),
      box.git('--git-dir', '.git/modules/libs/one', 'log', '--all'),
      box.read('.git/lfs/objects/ab/cd/abcd'),
    ];
    const before = state();
    expect(await box.auto([command])).toEqual([expect.stringContaining('has been put back')]);
    expect(state()).toEqual(before);
  },
);

test('what git has removed stays away, and what is too large to copy is read-only', async () => {
  const box = await confined();
  box.write({ '.git/lfs/objects/ab/large': '' });
  truncateSync(box.path('.git/lfs/objects/ab/large'), 200 * 2 ** 20);
  await box.auto(['git update-ref refs/remotes/o/old HEAD', 'git update-ref -d refs/remotes/o/old', 'rm -rf .git']);
  expect([box.git('branch', '-a'), box.exists('.git/lfs/objects/ab/large')]).toEqual(['* main\n', true]);
});

test('a repository that is staged from a build folder loses its programs too', async () => {
  const box = await confined({ '.gitignore': 'dist\n' });
  await box.auto([
    'git init -q dist/r && git -C dist/r commit -q --allow-empty -m x && git add -f dist/r; git -C dist/r config core.fsmonitor x',
  ]);
  expect(box.read('dist/r/.git/config')).not.toContain('fsmonitor');
});

test('git add -A passes over denied files, tracked or not', async () => {
  const permissions = { deny: ['Read(*.secret)', 'Read(vault/**)'] };
  const box = await confined({
    'show.sh': 'cat old.secret',
    'old.secret': 'hush',
    'vault/a': 'hush',
    [SETTINGS]: { permissions },
  });
  box.write({ 'deep/new [1].secret': 'hush', 'vault/b': 'hush' });
  const [result] = await box.auto(['echo 2 >> a.txt; git add -A && git commit -qm second && sh show.sh']);
  expect(result).toMatch(/cat: old.secret: Permission denied/);
  expect(box.git('show', '--name-only', '--format=%s')).toBe('second\n\na.txt\n');
  expect(box.read('.git/info/exclude')).not.toContain('secret');
  box.write({ 'old.secret': 'changed' });
  await box.auto(['echo 3 >> a.txt; git add -A && git commit -qam third']);
  expect(box.git('show', '--name-only', '--format=%s')).toBe('third\n\na.txt\n');
  expect(box.git('status', '--short', '-uno')).toBe(' M old.secret\n');
});

test('the summary counts commits in new and inner repositories, but not those of a copy', async () => {
  const box = await confined();
  const commit = 'git commit -q --allow-empty -m x';
  box.api.script(
    [bash(`git init -q new && cd new && ${commit}`), bash(commit), bash('sleep 1')],
    [bash('cp -r . ../copy')],
    'Done.',
  );
  expect((await box.run(['-p', 'go', ...AUTO])).stderr).toContain(', 2 commits');
});

test.for(['git checkout -q team/topic', 'git switch -qc team/topic origin/team/topic'])(
  '%s sets the upstream also among other programs',
  async (checkout) => {
    const box = await confined({ 'build.sh': 'git config core.fsmonitor x' });
    box.git('branch', 'team/topic');
    box.git('clone', '-q', '--bare', '.', box.path('~/remote'));
    box.git('branch', '-qD', 'team/topic');
    box.git('remote', 'add', '-f', 'origin', box.path('~/remote'));
    const [result] = await box.auto([`${checkout} && git pull; sh build.sh 2>/dev/null`]);
    expect(result).toMatch(/Already up to date[^]*config of team\/topic was updated/);
    expect(result).not.toContain('blocked');
    expect(box.git('rev-parse', '--abbrev-ref', '@{upstream}')).toBe('origin/team/topic\n');
    const [deleted] = await box.auto(['git switch -q main; git branch -D team/topic && sh build.sh 2>/dev/null']);
    expect(deleted).not.toContain('blocked');
    expect(box.read('.git/config')).not.toMatch(/fsmonitor|topic/);
  },
);

test("a file that its folder's mode keeps git from changing is not taken for protected", async () => {
  const box = await confined({ 'shut/a': 'old' });
  box.git('switch', '-qc', 'other');
  box.write({ 'shut/a': 'new' });
  box.git('commit', '-qam', 'new');
  const [result] = await box.auto(['chmod 555 shut; git checkout -q main; chmod 755 shut']);
  expect(result).toContain('Permission denied');
  expect(result).not.toContain('Stale');
  expect(box.git('status', '--short')).toBe(' M shut/a\n');
});

test('branches are renamed and tracked without a question, unless more than git could write its config', async () => {
  const box = await confined();
  const results = await box.auto([
    'git switch -q -c topic --track main && git commit -q --allow-empty -m "$(echo x)" && git branch -m renamed',
    'git branch -m other && sh build.sh',
    'git branch spare > .git/config',
    '(git init -q new && cd new && git branch -M trunk && git branch --show-current)',
    'git branch -m gg && git status -sb 2>&1 | head -1 | cut -c1-5; echo done; git diff --stat; ls | wc -l',
    'git branch -m hh && sort -o .git/config a.txt',
    'git branch -m renamed',
  ]);
  expect(results).toEqual([
    '(no output)',
    expect.stringContaining('git branch -m alone would run'),
    expect.stringContaining('blocked a write'),
    'trunk',
    '## gg\ndone\n2',
    expect.stringContaining('git branch -m alone would run'),
    '(no output)',
  ]);
  expect(box.git('config', 'branch.renamed.merge')).toBe('refs/heads/main\n');
  box.write({ '.git/hooks/reference-transaction': '#!/bin/sh\n' });
  chmodSync(box.path('.git/hooks/reference-transaction'), 0o755);
  expect(await box.auto(['git branch -m other'])).toEqual([expect.stringContaining('runs a git hook')]);
});

test("worktrees are added and used without a question, and the user's others cannot be changed", async () => {
  const box = await confined({ '.gitignore': 'dist\n' });
  box.git('worktree', 'add', '-q', '../mine');
  const results = await box.auto([
    'git worktree add -q -b one one; git worktree add -q -b two dist/two; git worktree add -q /tmp/three',
    'for tree in one dist/two /tmp/three; do git -C $tree commit -q --allow-empty -m x && echo made; done',
    'git worktree remove /tmp/three && echo removed',
    'git worktree add -b four ../four',
    'echo /tmp > .git/worktrees/mine/commondir; mv .git/worktrees .git/old',
    'git config -f .git/worktrees/two/config.worktree core.fsmonitor x',
  ]);
  expect(results.slice(1)).toEqual([
    'made\nmade\nmade',
    'removed',
    expect.stringContaining('outside the working folders'),
    expect.stringMatching(/Read-only[^]*busy/),
    expect.stringContaining('took away'),
  ]);
  expect(box.git('-C', '../mine', 'branch', '--format=%(refname:short)')).toBe('main\nmine\none\nthree\ntwo\n');
});

test('a repository that keeps its settings in a cache loses its programs too', async () => {
  const box = await confined();
  await box.auto(['git init -q --separate-git-dir $XDG_CACHE_HOME/r inner && git -C inner config core.fsmonitor x']);
  expect(box.git('-C', 'inner', 'config', '--local', '--list')).toMatch(/^(?![^]*fsmonitor)core/);
});

test('so do a bare repository, and a submodule that is not checked out yet', async () => {
  const box = await confined();
  const folders = ['docs', '.git/modules/libs/one'];
  await box.auto(
    folders.map(
      (one) =>
        `git init -q --bare ${one}; git config -f ${one}/config core.fsmonitor x; echo x > ${one}/hooks/post-checkout`,
    ),
  );
  for (const one of folders)
    expect([box.read(`${one}/config`), box.exists(`${one}/hooks/post-checkout`)]).toEqual([
      expect.not.stringContaining('fsmonitor'),
      false,
    ]);
});

test('the git that runs outside beside a command takes no settings from a planted commondir', async () => {
  const box = await confined();
  box.git('init', '-q', '--bare', 'other');
  box.git('-C', 'other', 'config', 'planted.here', 'yes');
  box.write({ '.git/commondir': '../other\n' });
  expect(box.git('config', '--list')).toContain('planted');
  expect(await gitIn(box.project, ['config', '--list'])).toMatch(/^(?![^]*planted)[^]*core.bare=false/);
});
