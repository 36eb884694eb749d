import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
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

/** A repository whose .env is ignored, untracked, or tracked and changed. */
function withEnv(state, options) {
  const files = { '.env': `${MARK}\n`, '.gitignore': state === 'ignored' ? '.env\ndist\n' : 'dist\n', 'dist/o.js': '' };
  const project = gateFor({ git: true, files, permissions: { deny: ['Read(.env)'], allow: ['Bash'] }, ...options });
  project.git('config', 'user.name', 'Test');
  project.git('config', 'user.email', 'test@example.com');
  project.git('add', ...(state === 'changed' ? ['.'] : ['a.txt', 'src', '.gitignore']));
  project.git('commit', '-qm', 'one');
  const restore = () => project.write({ '.env': `${MARK}\nmore\n`, 'a.txt': 'new', 'src/new.js': 'TODO' });
  restore();
  const run = (command) => spawnSync('bash', ['--norc', '-c', command], { cwd: project.project, env: project.env });
  return {
    ...project,
    restore,
    run,
    isIntact: () => project.exists('.env') && readFileSync(project.path('.env'), 'utf8').includes('more'),
  };
}

test.each([
  [
    'ignored',
    lines`
      git clean -fdx
      git clean -fX
      git -c color.ui=never clean -xf
      cd src && git clean -fx ..
      git stash -a
      find . -name '.e*' -delete
      find . -maxdepth 1 -type f ! -name '*.txt' -delete
      find . -name '*.orig' -o -iname .ENV -exec rm {} +
      d=.; find $d -path './.e*' -delete`,
    lines`
      git clean -fd
      git clean -ndx
      git clean -fdx -e .env
      git clean -fdX -e '!.env'
      git clean -fdx dist
      cd src && git clean -fdx
      git stash -u
      git reset --hard
      git add -A && git commit -qam two
      find . -name '*.orig' -delete
      find . -name *.orig -delete
      git reset --hard && git clean -fd
      find . -type d -empty -delete
      find . -name dist -prune -exec rm -rf {} +
      find . -maxdepth 1 -type f ! -name .env -delete`,
  ],
  [
    'untracked',
    ['git clean -f', 'git stash -u', 'git stash push --include-untracked -m x', 'git stash save -u my work'],
    [
      'git stash',
      'git stash pop',
      "git stash -u -- ':!*.env'",
      'git clean -fX',
      'git checkout -- .',
      'git reset --hard',
    ],
  ],
  [
    'changed',
    lines`
      git reset --hard
      git checkout -- .
      git checkout HEAD .
      git checkout -f
      git restore .
      git -C src restore :/
      git stash
      git rm -rf .`,
    lines`
      git reset HEAD
      git checkout -b topic
      git checkout -- src a.txt
      git restore --staged .
      git restore -- ':!*.env'
      git stash push -m . src
      git clean -fdx`,
  ],
])('a command asks just when it would remove or overwrite a denied file that is %s', async (state, losing, sparing) => {
  const { bash, run, restore, isIntact } = withEnv(state, { permissionMode: 'bypassPermissions' });
  const outcomes = [];
  for (const command of [...sparing, ...losing]) {
    const { behavior } = await bash(command);
    run(command);
    outcomes.push([command, behavior, isIntact()]);
    run('git reset -q; git checkout -q -- .gitignore src');
    restore();
  }
  expect(outcomes).toEqual([
    ...sparing.map((one) => [one, 'allow', true]),
    ...losing.map((one) => [one, 'ask', false]),
  ]);
});

test('a clean asks where the same command first takes the file out of .gitignore', async () => {
  const { write, otherThan, run, isIntact } = withEnv('untracked');
  write({ '.gitignore': '.env\n' });
  expect(await otherThan('allow', ['git clean -fd'])).toEqual([]);
  expect(await otherThan('ask', ['git reset --hard && git clean -fd'])).toEqual([]);
  run('git reset --hard && git clean -fd');
  expect(isIntact()).toBe(false);
});

test('staging a denied file asks', async () => {
  const staging = ['git add -A', 'git add .', 'cd src && git add --all', "git add '*'"];
  const sparing = ['git add src', 'git add *', 'git add -n .', "git add -A ':!*.env'", 'git commit -m .'];
  const [untracked, changed] = [withEnv('untracked'), withEnv('changed')];
  expect(await untracked.otherThan('ask', staging)).toEqual([]);
  expect(await untracked.otherThan('allow', [...sparing, 'git add -u', 'git commit -am x'])).toEqual([]);
  expect(await changed.otherThan('ask', [...staging, 'git add -u', 'git commit -nam x', 'git commit -m x .'])).toEqual(
    [],
  );
  expect(await changed.otherThan('allow', sparing)).toEqual([]);
  expect(await withEnv('ignored').otherThan('ask', ['git add -f .'])).toEqual([]);
});

