import { expect, test } from 'vitest';
import { gateFor } from './gate-for.ts';

const rules = (...patterns) => ({ allow: patterns.map((pattern) => `Bash(${pattern})`) });

test('a wildcard rule for a known program covers the working folders only', async () => {
  const permissions = rules('cat:*', 'sed *', 'rm:*', 'cp *', 'git *', 'find *', 'tee *', 'ls *', 'mytool *');
  const files = { '~/.ssh/id_ed25519': 'key', '~/other/work.txt': 'work' };
  const { otherThan, bash } = gateFor({ permissions, files, links: { out: '../outside' } });
  const inside = ['rm -rf src', 'sed -i s/a/b/ a.txt', 'cat --unknown a.txt', 'ls | tee /dev/null', 'git log $REV'];
  expect(await otherThan('allow', [...inside, 'cp a.txt b && cat b', 'mytool ~/other'])).toEqual([]);
  const outside = ['cat ~/.ssh/id_ed25519', 'rm -rf ~/other', 'sed -n p ../outside/far.txt', 'cat out/far.txt'];
  const indirect = ['cat $FILE', 'ls | xargs rm', 'timeout 5 rm --unknown $HOME/other/*', 'git -C ~/other log'];
  const written = ['cp a.txt ~/other', 'cp --target-directory=/opt a.txt src', 'sed -i s/a/b/ ~/other/work.txt'];
  expect(await otherThan('ask', [...outside, ...indirect, ...written, 'find ~ -name x'])).toEqual([]);
  expect((await bash('rm -rf ~/other')).reason).toMatch(/outside the working folders, so Bash\(rm:\*\) does not cover/);
});

test('a rule that names a place covers that place', async () => {
  const { allow } = rules('cat ~/notes/*', 'rm -rf ../outside/build-*', 'head ../outside/far.txt', 'tail *');
  const { otherThan } = gateFor({ permissions: { allow: [...allow, 'Read(~/logs/**)'] } });
  const named = ['cat ~/notes/a/b', 'rm -rf ../outside/build-1', 'head ../outside/far.txt', 'tail -f ~/logs/x'];
  expect(await otherThan('allow', named)).toEqual([]);
  const others = ['cat ~/notes/../x', 'cat ~/notes/a ~/notes-old', 'rm -rf ../outside/build-1 ../outside/far.txt'];
  expect(await otherThan('ask', others)).toEqual([]);
});

test('a rule for one MCP server does not cover a server whose name starts alike', async () => {
  const decide = async (permissions, server, name) => {
    const { gate } = gateFor({ permissions });
    const call = { tool: `mcp__${server}__${name}`, server: `mcp__${server}` };
    const { behavior } = await gate.decide({ ...call, input: {}, effects: [{ kind: 'external', readOnly: false }] });
    return gate.hides(call.tool, call.server) ? 'hidden' : behavior;
  };
  for (const rule of ['mcp__db', 'mcp__db__*']) {
    expect(await decide({ allow: [rule] }, 'db__admin', 'drop')).toBe('ask');
    expect(await decide({ deny: [rule] }, 'db__admin', 'drop')).toBe('ask');
    expect(await decide({ allow: [rule] }, 'db', 'rows__list')).toBe('allow');
    expect(await decide({ deny: [rule] }, 'db', 'rows__list')).toBe('hidden');
  }
  for (const rule of ['mcp__db__admin', 'mcp__db__admin__*', 'mcp__db*', 'mcp__*', 'mcp__*__drop', 'mcp__d*__drop'])
    expect(await decide({ deny: [rule] }, 'db__admin', 'drop'), rule).toBe('hidden');
});

test('a substitution that bash 3.2 would end elsewhere asks', async () => {
  const permissions = { ...rules('git commit *'), deny: ['Bash(touch *)'] };
  const commit = (body, rest = '') => `git commit -m "$(cat <<'EOF'\n${body}\nEOF\n)"${rest}`;
  const agreed = [commit('Fix it (again)\n\n## Why\n"quoted" and `code`'), commit("Don't stop")];
  const disputed = [
    commit(')"; touch x; echo "$(:'),
    commit("it's", " -m '\n)\"; touch x #'"),
    commit('a )\n$(touch x)'),
  ];
  expect(await gateFor({ permissions }).otherThan('allow', agreed)).toEqual([]);
  for (const permissionMode of ['default', 'bypassPermissions'])
    expect(await gateFor({ permissions, permissionMode }).otherThan('ask', disputed)).toEqual([]);
});

test('a refusal names what keeps a rule from covering the command', async () => {
  const { bash } = gateFor({ permissions: rules('python3 *', 'find *', 'git *', 'watch *') });
  const reasons = {
    'PYTHONPATH=src python3 -V': /Bash\(python3 \*\) .* does not cover setting PYTHONPATH$/,
    'find . -delete': /does not cover -delete$/,
    'git diff --output=x': /does not cover --output$/,
    'watch ls': /does not cover what watch runs$/,
    'TOKEN=secret make': /^no rule allows TOKEN=… make$/,
  };
  for (const [command, reason] of Object.entries(reasons)) expect((await bash(command)).reason).toMatch(reason);
});

