import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { bash } from '../tools/support.ts';
import { AUTO, confined, test } from './support.ts';

const USERS = {
  '.vscode/settings.json': '{"mine":1}',
  '.claude/settings.json': '{}',
  '.mcp.json': '{}',
  'pkg/.npmrc': 'fund=false',
};
const WAIT = 'touch waiting; until [ -e saved ]; do sleep 0.05; done';

test.each([
  ['a command', WAIT],
  ['a server', `(${WAIT}; sleep 60) >/dev/null 2>&1 &`],
])('protected files that the user makes while %s runs stay', async (_, command) => {
  const box = await confined({ 'pkg/x': '' });
  const saving = (async () => {
    await expect.poll(() => box.exists('waiting')).toBe(true);
    await sleep(1500);
    box.write(USERS);
    box.git('config', 'alias.mine', 'status');
    await sleep(1500);
    box.write({ saved: '' });
  })();
  box.api.script([bash(command)], () => saving.then(() => [bash('echo 2 >> a.txt')]), 'Done.');
  const { stderr } = await box.run(['-p', 'go', ...AUTO]);
  expect(stderr).not.toContain('appeared');
  expect(Object.keys(USERS).map(box.read)).toEqual(Object.values(USERS));
  expect(box.read('.git/config')).toContain('mine = status');
});

test('what a command makes slowly, renames, links or leaves to a background process is still moved away', async () => {
  const box = await confined({ 'ready/tasks.json': '{}' });
  await box.auto([
    '(sleep 1; sh -c "echo x > .envrc"; sleep 60) >/dev/null 2>&1 &',
    'echo x > early; sleep 1; mkdir .idea; touch .npmrc; sleep 1; mv ready .vscode; mv early .mcp.json; ln -s a.txt .bashrc; sleep 1; echo x | tee .idea/run.xml >> .npmrc; sleep 1',
  ]);
  expect(['.envrc', '.idea/run.xml', '.npmrc', '.vscode', '.mcp.json', '.bashrc'].filter(box.exists)).toEqual([]);
});
