import { expect, test } from 'vitest';
import { lastWords, repl } from '../repl/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS } from '../support/terminal.ts';

const WAIT = call('Bash', { command: 'until [ -e go-on ]; do sleep 0.05; done' });

test('/btw answers during a call, from the cache, runs no tool, and the turn never sees it', async () => {
  const steps = [WAIT, call('Bash', { command: 'touch ran' }), 'SIDE-ANSWER', 'Done.'];
  const { terminal, api, write, exists } = await repl(steps, { args: ['--dangerously-skip-permissions'] });
  await terminal.submit('the long job');
  await terminal.waitFor('until [');
  await terminal.submit('/btw SIDE-QUESTION');
  await terminal.answer('SIDE-ANSWER', KEYS.escape);
  await expect.poll(terminal.screen).not.toContain('SIDE-ANSWER');
  write({ 'go-on': '' });
  await terminal.waitFor('Done.');
  const [first, side, , next] = api.requests;
  expect(side.usage.cache_read_input_tokens).toBe(first.usage.cache_creation_input_tokens);
  expect(next.text).not.toContain('SIDE-');
  expect(exists('ran')).toBe(false);
});

test('/btw and /recap print their answers under -p, and leave them out of the conversation', async () => {
  const { run, api } = await scenario(['SIDE-ONE', 'Hello.', 'SIDE-TWO', 'Again.'], { baselines: 2 });
  expect((await run(['-p', '/recap'])).stderr).toContain('nothing to recap');
  expect((await run(['-p', '/btw what is here?'])).stdout).toBe('SIDE-ONE\n');
  await run(['-p', 'hello']);
  expect((await run(['-p', '-c', '/recap'])).stdout).toBe('SIDE-TWO\n');
  await run(['-p', '-c', 'more']);
  expect(api.requests.at(-1).text).not.toMatch(/SIDE-|on the side/);
});

test.each(['review', 'code-review', 'security-review'])('/%s runs in a subagent that cannot edit', async (name) => {
  const steps = [call('Write', { file_path: 'made', content: 'x' }), 'FINDING', 'Passed on.'];
  const { run, api, exists } = await scenario(steps, { baselines: 2 });
  const { stdout } = await run(['-p', `/${name} 123`, '--permission-mode', 'acceptEdits']);
  expect(stdout).toBe('Passed on.\n');
  expect(lastWords(api.requests[0])).toMatch(/^Review changes[^]*ARGUMENTS: 123$/);
  expect(lastWords(api.requests[2])).toContain('FINDING');
  expect(exists('made')).toBe(false);
});

test("a user's own command wins, also by its short name, and the built-in stays within reach", async () => {
  const files = {
    '.claude/commands/simplify.md': 'MINE',
    '.claude/commands/theme.md': 'MY-THEME',
    'plugin/.claude-plugin/plugin.json': { name: 'team' },
    'plugin/commands/code-review.md': 'THE-PLUGINS',
    'plugin/skills/review/SKILL.md': '---\ndescription: d\n---\nITS-SKILL',
  };
  const { run, api } = await scenario([], { files, baselines: 5 });
  api.otherwise = 'ok';
  const expected = {
    simplify: 'MINE',
    theme: 'MY-THEME',
    'code-review': 'THE-PLUGINS',
    review: 'ITS-SKILL',
    'builtin:simplify': 'Simplify the changed code',
  };
  for (const [name, words] of Object.entries(expected)) {
    await run(['-p', `/${name}`, '--plugin-dir', 'plugin']);
    expect(lastWords(api.requests.at(-1))).toContain(words);
  }
});

test.each([
  ['/terminal-setup', 'Ctrl+J'],
  ['/run', 'write a skill'],
  ['/copy', 'only in the REPL'],
])('%s says what to do instead, and asks no model', async (line, advice) => {
  const { run } = await scenario();
  expect(await run(['-p', line])).toMatchObject({ code: 1, stderr: expect.stringContaining(advice) });
});

test('/copy 2 copies the reply before the last', async () => {
  const { terminal } = await repl(['Older reply.', 'Newer reply.']);
  await terminal.submit('one');
  await terminal.waitFor('Older reply.');
  await terminal.submit('two');
  await terminal.waitFor('Newer reply.');
  await terminal.submit('/copy 3');
  await terminal.waitFor('the last reply, to 2');
  await terminal.submit('/copy 2');
  await expect.poll(() => terminal.raw).toContain(`]52;c;${btoa('Older reply.')}`);
});

test('/context draws the results, the window and the cache', async () => {
  const files = { big: 'some words\n'.repeat(1000) };
  const { run, api } = await scenario([call('Read', { file_path: 'big' }), 'Read.'], { files });
  await run(['-p', 'read it']);
  const { stdout } = await run(['-p', '-c', '/context']);
  expect(stdout).toMatch(/\n(?=.{76}\n)█+▓+▄+▚+▒{20,}\n/);
  expect(stdout).toContain(
    `The last request: ${api.requests[1].usage.cache_read_input_tokens.toLocaleString('en')} of`,
  );
});

test('a huge file does not crowd the others out of /diff, and a path shows it', async () => {
  const { run, git, write } = await scenario([], { files: { 'a.lock': '', 'z.ts': 'old\n' } });
  git('init');
  git('add', '.');
  git('commit', '-m', 'first');
  write({ 'a.lock': 'locked line\n'.repeat(30_000), 'z.ts': 'new\n', fresh: 'untracked\n', empty: '' });
  expect((await run(['-p', '/diff'])).stdout).toMatch(
    /\+new\n[^]*b\/empty\nNo line differs[^]*\+untracked\n.*1 file \(a\.lock\)/,
  );
  const { stdout } = await run(['-p', '/diff a.lock']);
  expect(stdout).toMatch(/\+locked line[^]*is cut at/);
  expect(stdout).not.toContain('untracked');
});

test.each(['/plan', '/goal', '/init'])('%s attaches a typed mention as a prompt does', async (command) => {
  const { terminal, api } = await repl([], { files: { '~/spec.md': 'THE SPEC' }, baselines: 2 });
  api.otherwise = '{"ok": true, "reason": "It is met."}';
  await terminal.submit(`${command} follow @~/spec.md closely`);
  await expect.poll(() => api.requests[0]?.text).toContain('THE SPEC');
});
