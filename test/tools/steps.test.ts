import { expect, test } from 'vitest';
import { call } from '../support/fake-api.ts';
import { bash, edit, failures, project, read, texts, write } from './support.ts';

const lines = (count) => Array.from({ length: count }, (_, index) => `this is line ${index + 1}\n`).join('');

test('Edit needs no Read, and gives Write no right to what was never seen', async () => {
  const box = await project({ a: 'one\ntwo\n', b: 'user\nother\n  username\n', c: 'one\n' });
  const results = await box.use([
    edit('a', 'one', '1'),
    write('a', ''),
    edit('b', 'user', 'member', { replace_all: true }),
    read('c'),
    bash('echo by hand >> c'),
    edit('c', 'one', '1'),
    write('c', ''),
    read('c'),
    write('c', 'new'),
  ]);
  expect(failures(results)).toEqual([expect.stringContaining('part of a'), expect.stringContaining('part of c')]);
  expect(results[2].text).toBe('Made 2 replacements in b. Before the edit:\n1→user\n3→username');
  expect(results[5].text).toMatch(/^Edited c\. It had changed/);
  expect([box.read('a'), box.read('c')]).toEqual(['1\ntwo\n', 'new']);
});

test('Edit tells nothing of a file that a rule keeps from Read', async () => {
  const { use } = await project({ secret: 'TOKEN=dummy-value\n' });
  const guesses = [edit('secret', 'TOKEN=dummy-valu3', 'x'), edit('secret', 'TOKEN', 'x')];
  const [near, exact] = failures(await use(guesses, ['--disallowedTools', 'Read(secret)']));
  expect(near).toBe(exact);
  expect(near).not.toContain('dummy-value');
});

test('after cd, a relative path is taken where it fits one folder, and refused where it fits both', async () => {
  const box = await project({ 'a.txt': 'root', 'sub/a.txt': 'sub', 'sub/b.txt': 'b', 'lib/c.txt': 'c' });
  const [, both, below, above, , , listed] = texts(
    await box.use([
      bash('cd sub'),
      read('a.txt'),
      read('b.txt'),
      read('lib/c.txt'),
      write('new.txt', ''),
      write('lib/new.txt', ''),
      call('Grep', { pattern: 'b', path: 'b.txt' }),
    ]),
  );
  expect(both).toContain(`${box.path('a.txt')} or ${box.path('sub/a.txt')}`);
  expect([below, above, listed]).toEqual(['1→b', '1→c', 'sub/b.txt']);
  expect(['new.txt', 'sub/new.txt', 'lib/new.txt'].map(box.exists)).toEqual([false, false, true]);
});

test('lines that the request already holds cost one line, unless another version came between', async () => {
  const { use } = await project({ a: lines(100) });
  const step = (command) => [bash(command), read('a')];
  const [whole, , again, part, , changed, , restored] = texts(
    await use([
      read('a'),
      ...step('touch a'),
      read('a', { offset: 10, limit: 30 }),
      ...step('cp a old; sed -i.bak s/this/that/ a'),
      ...step('cp old a'),
    ]),
  );
  expect([again, part]).toEqual([
    expect.stringMatching(/^\[Lines 1-100 are unch/),
    expect.stringMatching(/^\[.*10-39/),
  ]);
  expect(changed).toContain('100→that');
  expect(restored).toBe(whole);
});

test('a small window gets small pages', async () => {
  const { use } = await project({ a: lines(1500), '~/.mini-agent/settings.json': { contextWindow: 32_000 } });
  const pages = texts(
    await use([read('a', { offset: 1 }), call('Grep', { pattern: 'line', output_mode: 'content', head_limit: 0 })]),
  );
  for (const page of pages) expect(page).toMatch(/\[\w+ 1-\d+ of 1500\. For more/);
});

test('a call whose meaning is plain runs, and one with an unknown part fails and names it', async () => {
  const box = await project({ a: 'One\ntwo\nthree\ntwo\n', 'sub/b': '' });
  const results = await box.use([
    read('a', { offset: '2', limit: '1', pages: null }),
    call('read_file', { path: 'a', start_line: 2, end_line: 3 }),
    call('Grep', { pattern: 'one', case_insensitive: 'True' }),
    call('Grep', { pattern: 'three', '-B': '1' }),
    call('Edit', { filePath: 'a', old_str: 'two', new_str: '2', replace_all: 'true' }),
    call('KillShell', { shell_id: 'b1' }),
    bash('touch marker', { cwd: 'sub' }),
    read('a', { path: 'sub/b' }),
    read('a', { offset: 'end' }),
  ]);
  expect(texts(results)).toEqual([
    expect.stringMatching(/^2→two\n\[/),
    expect.stringMatching(/^2→two\n3→three\n\[/),
    'a',
    'a\n2-two\n3:three',
    'Made 2 replacements in a.',
    expect.stringContaining('No task "b1"'),
    expect.stringContaining('Bash does not take cwd'),
    expect.stringContaining('Read does not take path'),
    expect.stringContaining('offset'),
  ]);
  expect(box.exists('marker')).toBe(false);
});

test('a rule holds for a call under another name', async () => {
  const { use } = await project({ secret: 'dummy' });
  const results = await use([call('read_file', { path: 'secret' })], ['--disallowedTools', 'Read(secret)']);
  expect(failures(results)).toEqual([expect.stringContaining('Permission denied')]);
});
