import { execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { expect } from 'vitest';
import { call } from '../support/scenario.ts';
import { bash } from '../tools/support.ts';
import { AUTO, confined, test } from './support.ts';

/** A project after the user's `setUp`. `rewind` also runs the commands that it prints, in their order. */
async function prepared(setUp) {
  const box = await confined({ 'dir/b.txt': 'b\n' });
  const sh = (command, cwd = '.') => execSync(command, { cwd: box.path(cwd), env: box.env, stdio: 'pipe' }).toString();
  box.git('config', '--global', 'protocol.file.allow', 'always');
  sh(setUp);
  const turn = async (calls, cwd) => {
    box.api.script(...calls.map((one) => (typeof one === 'string' ? bash(one) : one)), 'Done.');
    return (await box.run(['-p', 'go', ...AUTO], { cwd })).stderr;
  };
  const rewind = async (cwd) => {
    const { stdout } = await box.run(['rewind', '--yes'], { cwd });
    for (const [, command] of stdout.matchAll(/: `(git .*)`$/gm)) sh(command, cwd);
    return stdout;
  };
  const state = (cwd) =>
    sh('git status -sb; git ls-files -s; git diff; git for-each-ref refs/heads; git stash list --format=%H%gs', cwd);
  return { ...box, sh, turn, rewind, state };
}

const ONLY_STAGED = `echo staged > a.txt; echo new > "dir/it's, new"; git add -A; echo later > a.txt; rm dir/it*`;
const SUBMODULE = 'git clone -q . ../lib; git submodule -q add "$PWD/../lib" sub; git commit -qm sub';

test.for([
  ['git reset -q --hard'],
  ['git checkout HEAD -- :/a.txt'],
  ['git add -A', 'echo mine > ../a.txt; git add -A', 'git add -A; git commit -qm all'],
  ['git stash -q', 'git stash pop -q; git add -A'],
  ['git commit -qm staged'],
  ['git commit -q --allow-empty --only -m nothing'],
])('what was only staged comes back after %s', async (commands) => {
  const box = await prepared(ONLY_STAGED);
  const before = box.state();
  const summary = await box.turn(commands, 'dir');
  expect(summary.includes('replaced the staged a.txt')).toBe(!commands[0].startsWith('git commit'));
  expect(await box.rewind('dir')).toContain("Only git's index held the staged a.txt");
  expect(box.state()).toBe(before);
});

test.for([
  ['before the first commit', 'git checkout -q --orphan fresh', '.'],
  ['on a detached HEAD', 'git checkout -q --detach', '.'],
  ['in a split index', 'git update-index --split-index --index-version 4', '.'],
  ['in a submodule', `${SUBMODULE}; cd sub`, 'sub'],
])('what was only staged %s comes back', async ([, setUp, root]) => {
  const box = await prepared(`${setUp}; ${ONLY_STAGED}`);
  const before = box.state(root);
  await box.turn([`git -C ${root} add -A`]);
  expect(box.state(root)).not.toBe(before);
  await box.rewind();
  expect(box.state(root)).toBe(before);
});

test('nothing is said of a staged version that comes back with its file, or that the turn made', async () => {
  const box = await prepared('echo staged > a.txt; git add -A');
  const summary = await box.turn([
    call('Read', { file_path: box.path('a.txt') }),
    call('Write', { file_path: box.path('a.txt'), content: 'edited' }),
    'echo 1 > dir/b.txt; git add -A; echo 2 > dir/b.txt',
    'git commit -qam all',
  ]);
  expect(summary).toMatch(/2 files.*1 commit/);
  expect(summary + (await box.rewind())).not.toContain('staged');
  expect(box.read('a.txt')).toBe('staged\n');
});

test.for([
  ['a submodule', SUBMODULE],
  ['a nested repository', 'git clone -q . sub; echo sub > .git/info/exclude'],
  ['a worktree', 'git worktree add -q sub; echo sub > .git/info/exclude'],
])('what git did in %s is counted alike, and comes back', async ([, setUp]) => {
  const box = await prepared(`${setUp}; cd sub; git branch spare; echo 2 > a.txt; git stash -qm kept`);
  const before = [box.state(), box.state('sub')];
  const commit = 'git commit -q --allow-empty -m x';
  const summary = await box.turn([`${commit}; cd sub; ${commit}; git branch -D spare`, `${commit}; git stash drop`]);
  expect(summary).toMatch(/3 commits, dropped branch spare.*dropped stash/);
  expect(await box.rewind()).toMatch(/^Git made 1 commit[^]*^In sub: Git made 2 commits/m);
  expect([box.state(), box.state('sub')]).toEqual(before);
});

test('the preview counts the commits on another branch and in a new repository too', async () => {
  const box = await prepared('git branch other');
  const commit = 'git commit -q --allow-empty -m x';
  const summary = await box.turn([
    `git switch -q other; ${commit}; git switch -q -; git init -q new; cd new; ${commit}`,
  ]);
  expect(summary).toContain('2 commits');
  expect(await box.rewind()).toMatch(/^Git made 1 commit[^]*^In new: Git made 1 commit/m);
});

test.for([
  ['git branch -m main new'],
  ['git branch -m one', 'git commit -q --allow-empty -m x', 'git branch -m main/two'],
  ['git branch -M other'],
  ['git branch -M same'],
  ['git branch -m new', 'git switch -q other'],
])('the printed commands take back %s', async (commands) => {
  const box = await prepared(
    'git branch other; git commit -q --allow-empty -m two; git branch same; git branch up; git branch -qu up',
  );
  const before = box.state();
  await box.turn(commands);
  expect(await box.rewind()).toContain('Git renamed main to');
  expect(box.state()).toBe(before);
});

test.for(['', 'git commit -q --allow-empty -m mine'])(
  'the branch that the turn began on comes back: %s',
  async (later) => {
    const box = await prepared('git branch other; git commit -q --allow-empty -m two');
    const before = box.git('rev-parse', 'main');
    await box.turn(['git switch -q other; git branch -D main']);
    box.sh(later || 'true');
    expect(await box.rewind()).toContain('Git dropped branch main');
    expect(box.git('rev-parse', 'main')).toBe(before);
  },
);

test('dropped stashes come back with their names', async () => {
  const box = await prepared('echo 2 > a.txt; git stash -q; echo 3 > a.txt');
  box.git('stash', '-m', 'it\'s "$(echo x)" `echo y` é');
  const before = box.state();
  await box.turn(['git stash clear']);
  await box.rewind();
  expect(box.state()).toBe(before);
});

test.for([
  'git worktree remove deep/inner',
  'git -C dir worktree remove --force ../deep/inner/',
  'echo "git worktree remove -f inner" | sh',
  'git submodule update',
  'git submodule --quiet deinit -f sub',
  'git submodule add ./.git more',
])('%s changes nothing, and the model is told to ask', async (command) => {
  const box = await prepared(
    `${SUBMODULE}; git worktree add -q deep/inner; git submodule -q add "$PWD/../lib" empty; git commit -qm empty`,
  );
  for (const path of ['empty', '.git/modules/empty']) rmSync(box.path(path), { recursive: true });
  const files = () => box.sh('find . -type f | sort');
  const before = files();
  expect(await box.auto([command])).toEqual([expect.stringMatching(/changed nothing[^]*dangerouslyDisableSandbox/)]);
  expect(files()).toBe(before);
});

test('the same commands run where nothing is in their way', async () => {
  const box = await prepared('git worktree add -q inner');
  const results = await box.auto([
    'git submodule update --init && git worktree add -q brief && git worktree remove brief && echo done',
    '(git init -q new && cd new && git submodule -q add "$PWD/.." sub && git submodule update && ls sub)',
  ]);
  expect(results).toEqual(['done', 'a.txt\ndir']);
});

test('what the user has staged since the turn outlasts the way back', async () => {
  const box = await prepared('true');
  await box.turn(['echo 2 > a.txt; git commit -qam two']);
  box.sh('echo staged > dir/b.txt; git add -A; echo later > dir/b.txt');
  await box.rewind();
  expect(box.sh('git show :dir/b.txt; git log --format=%s')).toBe('staged\nfirst\n');
});

test('a way back that another branch blocks changes nothing', async () => {
  const box = await prepared('git checkout -qb feat/x');
  await box.turn(['git checkout -q main; git branch -D feat/x; git checkout -qb feat']);
  await expect(box.rewind()).rejects.toThrow("'refs/heads/feat' exists");
  expect(box.sh('git branch --show-current')).toBe('feat\n');
});
