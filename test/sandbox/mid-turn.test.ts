import { linkSync, mkdirSync, renameSync, truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { bash, withMaskNote } from '../tools/support.ts';
import { AUTO, confined, SETTINGS, test } from './support.ts';

const FILES = { '.gitignore': 'node_modules\n.next\nhuge\nlocal\n', 'src/a/x': '', '.next/a/x': '', '~/work/a/x': '' };

/** The user makes the `change` between two commands of one turn. Resolves to the second one's result. */
async function after(box, change, command) {
  const next = () => {
    change();
    return [bash(command)];
  };
  box.api.script([bash('touch /tmp/first')], next, 'Done.');
  await box.run(['-p', 'go', ...AUTO]);
  return box.api.requests.at(-1).results[0].text;
}

test.for(['cat', 'sh show'])('a new credential store is hidden from the next %s', async (program) => {
  const box = await confined({ show: 'cat "$@"' });
  const stores = { '~/.aws/credentials': 'hush', '~/.config/gh/hosts.yml': 'hush', '~/.netrc': 'hush' };
  const result = await after(box, () => box.write(stores), `${program} ${Object.keys(stores).join(' ')}`);
  expect([result.includes('hush'), result]).toEqual([false, expect.stringContaining('sandbox hides')]);
});

test.for(['grep -rh TOKEN .', 'sh show'])('new secret files are masked for the next %s', async (command) => {
  const box = await confined({ ...FILES, show: 'grep -rh ^TOKEN .', 'huge/blob': '', 'local/x': '' });
  truncateSync(box.path('huge/blob'), 200 * 2 ** 20);
  const paths = ['.env', 'src/a/.env', '.next/a/.env', '.next/new/.env.local', 'huge/.env', 'local/.env'];
  const save = () => box.write(Object.fromEntries(paths.map((path) => [path, `TOKEN=hush-${path}\n`])));
  const result = await after(box, save, command.replace('TOKEN .', 'TOKEN= . --exclude-dir=.git --exclude=blob'));
  expect(result).toBe(withMaskNote(paths.map(() => 'TOKEN=[masked]').join('\n')));
});

test.for(
  ['src/a', '.next/a', '.next/new/deep', 'node_modules/new/deep', '~/work/a'].flatMap((folder) => [
    `grep -r . ${folder}`,
    `sh show ${folder}`,
  ]),
)('a new file that a pattern denies is closed to the next %s', async (command) => {
  const permissions = { deny: ['Read(*.secret)', 'Read(~/work/**/*.secret)'] };
  const box = await confined({ ...FILES, show: 'cat $1/*', 'node_modules/x': '', [SETTINGS]: { permissions } });
  const result = await after(box, () => box.write({ [`${command.split(' ').at(-1)}/key.secret`]: 'hush' }), command);
  expect(result).toMatch(/^(?![^]*hush)[^]*Permission denied/);
});

test('so is one in a folder that is moved in', async () => {
  const settings = { permissions: { deny: ['Read(*.secret)'] } };
  const box = await confined({ ...FILES, show: 'cat .next/b/c/*', '~/b/c/key.secret': 'hush', [SETTINGS]: settings });
  const result = await after(box, () => renameSync(box.path('~/b'), box.path('.next/b')), 'sh show');
  expect(result).toContain('Permission denied');
});

test.for(['src/a', '.next/a', 'node_modules/new', '.venv/lib/python3/site-packages/new'])(
  'a new hard link in %s is read-only for the next command',
  async (folder) => {
    const box = await confined({ ...FILES, '~/stored': 'stored', '.venv/lib/python3/site-packages/old': '' });
    const install = () => {
      mkdirSync(box.path(folder), { recursive: true });
      linkSync(box.path('~/stored'), box.path(`${folder}/linked`));
    };
    expect(await after(box, install, `echo lost > ${folder}/linked`)).toContain('Read-only');
    expect(box.read('~/stored')).toBe('stored');
  },
);

test('a running command gets the masks and walls for what is saved after its start', async () => {
  const show = 'touch waiting; until [ -e saved ]; do sleep 0.05; done; sleep 2; cat .env a.env ~/.config/gh/*';
  const box = await confined({ show, '.env': 'TOKEN=before\n', '~/.config/other': '' });
  const running = box.auto(['sh show']);
  await expect.poll(() => box.exists('waiting')).toBe(true);
  await sleep(600);
  box.write({ '.env': 'TOKEN=hush1\n', 'a.env': 'KEY=hush2\n', '~/.config/gh/hosts.yml': 'hush', saved: '' });
  expect((await running)[0]).toMatch(/^(?![^]*hush)TOKEN=\[masked]\nKEY=\[masked]\n/);
});
