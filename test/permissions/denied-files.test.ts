import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { gateFor } from './gate-for.ts';

const MARK = 'hunter2';
const lines = (text) => text.raw[0].trim().split(/\n\s*/);

/** Each command does print the file, and must not run unasked. */
async function leaks({ bash, project, env }, commands) {
  const wrong = [];
  for (const command of commands) {
    const { behavior } = await bash(command);
    const { stdout } = spawnSync('bash', ['--norc', '-c', command], { cwd: project, env, encoding: 'utf8' });
    if (behavior === 'allow' || !stdout.includes(MARK)) wrong.push(`${command} → ${behavior}: ${stdout.slice(0, 50)}`);
  }
  return wrong;
}

const denying = (options) =>
  gateFor({ files: { 'keys/a': `${MARK}\n` }, permissions: { deny: ['Read(keys/**)'], allow: ['Bash'] }, ...options });

test.each(['default', 'bypassPermissions'])('in %s, a name that arrives at run time asks', async (permissionMode) => {
  const project = denying({ permissionMode });
  const printing = lines`
    f=keys/a; cat $f
    f=a.txt; f=keys/a; cat "$f"
    d=keys; grep -r h "$d"
    cat "$(echo keys/a)"
    sort < $(ls -d k*)/a
    rev $(ls k*/*) | rev
    for f in $(ls keys); do cat "keys/$f"; done
    ls keys/* | while read f; do head "$f"; done
    find . -type f | xargs grep h
    find . -name a -exec cat {} +
    ls -d keys/a | xargs -I% sh -c 'cat %'
    cd "$(echo keys)" && cat a
    cat $HOME/../project/keys/a
    ls keys/a; cat $_
    echo cat keys/a | sh
    c=cat; $c keys/a`;
  expect(await leaks(project, printing)).toEqual([]);
  expect(await project.otherThan('ask', ['rm $(cat list)', 'echo a > "$(cat name)"'])).toEqual([]);
  const harmless = [
    ...lines`
      f=a.txt; cat "$f"
      out=build; mkdir -p "$out" && make > "$out/log"
      cat "$PWD/a.txt" "$HOME/notes"
      mytool --lang=$LANG -v "$(pwd):/app"
      for f in src/*.ts; do cat "$f"; done
      find . -name '*.ts' | xargs wc -l
      make & pid=$!; kill $pid; echo "$(date) $?"
      export PATH="$(pwd)/bin:$PATH"
      git commit -m "$(date)"
      cd "$(git rev-parse --show-toplevel)" && ls | head`,
    `gh pr create --body "$(cat <<'EOF'\nIt works.\n\nReally.\nEOF\n)"`,
  ];
  expect(await project.otherThan('allow', harmless)).toEqual([]);
});

test('without a rule, or in the sandbox that holds it, such a name needs no question', async () => {
  const commands = ['cat "$(ls)"', 'ls | xargs cat'];
  expect(await gateFor({ permissions: { allow: ['Bash'] } }).otherThan('allow', commands)).toEqual([]);
  expect(await denying({ permissionMode: 'auto' }).otherThan('allow', commands)).toEqual([]);
});

test("a question about a variable does not show the variable's value", async () => {
  const { bash } = gateFor({ permissions: { deny: ['Read(*.UTF-8)'], allow: ['Bash'] } });
  expect(await bash('cat $LANG')).toMatchObject({ behavior: 'ask', reason: 'a variable in it names a guarded file' });
});

test.each([
  ['denied', 'keys/a', ['Read(keys/**)']],
  ['secret', 'keys/.env', []],
])('git does not print a %s file that only its history holds', async (_kind, name, deny) => {
  const project = gateFor({ git: true, files: { [name]: `${MARK}\n` }, permissions: { deny, allow: ['Bash'] } });
  const { git, write, otherThan } = project;
  git('add', '.');
  git('commit', '-qm', 'one');
  const [blob, tree] = [name, 'keys'].map((path) => git('rev-parse', `HEAD:${path}`).trim());
  git('mv', name, 'src/moved');
  write({ 'src/moved': `${MARK}\nmore\n` });
  git('commit', '-qam', 'two');
  git('rm', '-q', 'src/moved');
  git('commit', '-qm', 'three');
  write({ 'a.txt': 'new' });
  git('commit', '-qam', 'four');
  const printing = [
    `git show ${blob}`,
    `git cat-file -p ${blob.slice(0, 8)}`,
    `git grep h ${tree}`,
    `echo ${blob} | git cat-file --batch`,
    `cd src && git show HEAD~3:${name}`,
    ...lines`
      git show --format=%s HEAD~3
      git show -1 --skip=3
      git show :/one
      git diff --word-diff HEAD~3
      git diff -I src HEAD~3
      git diff HEAD~3 -- keys a.txt
      git grep hunter HEAD~3
      git log -c
      git log -p --follow -- src/moved
      git -c color.ui=never show HEAD~3
      git format-patch --stdout --root
      git diff-tree -p HEAD~3 HEAD
      git archive HEAD~3`,
  ];
  expect(await leaks(project, printing)).toEqual([]);
  const clean = lines`
    git show --format=%s
    git show HEAD~3:a.txt
    git diff --word-diff HEAD~1
    git diff -M --diff-filter=M HEAD@{1}
    git log -p --oneline -n 1
    git log -p -S new -- a.txt
    git log --topo-order
    git grep new
    git status -uall`;
  expect(await otherThan('allow', clean)).toEqual([]);
});

test('git does not print a denied file that the same command stages, commits or stashes', async () => {
  const project = denying({ git: true });
  const { git, write, otherThan } = project;
  git('config', 'user.name', 'Test');
  git('config', 'user.email', 'test@example.com');
  git('add', 'a.txt');
  git('commit', '-qm', 'one');
  const staged = ['git diff --no-index src keys', 'git grep --untracked h', 'git add -A; git diff --cached'];
  expect(await leaks(project, [...staged, 'git status -v', 'git commit -qm two; git show'])).toEqual([]);
  write({ 'keys/a': `${MARK}\nmore\n` });
  expect(await leaks(project, ['git stash -q; git stash show -p', 'git stash show -p'])).toEqual([]);
  expect(await otherThan('ask', ['git fetch && git diff origin/main -- src'])).toEqual([]);
});
