import { Jimp } from 'jimp';
import { expect, test } from 'vitest';
import { createPathCompleter } from '../../src/app/input/complete-path.ts';
import { findDroppedImages, findMentions } from '../../src/app/input/mentions.ts';
import { call, scenario } from '../support/scenario.ts';
import { openTerminal } from '../support/terminal.ts';

const workspaceOf = ({ project, env }) => ({ cwd: project, shellCwd: project, env });

test('mentions are found as people write them', async () => {
  const names = ['a.ts', 'my notes.md', 'src/b.ts', 'app/(shop)/[id].tsx', '说明.md', 'property', '~/home.txt'];
  const sandbox = await scenario([], { files: Object.fromEntries(names.map((name) => [name, ''])) });
  const file = (name, lines = {}) => [{ file_path: sandbox.path(name), ...lines }];
  for (const [text, expected] of [
    ['See @a.ts.', file('a.ts')],
    ["(@a.ts's end)", file('a.ts')],
    ['@"my notes.md", please', file('my notes.md')],
    ['@my\\ notes.md', file('my notes.md')],
    ['@src/', file('src')],
    ['@app/(shop)/[id].tsx?', file('app/(shop)/[id].tsx')],
    ['请看@说明.md的内容', file('说明.md')],
    ['@~/home.txt', file('~/home.txt')],
    ['@a.ts#L10-20', file('a.ts', { offset: 10, limit: 11 })],
    ['@"my notes.md":7', file('my notes.md', { offset: 7, limit: 1 })],
    ['me@a.ts, @scope/pkg, @src/missing.ts, @src/缺.md, @a.ts.bak', []],
    ['`@a.ts` and\n```py\n@property\n```', []],
  ]) {
    const found = findMentions(text, workspaceOf(sandbox), () => false);
    expect(
      found.flatMap((mention) => mention.call?.input ?? []),
      text,
    ).toEqual(expected);
  }
});

test('a dropped image is found in each form that terminals paste', async () => {
  const sandbox = await scenario([], { files: { "Al's shot 9\u202fAM.png": '' } });
  const path = sandbox.path("Al's shot 9\u202fAM.png");
  const forms = [
    `"${path}"`,
    `'${path.replace("'", "'\\''")}'`,
    path.replace(/[ ']/g, '\\$&'),
    `file://${encodeURI(path)}`,
  ];
  for (const text of [...forms.map((form) => `What is ${form} about?`), `${path} what is it?`]) {
    expect(findDroppedImages(text, workspaceOf(sandbox))[0]?.call.input, text).toEqual({ file_path: path });
  }
});

test('attachments come before the words, and an attached file can be edited at once', async () => {
  const files = { 'a.txt': 'alpha', 'b.txt': 'one\ntwo\nthree', 'src/c.txt': '' };
  const edit = call('Edit', { file_path: 'a.txt', old_string: 'alpha', new_string: 'beta' });
  const { run, api, read } = await scenario([edit, 'Done.'], { files });
  const prompt = 'Fix @a.txt as in @b.txt:2 and @src, yes @a.txt';
  expect((await run(['-p', prompt, '--allowedTools', 'Edit'])).stderr).toBe('');
  expect(api.requests[0].body.messages[0].content.slice(-4).map(({ text }) => text)).toEqual([
    expect.stringMatching(/^\[Attached: a.txt\]\n.*alpha$/),
    expect.stringMatching(/^\[Attached: b.txt\]\n2\Wtwo\n\[/),
    expect.stringMatching(/^\[Attached: src\]\n.*c.txt/s),
    prompt,
  ]);
  expect(read('a.txt')).toBe('beta');
});

test('a file that a rule, a hook or the project boundary keeps out never arrives', async () => {
  const files = { '.env': 'SECRET', 'hooked.txt': 'SECRET', '../outside.txt': 'SECRET', 'piped.txt': 'SECRET' };
  const { run, api } = await scenario(['Done.'], { files });
  const hooks = {
    PreToolUse: [{ matcher: 'Read', hooks: [{ type: 'command', command: '! grep -q hooked || exit 2' }] }],
  };
  const settings = JSON.stringify({ hooks, permissions: { deny: ['Read(.env)'] } });
  const { stderr } = await run(['-p', '@.env @hooked.txt @../outside.txt', '--settings', settings], {
    input: '@piped.txt',
  });
  expect(stderr.match(/is not attached/g)).toHaveLength(3);
  expect(api.requests[0].text).not.toContain('SECRET');
});

test('in the REPL, a ! line joins the conversation and a dropped image attaches, but a denied file does not', async () => {
  const image = await new Jimp({ width: 4, height: 4 }).getBuffer('image/png');
  const sandbox = await scenario(['Seen.'], { files: { '~/my shot.png': image, '.env': 'SECRET' } });
  const terminal = openTerminal(sandbox, ['--disallowedTools', 'Read(.env)'], { columns: 160 });
  await terminal.waitFor('mini-agent');
  await terminal.submit('!echo sum $((20 + 22))');
  await terminal.waitFor('sum 42');
  await terminal.submit(`@.env '${sandbox.path('~/my shot.png')}' what is it`);
  await terminal.waitFor('Seen.');
  const [{ text }] = sandbox.api.requests;
  expect(text).toMatch(/sum 42.*"media_type":"image\/png"/);
  expect(text).not.toContain('SECRET');
});

test('paths complete by name, by letters in order, and folder by folder', async () => {
  const names = ['src/app/runtime.ts', 'src/run.ts', 'test/prune.ts', 'dist/run.js', '.github/ci.yml', '~/notes.md'];
  const sandbox = await scenario([], {
    files: { '.gitignore': 'dist', ...Object.fromEntries(names.map((name) => [name, ''])) },
  });
  const complete = createPathCompleter(workspaceOf(sandbox));
  expect(await complete('RUN', 10)).toEqual(['src/run.ts', 'src/app/runtime.ts', 'test/prune.ts']);
  expect(await complete('run', 1)).toEqual(['src/run.ts']);
  expect(await complete('saprt', 10)).toEqual(['src/app/runtime.ts']);
  expect(await complete('ci.y', 10)).toEqual(['.github/ci.yml']);
  expect(await complete('', 10)).toEqual(['dist/', 'src/', 'test/']);
  expect(await complete('src/', 10)).toEqual(['src/app/', 'src/run.ts']);
  expect(await complete('dist/r', 10)).toEqual(['dist/run.js']);
  expect(await complete('~/no', 10)).toEqual(['~/notes.md']);
});
