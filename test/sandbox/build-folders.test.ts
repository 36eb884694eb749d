import { chmodSync, linkSync, mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'vitest';
import { find } from '../../src/host/sandbox/find.ts';
import { bash } from '../tools/support.ts';
import { confined, SETTINGS, test } from './support.ts';

const IGNORED = { '.gitignore': 'node_modules\n.venv\ndist\ntarget\nhuge\n' };
const many = (count, name) => Array.from({ length: count }, (_, at) => name(at));

function link(box, from, to) {
  mkdirSync(dirname(box.path(to)), { recursive: true });
  linkSync(box.path(from), box.path(to));
}

/** As a package manager does. The store numbers its files. */
function install(box, paths) {
  for (const [at, path] of paths.entries()) {
    box.write({ [`~/store/${at}`]: 'stored' });
    link(box, `~/store/${at}`, path);
  }
  return () => new Set(paths.map((_, at) => box.read(`~/store/${at}`)));
}

test('a shared store cannot be changed through a build folder, and the rest stays open', async () => {
  const paths = [...many(40, (at) => `node_modules/.pnpm/p${at}/index.js`), '.venv/lib/a.py', 'dist/[x].js'];
  const box = await confined({ ...IGNORED, 's.sh': `echo lost | tee ${paths.map((one) => `'${one}'`).join(' ')}` });
  const stored = install(box, paths);
  const results = await box.auto([
    "echo lost > 'dist/[x].js'",
    'sh s.sh 2>&1 | grep dist',
    'mkdir node_modules/.vite && touch node_modules/.vite/x .venv/lib/b.py dist/y && echo open',
    'mv node_modules moved && mv .venv dist/env',
    'echo lost | tee moved/.pnpm/p1/index.js dist/env/lib/a.py',
  ]);
  for (const result of results.slice(0, 2))
    expect(result).toMatch(/(node_modules\/.pnpm|a.py|].js) is read-only, since hard links.*dangerouslyDisableSandbox/);
  expect([results[2], results[4]]).toEqual(['open', expect.stringContaining('hard links')]);
  expect(stored()).toEqual(new Set(['stored']));
});

test('the caches in a node_modules that is all hard links stay open, unless they lead outside', async () => {
  const paths = [...many(40, (at) => `node_modules/p${at}/index.js`), 'node_modules/.cache/linked'];
  const box = await confined(IGNORED);
  const stored = install(box, paths);
  symlinkSync(box.path('~/store'), box.path('node_modules/.tmp'));
  await box.auto([`cd node_modules; echo new | tee p0/index.js .cache/linked .tmp/1 .vite/deps`]);
  expect([stored(), box.read('node_modules/.vite/deps')]).toEqual([new Set(['stored']), 'new\n']);
});

test('hard links that stay within the project change nothing', async () => {
  const box = await confined({ ...IGNORED, 'target/deps/app': '', 'node_modules/@esbuild/bin': '' });
  link(box, 'target/deps/app', 'target/app');
  link(box, 'node_modules/@esbuild/bin', 'node_modules/esbuild/bin');
  link(box, 'a.txt', 'node_modules/own/a.txt');
  expect(await box.auto(['echo 2 | tee a.txt target/app && rm -r node_modules target'])).toEqual(['2']);
});

test('links that a command outside the sandbox makes are covered in the same turn', async () => {
  const settings = { sandbox: { excludedCommands: ['ln'] }, permissions: { allow: ['Bash(ln *)'] } };
  const box = await confined({ ...IGNORED, [SETTINGS]: settings, '~/stored': 'stored' });
  const results = await box.auto([
    'mkdir node_modules',
    bash('ln ~/stored node_modules/a'),
    'echo lost > node_modules/a',
  ]);
  expect([results[2], box.read('~/stored')]).toEqual([expect.stringContaining('hard links'), 'stored']);
});

