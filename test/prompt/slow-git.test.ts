import { chmodSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scenario } from '../support/scenario.ts';

test('a git that never answers is given up, also after a garbage collection', { timeout: 50_000 }, async () => {
  const files = { '~/bin/git': '#!/bin/sh\nexec sleep 90\n', '~/collect.cjs': 'setInterval(gc, 500).unref();' };
  const { run, git, path, env } = await scenario(['Done.'], { files });
  git('init');
  chmodSync(path('~/bin/git'), 0o755);
  const NODE_OPTIONS = `--expose-gc --require ${path('~/collect.cjs')}`;
  const { stdout } = await run(['-p', 'Hi'], { env: { PATH: `${path('~/bin')}:${env.PATH}`, NODE_OPTIONS } });
  expect(stdout).toBe('Done.\n');
});
