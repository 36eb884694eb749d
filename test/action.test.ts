import { chmodSync } from 'node:fs';
import { expect } from 'vitest';
import { test } from './sandbox/support.ts';
import { runAction } from './support/action.ts';
import { PROJECT, PROMPT, REPLIES } from './support/failing-test.ts';
import { call, scenario } from './support/scenario.ts';

const bash = (command) => call('Bash', { command });

async function checkout(steps, files = PROJECT) {
  const box = await scenario(steps, {
    files: { '~/.gitconfig': '[user]\nname = T\nemail = t@example.com\n', ...files },
  });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) box.git(...args);
  return box;
}

test('the action fixes a test unasked, with the key and flags that it is given', async () => {
  const box = await checkout(REPLIES);
  const args = '--model sonnet\n\n  --append-system-prompt Be brief, "please".\n';
  const inputs = { prompt: PROMPT, 'anthropic-api-key': 'the-input', args };
  const { code, log, outputs } = await runAction(box, inputs);
  expect(code, log).toBe(0);
  expect(outputs).toMatchObject({ result: expect.stringContaining('passes now'), changed: 'true' });
  expect(JSON.parse(box.read(outputs['result-file']))).toMatchObject({ is_error: false, permission_denials: [] });
  expect(box.read(outputs.patch)).toContain('+  const sorted = [...values].sort((a, b) => a - b);');
  const [{ headers, body, text }] = box.api.requests;
  expect([headers['x-api-key'], body.model]).toEqual(['the-input', expect.stringContaining('sonnet')]);
  expect(text).toContain('Be brief, \\"please\\".');
});

test("the patch holds commits and new, binary and deleted files, and no earlier step's changes", async () => {
  const work = 'echo 2 > a; git commit -qm Two a; rm ../b; printf "\\0\\1" > 新.bin; echo x > x.log';
  const files = { 'app/a': '1\n', b: '1\n', c: '1\n', '.gitignore': '*.log\n' };
  const box = await checkout([bash(work), { status: 400 }], files);
  box.write({ c: 'earlier\n', untracked: 'earlier\n' });
  const { code, outputs } = await runAction(box, { prompt: 'go', 'working-directory': 'app', args: '--add-dir ..' });
  expect([code, box.git('diff', '--cached')]).toEqual([1, '']);
  box.git('reset', '--hard', 'HEAD^');
  box.git('clean', '-fdx');
  box.git('apply', outputs.patch);
  expect(['app/a', 'app/新.bin', 'c'].map(box.read)).toEqual(['2\n', '\0\x01', '1\n']);
  expect(['b', 'untracked', 'app/x.log'].filter(box.exists)).toEqual([]);
});

test('the agent does not see the token that actions/checkout leaves, and later steps do', async () => {
  const box = await checkout([bash('git config --list; git -C lib config --list'), 'Done.'], { c: '', '~/lib/a': '' });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) box.git('-C', box.path('~/lib'), ...args);
  box.git('-c', 'protocol.file.allow=always', 'submodule', 'add', box.path('~/lib'));
  const [key, header] = ['http.https://github.com/.extraheader', 'AUTHORIZATION: basic dummy-token'];
  box.git('config', 'include.path', 'credentials');
  for (const place of ['--file=.git/config', '--file=.git/credentials']) box.git('config', place, key, header);
  box.git('-C', 'lib', 'config', key, header);
  const settings = () => box.git('config', '--list') + box.git('-C', 'lib', 'config', '--list');
  const before = settings();
  const { code, log } = await runAction(box, { prompt: 'go' });
  expect(code, log).toBe(0);
  expect(box.api.requests[1].text).toContain('extraheader');
  expect(box.api.requests[1].text).not.toContain('dummy-token');
  expect(settings()).toBe(before);
});

test('the patch holds the files of a submodule and of a new repository', async () => {
  const work =
    'echo 2 > lib/a; git init -q tool; echo new > tool/b; echo x > tool/x.log; echo "*.log" > tool/.gitignore';
  const box = await checkout([bash(work), 'Done.'], { c: '1\n', '~/lib/a': '1\n', '~/lib/same': '1\n' });
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']]) box.git('-C', box.path('~/lib'), ...args);
  box.git('-c', 'protocol.file.allow=always', 'submodule', 'add', box.path('~/lib'));
  const { code, log, outputs } = await runAction(box, { prompt: 'go' });
  expect(code, log).toBe(0);
  expect(box.read(outputs.patch).match(/^\+{3} .*/gm)).toEqual([
    '+++ b/lib/a',
    '+++ b/tool/.gitignore',
    '+++ b/tool/b',
  ]);
  box.write({ 'lib/a': '1\n' });
  box.git('clean', '-ffd');
  box.git('apply', outputs.patch);
  expect(['lib/a', 'tool/b'].map(box.read)).toEqual(['2\n', 'new\n']);
});

test.each([
  "\"; touch made #\n$(touch made) `touch made` '${{ inputs.args }}'",
  '--dangerously-skip-permissions',
  '/permissions deny Bash',
  'Thanks @notes.txt\r\n!touch made',
])('the prompt %j stays text, and so does the answer', async (prompt) => {
  const answer = 'EOF\nchanged=true\n::error::from the model';
  const box = await checkout([bash('env'), answer], { 'notes.txt': 'ATTACHED' });
  const { code, log, outputs } = await runAction(box, { prompt, 'anthropic-api-key': 'the-input' });
  expect(code, log).toBe(0);
  expect(box.api.requests[0].body.messages[0].content.map(({ text }) => text)).toContain(prompt);
  expect(box.api.requests[1].text).not.toMatch(/ATTACHED|the-input|MINI_AGENT_ACTION/);
  expect([outputs.result, outputs.changed, box.exists('made')]).toEqual([answer, 'false', false]);
  expect(log).toMatch(/^::stop-commands::(\S+)\n[^]*::error::from the model\n+::\1::\n$/);
});

test('an empty prompt, or no checkout, fails before any request', async () => {
  const box = await scenario();
  expect(await runAction(box, { prompt: ' ' })).toMatchObject({ code: 2, log: expect.stringContaining('is empty') });
  expect((await runAction(box, { prompt: 'go' })).log).toContain('Run actions/checkout first');
});

test("where AppArmor keeps user namespaces from bwrap, it gets a profile, and the machine's limit stays", async () => {
  const box = await checkout(['Done.']);
  const programs = { id: 'echo 1001', sysctl: 'echo 1', bwrap: 'exit 1', sudo: '{ echo "$*"; cat; } >> ~/as-root' };
  for (const [name, line] of Object.entries(programs)) {
    box.write({ [`~/bin/${name}`]: `#!/bin/sh\n${line}\n` });
    chmodSync(box.path(`~/bin/${name}`), 0o755);
  }
  const { code } = await runAction(box, { prompt: 'go' }, { env: { PATH: `${box.path('~/bin')}:${box.env.PATH}` } });
  expect(code).toBe(0);
  expect(box.read('~/as-root')).toMatch(
    /^--non-interactive apparmor_parser --replace\n[^]*\/usr\/bin\/bwrap .*\s+userns,\n}\n$/,
  );
});
