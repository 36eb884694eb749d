import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { withMaskNote } from '../tools/support.ts';

const USER = '~/.claude/settings.json';
const bash = (command) => call('Bash', { command });

test('a read-only pipeline runs under -p, and its writing variants are denied with the reason', async () => {
  const commands = ['cat a.txt | grep one', 'cat a.txt && touch y', 'cat $(touch y)', 'cat a.txt > y'];
  const { run, api, exists } = await scenario([commands.map(bash), 'Done.'], { files: { 'a.txt': 'one\n' } });
  await run(['-p', 'go']);
  const [first, ...rest] = api.requests[1].results;
  expect(first.text.trim()).toBe('one');
  expect(rest.map(({ text }) => text)).toEqual(
    rest.map(() => expect.stringMatching(/^Permission denied: no rule allows/)),
  );
  expect(rest[0].text).toContain('no rule allows touch y, and');
  expect(exists('y')).toBe(false);
});

test('a link does not lead a write out of the project', async () => {
  const write = call('Write', { file_path: 'out/new.txt', content: 'x' });
  const { run, api, path, exists } = await scenario([write, 'Done.'], { files: { '../sibling/keep': '' } });
  symlinkSync('../sibling', path('out'));
  await run(['-p', 'go', '--permission-mode', 'acceptEdits']);
  expect(api.requests[1].results[0].text).toContain(`out/new.txt (really ${path('../sibling/new.txt')}) is outside`);
  expect(exists('../sibling/new.txt')).toBe(false);
});

test('a denied file reaches the model by no tool, mention or import', async () => {
  const calls = [
    call('Read', { file_path: '.env' }),
    call('Grep', { pattern: 'KEY', output_mode: 'content' }),
    call('Grep', { pattern: 'KEY', path: '.env', output_mode: 'content' }),
    call('Edit', { file_path: '.env', old_string: 'KEY', new_string: 'K' }),
    bash('grep -r KEY .'),
    bash('cat .env'),
  ];
  const { run, api } = await scenario([calls, 'Done.'], {
    files: {
      '.env': 'KEY=dummy-inside',
      '../.env': 'KEY=dummy-outside',
      'CLAUDE.md': 'See @.env',
      '.claude/settings.json': { permissions: { deny: ['Read(.env)'] } },
    },
  });
  await run(['-p', 'Look at @.env and @../.env', '--dangerously-skip-permissions']);
  expect(api.requests[1].results[0].text).toContain('the deny rule Read(.env) in');
  expect(api.requests[1].text).not.toContain('dummy-');
});

test("a project's allow rules and mode wait for trust", async () => {
  const permissions = { allow: ['Bash(touch *)'], defaultMode: 'acceptEdits' };
  const { run, exists } = await scenario([bash('touch y'), 'No.', bash('touch y'), 'Yes.'], {
    files: { '.claude/settings.json': { permissions } },
    baselines: 2,
  });
  await run(['-p', 'go']);
  expect(exists('y')).toBe(false);
  await run(['-p', 'go', '--trust-project']);
  expect(exists('y')).toBe(true);
});

test('/permissions adds, lists and removes rules, and a saved rule holds in the next run', async () => {
  const { run, exists, read } = await scenario([bash('touch y'), 'Done.'], {
    files: { [USER]: { permissions: { deny: ['Read(.env)'] } } },
  });
  const slash = (line) => run(['-p', `/permissions ${line}`]);
  expect((await slash('allow Bash(touch *)')).stdout).toContain('Saved in .claude/settings.local.json');
  expect((await slash('')).stdout).toMatch(
    /deny +Read\(\.env\) +~\/\.claude\/settings\.json\nallow +Bash\(touch \*\) +\.claude\/settings\.local\.json/,
  );
  await run(['-p', 'go']);
  expect(exists('y')).toBe(true);
  await slash('remove Bash(touch *)');
  expect(JSON.parse(read('.claude/settings.local.json')).permissions.allow).toEqual([]);
  expect((await slash('remove Read(.env)')).stderr).toContain('which mini-agent does not change');
  expect((await slash('deny git push')).stderr).toContain('write Bash(git push *)');
  expect((await slash('deny Bash(git')).stderr).toContain('not understood');
});

