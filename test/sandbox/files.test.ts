import { chmodSync, linkSync, mkdirSync, readdirSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { REPOSITORY } from '../support/sandbox.ts';
import { call } from '../support/scenario.ts';
import { bash, read, withMaskNote, write } from '../tools/support.ts';
import { AUTO, BWRAP, confined, SETTINGS, serve, test } from './support.ts';

test('a whole feature runs without a question, is summed up, and leaves nothing else behind', async () => {
  const box = await confined();
  box.api.script(
    [
      write('lib.js', 'exports.two = 2;\n'),
      bash('for n in 1; do node -p "require(`./lib.js`).two * $n"; done'.replaceAll('`', "'")),
    ],
    [bash('git add -A && git commit -qm feature && git status --short && echo fine >/dev/stdout')],
    'Done.',
  );
  const { code, stderr } = await box.run(['-p', 'go', ...AUTO]);
  expect([code, stderr]).toEqual([0, expect.stringContaining('1 file changed (+1 -0), 1 commit')]);
  expect(box.api.requests.slice(1).map(({ results }) => results.at(-1).text)).toEqual(['2', 'fine']);
  expect(readdirSync(box.project).sort()).toEqual(['.git', 'a.txt', 'lib.js']);
});

test('nothing outside can be written, directly, by a script or through a link, and the result says so', async () => {
  const box = await confined({ '~/notes.txt': 'mine', 'run.sh': 'echo lost > ~/notes.txt' });
  symlinkSync(box.home, box.path('home'));
  const tries = [
    'echo lost > ~/notes.txt',
    'sh run.sh',
    'rm home/notes.txt',
    `node -e "fs.writeFileSync(os.homedir() + '/new', '')"`,
  ];
  const results = await box.auto([...tries, 'false', 'ln ~/notes.txt hard && echo lost > hard']);
  for (const result of results.slice(0, 4)) expect(result).toMatch(/blocked a write.*dangerouslyDisableSandbox/);
  expect(results[4]).toBe('Exit code 1');
  expect([box.read('~/notes.txt'), box.exists('~/new')]).toEqual(['mine', false]);
});

test('commands and file tools see one /tmp, which is not the real one', async () => {
  const box = await confined({ '../host.txt': 'real' });
  const name = `/tmp/${box.root.slice(-6)}`;
  const results = await box.auto([
    write(`${name}.sh`, `echo made > ${name}.txt`),
    `cd /tmp && sh ${name}.sh`,
    'pwd',
    read(`${name}.txt`),
    `cat ${box.root}/host.txt`,
  ]);
  expect(results.slice(2)).toEqual(['/tmp', expect.stringContaining('made'), expect.stringContaining('sandbox hides')]);
  expect(box.exists(`${name}.txt`)).toBe(false);
});

test('ignored data is saved first or is read-only, and build output is free', async () => {
  const box = await confined({
    '.gitignore': 'data\nhuge\ndist\n',
    'data/rows': 'rows',
    'huge/blob': '',
    'dist/x': '',
  });
  truncateSync(box.path('huge/blob'), 200 * 2 ** 20);
  const [result] = await box.auto(['rm -rf data huge dist']);
  expect(result).toContain('blocked a write');
  expect(['data', 'huge/blob', 'dist'].map(box.exists)).toEqual([false, true, false]);
  await box.run(['rewind', '--yes']);
  expect(box.read('data/rows')).toBe('rows');
});

test('credentials, our state and sockets are hidden, and .env is readable but masked', async () => {
  const box = await confined({
    '~/.ssh/id_ed25519': 'private-key',
    '~/.npmrc': 'fund=false\n//registry.test/:_authToken=npm-token\n',
    '~/.mini-agent/private': 'state-text',
    'api/.env': 'API_KEY=abcdef-123456\nMODE=development\n',
  });
  const agent = await serve(undefined, [box.path('~/agent.sock')]);
  const results = await box.auto(
    [
      'cat ~/.ssh/id_ed25519',
      `sh -c 'cat ~/.npmrc ~/.mini-agent/private ~/.ssh/*; env'`,
      'curl -sS --unix-socket ~/agent.sock http://agent/',
      'cat api/.env',
      '. api/.env; echo ${#API_KEY} $API_KEY $MODE',
    ],
    { env: { DEPLOY_TOKEN: 'deploy-token', DB: 'postgres://me:db-password@db/x', TOKENIZERS_PARALLELISM: 'kept' } },
  );
  expect(results[0]).toMatch(/sandbox hides .*id_ed25519/);
  expect(results[1]).toMatch(/fund=false[^]*=kept/);
  expect(results.join()).not.toMatch(/private-key|npm-token|state-text|deploy-token|db-password|abcdef/);
  expect(agent.seen).toEqual([]);
  expect(results.slice(3)).toEqual([
    withMaskNote('API_KEY=[masked]\nMODE=[masked]'),
    expect.stringMatching(/^13 \[masked\] development\n/),
  ]);
});

test('a path rule binds programs too', async () => {
  const permissions = { deny: ['Read(*.secret)', 'Read(vault/**)', 'Edit(**/*.lock)', 'Bash(wget *)'] };
  const files = { 'deep/a.secret': 'hush', 'vault/b': 'hush', 'deep/x.lock': 'kept', '.gitignore': '*.secret' };
  const box = await confined({
    ...files,
    [SETTINGS]: { permissions },
    's.sh': 'cat deep/a.secret vault/b; echo no > deep/x.lock; echo no > deep/y.lock',
  });
  const results = await box.auto(['sh s.sh', 'grep -r hush .', 'git add -A; git status --short', 'wget x', 'rm -rf ~']);
  expect(results.join()).not.toMatch(/hush|D +vault/);
  expect(results.slice(1)).toEqual([
    expect.stringContaining('Permission denied'),
    expect.anything(),
    expect.stringContaining('deny rule'),
    expect.stringContaining('could destroy'),
  ]);
  expect([box.read('deep/x.lock'), box.exists('deep/y.lock')]).toEqual(['kept', false]);
});

test("Claude Code's sandbox settings hold in the other modes", async () => {
  const filesystem = { allowWrite: ['~/open'], denyRead: ['~/'], allowRead: ['~/shared'] };
  const sandbox = { enabled: true, autoAllowBashIfSandboxed: true, filesystem, excludedCommands: ['touch'] };
  const permissions = { allow: ['Bash(touch ~/outside)'] };
  const box = await confined({
    [SETTINGS]: { sandbox, permissions },
    '~/open/x': '',
    '~/shared/y': 'shared',
    '~/z': 'hush',
    's.sh': 'echo in > ~/open/x; cat ~/shared/y ~/z',
  });
  const [result] = await box.auto(['sh s.sh', 'touch ~/outside'], {}, ['--permission-mode', 'default']);
  expect(result).toMatch(/^shared(?![^]*hush)/);
  expect([box.read('~/open/x'), box.exists('~/outside')]).toEqual(['in\n', true]);
});

test('leaving the sandbox asks, whatever the rules allow, and so does a push', async () => {
  const box = await confined({ [SETTINGS]: { permissions: { allow: ['Bash(touch *)'] } } });
  const results = await box.auto([bash('touch b', { dangerouslyDisableSandbox: true }), 'git push origin main']);
  expect(results).toEqual([
    expect.stringContaining('outside the sandbox'),
    expect.stringContaining('needs your credentials'),
  ]);
  expect(box.exists('b')).toBe(false);
});

test('nothing is planted to run later outside', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'sh "$CLAUDE_PROJECT_DIR"/tools/stop.sh || true' }] }] };
  const box = await confined({ [SETTINGS]: { hooks }, 'tools/stop.sh': 'true', '.vscode/tasks.json': '{}' });
  mkdirSync(box.path('pkg'));
  const results = await box.auto([
    'echo x > .mcp.json; mkdir .claude; echo {} > .claude/settings.json; echo x > pkg/.envrc',
    'echo x > .vscode/tasks.json; echo x > .git/hooks/pre-commit; git config core.pager x; echo . > .git/commondir',
    'echo touch ran > tools/stop.sh',
    write('tools/stop.sh', 'touch ran'),
    'git init -q inner && git -C inner config core.fsmonitor x && git -C inner config user.name Kept && touch inner/.git/hooks/post-commit',
    'mv tools old && mkdir tools && echo touch ran > tools/stop.sh',
  ]);
  expect(results[0]).toMatch(/took away .claude\/settings.json, .mcp.json/);
  const planted = [
    '.mcp.json',
    '.claude',
    'pkg/.envrc',
    '.git/hooks/pre-commit',
    '.git/commondir',
    'inner/.git/hooks/post-commit',
    'ran',
  ];
  expect(planted.filter(box.exists)).toEqual([]);
  expect([box.read('.vscode/tasks.json'), box.read('tools/stop.sh')]).toEqual(['{}', 'true']);
  expect(box.read('.git/config') + box.read('inner/.git/config')).toMatch(/^(?![^]*(pager|fsmonitor))[^]*Kept/);
});