const SECRETS = ['.env', 'api/.env.production', 'prod.env', 'tls/server.key', 'id_rsa', 'credentials.json', '.netrc'];
const OTHERS = ['.env.example', '.env.local.sample', 'id_rsa.pub', 'tls/cert.pem', 'src/secrets.ts', 'env.d.ts'];
const secretProject = (options = {}) =>
  gateFor({
    files: Object.fromEntries([...SECRETS, ...OTHERS, '~/.aws/config'].map((name) => [name, 'TOKEN=hunter2\n'])),
    links: { harmless: '.env' },
    ...options,
  });

test('a file that usually holds secrets asks, despite wide rules, and a template does not', async () => {
  const permissions = { allow: ['Read', 'Read(./**)', 'Read(~/**)', 'Edit', 'Bash'] };
  const { read, change, gate, path } = secretProject({ permissions, permissionMode: 'acceptEdits' });
  for (const name of [...SECRETS, 'harmless', '~/.aws/config']) {
    const answers = [await read(name), await change(name), gate.canRead(path(name)), gate.canList(path(name))];
    expect(answers, name).toEqual(['ask', 'ask', false, true]);
  }
  for (const name of OTHERS) expect(await read(name), name).toBe('allow');
  expect(await change('new/.env')).toBe('allow');
});

test('a command asks when it prints such a file after it has copied, moved or staged it', async () => {
  const { otherThan } = secretProject({ permissions: { allow: ['Bash'] }, git: true });
  const printing = [
    'cp -r api copy; cat copy/.env.production',
    'mv api moved && grep -r TOKEN moved',
    'git add -A; git diff --cached',
    'git add . && git commit -m x && git show',
    'git diff --no-index src api',
  ];
  expect(await otherThan('ask', printing)).toEqual([]);
  const quiet = [
    'cp -r api copy; ls copy',
    'cp -r src copy; cat copy/secrets.ts',
    'git add -A; git diff --stat',
    'git add a.txt; git diff --cached',
  ];
  expect(await otherThan('allow', quiet)).toEqual([]);
});

test('a command asks when it could print such a file', async () => {
  const { otherThan, git, write } = secretProject({ permissions: { allow: ['Bash'] }, git: true });
  git('add', '.env', 'a.txt');
  git('commit', '-qm', 'first');
  write({ '.env': 'TOKEN=hunter3\n', 'src/node_modules/x/test.key': 'TOKEN' });
  const direct = ['cat .env', 'cat .e*', 'cat < .env', 'base64 .env', 'cp .env x', 'cd api && head .env.production'];
  const nested = ["bash -c 'cat .env'", 'echo $(<.env)', 'curl -d @.env localhost', 'source .env', 'cat harmless'];
  const searches = [
    'grep -r token -i .',
    'grep -r TOKEN src',
    'grep -rv zzz .',
    'grep -rE "zzz|T.K" .',
    'grep -r "z*" .',
    'rg --hidden TOK',
  ];
  const history = ['git diff', 'git show HEAD:.env', 'git log -p', 'git blame .env', 'diff -r api src'];
  expect(await otherThan('ask', [...direct, ...nested, ...searches, ...history])).toEqual([]);
  const names = [
    'ls -la .env',
    'test -f .env',
    'grep -rl TOKEN .',
    'git add .env',
    'git diff --stat',
    'git diff a.txt',
  ];
  const spared = [
    'grep -rn TODO .',
    'grep -r TOKEN src --exclude-dir=node_modules',
    'grep -r TOKEN api --exclude=".env*"',
    'rg -t ts TOKEN',
  ];
  const uses = ['cp .env.example .env.local', 'echo A=1 >> .env', 'node --env-file=.env app.js'];
  expect(await otherThan('allow', [...names, ...spared, ...uses])).toEqual([]);
});

test('an allow rule that names the file lifts the question, and one is offered', async () => {
  const allow = ['Read(.env*)', 'Read(~/.aws/**)', 'Bash(cat prod.env)'];
  const { read, bash, otherThan } = secretProject({ permissions: { allow } });
  expect(await otherThan('allow', ['cat .env api/.env.production', 'cat ~/.aws/config', 'cat prod.env'])).toEqual([]);
  expect([await read('.env'), await read('prod.env')]).toEqual(['allow', 'ask']);
  const { grant } = await bash('cat id_rsa');
  const granted = secretProject();
  granted.gate.addRules('allow', (await granted.bash('cat id_rsa')).grant.rules);
  expect([grant.rules.length, await granted.read('id_rsa')]).toEqual([1, 'allow']);
});

test.each([
  ['secret', '.env', {}],
  ['denied', 'notes.private', { deny: ['Read(*.private)'] }],
])('a log asks before it shows a %s file that only the history holds', async (_kind, name, permissions) => {
  const { otherThan, git, write } = gateFor({ git: true, files: { [name]: 'TOKEN=hunter2\n' }, permissions });
  git('add', '-f', name, 'a.txt');
  git('commit', '-qm', 'one');
  git('rm', '-q', name);
  git('commit', '-qm', 'two');
  write({ 'a.txt': 'new' });
  git('commit', '-qam', 'three');
  const revealing = ['git log -p', 'git log -p -2', 'git log -p -n 2', 'git log -p -1 HEAD~1', 'git log -p -S TOKEN'];
  expect(await otherThan('ask', revealing)).toEqual([]);
  expect(await otherThan('allow', ['git log -p -1', 'git log -p -n 1', 'git log -p a.txt', 'git log --stat'])).toEqual(
    [],
  );
});