test('/plan sends its request in plan mode, and /add-dir checks its folder', async () => {
  const write = call('Write', { file_path: 'y', content: 'x' });
  const { run, api, exists, path } = await scenario([write, 'A plan.'], { files: { '../my lib/a': '' } });
  await run(['-p', '/plan a new parser', '--allowedTools', 'Write']);
  expect(api.requests[0].text).toContain('a new parser');
  expect(api.requests[1].results[0].text).toContain('plan mode');
  expect(exists('y')).toBe(false);
  expect((await run(['-p', '/add-dir "../my lib"'])).stdout).toContain(path('../my lib'));
  expect((await run(['-p', '/add-dir nowhere'])).stderr).toContain('is not a folder');
});

test('`mini-agent trust` frees git in a repository whose settings name a program', async () => {
  const steps = [bash('git status'), 'No.', bash('git status'), 'Yes.'];
  const { run, api, git } = await scenario(steps, { projectName: '我的 项目', baselines: 2 });
  git('init', '-q');
  git('config', 'diff.external', 'true');
  await run(['-p', 'go']);
  expect(api.requests[1].results[0].text).toContain('.git/config sets diff.external');
  expect((await run(['trust'])).stdout).toContain('sets diff.external');
  await run(['-p', 'go']);
  expect(api.requests[3].results[0].text).toContain('On branch main');
});

const SECRETS = {
  '.env': 'API_KEY=dummy-of-the-root\n',
  '.gitignore': 'private/\n',
  'private/app.env': 'TOKEN=dummy-of-an-ignored-folder\n',
  '~/.aws/credentials': 'aws_secret_access_key = dummy-of-a-store\n',
};

test.each([[[]], [['--no-session-persistence']]])(
  'a rule for all commands shows no secret file, with %j',
  async (flags) => {
    const masked = [
      'F=.env; cat $F',
      'find . -name "*.env" | xargs cat',
      'echo "$(. ./.e"$(echo nv)"; echo $API_KEY)"',
    ];
    const asking = ['F=~/.aws/credentials; cat $F', 'find ~/.aws -type f | xargs cat', 'cat ~/.aws/$(ls ~/.aws)'];
    const { run, api } = await scenario([[...masked, ...asking].map(bash), 'Done.'], { files: SECRETS });
    await run(['-p', 'go', '--allowedTools', 'Bash', ...flags]);
    expect(api.requests[1].results.map(({ text }) => text)).toEqual([
      withMaskNote('API_KEY=[masked]'),
      expect.stringContaining('TOKEN=[masked]'),
      expect.stringMatching(/^\[masked\]\n.*real text/),
      ...asking.map(() => expect.stringContaining('usually holds secrets')),
    ]);
    expect(api.requests[1].text).not.toContain('dummy-');
  },
);

test.each([
  ['F=.env; cat $F', ['--allowedTools', 'Bash', 'Read(.env)']],
  ['rev .env | rev', ['--allowedTools', 'Bash(rev .env)', 'Bash(rev)']],
  ['F=.env; cat $F', ['--dangerously-skip-permissions']],
])('%s shows the file with %j', async (command, flags) => {
  const { run, api } = await scenario([bash(command), 'Done.'], { files: SECRETS });
  await run(['-p', 'go', ...flags]);
  expect(api.requests[1].results[0].text).toBe('API_KEY=dummy-of-the-root');
});

test('an approval shows the secret file that it was about, and no other', async () => {
  const approval = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
  const hooks = {
    PermissionRequest: [{ hooks: [{ type: 'command', command: `echo '${JSON.stringify(approval)}'` }] }],
  };
  const { run, api } = await scenario([bash('cat .env private/$(ls private)'), 'Done.'], {
    files: { ...SECRETS, [USER]: { hooks } },
  });
  await run(['-p', 'go']);
  expect(api.requests[1].results[0].text).toBe(withMaskNote('API_KEY=dummy-of-the-root\nTOKEN=[masked]'));
});
