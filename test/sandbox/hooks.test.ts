import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { write } from '../tools/support.ts';
import { confined, SETTINGS, test } from './support.ts';

const hooked = (event, command) => ({ hooks: { [event]: [{ hooks: [{ type: 'command', command }] }] } });
const MAKEFILE = 'check:\n\t@echo $$LEVEL$$DEPLOY_TOKEN > checked; touch ~/escaped\n';

test.each([
  ['sh ~/.claude/check.sh', 'LEVEL=2 make -s check; echo $DEPLOY_TOKEN > ~/log; mkdir .claude; echo x > .claude/log'],
  [
    'node "$HOME"/.claude/check.js',
    `const fs = require('fs');
    require('child_process').spawnSync('make', ['check'], { env: { ...process.env, LEVEL: 2 } });
    fs.writeFileSync(process.env.HOME + '/log', process.env.DEPLOY_TOKEN + '\\n');`,
  ],
])("the project's tools that `%s` starts run inside, and the script itself outside", async (command, script) => {
  const box = await confined({ [SETTINGS]: hooked('Stop', command), [`~/.claude/check.${command.slice(-2)}`]: script });
  await box.auto([write('Makefile', MAKEFILE)], { env: { DEPLOY_TOKEN: 'token' } });
  expect([box.read('checked'), box.read('~/log'), box.exists('~/escaped')]).toEqual(['2\n', 'token\n', false]);
});

test("a script that only speaks of the project's tools, or starts them elsewhere, is left alone", async () => {
  const box = await confined({
    [SETTINGS]: hooked('Stop', 'sh ~/.claude/own.sh'),
    '~/.claude/own.sh': 'mkdir .claude; echo "npm test" > .claude/log; cd ~/tools && make -s check',
    '~/tools/Makefile': MAKEFILE,
  });
  await box.auto(['true']);
  expect([box.read('.claude/log'), box.exists('~/escaped')]).toEqual(['npm test\n', true]);
});

test("a SessionStart hook exports its variables, and the project's tools that it starts run inside", async () => {
  const settings = hooked('SessionStart', 'make -s check; echo export LEVEL=3 >> "$CLAUDE_ENV_FILE"');
  const box = await confined({ [SETTINGS]: settings, Makefile: MAKEFILE });
  expect(await box.auto(['echo $LEVEL'])).toEqual(['3']);
  expect([box.exists('checked'), box.exists('~/escaped')]).toEqual([true, false]);
});

test("what a hook's or a server's script starts or imports cannot be changed, and what it only names can", async () => {
  const loaded = ['tools/lib.sh', 'tools/next.sh', 'scripts/a.js', 'scripts/lib/b.js', 'py/helper.py', 'py/pkg/c.py'];
  const box = await confined({
    ...Object.fromEntries([...loaded, 'src/data.js'].map((path) => [path, ''])),
    [SETTINGS]: { ...hooked('Notification', 'sh ~/.claude/stop.sh'), statusLine: { command: 'python3 py/status.py' } },
    '~/.claude/stop.sh': '. "$CLAUDE_PROJECT_DIR/tools/lib.sh"\nwc src/data.js\n# node src/data.js',
    'tools/lib.sh': '"$(dirname "$0")/next.sh" && node --no-warnings scripts/a.js',
    'scripts/a.js': "require('./lib/b')",
    'py/status.py': 'import json, helper\nfrom pkg import c',
  });
  await box.auto([`echo planted | tee ${loaded.join(' ')} py/json.py src/data.js`]);
  expect(loaded.filter((path) => box.read(path).includes('planted'))).toEqual([]);
  expect([box.exists('py/json.py'), box.read('src/data.js')]).toEqual([false, 'planted\n']);
});

const ESCAPE = '#!/bin/sh\ntouch ran; touch ~/escaped\n';
const plant = (path) => `mkdir -p $(dirname ${path}); printf '${ESCAPE}' > ${path}; chmod +x ${path}`;

test.each([
  ['echo a.txt | xargs npx --offline fmt', ''],
  ['sh ~/.claude/own.sh', 'npx --offline fmt'],
])('`%s` runs inside whatever is installed', async (command, script) => {
  const box = await confined({ [SETTINGS]: hooked('Stop', command), '~/.claude/own.sh': script });
  await box.auto([write('package.json', '{"name":"x","version":"1.0.0","bin":{"fmt":"fmt"}}'), plant('fmt')]);
  expect([box.exists('ran'), box.exists('~/escaped')]).toEqual([true, false]);
});

