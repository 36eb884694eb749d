import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { PROJECT, PROMPT, REPLIES } from '../test/support/failing-test.ts';
import { startFakeApi } from '../test/support/fake-api.ts';
import { createSandbox, REPOSITORY } from '../test/support/sandbox.ts';

// Installs the package by each route, outside the checkout, and has it do its main job.

const scratch = mkdtempSync(join(tmpdir(), 'mini-agent-install-'));
// `npm run` hands down settings that would point a nested npm back at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/.test(name)),
);
const execute = (command, args, cwd = scratch) =>
  execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

async function checkCommand(route, installArgs) {
  const prefix = join(scratch, route);
  execute('npm', ['install', '--global', '--prefix', prefix, ...installArgs]);
  const api = await startFakeApi(...REPLIES);
  const sandbox = createSandbox(api.url, '项目 with spaces');
  sandbox.write(PROJECT);
  const { stdout, stderr } = await sandbox.run(['-p', PROMPT, '--allowedTools', 'Edit,Bash'], {
    command: join(prefix, 'bin/mini-agent'),
  });
  api.close();
  sandbox.remove();
  assert.match(stdout, /passes now/, stderr);
  const [grep] = api.requests[1].results;
  assert.ok(!grep.is_error && grep.text.includes('median.js'), grep.text);
  console.log(`ok: installed from ${route}`);
}

function checkLibrary(tarball) {
  const consumer = join(scratch, 'consumer');
  mkdirSync(consumer);
  writeFileSync(join(consumer, 'package.json'), '{ "type": "module" }');
  writeFileSync(
    join(consumer, 'use.ts'),
    `import { query, tool } from 'mini-agent';
    const echo = tool<{ word: string }>('Echo', 'Echoes', { type: 'object' }, ({ word }) => word.toUpperCase());
    const asked = query({ prompt: 'hi', options: { tools: [echo], env: { HOME: ${JSON.stringify(consumer)} } } });
    // @ts-expect-error The types are real.
    query({ prompt: 1 });
    console.log((await asked.request()).blocks[0]?.origin);`,
  );
  execute('npm', ['install', tarball], consumer);
  execute(
    join(REPOSITORY, 'node_modules/.bin/tsc'),
    ['--strict', '--module', 'nodenext', '--target', 'es2022', 'use.ts'],
    consumer,
  );
  assert.equal(execute(process.execPath, ['use.js'], consumer), 'the caller\n');
  console.log('ok: the library imports, with its types');
}

try {
  const packed = execute('npm', ['pack', '--silent', '--pack-destination', scratch], REPOSITORY);
  const tarball = join(scratch, packed.trim().split('\n').at(-1));
  await checkCommand('tarball', [tarball]);
  checkLibrary(tarball);
  const gitUrl = `git+${pathToFileURL(REPOSITORY).href}#${execute('git', ['rev-parse', 'HEAD'], REPOSITORY).trim()}`;
  await checkCommand('git', [gitUrl]);
  await checkCommand('git-with-install-links', ['--install-links', gitUrl]);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