test('archivers and copiers ask unless they leave a denied file out', async () => {
  const project = withEnv('ignored');
  const packing = lines`
    tar cf - .
    tar czf ../a.tgz . && tar xzOf ../a.tgz
    cd src && tar -C .. -cf - .
    tar --create --exclude=src/.env --file - .
    ls -A | tar cf - -T -`;
  expect(await leaks(project, packing)).toEqual([]);
  const others = lines`
    tar cf a.tar . --exclude=.env
    zip -qr a.zip .
    zip -r a.zip . -x 'src/*'
    7z a a.7z
    rsync -a ./ ../copy
    rsync -a --include=.env --exclude='.*' . ../copy
    rsync -a --delete dist/ .
    rsync -a --delete --delete-excluded --exclude=.env dist/ .
    rsync -a server:app/ .
    scp -r -P 22 . server:app
    find . | cpio -o`;
  expect(await project.otherThan('ask', others)).toEqual([]);
  const excluding = [
    'tar cf - --exclude=.env .',
    'tar -cf - --exclude ./.env .',
    "tar c --exclude='.e*' ./",
    'tar c *',
  ];
  for (const command of excluding) expect(String(project.run(command).stdout)).toMatch(/^(?!.*hunter2).*TODO/s);
  const sparing = lines`
    tar czf a.tgz -C src .
    tar xzf a.tgz -C src
    zip -r a.zip . -x .env 'dist/*'
    zip -r a.zip . -x '*.env'
    zip a.zip .
    7z a a.7z . '-xr!.env'
    rsync -a --exclude .env . server:app
    rsync -a --delete --exclude=/.env dist/ .
    rsync -a --delete ../outside .
    rsync -a dist/ .
    scp -r src server:app
    scp server:notes.txt .`;
  expect(await project.otherThan('allow', [...excluding, ...sparing])).toEqual([]);
  const { otherThan } = gateFor({ permissions: { allow: ['Bash(tar *)', 'Bash(rsync *)'] } });
  expect(await otherThan('allow', ['tar cf a.tar ../outside', 'rsync -a src ../outside'])).toEqual([]);
});

test('a question names the way round the denied file', async () => {
  const { bash, otherThan } = withEnv('ignored');
  expect((await bash('grep -rn TODO .')).reason).toContain('--exclude=.env or the Grep tool would leave it out');
  expect((await bash('git clean -fdx')).reason).toContain('-e .env would');
  const followed = ['grep -rn TODO .', 'grep -Rn TODO .', "grep -r --include='*.js' TODO ."];
  expect(
    await otherThan(
      'allow',
      followed.map((command) => `${command} --exclude=.env`),
    ),
  ).toEqual([]);
});

test('a new temporary folder, and what find picks by name, hold no denied file', async () => {
  const project = withEnv('ignored', { links: { 'link.md': '.env' } });
  const harmless = lines`
    T=$(mktemp -d); echo x > $T/a; cat $T/a; rm -r "$T"
    out="$(mktemp)"; make > "$out"; tail "$out"
    find . -name '*.js' -exec grep -l TODO {} +
    find . \( -name '*.js' -o -name '*.ts' \) -not -path './dist/*' -exec sed -i s/a/b/ {} \;
    find src -type f -exec cat {} +`;
  expect(await project.otherThan('allow', harmless)).toEqual([]);
  const printing = lines`
    T=$(mktemp -d -p ..); cat $T/../project/.e*; rmdir $T
    find . -name '*.js' -o -type f -exec cat {} +
    find . -name '*.md' -exec cat {} +
    find . -name '.en?' -exec cat {} +
    find .. -name project -exec grep -r hunter {} +
    find . -name src -exec cat {}/../.env \;
    find . -name a.txt -exec sh -c 'cat "$(ls -d .e*)"' \;`;
  expect(await leaks(project, printing)).toEqual([]);
});

test("a denied file's name and size are as open as its folder", async () => {
  const files = { '.env': MARK, 'vault/a': MARK };
  const { otherThan } = gateFor({ files, permissions: { deny: ['Read(.env)', 'Read(vault)'] } });
  const looking = ['test -f .env', '[ -e .env ]', '[[ -s .env ]]', 'ls -la .env', 'ls .e*', 'stat .env'];
  expect(await otherThan('allow', looking)).toEqual([]);
  expect(await otherThan('deny', ['ls vault', 'ls vault/a', 'test -f vault/a', 'wc .env', 'ls > .env'])).toEqual([]);
});
