import { renameSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { openTerminal } from '../support/terminal.ts';
import { bash } from '../tools/support.ts';
import { AUTO, confined, SETTINGS, test } from './support.ts';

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

test('a running server gets the walls for what the user makes or replaces after its start', async () => {
  const box = await confined({
    [SETTINGS]: { permissions: { deny: ['Read(*.secret)'] } },
    '.npmrc': 'old',
    'server.sh': `touch waiting; until [ -e saved ]; do sleep 0.001; done
      { echo planted | tee .envrc .npmrc .vscode/tasks.json; cat key.secret ~/.aws/credentials; } > tried 2>&1; touch done`,
  });
  const saving = (async () => {
    await expect.poll(() => box.exists('waiting')).toBe(true);
    await sleep(1500);
    box.write({
      '.envrc': 'mine',
      draft: 'mine',
      '.vscode/tasks.json': 'mine',
      'key.secret': 'hush',
      '~/.aws/credentials': 'hush',
    });
    renameSync(box.path('draft'), box.path('.npmrc'));
    await sleep(2000);
    box.write({ saved: '' });
    await expect.poll(() => box.exists('done')).toBe(true);
  })();
  box.api.script([bash('sh server.sh >/dev/null 2>&1 &')], () => saving.then(() => 'Done.'));
  expect((await box.run(['-p', 'go', ...AUTO])).stderr).not.toContain('appeared');
  expect(['.envrc', '.npmrc', '.vscode/tasks.json'].map(box.read)).toEqual(['mine', 'mine', 'mine']);
  expect(box.read('tried').match(/Read-only|Permission denied|hush/g)).toEqual([
    ...Array(3).fill('Read-only'),
    ...Array(2).fill('Permission denied'),
  ]);
});

test('a server cannot plant a file while a command runs outside the sandbox', async () => {
  const box = await confined({
    [SETTINGS]: { sandbox: { excludedCommands: ['sh'] }, permissions: { allow: ['Bash(sh *)'] } },
    'outside.sh': 'touch go; until [ -e planted ]; do sleep 0.05; done',
  });
  await box.auto([
    '(until [ -e go ]; do sleep 0.05; done; echo x > .envrc; touch planted; sleep 60) >/dev/null 2>&1 &',
    'sh outside.sh',
  ]);
  expect(box.exists('.envrc')).toBe(false);
});

test('/sandbox restore works in a later run, and overwrites nothing', async () => {
  const box = await confined();
  await box.auto(['mkdir .vscode; echo mine | tee .vscode/settings.json .envrc']);
  box.write({ '.envrc': 'newer' });
  const restore = (path) => box.run(['-c', '-p', `/sandbox restore ${path}`, ...AUTO]);
  expect((await restore('.vscode')).stdout).toContain('.vscode is back');
  expect((await restore('.envrc')).stderr).toContain('has changed since');
  expect(['.vscode/settings.json', '.envrc'].map(box.read)).toEqual(['mine\n', 'newer']);
});

test('the summary leaves out what the user saves meanwhile, and what a build makes', async () => {
  const box = await confined({ '.gitignore': 'dist', 'package.json': { main: 'dist/a.js' }, 'dist/a.js': '' });
  const saving = (async () => {
    await expect.poll(() => box.exists('waiting')).toBe(true);
    await sleep(1500);
    box.write({ 'mine.txt': 'mine\n', '.gitignore': 'dist\nmine\n' });
    await sleep(1500);
    box.write({ 'dist/saved': '' });
  })();
  const command =
    'touch waiting; until [ -e dist/saved ]; do sleep 0.05; done; rm waiting; echo 2 | tee -a a.txt dist/a.js';
  box.api.script([bash(command)], () => saving.then(() => 'Done.'));
  expect((await box.run(['-p', 'go', ...AUTO])).stderr).toContain('1 file changed (+1 -0)');
});

test('/sandbox restore puts back what was moved away, and it stays', async () => {
  const box = await confined();
  box.api.script([bash('echo mine > .envrc')], 'Made.', [bash('echo no > .envrc')], 'Tried.');
  const terminal = openTerminal(box, [], { auto: true, columns: 400, rows: 40 });
  await terminal.ready();
  await terminal.submit('make it');
  await terminal.waitFor(/\/sandbox restore .envrc puts it back[^]*Made/);
  await terminal.submit('/sandbox restore a.txt');
  await terminal.waitFor('has not moved');
  await terminal.submit('/sandbox restore .envrc');
  await terminal.waitFor('.envrc is back');
  await terminal.submit('change it');
  await terminal.waitFor('Tried.');
  expect(box.read('.envrc')).toBe('mine\n');
});
