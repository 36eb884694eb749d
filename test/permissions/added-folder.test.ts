import { expect, test } from 'vitest';
import { gateFor } from './gate-for.ts';

test("in auto, a file tool asks before it changes the git hooks of an added folder, as of the project's", async () => {
  const config = '[core]\n\thooksPath = tools/hooks\n';
  const files = { '.git/config': config, '../outside/.git/config': config };
  const { change } = gateFor({ files, permissionMode: 'auto', addDir: ['../outside'] });
  const names = ['tools/hooks/pre-commit', '../outside/tools/hooks/pre-commit', '../outside/tools/other'];
  expect(await Promise.all(names.map(change))).toEqual(['ask', 'ask', 'allow']);
});
