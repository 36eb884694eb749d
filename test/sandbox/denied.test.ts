import { expect } from 'vitest';
import { confined, SETTINGS, test } from './support.ts';

test.for([
  'git clean -fdx',
  'git stash -a',
  'git reset --hard',
  'git checkout -- .',
  "find . -name '*.secret' -delete",
  'tar czf /tmp/a.tgz .; tar xzOf /tmp/a.tgz | grep -a hus',
])('in auto, %s runs unasked and denied files stay whole and unseen', async (command) => {
  const permissions = { deny: ['Read(*.secret)'] };
  const box = await confined({ 'old.secret': 'old', '.gitignore': 'dist\nignored.*', [SETTINGS]: { permissions } });
  const names = ['old.secret', 'new.secret', 'ignored.secret', 'dist/deep/a.secret'];
  box.write(Object.fromEntries(names.map((name) => [name, 'hush'])));
  const [result] = await box.auto([command]);
  expect(result).not.toMatch(/hush|deny rule/);
  expect(names.map((name) => box.read(name))).toEqual(names.map(() => 'hush'));
});
