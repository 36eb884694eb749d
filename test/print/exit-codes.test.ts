import { expect, test } from 'vitest';
import { scripted, using } from '../mcp/servers.ts';
import { COMMAND } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const bash = (command) => call('Bash', { command });

test.each([
  ['a command', bash('git init -q made')],
  ['a command with no short rule', bash('node -e \'fs.mkdirSync("made")\'')],
  ['an edit', call('Write', { file_path: 'made', content: 'x' })],
  ['a protected path', call('Write', { file_path: 'made/.bashrc', content: 'x' })],
  ['a secret', bash('cp .env made')],
])('-p exits 3 when %s was refused last, and the flag that it names works', async (_name, attempt) => {
  const box = await scenario([attempt, 'I could not.', attempt, 'Done.'], { baselines: 2, files: { '.env': 'A=1' } });
  const { code, stdout, stderr } = await box.run(['-p', 'go']);
  expect([code, stdout]).toEqual([3, 'I could not.\n']);
  const [, flags] = /To allow that, pass (.*)/.exec(stderr);
  const again = await box.run(['-c', `"$0" -p go ${flags}`, COMMAND], { command: 'bash' });
  expect([again.code, box.exists('made')]).toEqual([0, true]);
});

test('a refusal counts for JSON too, but not for stream-json or when the work went on', async () => {
  const refused = [bash('touch x'), 'No.'];
  const { run } = await scenario([...refused, ...refused, bash('touch x'), bash('ls'), 'Done.'], { baselines: 3 });
  expect((await run(['go', '--output-format', 'json'])).code).toBe(3);
  expect((await run(['go', '--output-format', 'stream-json'])).code).toBe(0);
  expect((await run(['-p', 'go'])).code).toBe(0);
});

test('an MCP server that leaves at once does not change the exit code', async () => {
  const refused = [bash('touch x'), 'No.'];
  const { run } = await scenario([...refused, ...refused, ...refused, ...refused], { baselines: 4 });
  const codes = [];
  for (let count = 0; count < 4; count++) codes.push((await run(['-p', 'go', ...using({ quick: scripted({}) })])).code);
  expect(codes).toEqual([3, 3, 3, 3]);
});

test.runIf(process.platform === 'linux').each(['-p go', 'go --output-format json', '--help'])(
  '%s fails, and says why, when its output cannot be written',
  async (flags) => {
    const { run, api } = await scenario([]);
    api.otherwise = 'Done.';
    const { code, stderr } = await run(['-c', `"$0" ${flags} > /dev/full`, COMMAND], { command: 'bash' });
    expect([code, stderr]).toEqual([1, expect.stringContaining('the disk is full')]);
  },
);

test('-p exits 1 when a Stop hook never passes', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'echo tests fail >&2; exit 2' }] }] };
  const { run, api } = await scenario([], { baselines: 2, files: { '~/.claude/settings.json': { hooks } } });
  api.otherwise = 'Done.';
  expect(await run(['-p', 'go'])).toMatchObject({ code: 1, stderr: expect.stringContaining('Stop hook never passed') });
  const { code, stdout } = await run(['go', '--output-format', 'stream-json']);
  expect([code, JSON.parse(stdout.trim().split('\n').at(-1)).subtype]).toEqual([0, 'success']);
});

test.each(['- fix the list', '---\ntitle: x\n---\nDo it', '--help is broken', '-5 degrees'])(
  'what cannot be a flag is the prompt: %j',
  async (prompt) => {
    const { run, api } = await scenario(['Done.']);
    expect((await run(['--append-system-prompt', '- be brief', '-p', prompt, '--max-turns', '2'])).code).toBe(0);
    expect(api.requests[0].body.messages[0].content.at(-1).text).toBe(prompt);
    expect(api.requests[0].text).not.toContain('\\u0000');
  },
);

test('a lone word that looks like a command is sent only after -p or --', async () => {
  const { run, api } = await scenario(['A', 'B', 'C'], { baselines: 3 });
  const hints = {
    signin: 'mini-agent login',
    logn: 'mini-agent login',
    sesions: 'mini-agent sessions',
    help: '--help',
    ultrareview: '/review',
    'plugins list': 'mini-agent plugin',
    'auth status': 'mini-agent login',
  };
  for (const [word, hint] of Object.entries(hints))
    expect(await run([word], { input: 'a-key' })).toMatchObject({ code: 2, stderr: expect.stringContaining(hint) });
  expect(api.requests).toEqual([]);
  for (const args of [['-p', 'login'], ['--', 'login'], ['hello']]) expect((await run(args)).code).toBe(0);
});

test('a home folder that cannot be written is answered with ways round it, which work', async () => {
  const { run, path, api } = await scenario([bash('echo hi'), 'A', 'B'], { baselines: 2 });
  const env = { HOME: '/dev/null' };
  const { stderr } = await run(['-p', 'go'], { env });
  expect(stderr).toMatch(/MINI_AGENT_HOME .* --no-session-persistence/);
  expect((await run(['-p', 'go', '--no-session-persistence'], { env })).stdout).toBe('A\n');
  expect(api.requests[1].results[0].text).toBe('hi');
  expect((await run(['-p', 'go'], { env: { ...env, MINI_AGENT_HOME: path('../state') } })).stdout).toBe('B\n');
});
