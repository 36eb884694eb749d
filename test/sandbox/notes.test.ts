import { statSync, truncateSync } from 'node:fs';
import { expect } from 'vitest';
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
