import { statSync, truncateSync } from 'node:fs';
import { expect } from 'vitest';
import { openTerminal } from '../support/terminal.ts';
import { bash } from '../tools/support.ts';
import { confined, test } from './support.ts';

const BIG = ['data/big.bin', 'data/raw/2024.bin'];

async function withData() {
  const files = Object.fromEntries([...BIG, 'data/small.csv', 'data/raw/notes.txt'].map((path) => [path, 'old\n']));
  const box = await confined({ '.gitignore': 'data\n', ...files });
  for (const path of BIG) truncateSync(box.path(path), 150 * 2 ** 20);
  return box;
}

test('of an ignored folder, only what is too large to save is read-only, and a rewind restores the rest', async () => {
  const box = await withData();
  const results = await box.auto(['echo new | tee data/new.csv data/small.csv', 'rm -rf data']);
  expect(results[0]).toBe('new');
  expect(box.exists('data/raw/notes.txt')).toBe(false);
  await box.run(['rewind', '--yes']);
  expect(['data/small.csv', 'data/raw/notes.txt'].map(box.read)).toEqual(['old\n', 'old\n']);
  expect(box.exists('data/new.csv')).toBe(false);
  expect(BIG.map((path) => statSync(box.path(path)).size)).toEqual([150 * 2 ** 20, 150 * 2 ** 20]);
});

test('the note and /sandbox name what could not be saved, and the limit', async () => {
  const box = await withData();
  box.api.script([bash('(cd data; echo x >> big.bin)'), bash('touch ~/x')], 'Tried.');
  const terminal = openTerminal(box, [], { auto: true, columns: 400, rows: 60 });
  await terminal.ready();
  await terminal.submit('go');
  await terminal.waitFor('Tried.');
  const [unsaved, other] = box.api.requests.at(-1).results.map(({ text }) => text);
  expect(unsaved).toMatch(/a write to data\/big.bin, .*128 MB/);
  expect(other).not.toContain('128 MB');
  await terminal.submit('/sandbox');
  await terminal.waitFor(/Not restorable.*data\/big.bin \(past the 128 MB/);
});

test('a write outside that fails as a missing file gets a note, and other missing files get none', async () => {
  const box = await confined({
    'save.sh': 'mkdir -p "$1" 2>/dev/null; echo "tool: writing config: open $1/env: no such file or directory"; exit 1',
  });
  const results = await box.auto([
    'sh save.sh ~/.config/tool',
    `node -e "fs.mkdirSync(process.env.HOME + '/a/b', { recursive: true })"`,
    'sh -c "cat ~/missing /etc/missing/write"',
    'sh save.sh $PWD/sub',
    'sh save.sh sub/deep',
    'sh save.sh /tmp/sub',
  ]);
  expect(results[0]).toContain(`blocked making ${box.path('~/.config/tool/env')}`);
  expect(results.map((text) => text.includes('[The sandbox'))).toEqual([true, true, false, false, false, false]);
});

test("a command that installs a program in the sandbox's cache is told where, and the next one is not", async () => {
  const box = await confined();
  const results = await box.auto(['mkdir -p $GOPATH/bin; cp /bin/true $GOPATH/bin/svc', 'sh -c $GOPATH/bin/svc']);
  expect(results).toEqual([expect.stringMatching(/Installed as \/.*\/bin\/svc, in the sandbox/), '(no output)']);
});
