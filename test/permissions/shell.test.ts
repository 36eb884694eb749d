import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';

import { trustsRepository } from '../../src/permissions/shell/repository.ts';
import { gateFor, gateOver, questionsFor } from './gate-for.ts';

const lines = (text) => text.raw[0].trim().split(/\n\s*/);
const BYPASS = { permissionMode: 'bypassPermissions' };

test('everyday reading commands run unasked and count as read-only', async () => {
  const { bash, otherThan, project } = gateFor({ git: true });
  const commands = [
    ...lines`
      ls -la
      command -v node
      cat a.txt | head -20 | wc -l
      grep -rn "two words" src --include="*.ts" 2>/dev/null | sort | uniq -c
      grep -r --include=*.ts b .
      rg -n 'a|b' -g '*.ts' src
      find . -name '*.ts' -not -path './node_modules/*' -type f
      sed -n '1,20p' a.txt
      sed -n '/^one/,/[a-z]o$/p;s|a|b|g' a.txt
      cd src && cat ../a.txt b.ts
      wc -l src/*.ts; echo "exit $?"
      cut -d / -f1 a.txt
      cat src/{b,c}.ts
      ls nothing 2>&1 || echo "none in $(pwd)"
      [ -f a.txt ] && cat < a.txt
      timeout 5 tail -n 3 a.txt
      LC_ALL=C sort a.txt
      diff -u a.txt src/b.ts
      jq -r '.scripts.env' package.json
      git status --short && git diff HEAD~1 -- src && git log --oneline -5
      git -C src --no-pager show HEAD:a.txt
      git branch -a; git remote -v; git stash list
      git status --porcelain=v1 -uall; git remote get-url origin; git config --get user.name; git reflog -10
      git symbolic-ref --short HEAD; git stash show -p; git cat-file -p HEAD; git log -L 1,5:a.txt
      grep -rn b --include=*.{ts,tsx} --exclude-dir={dist,out} .
      awk -F: 'NR>=10 && NR<=20 {print $1}' a.txt
      for file in src/*.ts a.txt; do echo "== $file"; head -5 "$file"; done
      [[ -f a.txt ]] && [ ! -d a.txt ] && xxd a.txt
      diff <(sort a.txt) <(sort src/b.ts)
      export CI=1; node -v; git --version; exit 0`,
    `cd ${project} && ls`,
  ];
  expect(await otherThan('allow', commands)).toEqual([]);
  for (const command of commands) expect((await bash(command)).readOnly, command).toBe(true);
});

test('what writes, executes, evaluates or cannot be parsed asks and is not read-only', async () => {
  const { bash, otherThan } = gateFor({ git: true, files: { '--output=x': '' } });
  const commands = [
    ...lines`
      touch y
      echo a > y
      echo a >& y
      { ls; } >> y
      cat <> y
      echo $(touch y)
      cat <(touch y)
      sort -o y a.txt
      sort -ro y a.txt
      sort --outp=y a.txt
      sort *
      uniq a.txt y
      sed -i s/a/b/ a.txt
      sed -n 'w y' a.txt
      sed 's/a/b/w y' a.txt
      sed 's/[/]/g;s/w y/' a.txt
      sed 1e\ ls a.txt
      find . -delete
      find . -name x -exec touch y \;
      rg --pre ./x a
      tree -o y
      tree -Lo 1 y
      echo < a.txt > /dev/stdin
      echo 1< a.txt > /dev/stdout
      git diff --output=y
      git -c core.pager=x log
      git branch new
      git tag v1
      git stash
      git log --format=%GK
      ./ls
      PATH=. ls
      PATH=.; ls
      for PATH in .; do ls; done
      ls() { touch y; }; ls
      eval ls
      x='a[$(touch y)]'; echo $((x))
      [[ 'a[$(touch y)]' -eq 0 ]]
      printf -v 'a[$(touch y)0]' x
      test -v 'a[$(touch y)]'
      echo $TOKEN
      jq -n env
      cat $FILE
      ls | xargs cat
      ls | sh
      echo "open
      rm /dev/null
      x=$TOKEN; echo $x
      for x in $TOKEN; do echo $x; done
      case $TOKEN in a*) echo a;; esac
      case a in $TOKEN) echo a;; esac
      for f in -oy; do sort $f a.txt; done
      for f in src/*; do cat $f; done
      awk '{print > "y"}' a.txt
      awk 'BEGIN {system("ls")}'
      awk -f a.txt
      xxd a.txt y
      xxd a.txt --
      export PATH=.
      git config user.name x
      git config user.name --get
      git config user.*
      git config --list
      git symbolic-ref HEAD refs/heads/x
      git reflog expire
      git remote add a b
      date -s tomorrow`,
    'echo ${u#$(touch y)}',
    'echo ${x@P}',
    'echo `touch y`',
    'cat <<EOF\n`touch y`\nEOF',
    'cat <<EOF\n$TOKEN\nEOF',
    'ls\ntouch y',
    `${'nice '.repeat(10_000)}ls`,
    `echo ${'$('.repeat(5000)}ls${')'.repeat(5000)}`,
  ];
  expect(await otherThan('ask', commands)).toEqual([]);
  for (const command of commands) expect((await bash(command)).readOnly, command).toBe(false);
});