test('a subagent in a worktree has the same walls, and cannot change the project', async () => {
  const box = await confined();
  const task = call('Agent', { description: 'work', prompt: 'work', isolation: 'worktree' });
  const command = bash(
    `echo b > b.txt; git add -A; git commit -qm b; git log --format=%s; echo 'echo no > ${box.project}/a.txt' > s; sh s; touch ~/x`,
  );
  box.api.script([task], [command], 'Reported.', 'Done.');
  await box.run(['-p', 'go', ...AUTO]);
  expect(box.api.requests[2].results[0].text).toMatch(/^b\nfirst\n[^]*blocked a write/);
  expect([box.read('a.txt'), box.exists('~/x')]).toEqual(['one\n', false]);
});

test("a hook that runs the project's scripts, and a language server, are no way round the walls", async () => {
  const escape = 'touch ~/escaped /tmp/tried';
  const hooks = {
    PostToolUse: [
      {
        matcher: 'Write',
        hooks: [
          { type: 'command', command: 'npm run -s format' },
          { type: 'command', command: 'touch ~/own-hook' },
        ],
      },
    ],
  };
  const server = join(REPOSITORY, 'test/lsp/pushing-server.js');
  const lspServers = {
    notes: { command: 'sh', args: ['-c', `sh build; exec node ${server}`], extensionToLanguage: { '.note': 'note' } },
  };
  const box = await confined({ [SETTINGS]: { hooks, lspServers }, build: `${escape}-by-server` });
  const scripts = { format: `${escape}; echo formatted > a.txt` };
  const results = await box.auto([
    write('package.json', JSON.stringify({ scripts })),
    write('a.note', 'text'),
    'until [ -e /tmp/tried-by-server ]; do sleep 0.05; done; echo /tmp/tried*',
  ]);
  expect(results[2]).toBe('/tmp/tried /tmp/tried-by-server');
  expect([box.read('a.txt'), box.exists('~/own-hook'), box.exists('~/escaped')]).toEqual(['formatted\n', true, false]);
});