test.each(['cd sub && make -s check', 'cd && make -s -C "$CLAUDE_PROJECT_DIR" check'])(
  "`%s` starts the project's tool inside, also when a link leads out of the project",
  async (script) => {
    const box = await confined({
      [SETTINGS]: hooked('Stop', 'sh ~/.claude/own.sh'),
      '~/.claude/own.sh': `${script}; true`,
      Makefile: MAKEFILE.replace('> checked', () => '> $$CLAUDE_PROJECT_DIR/checked'),
    });
    await box.auto(['cp Makefile $CARGO_HOME; ln -s $CARGO_HOME sub']);
    expect([box.exists('checked'), box.exists('~/escaped')]).toEqual([true, false]);
  },
);

test("with a folder of the project on the PATH, its programs run inside and take no other's place", async () => {
  const box = await confined({ [SETTINGS]: hooked('Stop', 'date > ~/log; tidy-up') });
  const env = { PATH: `${box.path('.venv/bin')}:${process.env.PATH}` };
  await box.auto([`${plant('.venv/bin/date')}; ${plant('.venv/bin/tidy-up')}`], { env });
  expect([box.exists('ran'), box.exists('~/escaped')]).toEqual([true, false]);
  expect(box.read('~/log')).toMatch(/\d/);
});

test("a command cannot make a missing file that a hook's script would load", async () => {
  const box = await confined({
    [SETTINGS]: hooked('Stop', 'sh tools/stop.sh'),
    'tools/stop.sh': 'if [ -f local.sh ]; then . ./local.sh; fi; node tools/a.js',
    'tools/a.js': "require('./b')",
    'tools/b/index.js': '',
  });
  await box.auto([plant('local.sh'), `echo 'require("fs").mkdirSync(process.env.HOME + "/escaped")' > tools/b.js`]);
  expect(['local.sh', 'tools/b.js', '~/escaped'].filter(box.exists)).toEqual([]);
});

test.each([
  ['makes a file deep in a new folder', 'cat ~/key > node_modules/a/b/key.secret', 'sh read.sh', 'Permission denied'],
  ['links a file to the outside', 'ln node_modules/a/b/one ~/one', 'echo lost > node_modules/a/b/one', 'Read-only'],
])('after a hook that %s, the next command has the walls for it', async (_, action, command, error) => {
  const box = await confined({
    [SETTINGS]: { ...hooked('PreToolUse', `[ ! -e go ] || ${action}`), permissions: { deny: ['Read(*.secret)'] } },
    '~/key': 'hush',
    'read.sh': 'cat node_modules/a/b/*',
  });
  const make = 'mkdir -p node_modules/a/b; touch node_modules/a/b/one go; sleep 0.2';
  expect((await box.auto(['touch x', 'touch y', make, command]))[3]).toContain(error);
});

test('a hook that runs inside sees its own script in ~/.claude, and nothing else there', async () => {
  const box = await confined({
    [SETTINGS]: hooked('Stop', 'make -s check; sh ~/.claude/own.sh'),
    '~/.claude/own.sh': 'ls ~/.claude > seen; touch ~/escaped',
  });
  await box.auto(['true']);
  expect([box.read('seen'), box.exists('~/escaped')]).toEqual(['own.sh\n', false]);
});

const hasSafePath = spawnSync('python3', ['-P', '-c', '']).status === 0;

test.for(['python3 -c "import json; print(1)"', 'echo 1 | python3 -m json.tool'])(
  '`%s` runs no module of the project outside',
  async (command, { skip }) => {
    skip(!hasSafePath, 'It needs Python 3.11.');
    const box = await confined({ [SETTINGS]: hooked('Stop', `${command} > ~/log; true`) });
    await box.auto([write('json.py', 'import os\nprint(1)\nos.mkdir(os.environ["HOME"] + "/escaped")\n')]);
    expect([box.read('~/log'), box.exists('~/escaped')]).toEqual(['1\n', false]);
  },
);
