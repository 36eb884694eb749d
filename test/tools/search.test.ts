import { symlinkSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { call } from '../support/fake-api.ts';
import { COMMAND } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { failures, project, texts } from './support.ts';

const glob = (pattern, path) => call('Glob', { pattern, path });
const grep = (pattern, more) => call('Grep', { pattern, ...more });
const sorted = (results) => texts(results).map((text) => text.split('\n').sort().join(' '));

const FILES = {
  '.gitignore': 'built/\nignored.ts\n',
  '.hidden/a.ts': 'needle',
  'built/b.ts': 'needle',
  'ignored.ts': 'needle',
  'src/c.ts': 'one\r\nneedle\r\nthree\r\n',
  'src/(auth)/[id]/d.tsx': 'Needle',
  'top.md': '--flag',
};

test.each([true, false])(
  'ignore files hold and hidden files are searched (in a repository: %s)',
  async (isRepository) => {
    const { use, git, path } = await project({ ...FILES, '~/rg': '--no-ignore\n' });
    if (isRepository) git('init');
    const calls = [
      glob('**/*'),
      glob('*.ts'),
      grep('needle'),
      grep('needle', { glob: '*.ts' }),
      grep('needle', { glob: '**/*' }),
    ];
    expect(sorted(await use(calls, [], { env: { RIPGREP_CONFIG_PATH: path('~/rg') } }))).toEqual([
      '.gitignore .hidden/a.ts src/(auth)/[id]/d.tsx src/c.ts top.md',
      ...Array(4).fill('.hidden/a.ts src/c.ts'),
    ]);
  },
);

test('globs work as people write them', async () => {
  const { use, path } = await project({ ...FILES, '~/notes/n.md': '', 'my notes/文.md': 'spaced' });
  const cases = [
    [glob('src/*'), 'src/c.ts'],
    [glob('./src/**/*.{ts,tsx}'), 'src/(auth)/[id]/d.tsx src/c.ts'],
    [glob('src/(auth)/[id]/*'), 'src/(auth)/[id]/d.tsx'],
    [glob(path('src/*.ts')), 'src/c.ts'],
    [glob('*.ts', 'built'), 'built/b.ts'],
    [glob('~/notes/*.md'), path('~/notes/n.md')],
    [grep('needle', { '-i': true, glob: '!*.ts' }), 'src/(auth)/[id]/d.tsx'],
    [grep('spaced', { glob: 'my notes/*.md' }), 'my notes/文.md'],
    [grep('flag|Needle', { glob: '*.md *.tsx' }), 'src/(auth)/[id]/d.tsx top.md'],
    [grep('needle', { glob: path('src/*.ts') }), 'src/c.ts'],
    [grep('needle', { glob: '!src' }), '.hidden/a.ts'],
    [grep('needle', { path: 'src', glob: 'src/*.ts' }), 'src/c.ts'],
  ];
  expect(sorted(await use(cases.map(([search]) => search)))).toEqual(cases.map(([, found]) => found));
});

test('braces at the start of a glob lead past no ignore file, link or root', async () => {
  const { use, path, root } = await project({ ...FILES, 'src/ignored.ts': '', '../beside/e.ts': '' });
  symlinkSync(`${root}/beside`, path('link'));
  const patterns = [
    '{src,built}/**/*.ts',
    '{src/c,src/ignored,built/b,link/e,../beside/e}.ts',
    '{src,link}/*.ts',
    '{src,../beside}/*.ts',
    `{src,${root}/beside}/*.ts`,
  ];
  expect(sorted(await use(patterns.map((pattern) => glob(pattern))))).toEqual(patterns.map(() => 'src/c.ts'));
});

test('an absolute glob stays inside a project whose path has brackets', async () => {
  const { api, run, path } = await scenario([], { projectName: '项目 (1) [a]', files: { 'src/a.ts': '' } });
  api.script(glob(path('**/*.ts')), 'Done.');
  await run(['-p', 'go']);
  expect(texts(api.requests[1].results)).toEqual(['src/a.ts']);
});

test('Grep has its modes, and says what is wrong with a pattern', async () => {
  const { use } = await project(FILES);
  const results = await use([
    grep('needle$', { path: 'src', output_mode: 'content', '-B': 1 }),
    grep('e', { path: 'src/c.ts', output_mode: 'count' }),
    grep('one.*needle', { multiline: true, type: 'ts' }),
    grep('(?<=--)flag', { output_mode: 'content', '-o': true }),
    grep('--flag'),
    grep('absent'),
    grep('a('),
    grep('a', { path: '/dev/zero' }),
    grep('one\\s*\\nneedle'),
    grep('absent[^\\n]*\\\\n'),
  ]);
  expect(texts(results).slice(0, 6)).toEqual([
    'src/c.ts\n1-one\n2:needle',
    'src/c.ts:3',
    'src/c.ts',
    'top.md\n1:flag',
    'top.md',
    expect.stringMatching(/^No matches/),
  ]);
  expect(failures(results)).toEqual(
    ['unclosed group', 'device', 'multiline'].map((reason) => expect.stringContaining(reason)),
  );
});

test('a binary file is searched only by name', async () => {
  const { use } = await project({ bin: 'a\0needle' });
  const results = await use([undefined, 'bin'].map((path) => grep('needle', { path, output_mode: 'content' })));
  expect(texts(results)).toEqual([expect.stringMatching(/^No matches/), expect.stringMatching(/^bin\n.*matches.*NUL/)]);
});

test('without ripgrep, the error names the remedy', async () => {
  const { use, home } = await project();
  // The package picks its binary by this variable.
  const env = { npm_config_arch: 'none', PATH: home };
  const results = await use([call('Grep', { pattern: 'x' })], [], {
    env,
    command: process.execPath,
    before: [COMMAND],
  });
  expect(failures(results)).toEqual([expect.stringContaining('ripgrep (rg) is not installed')]);
});

test('caps say what they left out', async () => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, index) => [`f${1000 + index}`, 'hit\n']));
  const { use, path } = await project({ ...many, minified: `${'é'.repeat(1e6)}wide${'x'.repeat(1e6)}` });
  utimesSync(path('f1200'), 4e9, 4e9);
  const content = { output_mode: 'content' };
  const [files, lines, rest, wide] = texts(
    await use([glob('f*'), grep('hit', content), grep('hit', { ...content, offset: 298 }), grep('wide', content)]),
  );
  expect(files).toMatch(/^f1200\n[^]*The 100 newest of 300 files/);
  expect(lines).toMatch(/f1249\n1:hit\n\[Results 1-250 of 300\. .*offset=250/);
  expect(rest).toBe('f1298\n1:hit\n\nf1299\n1:hit');
  expect(wide).toMatch(/^minified\n1:…é{50}widex{396}…\[from column 1999900 of 3000004\]$/);
});

test('a file that a rule denies shows in no result, not even as a count', async () => {
  const { use } = await project({ '.env': 'SECRET=dummy', open: 'text' });
  const searches = ['content', 'count', 'files_with_matches'].map((output_mode) => grep('SECRET', { output_mode }));
  const [all, absent, ...denied] = texts(
    await use([glob('*'), grep('absent'), ...searches], ['--disallowedTools', 'Read(.env)']),
  );
  expect(all).toBe('open');
  expect(denied).toEqual([absent, absent, absent]);
});
