import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderKey } from '../../src/config/places.ts';
import { REPOSITORY } from '../support/sandbox.ts';
import { scenario } from '../support/scenario.ts';

const FIXTURE = join(REPOSITORY, 'test/fixtures/stored-0.1.0');

/** What release 0.1.0 stored for one turn that edited a.txt, removed b.txt and made c.txt, in a trusted project. */
async function stored(steps = []) {
  const box = await scenario(steps);
  cpSync(join(FIXTURE, 'project'), box.project, { recursive: true });
  for (const name of readdirSync(join(FIXTURE, 'state'), { recursive: true, encoding: 'utf8' })) {
    const file = join(FIXTURE, 'state', name);
    if (statSync(file).isDirectory()) continue;
    box.write({
      [`~/.mini-agent/projects/${folderKey(box.project)}/${name}`]: readFileSync(file, 'utf8').replaceAll(
        '/scratch',
        box.root,
      ),
    });
  }
  return box;
}

test("release 0.1.0's conversation, memory and trust open whole", async () => {
  const { run, api } = await stored(['Yes.']);
  const { stdout, stderr } = await run(['-p', '-c', 'Done?', '--tools', 'Read,Edit,Bash,Write']);
  expect([stdout, stderr]).toEqual(['Yes.\n', '']);
  expect(api.requests[0].body.model).toBe('claude-sonnet-5-6');
  expect(api.requests[0].text).toMatch(/need no network.*change the files.*rm b\.txt.*Changed all three.*Done\?/);
});

test("release 0.1.0's checkpoint rewinds, and the rewind can be undone", async () => {
  const { run, read, exists } = await stored();
  expect((await run(['rewind', '--yes'])).code).toBe(0);
  expect([read('a.txt'), read('b.txt'), exists('c.txt')]).toEqual(['one\n', 'keep\n', false]);
  expect((await run(['rewind', '--undo', '--yes'])).code).toBe(0);
  expect([read('a.txt'), exists('b.txt'), read('c.txt')]).toEqual(['two\n', false, 'new\n']);
});