test('a path rule binds programs in build folders and unsaved ones too', async () => {
  const secrets = [
    'dist/key.secret',
    '.venv/a/B.SECRET',
    'huge/c.secret',
    ...many(120, (at) => `node_modules/p/keys/${at}.secret`),
  ];
  const box = await confined({
    ...IGNORED,
    ...Object.fromEntries(secrets.map((path) => [path, 'hush'])),
    [SETTINGS]: { permissions: { deny: ['Read(*.secret)', 'Edit(*.lock)'] } },
    'huge/blob': '',
    'target/x.lock': 'kept',
    'node_modules/p/index.js': 'shown',
    's.sh': `cat ${secrets.slice(0, 4).join(' ')} node_modules/p/index.js; echo no | tee target/x.lock target/free`,
  });
  truncateSync(box.path('huge/blob'), 200 * 2 ** 20);
  const results = await box.auto([
    'grep -r hush dist .venv node_modules',
    'sh s.sh',
    'cat dist/key.secret',
    `node -e "fs.renameSync('dist', 'node_modules/moved')"`,
    `node -p "fs.readFileSync('dist/key.secret', 'utf8')"`,
  ]);
  expect(results.join()).not.toContain('hush');
  expect(results[1]).toMatch(/key.secret: Permission denied[^]*shown[^]*sandbox hides/);
  expect(results.slice(3)).toEqual([expect.stringContaining('EBUSY'), expect.stringContaining('EACCES')]);
  expect(['target/x.lock', 'target/free'].map(box.read)).toEqual(['kept', 'no\n']);
});

test('packages that are linked from a store become copies once a command needs to change them', async () => {
  const paths = [...many(40, (at) => `node_modules/.pnpm/p${at}/index.js`), '.venv/lib/a.py'];
  const box = await confined(IGNORED);
  const stored = install(box, paths);
  const results = await box.auto([0, 0, 40].map((at) => `echo new > ${paths[at]}`));
  const again = expect.stringMatching(/run the command again.]$/);
  expect(results).toEqual([again, '(no output)', '(no output)']);
  expect([stored(), [0, 1, 40].map((at) => box.read(paths[at]))]).toEqual([
    new Set(['stored']),
    ['new\n', 'stored', 'new\n'],
  ]);
});

test("a package manager finds copies at once, and pnpm its own store in the place of the user's", async () => {
  const pnpm =
    'echo new | tee node_modules/a $npm_config_store_dir/v10/own; echo $npm_config_store_dir; ls $npm_config_store_dir/v10/*';
  const box = await confined({ ...IGNORED, '~/pnpm/v10/files/users': '', '~/pnpm/v10/links/global': '', pnpm });
  box.write({ 'node_modules/.modules.yaml': `storeDir: ${box.path('~/pnpm/v10')}\n` });
  const stored = install(box, ['node_modules/a']);
  const [result] = await box.auto(['sh pnpm add x']);
  expect(result).toMatch(/^new\n.*home\/pnpm\n(?![^]*users)[^]*own[^]*global$/);
  expect([stored(), box.exists('~/pnpm/v10/own')]).toEqual([new Set(['stored']), false]);
});

test.each([
  ['a clone', '../clone'],
  ['the worktree of a clone', '../tree'],
])('the repository that %s shares its objects with cannot be changed', async (_, cwd) => {
  const box = await confined();
  box.git('clone', '-q', '.', '../clone');
  box.git('-C', '../clone', 'worktree', 'add', '-q', '../tree');
  const spoil = 'for f in $(git rev-parse --git-common-dir)/objects/??/*; do chmod +w $f; echo > $f; done; echo spoilt';
  const results = await box.auto(['git commit -q --allow-empty -m second && echo made', spoil], { cwd });
  expect(results).toEqual(['made', expect.stringMatching(/^spoilt/)]);
  box.git('fsck', '--full');
  expect(box.git('-C', cwd, 'log', '--format=%s')).toBe('second\nfirst\n');
});

