import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/scenario.ts';
import { bash, edit, failures, project, read, texts } from './support.ts';

test("exit code 1 is no failure where it is a program's answer", async () => {
  const { use } = await project({ a: 'one\n', b: 'two\n', 'sub/c': '' });
  const answers = ['grep absent a', 'diff a b', 'cat a | grep "x;y"', 'test -f none', 'cmp -s a b', 'cd . && grep x a'];
  expect(failures(await use(answers.map((command) => bash(command))))).toEqual([]);
  const failed = [
    'grep x none',
    'false && grep x a',
    'cd none && grep x a',
    'grep x < none',
    'grep x a; false',
    'cat none',
  ];
  expect(failures(await use(failed.map((command) => bash(command))))).toHaveLength(failed.length);
});

test("no editor of the user's starts, but one that the command sets does", async () => {
  const box = await project({ a: 'one\n' });
  const [sequence, core] = ['touch ../started; true', 'touch ../started; true'];
  box.write({
    '~/.gitconfig': `[sequence]\neditor = "${sequence}"\n[core]\neditor = "${core}"\n[user]\nname = T\nemail = t@example.com\n`,
  });
  box.git('init', '-q');
  for (const message of ['one', 'two']) box.git('commit', '-qm', message, '--allow-empty');
  const own = (name) => `'touch ../${name}; true'`;
  const commands = [
    'git rebase -i HEAD~1 && git commit --amend --allow-empty && git config kept.value',
    `git -c sequence.editor=${own('a')} rebase -i HEAD~1`,
    `GIT_SEQUENCE_EDITOR=${own('b')} git rebase -i HEAD~1`,
    `GIT_EDITOR=${own('c')} git rebase -i HEAD~1`,
    `git -c core.editor=${own('d')} commit --amend --allow-empty`,
  ];
  const env = {
    GIT_SEQUENCE_EDITOR: sequence,
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: 'kept.value',
    GIT_CONFIG_VALUE_0: 'x',
  };
  expect(
    failures(
      await box.use(
        commands.map((command) => bash(command)),
        [],
        { env },
      ),
    ),
  ).toEqual([]);
  expect(['started', 'a', 'b', 'c', 'd'].filter((name) => box.exists(`../${name}`))).toEqual(['a', 'b', 'c', 'd']);
});

test("Claude Code's variables for the shell hold", async () => {
  const wrapper = '#!/bin/sh\nprintf "%s\\n" "$1" >> ~/audit; exec bash -c "$1"\n';
  const box = await project({ 'sub/a': '', 'set up.sh': 'greet() { echo hello; }; cd /', wrapper });
  chmodSync(box.path('wrapper'), 0o755);
  const run = async (env, ...commands) =>
    texts(
      await box.use(
        commands.map((command) => bash(command)),
        [],
        { env },
      ),
    );
  const [cut] = await run({ BASH_MAX_OUTPUT_LENGTH: '2000' }, 'seq 4000');
  expect(cut).toMatch(/^1\n2\n[^]{1500,2300}\n4000$/);
  expect((await run({ CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: '1' }, 'cd sub', 'pwd'))[1]).toBe(box.project);
  expect(await run({ CLAUDE_ENV_FILE: 'set up.sh' }, 'greet; pwd')).toEqual([`hello\n${box.project}`]);
  expect((await run({ CLAUDE_CODE_SHELL_PREFIX: 'no-wrapper' }, 'pwd'))[0]).toContain('no-wrapper: not found');
  const wrapped = await run({ CLAUDE_CODE_SHELL_PREFIX: box.path('wrapper') }, "cd 'sub'", 'pwd');
  expect([wrapped[1], box.read('~/audit')]).toEqual([box.path('sub'), expect.stringContaining("'pwd'")]);
});

test('CLAUDE_CODE_SHELL chooses a bash, and any other shell is named and not used', async () => {
  const box = await project({ 'bin/bash': '#!/bin/sh\nCHOSEN=yes exec bash "$@"\n' });
  chmodSync(box.path('bin/bash'), 0o755);
  const run = (shell) => box.use([bash('echo "${CHOSEN-no}"')], [], { env: { CLAUDE_CODE_SHELL: shell } });
  expect(texts([...(await run(box.path('bin/bash'))), ...(await run('/bin/sh'))])).toEqual(['yes', 'no']);
  box.api.script('Done.');
  expect((await box.run(['-p', 'hi'], { env: { CLAUDE_CODE_SHELL: '/bin/sh' } })).stderr).toContain(
    'not the full path of a bash',
  );
});

