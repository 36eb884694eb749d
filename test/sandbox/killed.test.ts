import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { bash } from '../tools/support.ts';
import { AUTO, confined, test } from './support.ts';

/** A project with a branch, a tag and a stash, whose agent was killed after `command`. */
async function killedAfter(command) {
  const box = await confined();
  for (const args of ['checkout -qb feat', 'commit -q --allow-empty -m two', 'tag v1', 'checkout -q main'])
    box.git(...args.split(' '));
  box.write({ 'a.txt': 'stashed\n' });
  box.git('stash', '-q');
  const history = () => box.git('log', '--format=%H %s', 'feat', 'v1', 'stash');
  const before = history();
  box.api.script(bash(`${command}; touch ready; sleep 9`));
  const child = box.start(['-p', 'go', ...AUTO]);
  await expect.poll(() => box.exists('ready'), { timeout: 20_000 }).toBe(true);
  child.kill('SIGKILL');
  await once(child, 'exit');
  return { ...box, history, before };
}

test.for([
  ['rm -rf .git', 'rewind'],
  ['rm -rf .git/refs', 'resume'],
  ['rm -rf .git/objects', 'rewind'],
  ['rm -rf .git; git init -q; git commit -q --allow-empty -m fresh', 'resume'],
  ['git branch -D feat; git tag -d v1; git stash clear; git reflog expire --expire=now --all; git prune', 'rewind'],
])('after `%s` and a kill, a %s puts the history back', async ([command, next]) => {
  const { run, api, history, before } = await killedAfter(command);
  api.script('Done.');
  const { stderr } = await run(next === 'rewind' ? ['rewind', '--yes'] : ['-p', '-c', 'go on']);
  expect(history()).toBe(before);
  expect(stderr).toContain('destroyed part of .git');
});

test('a branch that the user deletes after a kill stays deleted', async () => {
  const { run, git } = await killedAfter('true');
  git('branch', '-D', 'feat');
  expect((await run(['rewind', '--yes'])).stderr).toBe('');
  expect(git('branch')).not.toContain('feat');
});

test('a git folder without HEAD is put back even where the killed run left no note', async () => {
  const { auto, path, history, before } = await killedAfter('rm -rf .git');
  const notes = readdirSync(path('~/.mini-agent'), { recursive: true, encoding: 'utf8' }).filter((name) =>
    name.endsWith('unchecked'),
  );
  expect(notes).toHaveLength(1);
  rmSync(path(`~/.mini-agent/${notes[0]}`), { recursive: true });
  await auto(['touch b.txt']);
  expect(history()).toBe(before);
});