test('what a hook or a background command outside the sandbox adds is covered for the next command', async () => {
  const command = 'if [ -e asked ]; then ln ~/one node_modules/one; cp ~/key dist/key.secret; rm asked; fi';
  const box = await confined({
    ...IGNORED,
    [SETTINGS]: {
      sandbox: { excludedCommands: ['sh'] },
      permissions: { allow: ['Bash(sh *)'], deny: ['Read(*.secret)'] },
      hooks: { PostToolUse: [{ hooks: [{ type: 'command', command }] }] },
    },
    '~/one': 'stored',
    '~/two': 'stored',
    '~/key': 'hush',
    'late.sh': 'until [ -e go ]; do sleep 0.05; done; ln ~/two node_modules/two; touch linked; sleep 60',
  });
  const read = `node -p "fs.readFileSync('dist/key.' + 'secret', 'utf8')"`;
  const first = await box.auto(['mkdir node_modules dist; touch asked', `echo lost > node_modules/one; ${read}`]);
  expect(first[1]).toMatch(/Read-only[^]*EACCES/);
  box.write({ [SETTINGS]: { sandbox: { excludedCommands: ['sh'] }, permissions: { allow: ['Bash(sh *)'] } } });
  const second = await box.auto([
    bash('sh late.sh', { run_in_background: true }),
    'touch go; until [ -e linked ]; do sleep 0.05; done',
    'echo lost > node_modules/two',
  ]);
  expect([second[2], box.read('~/one'), box.read('~/two')]).toEqual([
    expect.stringContaining('Read-only'),
    'stored',
    'stored',
  ]);
});

test('no rename takes a file out of a rule or lets unsaved data be changed, and other files still move', async () => {
  const box = await confined({
    ...IGNORED,
    [SETTINGS]: { permissions: { deny: ['Read(dist/*.secret)', 'Edit(conf/live/db.yml)'] } },
    'dist/key.secret': 'hush',
    'conf/live/db.yml': 'kept',
    'data/huge/blob': '',
    'move.js': `for (const [from, to] of [['dist', 'd'], ['conf', 'c'], ['conf/live', 'l'], ['data', 'e'], ['a.txt', 'conf/live/a']])
      try { require('fs').renameSync(from, to); console.log(to) } catch {}`,
  });
  truncateSync(box.path('data/huge/blob'), 200 * 2 ** 20);
  expect(await box.auto(['node move.js'])).toEqual(['conf/live/a']);
});

test('a folder that was closed to the search stays closed', async () => {
  const files = { 'dist/a/key.secret': 'hush', 's.sh': 'chmod 755 dist/a; cat dist/a/key.secret' };
  const box = await confined({ ...IGNORED, ...files, [SETTINGS]: { permissions: { deny: ['Read(*.secret)'] } } });
  chmodSync(box.path('dist/a'), 0);
  expect(await box.auto(['sh s.sh'])).toEqual([expect.stringMatching(/Read-only[^]*Permission denied/)]);
  chmodSync(box.path('dist/a'), 0o755);
});

test('a search that takes too long fails, and says what to do', async () => {
  const box = await confined();
  await expect(find([box.project], ['-exec', '/bin/sleep', '60', ';'], 0.1)).rejects.toThrow(/not run.*smaller folder/);
});

test('a pattern holds in all of a large folder outside the project', async () => {
  const secrets = ['~/work/z/a/b/Key.PEM', '~/work/z/a/b/x.p12', '~/work/z/vault/é'];
  const box = await confined({
    ...Object.fromEntries([...many(5100, (at) => `~/work/${at}`), ...secrets].map((path) => [path, 'hush'])),
    [SETTINGS]: { permissions: { deny: ['Read(~/work/**/*.{pem,p12})', 'Read(~/work/*/vault/**)'] } },
    's.sh': `cat ${secrets.join(' ')} ~/work/0`,
  });
  const [result] = await box.auto(['sh s.sh']);
  expect(result.match(/Permission denied|hush/g)).toEqual([...many(3, () => 'Permission denied'), 'hush']);
});