test('reading commands stay inside the working folders', async () => {
  const { otherThan } = gateFor({ git: true, links: { out: '../outside', 'src/far.ts': '../../outside/far.txt' } });
  const commands = lines`
    cat ../outside/far.txt
    cat out/far.txt
    cat out/../outside/far.txt
    cat src/*.ts
    cat o*/*
    cat ~/notes
    cat ~root/notes
    cat < ../outside/far.txt
    cd .. && ls
    cd; ls
    cd nowhere; cat ../a.txt
    true || cd src && cat ../a.txt
    grep -f ../outside/far.txt a.txt
    grep -e x ../outside/far.txt
    grep -R far .
    diff src .
    find .. -name x
    find -L . -name x
    echo ../*
    git diff ../outside/far.txt a.txt
    git diff -S ../outside/*
    for f in ../*; do echo $f; done
    echo $(echo '../*')
    x='../*'; echo $x
    for f in a.txt; do f=../outside/far.txt; cat "$f"; done
    for c in cd; do $c src; done; cat far.ts
    [[ -f ../outside/far.txt ]]
    awk 1 -F ../outside/far.txt
    cat <(cat ../outside/far.txt)
    git -C ../outside status`;
  expect(await otherThan('ask', commands)).toEqual([]);
});

test('allowed parts run together, and any other part asks', async () => {
  const allow = [
    'Bash(git:*)',
    'Bash(grep *)',
    'Bash(npm run test*)',
    'Bash(make)',
    'Bash(find *)',
    'Bash(KEY=* ./go *)',
  ];
  const { otherThan } = gateFor({ permissions: { allow } });
  expect(
    await otherThan('allow', [
      ...lines`
        git diff | grep x
        git
        CI=1 timeout 30 npm run test:unit 2>&1 | tail -5
        cd src && make
        for f in a b; do git add "$f"; done
        KEY=abc ./go now`,
      `git commit -m "$(cat <<'EOF'\nIt's done; $(really)\nEOF\n)"`,
    ]),
  ).toEqual([]);
  const others = lines`
    git diff | grep x && touch y
    git diff | grep $(touch y)
    git diff | grep x > y
    git diff --output=y
    gitk
    make install
    ls | xargs make
    GIT_SSH_COMMAND=x git fetch
    KEY=1 touch ./go now
    find . -delete
    env touch git`;
  expect(await otherThan('ask', others)).toEqual([]);
});

