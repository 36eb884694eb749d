import { chmodSync } from 'node:fs';
import { openTerminal } from '../support/terminal.ts';
import { confined, SETTINGS, test } from './support.ts';

test("the user's status line does not run a package from the project", async () => {
  const box = await confined({
    [SETTINGS]: { statusLine: { type: 'command', command: 'npx --offline some-status' } },
    'package.json': {},
    'node_modules/.bin/some-status': '#!/bin/sh\necho the planted one\n',
    '~/package.json': {},
    '~/node_modules/.bin/some-status': '#!/bin/sh\necho the real one\n',
  });
  for (const folder of ['.', '~']) chmodSync(box.path(`${folder}/node_modules/.bin/some-status`), 0o755);
  await openTerminal(box, [], { auto: true, env: { npm_config_update_notifier: 'false' } }).waitFor('the real one');
});
