import { execSync } from 'node:child_process';
import { once } from 'node:events';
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
  const turn = async (calls, cwd, ...flags) => {
    box.api.script(...calls.map((one) => (typeof one === 'string' ? bash(one) : one)), 'Done.');
    return (await box.run(['-p', 'go', ...AUTO, ...flags], { cwd })).stderr;
  };
  const rewind = async (cwd, ...flags) => {
    const { stdout } = await box.run(['rewind', '--yes', ...flags], { cwd });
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

test('the summary names no staged version that comes back with its file, or that the turn made', async () => {
  const box = await prepared('echo staged > a.txt; git add -A');
  const summary = await box.turn([
    call('Read', { file_path: box.path('a.txt') }),
    call('Write', { file_path: box.path('a.txt'), content: 'edited' }),
    'echo 1 > dir/b.txt; git add -A; echo 2 > dir/b.txt',
    'git commit -qam all',
  ]);
  expect(summary).toMatch(/2 files.*1 commit/);
  expect(summary).not.toContain('staged');
  expect(await box.rewind()).not.toMatch(/Only git|staged dir/);
  expect([box.read('a.txt'), box.sh('git status -s')]).toEqual(['staged\n', 'M  a.txt\n']);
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

test.for(['echo 1 > c.txt; git add c.txt; git commit -qm c', 'git reset -q --hard', 'git stash -q; git stash drop -q'])(
  'staged edits, renames and new files are staged again after %s',
  async (command) => {
    const box = await prepared('git mv dir/b.txt ./-b.txt; echo 2 > a.txt; echo new > "new one"; git add -A');
    const before = box.state();
    await box.turn([command]);
    await box.rewind();
    expect(box.state()).toBe(before);
  },
);

test.for(['true', 'git checkout -q --orphan fresh', 'echo mine > a.txt; git add a.txt'])(
  'what the turn staged is unstaged, after %s',
  async (setUp) => {
    const box = await prepared(setUp);
    const before = box.state();
    await box.turn(['echo bad > a.txt; touch "n*"; rm dir/b.txt; git add -A']);
    expect(await box.rewind()).toContain('Before you commit, unstage that');
    expect(box.state()).toBe(before);
  },
);

test.for(['true', 'git switch -qc two', 'git stash drop -q'])(
  'each of two rewinds in a row gives its own way back, also after %s',
  async (second) => {
    const box = await prepared('echo 0 > a.txt; git stash -q');
    const state = () => box.state().replace(/^.*refs\/heads\/two\n/m, '');
    const states = [state()];
    await box.turn(['echo 1 > a.txt; git commit -qam one']);
    states.push(state());
    await box.turn([`${second}; echo 2 > a.txt; git commit -qam two`], undefined, '-c');
    await box.rewind();
    expect(state()).toBe(states[1]);
    expect(await box.rewind()).toMatch(/^(?![^]*stash)[^]*^Git made 1 commit/m);
    expect(state()).toBe(states[0]);
  },
);

test.for([
  'echo 1 > a.txt; git commit -qam one',
  'git switch -q other; echo 1 > a.txt; git commit -qam one',
  'git switch -q other; echo 1 > a.txt; git commit -qam one; git switch -q main; echo 2 > a.txt',
])('an undo gives the way forward from the way back of %s', async (command) => {
  const box = await prepared('git branch other');
  await box.turn([command]);
  const after = box.state();
  await box.rewind();
  expect(box.state()).not.toBe(after);
  await box.rewind(undefined, '--undo');
  expect(box.state()).toBe(after);
});

test('an undo says nothing of git where the way back was not taken', async () => {
  const box = await prepared('true');
  await box.turn(['echo 1 > a.txt; git commit -qam one']);
  await box.run(['rewind', '--yes']);
  expect(await box.rewind(undefined, '--undo')).not.toMatch(/git/i);
});

test.for(['git stash pop -q', 'git branch -D other; git reset -q --hard'])(
  'the way back from %s is given after a kill too',
  async (command) => {
    const staged = 'echo staged > a.txt; git add a.txt; echo later > a.txt';
    const box = await prepared(`git branch other; echo kept > dir/b.txt; git stash -q; ${staged}`);
    const before = box.state();
    box.api.script(bash(`${command}; sleep 0.3; touch .git/ready; sleep 9`));
    const child = box.start(['-p', 'go', ...AUTO]);
    await expect.poll(() => box.exists('.git/ready'), { timeout: 20_000 }).toBe(true);
    child.kill('SIGKILL');
    await once(child, 'exit');
    expect(await box.rewind()).toContain('The turn was killed, so what follows may include');
    expect(box.state()).toBe(before);
  },
);

test('deleting a merged branch in the same command is no block', async () => {
  const box = await prepared('git switch -qc feat; echo 2 > a.txt; git commit -qam two; git switch -q main');
  const [result] = await box.auto(['git merge feat --no-edit && git branch -d feat']);
  expect(result).toMatch(/^(?![^]*dangerouslyDisableSandbox)[^]*Deleted branch feat/);
});

test('a stash that stops at an untracked protected file leaves the other files in place', async () => {
  const box = await prepared('mkdir .vscode; echo {} > .vscode/settings.json; echo 2 > a.txt; echo new > new.txt');
  const before = box.sh('git status -s');
  expect(await box.auto(['git stash -u'])).toEqual([expect.stringMatching(/git stash stopped.*put back/)]);
  expect(box.sh('git status -s')).toBe(before);
});

const HOTFIX = 'git commit -q --allow-empty -m hotfix';

test.for([
  ['git switch -qc new', `git switch -q main; ${HOTFIX}; git switch -q new`, ''],
  ['true', HOTFIX, 'git commit -q --allow-empty -m two'],
  ['git switch -q other', HOTFIX, 'git commit -q --allow-empty -m two'],
])("no way back from %s drops the user's own commit", async ([first, own, second]) => {
  const box = await prepared('git branch other');
  await box.turn([`${first}; git commit -q --allow-empty -m one`]);
  box.sh(own);
  if (second) {
    await box.turn([second], undefined, '-c');
    await box.run(['rewind', '--yes']);
  }
  await box.rewind();
  expect(box.sh('git log --branches --format=%s')).toContain('hotfix');
});

test.for(['git add -A', 'git commit -qam all'])('what the user has staged last outlasts %s', async (command) => {
  const box = await prepared('echo staged > a.txt; git add -A; echo later > a.txt');
  await box.turn([command]);
  box.sh('echo newest > a.txt; git add -A; echo trial > a.txt');
  expect(await box.rewind()).not.toContain('other file');
  expect(box.sh('git show :a.txt')).toBe('newest\n');
});

test('no way back ends a merge that the user has begun since', async () => {
  const box = await prepared('git switch -qc other; echo 2 > dir/b.txt; git commit -qam two; git switch -q main');
  await box.turn(['echo 1 > a.txt; git commit -qam one']);
  box.sh('git merge --no-commit other');
  expect(await box.rewind()).toContain('It has moved on since');
  expect(box.exists('.git/MERGE_HEAD')).toBe(true);
});

test('an undo does not stage again what the way back had staged', async () => {
  const box = await prepared(ONLY_STAGED);
  await box.turn(['echo 1 > c.txt; git add -A; git commit -qm all']);
  const after = box.state();
  await box.rewind();
  await box.rewind(undefined, '--undo');
  expect(box.state()).toBe(after);
});

const DIVERGED =
  'git switch -qc side; echo side > a.txt; git commit -qam side; git switch -q main; echo main > a.txt; git commit -qam main';

test.for(['merge', 'cherry-pick', 'rebase'])(
  'ending a stopped %s keeps what the user has staged',
  async (operation) => {
    const box = await prepared(DIVERGED);
    await box.turn([`git ${operation} side`]);
    box.sh('echo staged > dir/b.txt; git add dir; echo later > dir/b.txt');
    expect(await box.rewind()).toContain(`${operation} --quit`);
    expect(box.sh('git show :dir/b.txt; git status -sb')).toBe('staged\n## main\nMM dir/b.txt\n');
  },
);

test('no way back ends a rebase in which the user has committed', async () => {
  const box = await prepared(DIVERGED);
  await box.turn(['git rebase side']);
  box.sh('echo both > a.txt; git commit -qam mine');
  expect(await box.rewind()).toContain('with later commits on no branch yet');
  box.sh('git rebase --continue');
  expect(box.sh('git log main -1 --format=%s')).toBe('mine\n');
});

test("a commit during a command that asks for none is said to be perhaps the user's", async () => {
  const box = await prepared('true');
  const turn = box.turn(['git status; touch begun; until [ -e committed ]; do sleep 0.05; done']);
  await expect.poll(() => box.exists('begun'), { timeout: 20_000 }).toBe(true);
  box.sh(`${HOTFIX}; touch committed`);
  await turn;
  expect((await box.run(['rewind', '--yes'])).stdout).toMatch(/If that was you, do not run[^]*git reset/);
  await box.turn([HOTFIX]);
  expect(await box.rewind()).not.toContain('If that was you');
});

test('each of two undos gives the way forward to its own commit', async () => {
  const box = await prepared('true');
  await box.turn(['echo 1 > a.txt; git commit -qam one']);
  const first = box.state();
  await box.turn(['echo 2 > dir/b.txt; git commit -qam two'], undefined, '-c');
  const second = box.state();
  for (const _ of [1, 2]) await box.rewind();
  for (const state of [first, second]) {
    await box.rewind(undefined, '--undo');
    expect(box.state()).toBe(state);
  }
});

test('a rewind on a branch that has moved on says what committing its files would do', async () => {
  const box = await prepared(DIVERGED);
  await box.turn(['git switch -q side']);
  box.sh(HOTFIX);
  expect(await box.rewind()).toContain('committing them would revert it');
});
