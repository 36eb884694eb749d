import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from './support/sandbox.ts';
import { call, scenario } from './support/scenario.ts';

/** A copy of the built command, which the test may harm. */
async function installed(steps = []) {
  const box = await scenario(steps, { files: { 'a.txt': 'old\n' } });
  const home = join(box.root, 'package');
  for (const folder of ['bin', 'dist']) {
    cpSync(join(REPOSITORY, folder), join(home, folder), {
      recursive: true,
      filter: (path) => !path.endsWith('/dist/cache'),
    });
  }
  return { ...box, dist: join(home, 'dist'), options: { command: join(home, 'bin/mini-agent') } };
}

test.each([
  ['overwritten', (bytes) => bytes.fill(0x55, 64, bytes.length - 64)],
  ['cut short', (bytes) => bytes.subarray(0, 2)],
])('a code cache that is %s is made again', async (_how, damage) => {
  const { run, dist, options } = await installed();
  const { stdout } = await run(['--version'], options);
  const caches = readdirSync(dist, { recursive: true })
    .filter((name) => name.endsWith('.v8'))
    .map((name) => join(dist, name));
  const damaged = caches.map((path) => damage(readFileSync(path)));
  for (const [index, path] of caches.entries()) writeFileSync(path, damaged[index]);
  expect(await run(['--version'], options)).toEqual({ stdout, stderr: '', code: 0 });
  expect(readFileSync(caches[0]).equals(damaged[0])).toBe(false);
});

test('an agent works on, checkpoints included, after an upgrade has removed its files', async () => {
  const { run, api, dist, options, read } = await installed();
  api.script(() => {
    rmSync(dist, { recursive: true });
    return [call('Bash', { command: 'echo new > a.txt && true' }), call('Glob', { pattern: '*.txt' })];
  }, 'Done.');
  expect(await run(['-p', 'go', '--dangerously-skip-permissions'], options)).toMatchObject({ code: 0, stderr: '' });
  expect([read('a.txt'), api.requests[1].results[1].text]).toEqual(['new\n', 'a.txt']);
  await run(['rewind', '--yes']);
  expect(read('a.txt')).toBe('old\n');
});