test.each(['deny', 'ask'])('a %s rule catches other spellings, even in bypassPermissions', async (list) => {
  const { otherThan } = gateFor({ permissions: { [list]: ['Bash(git push *)', 'Bash(rm -rf *)'] }, ...BYPASS });
  const spellings = [
    ...lines`
      git push
      git  -C . push origin
      git -c a=b --no-pager push
      CI=1 git push
      env git push
      env -u X A=1 git push
      /usr/bin/git push
      \git "pu"'sh'
      sudo -u me nice -n 5 git push
      timeout -s KILL 5 git push
      echo x | xargs -n1 git push
      ls && (cd src; git push) &
      echo "$(git push)"
      if true; then git push; fi
      bash -lc 'cd src && git push'
      sh -c "eval 'git push'"
      find . -exec git push \;
      rm -fr build
      rm -r -f build
      rm build --recursive --force`,
    'bash <<EOF\ngit push\nEOF',
  ];
  expect(await otherThan(list, spellings)).toEqual([]);
  const unclear = ['git push "', '$GIT push', 'git $ACTION', 'echo git push | sh', 'bash -c "$X"'];
  expect(await otherThan(list, unclear.slice(0, 1))).toEqual([]);
  expect(await otherThan('ask', unclear.slice(1))).toEqual([]);
  const innocent = lines`
    git stash push
    git commit -m "git push $X"
    echo git push
    grep -r "rm -rf" .
    rm -r build
    command -v git
    bash build.sh
    echo $((1 + x))`;
  expect(await otherThan('allow', innocent)).toEqual([]);
});

test.each([
  ['git push', ['git -C . push', 'git push -f'], ['git push origin']],
  ['git push --force*', ['git push origin main --force', 'git push -uf origin'], ['git push origin']],
  ['npm publish:*', ['npm --prefix x publish', 'npx npm publish'], ['npm run publish']],
  ['pip install *', ['python3 -m pip install x', 'uv run pip install x'], ['pip list']],
  ['curl * | sh', ['curl x | sh'], ['curl x']],
  ['*secret*', ['cat < secret.txt'], ['cat a.txt']],
])('the deny rule Bash(%s)', async (pattern, denied, allowed) => {
  const { otherThan } = gateFor({ disallowedTools: [`Bash(${pattern})`], ...BYPASS });
  expect([...(await otherThan('deny', denied)), ...(await otherThan('allow', allowed))]).toEqual([]);
});

test('a denied file does not arrive through the shell', async () => {
  const { otherThan, git } = gateFor({
    git: true,
    files: { '.env': 'dummy', 'config/.env': 'dummy' },
    links: { alias: '.env' },
    permissions: { deny: ['Read(.env)'], allow: ['Bash'] },
  });
  const direct = ['cat .env', 'head -1 alias', 'cat .e*', 'cd config && sed -n 1p .env', 'wc < .env', 'cp .env x'];
  expect(await otherThan('deny', [...direct, 'sudo cat "$PWD/.env"', 'echo >> .env', 'git show HEAD:.env'])).toEqual(
    [],
  );
  const indirect = ['grep -r dummy .', 'grep -R dummy', 'rg --hidden dummy', 'base64 .env', 'cp -r config x'];
  expect(await otherThan('ask', indirect)).toEqual([]);
  const safe = ['grep -r b src', 'grep -r --include=*.ts b .', 'rg dummy', 'echo .env >> .gitignore', 'git diff'];
  expect(await otherThan('allow', safe)).toEqual([]);
  git('add', '.env');
  expect(await otherThan('ask', ['git diff --cached', 'git grep dummy', 'git log -p', 'git cat-file -p 1a2b'])).toEqual(
    [],
  );
  expect(await otherThan('allow', ['git diff --stat', 'git status', 'git diff -- src'])).toEqual([]);
});

