import { statSync, truncateSync, utimesSync } from 'node:fs';
import { expect } from 'vitest';
import { isBuildFolder } from '../../src/rewind/build-folders.ts';
import { project } from '../tools/support.ts';
import { confined, test } from './support.ts';

const FILES = {
  '.gitignore': 'out\ndist\n',
  'package.json': { scripts: { build: 'cp a.txt dist/' } },
  'out/results.csv': 'only here',
  'dist/notes.txt': 'only here',
};

test.for(['auto', 'acceptEdits'])('in %s, a small folder with the name of build output comes back', async (mode) => {
  const box = await confined(FILES);
  utimesSync(box.path('dist/notes.txt'), 1000, 1000);
  expect(await box.auto(['rm -rf out dist'], {}, ['--permission-mode', mode])).toEqual(['(no output)']);
  expect((await box.run(['rewind', '--yes'])).stdout).not.toContain('not covered');
  expect(['out/results.csv', 'dist/notes.txt'].map(box.read)).toEqual(['only here', 'only here']);
  expect(statSync(box.path('dist/notes.txt')).mtimeMs).toBe(1_000_000);
});

test.for(['auto', 'acceptEdits'])('in %s, a large one can be changed only if a tool makes it', async (mode) => {
  const box = await confined(FILES);
  for (const path of ['out/results.csv', 'dist/notes.txt']) truncateSync(box.path(path), 200 * 2 ** 20);
  await box.auto(['rm -rf out', 'rm -rf dist'], {}, ['--permission-mode', mode]);
  expect(['out/results.csv', 'dist'].map(box.exists)).toEqual([true, false]);
});

test('builds in a saved folder do not stand in the way of a rewind', async () => {
  const box = await confined(FILES);
  const build = (name) => `rm -rf dist; mkdir -p dist/${name}; cp a.txt dist/${name}; cp a.txt dist`;
  await box.auto(['echo new > b.txt', build('one'), 'echo 2 >> a.txt', build('two')]);
  expect((await box.run(['rewind', '--yes'])).stdout).not.toMatch(/conflict|Kept/);
  expect([box.exists('b.txt'), box.read('a.txt'), box.read('dist/notes.txt')]).toEqual([false, 'one\n', 'only here']);
});

test.for([
  ['target', { 'Cargo.toml': '' }, true],
  ['target', { 'pyproject.toml': '' }, false],
  ['build', { 'build/CMakeCache.txt': '' }, true],
  ['build', { Makefile: 'BUILD_DIR := ./build\n' }, true],
  ['bin', { Makefile: 'all:\n\tgo build -o bin/app\n' }, true],
  ['out', { Makefile: 'clean:\n\trm -f *.o\n\trm -rf out\n' }, true],
  ['out', { Makefile: 'plot:\n\tplot out/results.csv\n' }, false],
  ['bin', { 'App.csproj': '' }, true],
  ['dist', { 'package.json': { devDependencies: { vite: '7' } } }, true],
  ['out', { 'package.json': { scripts: { build: 'vite build', plot: 'plot out' } } }, false],
  ['out', { 'tsconfig.json': { compilerOptions: { outDir: './out' } } }, true],
  ['venv', { 'venv/pyvenv.cfg': '' }, true],
  ['venv', {}, false],
  ['.cache', {}, false],
  ['coverage', {}, false],
  ['.next', {}, true],
])('%s beside %j is a build folder: %s', async ([name, files, isBuilt]) => {
  expect(isBuildFolder((await project(files)).path(name))).toBe(isBuilt);
});
