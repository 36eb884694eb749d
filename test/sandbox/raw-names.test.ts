import { execSync } from 'node:child_process';
import { expect } from 'vitest';
import { confined, test } from './support.ts';

const { raw } = String;

/** A project with names in Latin-1, which `making` adds. */
async function withNames(making) {
  const box = await confined();
  const shell = (command) => execSync(command, { cwd: box.project, shell: 'bash', encoding: 'latin1' });
  shell(making);
  const listing = () => shell(raw`find . -name .git -prune -o -printf '%p %y %m %l\n' -type f -exec cat {} \; | sort`);
  return { ...box, shell, listing, rewind: (...flags) => box.run(['rewind', '--yes', ...flags]) };
}

test('names that are not UTF-8 come back byte for byte, and the model gets them as text', async () => {
  const { auto, listing, rewind, run, api } = await withNames(
    raw`mkdir $'caf\xe9'; echo a > $'caf\xe9/é.txt'; echo b > $'caf\xe9/\xe8'; echo c > $'caf\xe8'
    echo d > $'caf\xef\xbf\xbd'; echo 1 > $'menu\xe9'; ln -s $'caf\xe8' $'link\xe9'`,
  );
  const before = listing();
  const command = raw`rm -r caf* link*; echo 2 >> menu*; chmod 755 menu*; mkdir $'new\xff'; touch $'new\xff/\xfe'; echo ok`;
  expect(await auto([command])).toEqual(['ok']);
  const changed = listing();
  expect(await rewind('--only', 'files')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(raw`caf\xe9/é.txt`),
  });
  expect(listing()).toBe(before);
  api.script('ok');
  await run(['-p', '-c', 'next']);
  expect(api.requests.at(-1).text).not.toMatch(/\\udc/);
  await rewind('--undo');
  expect(listing()).toBe(changed);
});

test.each([
  ['ignored data', raw`echo 'data*' > .gitignore; mkdir $'data\xe9'; echo rows > $'data\xe9/\xe9'`],
  ['a file too large to save', raw`mkdir data; truncate -s 200M $'data/\xe9'`],
  ['a repository', raw`git init -q $'data\xe9'`],
  ['a secret file', raw`mkdir $'data\xe9'; echo TOKEN=made-up-value > $'data\xe9/.env'`],
])('%s under such a name is not lost', async (_, making) => {
  const { auto, shell, rewind } = await withNames(making);
  const sizes = () => shell(raw`find data* -type f -printf '%p %s\n' | sort`);
  const before = sizes();
  expect((await auto(['rm -rf data*; echo ran']))[0]).toContain('ran');
  await rewind();
  expect(sizes()).toBe(before);
});

test('acceptEdits asks before a pattern removes ignored data under such a name', async () => {
  const { auto, listing } = await withNames(raw`echo data > .gitignore; mkdir data; echo rows > $'data/\xe9'`);
  const before = listing();
  await auto(['rm data/*'], {}, ['--permission-mode', 'acceptEdits']);
  expect(listing()).toBe(before);
});
