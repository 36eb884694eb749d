import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { chatServer } from '../providers/support.ts';
import { test as withSandbox } from '../sandbox/support.ts';
import { REPOSITORY } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';
import { blocksOf, MANUAL, textOf, typeIn } from './support.ts';

const proseOf = (page) => textOf(page).replace(/^```.*?^```/gms, '');

const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test.each([...MANUAL, 'CHANGELOG.md'])('the links in %s lead somewhere', (page) => {
  const broken = [...proseOf(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const target = file ? join(dirname(page), file) : page;
    return !existsSync(join(REPOSITORY, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('the README links to every page', () => {
  expect(MANUAL.filter((page) => !textOf('README.md').includes(`](${page})`))).toEqual(['README.md']);
});

/** The tutorial has its own test, and the others' commands set up a checkout or measure it. */
const PAGES = MANUAL.filter((page) => !/README|tutorial|architecture|performance/.test(page));

for (const page of PAGES.filter((name) => blocksOf(name, 'sh').length > 0)) {
  const lines = blocksOf(page, 'sh').join('').trim().split('\n');
  const needsSandbox = lines.some((line) => line.includes('--permission-mode auto'));
  (needsSandbox ? withSandbox : test)(`the command lines of ${page} run`, async () => {
    const files = {
      '~/.claude/CLAUDE.md': 'Be brief.',
      '~/market/.claude-plugin/marketplace.json': { name: 'marketplace', plugins: [{ name: 'name', source: './one' }] },
      '~/market/one/commands/hello.md': 'Say hello.',
      'notes.txt': 'one\n',
    };
    const box = await scenario([], { files, baselines: Infinity });
    // As a goal's judge, this finds it met.
    box.api.otherwise = '{"ok": true, "reason": "ECONNRESET is handled."}';
    box.git('init', '-q');
    box.git('add', '.');
    box.git('commit', '-qm', 'Start');
    box.write({ 'notes.txt': 'two\n' });
    await box.run(['-p', 'An earlier conversation']);
    const local = await chatServer(['Hello.']);
    for (const line of lines) {
      const onLoopback = line.replace(/http:\/\/localhost:\d+/, local.url).replace('owner/repo', '~/market');
      // Where the line would open the REPL, the piped words are its prompt.
      const { code, stderr } = await typeIn(box, `{ ${onLoopback}\n} <<< Hello`);
      expect(code, `${line}\n${stderr}`).toBe(0);
    }
  });
}

const SETTINGS = PAGES.flatMap((page) => blocksOf(page, 'json').map((block) => [page, block])).filter(
  ([, block]) => !/"(agent_servers|bindings)"/.test(block),
);

test.each(SETTINGS)('the settings in %s are all used', async (_page, block) => {
  const { run } = await scenario();
  const { code, stdout, stderr } = await run(['--show-config', '--settings', block]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/ {2}(--settings|flag)\b[^]* {2}(--settings|flag)\b/);
  expect(stdout).not.toContain('not used');
});
