import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { gateFor } from './gate-for.ts';

const AUTHOR = { GIT_AUTHOR_NAME: 'T', GIT_COMMITTER_NAME: 'T', EMAIL: 't@example.com', GIT_EDITOR: 'true' };
const lines = (text) => text.raw[0].trim().split(/\n\s*/);
const shell = ({ project, env }, command) =>
  spawnSync('bash', ['--norc', '-ec', command], { cwd: project, env: { ...env, ...AUTHOR }, encoding: 'utf8' });

/** The branch `env` brings a `.env`, `lock` changes a tracked file, and `safe` does neither. */
const HISTORY = `
  git init -qb main; echo .env > .gitignore; echo 1 > a.lock; echo 1 > note; git add .; git commit -qm 1
  git checkout -qb env; echo THEIRS=1 > .env; git add -f .env; git commit -qm env
  git checkout -qb lock main; echo 2 > a.lock; git commit -qam lock
  git checkout -qb safe main; echo 2 > note; git commit -qam safe
  git checkout -q main; git clone -q --bare . ../origin; git remote add origin ../origin
  git update-ref refs/remotes/origin/remote-only env
  for name in env lock safe; do
    git archive --prefix=top/ -o ../$name-top.tgz $name $(git diff --name-only main $name)
    git archive -o ../$name.tar $name $(git diff --name-only main $name)
    git format-patch --stdout -1 $name > ../$name.patch
  done
  echo MINE=1 > .env; chmod 600 .env; cp -a . ../start`;

test('a command asks exactly when what it unpacks, applies or merges would change a guarded file', async () => {
  const project = gateFor({ permissions: { deny: ['Read(.env)', 'Edit(a.lock)'], allow: ['Bash'] } });
  expect(shell(project, HISTORY).status).toBe(0);
  const textOf = (name) => readFileSync(project.path(name), 'utf8');
  const forms = lines`
    tar xf ../NAME.tar
    tar -x < ../NAME.tar
    tar -xzf ../NAME-top.tgz --strip-components 1
    cd src && tar xf ../../NAME.tar -C ..
    git merge NAME
    git -c color.ui=never merge --ff-only NAME
    git rebase NAME
    git checkout NAME
    git switch -c new NAME
    git checkout NAME -- .
    git restore --source NAME .
    git reset --hard NAME
    git checkout -b new && git merge NAME`;
  const commands = [
    ...['env', 'lock', 'safe'].flatMap((name) => forms.map((form) => form.replace('NAME', name))),
    ...['lock', 'safe'].flatMap((name) => [
      `git cherry-pick main..${name}`,
      `git apply ../${name}.patch`,
      `git apply --check ../${name}.patch && git apply ../${name}.patch`,
      `git am ../${name}.patch`,
      `patch -p1 < ../${name}.patch`,
      `patch -i ../${name}.patch`,
      `git apply <<'EOF'\n${textOf(`../${name}.patch`)}EOF`,
    ]),
    ...lines`
      git checkout remote-only
      git checkout env -- note
      git checkout -b new
      git apply --check ../lock.patch
      tar xf ../env.tar --exclude=.env
      tar tf ../env.tar
      cat ../env.tar | tar x
      mkdir new && cat ../safe.tar | tar x -C new
      cp ../env.tar ../safe.tar && tar xf ../safe.tar`,
  ];
  const wrong = [];
  for (const command of commands) {
    const { behavior, reason } = await project.bash(command);
    const { status, stderr } = shell(project, command);
    const isChanged = !project.exists('.env') || textOf('.env') + textOf('a.lock') !== 'MINE=1\n1\n';
    if (status !== 0 || behavior !== (isChanged ? 'ask' : 'allow')) wrong.push(`${command}: ${reason} ${stderr}`);
    shell(project, 'find . -mindepth 1 -delete; cp -a ../start/. .; git update-index -q --refresh');
  }
  expect(wrong).toEqual([]);
}, 60_000);

test('a zip file is listed, and what cannot be listed asks where a guarded file lies', async () => {
  const project = gateFor({ permissions: { deny: ['Read(.env)', 'Edit(a.lock)'], allow: ['Bash'] } });
  shell(project, `${HISTORY}; git archive -o ../env.zip env .env note; git archive -o ../safe.zip safe note`);
  const asking = ['unzip -o ../env.zip', '7z x ../safe.7z', 'cpio -i < ../safe.cpio', 'git diff | patch', 'git pull'];
  expect(await project.otherThan('ask', [...asking, 'git fetch && git merge safe', 'tar xf a -C "$(x)"'])).toEqual([]);
  expect(await project.otherThan('allow', ['unzip -l ../env.zip', '7z x ../a.7z -osrc', 'git fetch'])).toEqual([]);
  const listed = ['unzip -o ../safe.zip', 'unzip -o ../env.zip -x .env', 'unzip -o ../env.zip note'];
  expect(await project.otherThan(shell(project, 'unzip -v').status === 0 ? 'allow' : 'ask', listed)).toEqual([]);
});

test('a pull needs no question for an ignored file, which is put back if the pull replaces it', async () => {
  const pulls = ['git pull -q origin safe', 'git reset -q --hard HEAD~ && git pull -q origin env'];
  const project = await scenario([...pulls.map((command) => call('Bash', { command })), 'Done.']);
  shell(project, HISTORY);
  await project.run(['-p', 'go', '--allowedTools', 'Bash(git *)', '--disallowedTools', 'Read(.env)']);
  const [harmless, harmful] = [1, 2].map((at) => project.api.requests[at].results.at(-1).text);
  expect(harmless).toBe('(no output)');
  expect(harmful).toContain('Git replaced .env');
  expect(project.git('show', 'HEAD:.env')).toBe('THEIRS=1\n');
  expect(project.read('.env')).toBe('MINE=1\n');
  expect(statSync(project.path('.env')).mode & 0o777).toBe(0o600);
});
