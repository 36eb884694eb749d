import { execSync } from 'node:child_process';
import { rmSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { openTerminal } from '../support/terminal.ts';
import { bash } from '../tools/support.ts';
import { AUTO, confined, SETTINGS, test } from './support.ts';

const OLD = { '.vscode/settings.json': 'old\n', '.mcp.json': '{}\n', 'denied.txt': 'old\n', 'gone.txt': 'gone\n' };
const BRANCHES = {
  changed: { '.vscode/settings.json': 'new\n', 'denied.txt': 'new\n' },
  added: { '.claude/commands/a.md': 'new\n', 'deep/er/.npmrc': 'new\n', '.vscode/tasks.json': 'new\n' },
  removed: { '.mcp.json': undefined, '.vscode/settings.json': undefined },
};

/** Each branch also changes, adds and removes an ordinary file. */
async function branched() {
  const box = await confined({ ...OLD, 'b.txt': '', [SETTINGS]: { permissions: { deny: ['Edit(denied.txt)'] } } });
  for (const [name, files] of Object.entries(BRANCHES)) {
    box.git('checkout', '-qb', name, 'main');
    for (const [path, text] of Object.entries({
      ...files,
      'a.txt': 'two\n',
      'new/n.txt': 'n\n',
      'gone.txt': undefined,
    }))
      if (text) box.write({ [path]: text });
      else rmSync(box.path(path));
    box.git('add', '-A');
    box.git('commit', '-qm', name);
  }
  box.git('checkout', '-q', 'main');
  const contents = (paths) =>
    Object.fromEntries(paths.map((path) => [path, box.exists(path) ? box.read(path) : undefined]));
  const isClean = () => {
    expect(box.git('ls-files', '-v')).not.toMatch(/^[^H]/m);
    expect(box.git('status', '--short', '--ignored')).toBe('');
  };
  return { ...box, contents, isClean };
}

test.for(Object.entries(BRANCHES))(
  'unasked, files that a checkout has %s are named, and no commit has them',
  async ([name, files]) => {
    const box = await branched();
    const [paths, before] = [Object.keys(files), box.contents(Object.keys(files))];
    const [result] = await box.auto([
      `sh -c 'git checkout -q ${name}' 2>/dev/null`,
      'echo 1 >> b.txt; git commit -qam one',
    ]);
    expect(/\[Stale: (.*?)\. The/.exec(result)[1].split(', ').sort()).toEqual(paths.toSorted());
    expect(result).not.toMatch(/took away|blocked a write/);
    await box.auto(['echo 2 >> b.txt; git add -A; git commit -qm two']);
    box.git('commit', '-qam', 'by hand', '--allow-empty');
    expect([box.git('diff', '--name-only', 'HEAD~3', 'HEAD'), box.contents(paths)]).toEqual(['b.txt\n', before]);

    const [back] = await box.auto(['git checkout -q main']);
    expect([box.git('branch', '--show-current'), back]).toEqual(['main\n', expect.not.stringContaining('Stale')]);
    box.isClean();

    await box.auto([`git checkout -q ${name}`]);
    await box.run(['-c', '-p', '/sandbox restore .', ...AUTO]);
    expect(box.contents(paths)).toEqual(files);
    box.isClean();
  },
);

test('one question finishes a checkout, and a no keeps the files', async () => {
  const box = await branched();
  box.api.script(
    [bash('git checkout -q added'), bash('echo 1 > /tmp/x')],
    'First.',
    [bash('git checkout -q changed')],
    'Second.',
  );
  const terminal = openTerminal(box, [], { auto: true, columns: 200, rows: 60 });
  await terminal.ready();
  await terminal.submit('switch');
  await terminal.answer(/Let git change .claude\/commands\/a.md[^]*\+ ?new/, '1');
  await terminal.waitFor('First.');
  expect(box.contents(Object.keys(BRANCHES.added))).toEqual(BRANCHES.added);
  box.isClean();
  await terminal.submit('again');
  await terminal.answer(/Let git change.*denied.txt/, '2');
  await terminal.waitFor(/Stale[^]*Second./);
  expect(box.read('denied.txt')).toBe('old\n');
});

test.for([
  'git merge changed',
  'git pull -q . changed',
  'git cherry-pick changed',
  'git reset --hard changed',
  'git commit -q --allow-empty -m x; git merge changed',
  'git commit -q --allow-empty -m x; git rebase changed',
])('what %s leaves halfway is taken back', async (command) => {
  const box = await branched();
  const [result] = await box.auto([`echo mine > mine.txt; ${command}`]);
  expect(result).toMatch(
    /stopped, since the sandbox protects .vscode\/settings.json.*put back.*dangerouslyDisableSandbox/,
  );
  expect([box.git('status', '--short'), box.read('.vscode/settings.json')]).toEqual(['?? mine.txt\n', 'old\n']);
});

test.for(['git merge removed', 'git rebase removed', 'git reset --hard removed', 'git checkout changed -- .'])(
  '%s names its stale files',
  async (command) => {
    const box = await branched();
    expect(await box.auto([command, 'git diff --stat; git ls-files -o --exclude-standard'])).toEqual([
      expect.stringContaining('[Stale: '),
      '(no output)',
    ]);
  },
);

test("the user's own changes to a protected file are not taken for stale", async () => {
  const box = await branched();
  box.write({ '.vscode/settings.json': 'mine\n' });
  const results = await box.auto(['git checkout .', 'git add -A', 'git reset -q', 'git checkout .', 'git stash -q']);
  expect(results.join()).not.toContain('Stale');
  expect(box.git('status', '--short')).toBe(' M .vscode/settings.json\n');
});

test('a stash that cannot be made whole or applied loses nothing', async () => {
  const box = await branched();
  box.write({ '.vscode/settings.json': 'mine\n', 'a.txt': 'mine\n' });
  box.git('stash', '-q');
  expect(await box.auto(['git stash pop'])).toEqual([expect.stringContaining('git stash stopped')]);
  expect(box.git('status', '--short')).toBe('');
  box.git('stash', 'pop', '-q');
  box.write({ 'untracked.txt': 'mine\n' });
  rmSync(box.path('gone.txt'));
  const status = box.git('status', '--short');
  for (const command of ['git stash -u', 'git stash; git stash pop']) {
    expect(await box.auto([command])).toEqual([expect.stringMatching(/git stash stopped.*put back/)]);
    expect([box.git('status', '--short'), box.read('a.txt')]).toEqual([status, 'mine\n']);
  }
});

test.for([
  'git merge changed',
  'git rebase --autostash changed',
  'git stash -u; git merge changed; git stash pop',
  'git stash -u; git stash pop; git merge changed',
])('uncommitted work outlasts %s', async (command) => {
  const box = await branched();
  box.git('commit', '-q', '--allow-empty', '-m', 'x');
  box.write({ 'b.txt': 'mine\n', 'untracked.txt': 'mine\n' });
  expect(await box.auto([command])).toEqual([expect.stringContaining('stopped, since')]);
  expect(['b.txt', 'untracked.txt'].map(box.read)).toEqual(['mine\n', 'mine\n']);
});

test('a stopped merge leaves the untracked files that a stash has brought back, however recently', async () => {
  const box = await branched();
  box.git('commit', '-q', '--allow-empty', '-m', 'x');
  box.write({ 'b.txt': 'mine\n', 'untracked.txt': 'mine\n' });
  // The hook gives the file a time within the merge, as a coarse clock can.
  const hook = "echo 'touch -c untracked.txt' > /tmp/reference-transaction; chmod +x /tmp/reference-transaction";
  await box.auto([`${hook}; git stash -u; git stash pop; git -c core.hooksPath=/tmp merge changed`]);
  expect(['b.txt', 'untracked.txt'].map(box.read)).toEqual(['mine\n', 'mine\n']);
});

test.for([
  'git rebase --autostash ahead',
  'git -c rebase.backend=apply rebase --autostash ahead',
  'git merge --autostash ahead',
  'git stash store $(git stash create) && git checkout -- b.txt && git reset --hard',
])('uncommitted work beside a changed protected file outlasts %s', async (command) => {
  const box = await branched();
  box.git('branch', 'ahead', box.git('commit-tree', '-p', 'HEAD', '-m', 'x', 'HEAD^{tree}').trim());
  box.write({ 'b.txt': 'staged\n', 'added.txt': 'staged\n' });
  box.git('add', '.');
  box.write({ 'b.txt': 'staged\nunstaged\n', 'a.txt': 'mine\n', '.vscode/settings.json': 'mine\n' });
  const before = [box.git('status'), box.git('diff')];
  expect(await box.auto([command])).toEqual([expect.stringMatching(/stopped, since.*put back/)]);
  expect([box.git('status'), box.git('diff')]).toEqual(before);
});

test.for(['', 'git commit -q --allow-empty -m x; '])(
  'a merge that stops after its autostash leaves the files as they were: %j',
  async (before) => {
    const box = await branched();
    box.write({ 'b.txt': 'mine\n' });
    const [result] = await box.auto([`${before}git merge --autostash changed`]);
    expect([result, box.read('b.txt')]).toEqual([expect.stringMatching(/stopped, since.*put back/), 'mine\n']);
    expect(box.git('status', '--short')).toBe(' M b.txt\n');
  },
);

test.for([
  ['changed', 'git checkout -q changed && echo 1 > b.txt && git commit -qam x'],
  ['changed', 'git switch -qc x changed && echo 1 > b.txt && git commit -qm x .'],
  ['changed', '/usr/bin/git -C . co changed; echo 1 > b.txt; /usr/bin/git commit -qam x'],
  ['changed', 'git switch-and-commit'],
  ['removed', 'git checkout -q removed && echo 1 > b.txt && git add -A && git commit -qm x'],
  ['removed', 'git merge -q removed && echo 1 > b.txt && git add . && git commit -qm x'],
  [
    'removed',
    "echo 1 > b.txt; git commit -qam x; git rebase -q removed --exec 'git add -A; git commit -q --amend -m x'",
  ],
  ['added', 'git checkout -q added && sleep 0.6 && echo 1 > b.txt && git commit -qam x'],
  ['main', 'git merge changed; echo 1 > b.txt; git add -A; git commit -qm x'],
])('a commit in the same command keeps what %s has: %s', async ([branch, command]) => {
  const box = await branched();
  box.git('config', 'alias.co', 'checkout');
  box.git('config', 'alias.switch-and-commit', '!git switch changed && echo 1 > b.txt && git commit -am x');
  const [base, before] = [box.git('rev-parse', branch).trim(), box.contents(Object.keys(BRANCHES[branch] ?? {}))];
  const [result] = await box.auto([command]);
  expect(box.git('diff', '--name-only', base, 'HEAD')).toBe('b.txt\n');
  expect(result).toMatch(branch === 'main' ? 'git merge stopped' : '[Stale: ');
  expect(result).not.toMatch(/old content|took away/);
  expect([box.git('status', '--short'), box.contents(Object.keys(before))]).toEqual(['', before]);
});

test('neither does a commit beside a running command, nor one by hand that names the folder', async () => {
  const box = await branched();
  await box.auto([
    bash('git checkout -q changed; touch /tmp/switched; sleep 60', { run_in_background: true }),
    'until [ -e /tmp/switched ]; do sleep 0.05; done; echo 1 > b.txt; git commit -qam x',
  ]);
  box.write({ 'b.txt': '2' });
  box.git('commit', '-qm', 'by hand', '.');
  expect(box.git('diff', '--name-only', 'HEAD~2', 'HEAD')).toBe('b.txt\n');
});

test('a file that git has removed stays out of commits although .gitignore lets it in', async () => {
  const box = await branched();
  box.write({ '.gitignore': '.gitignore\n!.vscode/settings.json\n' });
  const commit = (text) => `echo ${text} > b.txt && git add -A && git commit -qm x`;
  await box.auto([`git checkout -q removed && ${commit(1)}`, commit(2)]);
  expect(box.git('diff', '--name-only', 'HEAD~2', 'HEAD')).toBe('b.txt\n');
});

test('a commit by a git that cannot pause is pointed out', async () => {
  const box = await branched();
  const [result] = await box.auto(['GIT_TRACE2_PARENT_NAME=commit git checkout -q changed; git commit -qam x']);
  expect(result).toMatch(/kept git from changing .vscode\/settings.json.*old content/);
});

test('the way back from a stale file is open, and a commit there keeps that branch whole', async () => {
  const box = await branched();
  const back = 'git reset -q && git checkout -q main && echo 1 > b.txt && git commit -qam x && cat denied.txt';
  const [, result] = await box.auto(['git checkout -q changed', back]);
  expect([result, box.git('diff', '--name-only', 'main~', 'main')]).toEqual([
    expect.stringMatching(/^old$/m),
    'b.txt\n',
  ]);
  box.isClean();
});

test('a change that the command has committed does not follow it to another branch', async () => {
  const box = await branched();
  box.write({ '.mcp.json': '{ }' });
  await box.auto(['git switch -qc x; git commit -qam x; git switch -q main; echo 1 > b.txt; git commit -qam y']);
  expect(box.git('diff', '--name-only', 'main~', 'main')).toBe('b.txt\n');
});

test('git behaves as ever under its other names, and gets its input, variables and signals', async () => {
  const box = await branched();
  const results = await box.auto([
    'git-upload-pack --advertise-refs . | grep -ac refs/heads/; git clone -q file://$PWD /tmp/clone; ls /tmp/clone/a.txt',
    'echo new > a.txt; echo a.txt | git checkout -q --pathspec-from-file=-; cat a.txt; git switch none 2>&-; echo $?',
    "name=1 word=2 git -c 'alias.say=!echo $name $word' say; env -i /usr/bin/git switch -q main; echo $?",
    'sleep 5 | git cat-file --batch & sleep 0.5; cat /proc/$!/comm; kill $! %1',
  ]);
  expect(results).toEqual(['5\n/tmp/clone/a.txt', 'one\n128', '1 2\n0', expect.stringMatching(/^git\b/)]);
});

test('a link that git checks out shows commands no hidden file', async () => {
  const box = await confined({ '.mcp.json': '{}', '~/.ssh/key': 'hush' });
  box.git('checkout', '-qb', 'link');
  rmSync(box.path('.mcp.json'));
  symlinkSync(box.path('~/.ssh/key'), box.path('.mcp.json'));
  box.git('commit', '-qam', 'link');
  box.git('checkout', '-q', 'main');
  expect(await box.auto(['git checkout -q link', 'cat .mcp.json'])).toEqual([expect.stringContaining('Stale'), '{}']);
});

test('an abort that stops keeps the autostash, and does not claim that all was put back', async () => {
  const box = await branched();
  box.write({ 'a.txt': 'three\n' });
  box.git('commit', '-qam', 'x');
  box.write({ 'b.txt': 'mine\n' });
  expect(() => box.git('merge', '--autostash', 'changed')).toThrow();
  expect(await box.auto(['git merge --abort'])).toEqual([expect.stringMatching(/stopped, since.*halfway/)]);
  expect(box.read('a.txt')).toContain('<<<<<<<');
  box.git('merge', '--abort');
  expect(box.read('b.txt')).toBe('mine\n');
});

test('a reset that stops tells of the changes that it has discarded', async () => {
  const box = await branched();
  box.write({ 'b.txt': 'mine\n', '.vscode/settings.json': 'mine\n' });
  expect(await box.auto(['git reset --hard'])).toEqual([expect.stringMatching(/stopped, since.*changes are gone/)]);
});

test("after a rewind's way back, git sees the user's edits to a file that was stale", async () => {
  const box = await branched();
  await box.auto(['git checkout -q changed']);
  const { stdout } = await box.run(['rewind', '--yes']);
  execSync(/afterwards: `(.*)`/.exec(stdout)[1], { cwd: box.project, env: box.env });
  box.isClean();
});