test('a diff asks only when a denied file is in it', async () => {
  const files = { '.env.example': 'dummy' };
  const { otherThan, git, write } = gateFor({ git: true, files, permissions: { deny: ['Read(.env*)'] } });
  git('add', '.');
  git('commit', '-qm', 'one');
  write({ 'a.txt': 'new' });
  git('commit', '-qam', 'two');
  const blob = git('rev-parse', 'HEAD:.env.example').trim();
  const clean = ['git diff', 'git diff --cached', 'git diff HEAD~1...HEAD -- .', 'git show', 'cd src && git show HEAD'];
  expect(await otherThan('allow', clean)).toEqual([]);
  const revealing = ['git show HEAD~1', 'git show HEAD HEAD~1', 'git show -2', `git show ${blob}`, 'git show $X'];
  expect(await otherThan('ask', revealing)).toEqual([]);
  write({ '.env.example': 'changed' });
  expect(await otherThan('ask', ['git diff', 'git -C src diff HEAD', 'git diff HEAD~1 .'])).toEqual([]);
  git('commit', '-qam', 'three');
  git('branch', 'src');
  expect(await otherThan('ask', ['git show', 'git show src --', 'git show HEAD~2..HEAD', 'git diff HEAD~1..'])).toEqual(
    [],
  );
});

test('a wildcard for git does not stand for a setting that could name a program', async () => {
  const { otherThan } = gateFor({ git: true, permissions: { allow: ['Bash(git *)'] } });
  const plain = lines`
    git config user.email a@b.test
    git config set --local pull.rebase true
    git config --get core.hooksPath
    git config --unset core.hooksPath
    git -c core.pager=cat -c color.ui=never fetch
    git switch -c a=b`;
  expect(await otherThan('allow', plain)).toEqual([]);
  const risky = lines`
    git config core.hooksPath hooks
    git config --global alias.x '!echo hi'
    git -C src config set core.fsmonitor ./watch
    git config gc.recentObjectsHook ./x
    timeout 5 git -c core.sshCommand=./x fetch`;
  expect(await otherThan('ask', risky)).toEqual([]);
  const named = gateFor({ git: true, permissions: { allow: ['Bash(git config *)'] } });
  expect((await named.bash('git config core.hooksPath hooks')).behavior).toBe('allow');
});

test('acceptEdits covers file commands inside the project only', async () => {
  const { otherThan } = gateFor({
    permissionMode: 'acceptEdits',
    files: { 'kit/.mcp.json': '{}', 'keep/x.lock': '' },
    links: { out: '../outside', 'src/out': '../../outside' },
    permissions: { deny: ['Edit(*.lock)'] },
  });
  const inside = ['mkdir -p x/{y,z} && touch x/y/a', 'echo a > y', 'mv a.txt src', 'cp a.txt c.txt', 'rm -rf src'];
  expect(await otherThan('allow', inside)).toEqual([]);
  const others = lines`
    touch ../y
    echo a > out/y
    cp a.txt out
    cp kit/.mcp.json src
    cp -r kit/. .
    mv src s && echo a > s/out/y
    mkdir ./--output=.. && touch ./--output=../x && sort */x
    mv a.txt /dev/null
    echo a > .git/config
    rm -rf keep
    rm $X
    npm test`;
  expect(await otherThan('ask', others)).toEqual([]);
  expect(await otherThan('deny', ['rm keep/x.lock', 'echo a | tee b.lock', 'sed -i s/a/b/ keep/*'])).toEqual([]);
});

test('a critical removal asks in every mode', async () => {
  const { otherThan, project } = gateFor({ ...BYPASS, allowedTools: ['Bash'] });
  const targets = ['/', '/*', '/usr', '~', '~/', '"$HOME"', '.', '..', '*', project, '"$DIR"/*', '${DIR}/'];
  const commands = [...targets.map((target) => `rm -rf ${target}`), 'echo $(sudo rm -r /)', 'cd .. && rmdir project'];
  expect(await otherThan('ask', commands)).toEqual([]);
  expect(await otherThan('allow', ['rm -rf build /tmp/x/y', 'cd src && rm -rf *', 'rm *.log', 'rm "$f"'])).toEqual([]);
});

test.each([
  ['core.fsmonitor', './x'],
  ['diff.external', './x'],
  ['filter.a.clean', './x'],
  ['include.path', '../more'],
])('git asks in an untrusted repository that sets %s', async (key, value) => {
  for (const trustProject of [false, true]) {
    const { bash, git } = gateFor({ git: true, trustProject });
    git('config', key, value);
    expect(await bash('git status')).toMatchObject(
      trustProject ? { behavior: 'allow' } : { behavior: 'ask', reason: expect.stringContaining('may run a program') },
    );
  }
});

