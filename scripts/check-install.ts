import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { runAction } from '../test/support/action.ts';
import { PROJECT, PROMPT, REPLIES } from '../test/support/failing-test.ts';
import { call, startFakeApi } from '../test/support/fake-api.ts';
import { createSandbox, REPOSITORY } from '../test/support/sandbox.ts';

// Installs the package by each route, outside the checkout, and has it do its main job.

const MAX_MEGABYTES = 35;
/** One for a tree-sitter grammar, and one for Babel's parser. */
const SLIPS = { 'slip.py': 'def f(a)\n    return a\n', 'slip.js': 'f(1;\n' };

const scratch = mkdtempSync(join(tmpdir(), 'mini-agent-install-'));
// `npm run` hands down settings that would point a nested npm back at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(config_(local_)?prefix|package_|lifecycle_)/.test(name)),
);
const execute = (command, args, cwd = scratch) =>
  execFileSync(command, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

/** Has `run` do the main job, where nothing is allowed but by `auto`. Its first step also leaves two syntax errors. */
async function checkMainJob(run) {
  const slips = Object.entries(SLIPS).map(([file_path, content]) => call('Write', { file_path, content }));
  const api = await startFakeApi([...REPLIES[0], ...slips], ...REPLIES.slice(1));
  const sandbox = createSandbox(api.url, '项目 with spaces');
  try {
    sandbox.write(PROJECT);
    sandbox.git('init');
    await run(sandbox);
  } finally {
    api.close();
    sandbox.remove();
  }
  const [grep, , ...written] = api.requests[1].results;
  assert.ok(!grep.is_error && grep.text.includes('median.js'), grep.text);
  assert.deepEqual(
    written.map(({ text }) => /syntax/i.test(text) || text),
    [true, true],
  );
}

async function checkCommand(route, installArgs) {
  const prefix = join(scratch, route);
  execute('npm', ['install', '--global', '--prefix', prefix, ...installArgs]);
  await checkMainJob(async ({ run }) => {
    const args = ['-p', PROMPT, '--permission-mode', 'auto'];
    const { stdout, stderr, code } = await run(args, { command: join(prefix, 'bin/mini-agent') });
    assert.equal(code, 0, stderr);
    assert.match(stdout, /passes now/);
  });
  const megabytes = (Number.parseInt(execute('du', ['-sk', prefix]), 10) * 1024) / 1e6;
  assert.ok(megabytes <= MAX_MEGABYTES, `the install from ${route} takes ${megabytes} MB`);
  console.log(`ok: installed from ${route}, in ${megabytes.toFixed(1)} MB`);
}

/** GitHub hands an action its files alone, so it has to build itself. */
async function checkAction() {
  const actionPath = join(scratch, 'action');
  execute('git', ['checkout-index', '--all', `--prefix=${actionPath}/`], REPOSITORY);
  await checkMainJob(async (sandbox) => {
    // npm needs the registry that this user has set.
    const forNpm = Object.entries(env).filter(([name]) =>
      /^(npm_config_|(https?|no)_proxy$|NODE_EXTRA_CA)/i.test(name),
    );
    const { code, log, outputs } = await runAction(
      sandbox,
      { prompt: PROMPT },
      { actionPath, env: Object.fromEntries(forNpm) },
    );
    assert.deepEqual([code, outputs.changed], [0, 'true'], log);
    assert.match(outputs.result, /passes now/);
  });
  console.log('ok: the action builds itself');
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
  await checkAction();
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