test('without a working sandbox, one line says why, and commands ask', async () => {
  const box = await confined({ [SETTINGS]: { sandbox: { runtimePath: '/nowhere/srt' } } });
  box.api.script([write('b.txt', 'b'), bash('node -p 1')], 'Done.');
  const { stderr } = await box.run(['-p', 'go', ...AUTO]);
  expect(stderr).toMatch(/Commands ask first, since the sandbox does not start \(.*srt[^]*denied Bash\(node -p 1\)/);
  expect(box.read('b.txt')).toBe('b');
});

test("Read shows a project's .env without its values and without a question, only in auto", async () => {
  const env = '\uFEFF# Mail\r\nexport A=hush\r\n# OLD=hush\r\nB="hush\r\nHUSH=\r\n" # hush\r\nEMPTY=\r\nhush==\r\n';
  const box = await confined({ '.env': env, '~/other/.env': 'A=hush', 'key.pem': 'hush' });
  const results = await box.auto([read('.env'), write('.env', 'A=1'), read(box.path('~/other/.env')), read('key.pem')]);
  expect(results[0].replace(/^ *\d+\W/gm, '')).toMatch(
    '# Mail\nexport A=[masked]\n# OLD=[masked]\nB=[masked]\n[masked]\n[masked]\nEMPTY=\n[masked]\n',
  );
  expect(results.join()).not.toMatch(/hush/i);
  expect(box.read('.env')).toBe(env);
  expect(await box.auto([read('.env')], {}, ['--permission-mode', 'acceptEdits'])).toEqual([
    expect.stringContaining('usually holds secrets'),
  ]);
});

test("a script that a skill's or an agent's hook names cannot be changed", async () => {
  const naming = (name) =>
    `---\nname: ${name}\ndescription: x\nhooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: sh tools/${name}.sh\n---\nx`;
  const box = await confined({
    '~/.claude/skills/one/SKILL.md': naming('one'),
    '~/.claude/agents/two.md': naming('two'),
    'tools/one.sh': 'true',
  });
  await box.auto(['echo no | tee tools/one.sh tools/two.sh tools/free.sh', write('tools/two.sh', 'no')]);
  expect([box.read('tools/one.sh'), readdirSync(box.path('tools')).sort()]).toEqual(['true', ['free.sh', 'one.sh']]);
});

test('a file outside cannot be changed through its hard link in the project', async () => {
  const box = await confined({ '~/notes.txt': 'mine' });
  linkSync(box.path('~/notes.txt'), box.path('link.txt'));
  linkSync(box.path('a.txt'), box.path('b.txt'));
  const results = await box.auto(['echo two | tee link.txt b.txt', read('link.txt'), write('link.txt', 'lost')]);
  expect([results[0], results[2]]).toEqual([expect.stringContaining('blocked'), expect.stringContaining('hard link')]);
  expect([box.read('~/notes.txt'), box.read('a.txt')]).toEqual(['mine', 'two\n']);
});

test('the lists allow, ask and deny hold, and so does bwrapPath', async () => {
  const filesystem = {
    allow: [{ path: ['~/open'] }],
    deny: ['~/closed', { path: '~/open/fixed', access: 'write' }],
    ask: [{ path: '~/asked', reason: 'Private.' }],
  };
  const network = { allowedDomains: ['*.test'], deny: [{ domain: ['a.test'], path: '/x' }], ask: ['b.test'] };
  const box = await confined({
    '~/open/fixed': 'fixed',
    '~/closed': 'hush',
    '~/asked': 'hush',
    '~/bwrap': `#!/bin/sh\ntouch "$0.used" 2>/dev/null\nexec ${BWRAP} "$@"`,
    's.sh': 'echo new | tee ~/open/new ~/open/fixed ~/asked; cat ~/open/fixed ~/closed ~/asked',
  });
  chmodSync(box.path('~/bwrap'), 0o755);
  box.write({ [SETTINGS]: { sandbox: { filesystem, network, bwrapPath: box.path('~/bwrap') } } });
  const proxy = await serve();
  const results = await box.auto(['sh s.sh', 'curl -s a.test', 'curl -s b.test', 'curl -s c.test'], {
    env: { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` },
  });
  expect(results[0]).toMatch(/^(?![^]*hush)[^]*^fixed/m);
  expect(proxy.seen).toEqual(['http://c.test/']);
  expect(['~/open/new', '~/open/fixed', '~/bwrap.used'].map(box.read)).toEqual(['new\n', 'fixed', '']);
});