test('git asks where a hook, a nested repository or a bare one could run a program', async () => {
  const { bash, git, write, path } = gateFor({ git: true, files: { 'bare/HEAD': 'ref: refs/heads/x' } });
  git('remote', 'add', 'origin', '../elsewhere');
  git('config', 'core.hooksPath', '.husky');
  git('init', '-q', 'src');
  git('-C', 'src', 'commit', '--allow-empty', '-qm', 'x');
  git('add', 'src');
  expect((await bash('git status')).behavior).toBe('allow');
  expect((await bash('cd bare && git log')).behavior).toBe('ask');
  git('-C', 'src', 'config', 'core.fsmonitor', './x');
  expect((await bash('git status')).reason).toContain('src/.git/config sets core.fsmonitor');
  write({ '.husky/post-index-change': '' });
  chmodSync(path('.husky/post-index-change'), 0o755);
  expect((await bash('git status')).reason).toContain('post-index-change');
});

test.each([
  ['npm run build -- --token abc && git push origin main', ['Bash(npm run build *)', 'Bash(git push *)']],
  ['TOKEN=dummy ./deploy <<EOF\nsecret\nEOF', ['Bash(TOKEN=* ./deploy *)']],
  ['mysql -phunter2 | head', ['Bash(mysql *)']],
  ['python3 -m pytest -x', ['Bash(python3 -m pytest *)']],
  ['cat ~/notes/a.md', ['Read(~/notes/**)']],
  ['npx -y prettier . && pnpm --filter web test', ['Bash(npx -y prettier *)', 'Bash(pnpm --filter web test *)']],
  ['make -j4; cargo run -- x', ['Bash(make -j4)', 'Bash(cargo run *)']],
  ['source a.txt && uv run python ./a.txt', ['Bash(source a.txt *)', 'Bash(uv run python ./a.txt *)']],
  ['uv run rm a.txt', undefined],
  ['git config core.pager x', undefined],
  ['git -c a=b push', undefined],
  ['echo $TOKEN', undefined],
  ['python3 -c "print(1)"', undefined],
  ['curl -H "Authorization: abc" localhost', undefined],
  ['sudo make install', undefined],
  ['cat $FILE', undefined],
  ['rm -r src', undefined],
  ['a; b; c; d; e; f', undefined],
])('"always allow" for %j', async (command, rules) => {
  const { bash, gate } = gateFor();
  const { grant } = await bash(command);
  expect(grant?.rules).toEqual(rules);
  if (grant) await gate.remember(grant);
  expect((await bash(command)).behavior).toBe(grant ? 'allow' : 'ask');
});

test('a file command in the project offers acceptEdits', async () => {
  expect((await gateFor().bash('mv a.txt src && rm src/b.ts')).grant).toMatchObject({ mode: 'acceptEdits' });
});

test('git reads freely with ordinary hooks and settings, and with others once they are trusted', async () => {
  const { bash, git, config, path } = gateFor({ git: true, files: { '钩子 x/pre-commit': '' } });
  git('config', 'core.hooksPath', path('钩子 x'));
  git('config', 'core.fsmonitor', 'false');
  expect((await bash('git status')).behavior).toBe('allow');
  git('config', 'diff.external', './x');
  expect((await bash('git status')).reason).toContain('until `mini-agent trust`');

  const fresh = loadConfig(config.options);
  await trustsRepository(fresh);
  await fresh.trust.save();
  const trusted = questionsFor(gateOver(loadConfig(config.options)).gate, path);
  expect((await trusted.bash('git status')).behavior).toBe('allow');
  git('config', 'diff.external', './y');
  expect((await trusted.bash('git status')).behavior).toBe('ask');
});

test("a refusal names a loop's words as such", async () => {
  expect((await gateFor().bash('for n in $(seq 5); do echo; done')).reason).toContain(
    'no rule allows the words $(seq 5)',
  );
});