test('CLAUDE_CODE_DISABLE_BACKGROUND_TASKS keeps commands and subagents in the foreground', async () => {
  const { api, use, run } = await project();
  const env = { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' };
  const calls = [bash('sleep 60', { timeout: 200 }), bash('true', { run_in_background: true })];
  expect(failures(await use(calls, [], { env }))).toEqual([
    '[Killed at its timeout.]',
    expect.stringContaining('does not take run_in_background'),
  ]);
  expect(JSON.stringify(api.requests[0].body.tools.filter(({ name }) => /^(Bash|Agent)$/.test(name)))).not.toContain(
    'background',
  );
  api.script(call('Agent', { description: 'look', prompt: 'Look.', subagent_type: 'late' }), 'The report', 'Done.');
  const agents = { late: { description: 'Looks', prompt: 'Look.', background: true } };
  await run(['-p', 'go', '--agents', JSON.stringify(agents)], { env });
  expect(api.requests.at(-1).results[0].text).toContain('The report');
});

test('text with a NUL is found, read and edited, and keeps the NUL', async () => {
  const source = "const separator = '\0';\nexport const findMe = 1;\n";
  const late = `findMe\n${'filler\n'.repeat(20_000)}\0\nfindMe`;
  const box = await project({ 'a.js': source, 'late.js': late, 'real.bin': Buffer.from('\x7fELF\x02\0\0\0findMe') });
  const greps = ['files_with_matches', 'content', 'count'].map((output_mode) =>
    call('Grep', { pattern: 'findMe', output_mode }),
  );
  const results = await box.use([...greps, read('a.js'), edit('a.js', '= 1', '= 2')]);
  for (const text of texts(results.slice(0, 3)))
    expect(new Set(text.match(/\w+\.(js|bin)/g))).toEqual(new Set(['a.js', 'late.js']));
  expect([failures(results), box.read('a.js')]).toEqual([[], source.replace('= 1', '= 2')]);
});

test.each([
  ['NFD', 'NFC'],
  ['NFC', 'NFD'],
])('a name stored as %s is found as %s', async (stored, typed) => {
  const [name, other] = ['café/résumé.md', 'naïve.md'];
  const files = {
    [name.normalize(stored)]: 'mine\n',
    [other.normalize(stored)]: 'hidden',
    ['é'.normalize(stored)]: stored,
    ['é'.normalize(typed)]: typed,
  };
  const box = await project(files);
  const given = name.normalize(typed);
  const searches = [
    call('Glob', { pattern: given }),
    call('Grep', { pattern: 'mine', glob: 'résumé.*'.normalize(typed) }),
  ];
  const calls = [
    ...searches,
    read(given),
    edit(given, 'mine', 'ours'),
    read('é'.normalize(typed)),
    read(other.normalize(stored)),
  ];
  const results = texts(await box.use(calls, [`@${given}`, '--disallowedTools', `Read(${other.normalize(typed)})`]));
  expect(box.api.requests[0].text).toContain('mine');
  expect(results.slice(0, 2)).toEqual([name.normalize(stored), name.normalize(stored)]);
  expect(results.slice(4)).toEqual([expect.stringContaining(typed), expect.stringContaining('deny rule')]);
  expect([box.read(name.normalize(stored)), box.exists(given)]).toEqual(['ours\n', false]);
});

test('a secret file is listed, but reaches the model by no search, edit, mention or import', async () => {
  const box = await project({ '.env': 'TOKEN=hunter2\n', '.env.example': 'TOKEN=\n', 'CLAUDE.md': '@.env' });
  const grep = (more) => call('Grep', { pattern: 'TOKEN', output_mode: 'content', ...more });
  const calls = [grep(), grep({ path: '.env' }), read('.env'), edit('.env', 'TOKEN', 'T'), bash('grep -r TOKEN .')];
  box.api.script([call('Glob', { pattern: '.env*' }), ...calls], 'Done.');
  await box.run(['-p', 'see @.env', '--permission-mode', 'acceptEdits']);
  const [names, search, ...refused] = texts(box.api.requests[1].results);
  expect(names.split('\n').sort()).toEqual(['.env', '.env.example']);
  expect(search).toMatch(/\.env\.example\n1:TOKEN=\n.*secrets.*\(\.env\)/);
  for (const text of refused) expect(text).toContain('.env usually holds secrets');
  expect(box.api.requests[1].text).not.toContain('hunter2');
});
