import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { COMMAND, finished, REPOSITORY } from '../support/sandbox.ts';
import { call, scenario, thinking } from '../support/scenario.ts';
import { ALLOW, bash, linesOf, logsIn, messagesOf } from './support.ts';

const ID = '0b9f6c1e-5d52-4c0a-9d6e-3f1a7c2b8e44';
const refusal = (words) => ({ code: 2, stderr: expect.stringContaining(words) });

test('a resumed request begins with the live one, and is read from the cache', async () => {
  const hooks = { PostToolUse: [{ hooks: [{ type: 'command', command: 'echo hook-said >&2; exit 2' }] }] };
  const sandbox = await scenario([], {
    files: { a: 'line\u2028break\u2029here', b: 'b', '~/.claude/settings.json': { hooks } },
  });
  const { run, api, path } = sandbox;
  api.script([thinking('hm'), ...['a', 'b'].map((name) => call('Read', { file_path: path(name) }))], 'one', 'two');
  await run(['-p', 'first', '--session-id', ID]);
  expect(await run(['-p', '--resume', ID, 'second'])).toEqual({ code: 0, stdout: 'two\n', stderr: '' });

  const [, live, resumed] = api.requests;
  expect(messagesOf(resumed).slice(0, live.body.messages.length)).toEqual(messagesOf(live));
  expect(resumed.usage.cache_read_input_tokens).toBe(
    live.usage.cache_read_input_tokens + live.usage.cache_creation_input_tokens,
  );
  const [log] = logsIn(sandbox);
  expect(readFileSync(log, 'utf8')).toContain('line\\u2028break');
  expect(statSync(log).mode & 0o777).toBe(0o600);
});

test('a torn last line is reported and does not swallow the next turn', async () => {
  const sandbox = await scenario(['reply-1', 'reply-2', 'reply-3']);
  await sandbox.run(['-p', 'prompt-1']);
  const [log] = logsIn(sandbox);
  truncateSync(log, readFileSync(log).indexOf('reply-1'));
  expect((await sandbox.run(['-p', '-c', 'prompt-2'])).stderr).toContain('cut off');
  expect((await sandbox.run(['-p', '-c', 'prompt-3'])).stderr).toBe('');
  expect(sandbox.api.requests[2].text).toMatch(/prompt-1.*prompt-2.*reply-2.*prompt-3/);
});

test.each([
  ['header', '"type":"header"'],
  ['baseline', '"type":"baseline"'],
  ['call', '"type":"tool_use"'],
  ['result', '"type":"tool_result"'],
])('a log without its %s still resumes, with the rest', async (what, mark) => {
  const steps = [[thinking('a'), bash('echo out')], [thinking('b'), 'reply-1'], 'reply-2', 'reply-3'];
  const sandbox = await scenario(steps, { baselines: 2 });
  await sandbox.run(['-p', 'prompt-1', ...ALLOW]);
  const [log] = logsIn(sandbox);
  writeFileSync(
    log,
    linesOf(log)
      .flatMap((line) => (line.includes(mark) ? [] : `${line}\n`))
      .join(''),
  );
  const result = await sandbox.run(['-p', '-c', 'prompt-2']);
  expect(result.code).toBe(0);
  expect(result.stderr.includes('1 gap')).toBe(what !== 'header');
  expect((await sandbox.run(['-p', '-c', 'prompt-3'])).stderr).toBe('');
  expect(sandbox.api.requests.at(-1).text).toMatch(/prompt-1.*reply-1.*prompt-2.*reply-2/);
});

test('a second writer is refused, may fork, and is let in once the first is dead', async () => {
  const sandbox = await scenario(['reply-1']);
  const { run, api, start } = sandbox;
  await run(['-p', 'prompt-1', '--session-id', ID]);
  const asked = new Promise((done) => api.script(() => new Promise(() => done(true)), 'copy', 'last'));
  const first = start(['-p', '-r', ID, 'prompt-2']);
  await asked;

  expect(await run(['-p', '-r', ID, 'x'])).toMatchObject(refusal('--fork-session'));
  expect(await run(['sessions', 'delete', ID])).toMatchObject(refusal(`process ${first.pid}`));
  expect((await run(['prompt', '-r', ID, '--json'])).stdout).toContain('reply-1');
  expect((await run(['-p', '-r', ID, '--fork-session', 'in-the-copy'])).stdout).toBe('copy\n');
  first.kill('SIGKILL');
  await finished(first);
  expect((await run(['-p', '-r', ID, 'prompt-3'])).stdout).toBe('last\n');
  expect(api.requests.at(-1).text).not.toContain('in-the-copy');
  expect(logsIn(sandbox)).toHaveLength(2);
});

test('folders with like names share nothing, and an id is found from any of them', async () => {
  const files = { 'a-b/x': '', 'a/b/x': '', '项目/x': '', '文档/x': '' };
  const { run, api, path } = await scenario(['1', '2', '3'], { files, baselines: 2 });
  await run(['-p', 'in-a-b', '--session-id', ID], { cwd: 'a-b' });
  await run(['-p', 'other'], { cwd: '项目' });
  for (const cwd of ['a/b', '文档'])
    expect(await run(['-p', '-c', 'x'], { cwd })).toMatchObject(refusal('No conversation'));
  expect((await run(['-p', '-r', ID.slice(0, 8), 'x'], { cwd: 'a/b' })).stderr).toContain(`began in ${path('a-b')}`);
  expect(api.requests.at(-1).text).toContain('in-a-b');
});

test('names find conversations, and bad ids and names are refused', async () => {
  const { run, api } = await scenario(['1', '2', '3'], { baselines: 2 });
  await run(['-p', 'named-one', '--name', 'Fix login', '--session-id', ID]);
  await run(['-p', '-r', 'fix login', 'more']);
  expect(api.requests[1].text).toContain('named-one');
  await run(['-p', 'twin', '-n', 'Fix login']);

  expect(await run(['-p', '-r', 'fix login', 'x'])).toMatchObject(refusal('fits 2 conversations'));
  expect(await run(['-p', '-r', '../nothing', 'x'])).toMatchObject(refusal('No conversation has'));
  expect(await run(['-p', 'x', '--session-id', '../x'])).toMatchObject(refusal('takes a UUID'));
  expect(await run(['-p', 'x', '--session-id', ID])).toMatchObject(refusal('exists already'));
  expect(await run(['-p', 'x', '--name', ' '])).toMatchObject(refusal('A name has'));
});

test('--no-session-persistence reads a conversation and writes nothing', async () => {
  const sandbox = await scenario(['reply-1', 'reply-2']);
  await sandbox.run(['-p', 'prompt-1']);
  const before = logsIn(sandbox).map(linesOf);
  await sandbox.run(['-p', '-c', 'prompt-2', '--no-session-persistence']);
  expect(sandbox.api.requests[1].text).toContain('reply-1');
  expect(logsIn(sandbox).map(linesOf)).toEqual(before);
});

test('a log that cannot grow ends the turn with a clear error, runs no tool, and resumes', async () => {
  const sandbox = await scenario(['reply-1', bash(`touch ran # ${'x'.repeat(400_000)}`), 'reply-3']);
  await sandbox.run(['-p', 'prompt-1']);
  const limited = ['-c', 'trap "" XFSZ; ulimit -f 300; exec "$@"', 'bash', COMMAND, '-p', '-c', 'prompt-2', ...ALLOW];
  const result = await sandbox.run(limited, { command: 'bash' });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Cannot save the conversation to') });
  expect(sandbox.exists('ran')).toBe(false);
  expect((await sandbox.run(['-p', '-c', 'prompt-3'])).stdout).toBe('reply-3\n');
  expect(sandbox.api.requests[2].text).toMatch(/reply-1.*prompt-2/);
});

function installSample({ path }) {
  mkdirSync(path('~/.mini-agent/projects/sample'), { recursive: true });
  const log = path(`~/.mini-agent/projects/sample/${ID}.jsonl`);
  copyFileSync(join(REPOSITORY, 'test/fixtures/format-1.jsonl'), log);
  return log;
}

test('the format 1 sample resumes on its last branch, with its own prompt', async () => {
  const sandbox = await scenario(['ok']);
  const log = installSample(sandbox);
  const stored = readFileSync(log, 'utf8');
  expect((await sandbox.run(['-p', '-r', basename(log, '.jsonl'), 'And now?'])).code).toBe(0);
  const [request] = sandbox.api.requests;
  expect(request.text).toMatch(
    /You are a test assistant.*What is in notes\.txt.*Buy milk.*Count its words.*Two\..*And now/,
  );
  expect(request.text).not.toContain('Translate');
  expect(readFileSync(log, 'utf8').startsWith(stored)).toBe(true);
});

test('a newer format is refused and left as it is', async () => {
  const sandbox = await scenario();
  const log = installSample(sandbox);
  const newer = readFileSync(log, 'utf8').replace('"format":1', '"format":2');
  writeFileSync(log, newer);
  for (const args of [
    ['-p', '-r', ID, 'x'],
    ['-p', '-r', ID, '--fork-session', 'x'],
    ['rewind', ID],
    ['sessions', 'export', ID],
  ])
    expect(await sandbox.run(args)).toMatchObject(refusal('Upgrade mini-agent'));
  expect(readFileSync(log, 'utf8')).toBe(newer);
});

test('sessions lists, searches, exports and deletes', async () => {
  const sandbox = await scenario([bash('echo \'```Größe "q"\''), 'first-reply', 'second-reply'], { baselines: 2 });
  const { run, exists, read } = sandbox;
  await run(['-p', 'older\nprompt', '--session-id', ID, '--name', 'old', ...ALLOW]);
  await run(['-p', 'newer prompt']);

  expect((await run(['sessions'])).stdout).toMatch(
    new RegExp(`newer prompt\n${ID} +just now +\\d+ KB +\\[old\\] older prompt\n$`),
  );
  expect((await run(['sessions'], { cwd: '~/' })).stderr).toContain('--all');
  expect(JSON.parse((await run(['sessions', '--all', '--json'], { cwd: '~/' })).stdout)).toHaveLength(2);
  expect((await run(['sessions', 'search', 'GRÖßE "q"'])).stdout).toMatch(new RegExp(`^${ID}.*\n.*Größe.*\n$`));
  expect((await run(['sessions', 'search', 'input_schema'])).stdout).toBe('');

  await run(['sessions', 'export', 'old', 'out.md']);
  expect(read('out.md')).toMatch(
    /^# old\n\n## User\n\nolder\nprompt\n\n## Assistant[^]*````\n```Größe "q"\n````\n\nfirst-reply\n$/,
  );
  expect(await run(['sessions', 'export', 'old', 'out.md'])).toMatchObject(refusal('exists already'));

  const log = logsIn(sandbox).find((path) => path.includes(ID));
  expect((await run(['sessions', 'delete', 'old'])).code).toBe(0);
  expect(['.jsonl', '.name', ''].map((ending) => exists(log.replace('.jsonl', ending)))).toEqual([false, false, false]);
  expect(logsIn(sandbox)).toHaveLength(1);
});

test('long output stays readable after a resume, and goes with its conversation', async () => {
  const { run, api, path } = await scenario([bash('seq 1 20000'), 'done'], { baselines: 2 });
  await run(['-p', 'count', '--session-id', ID, ...ALLOW]);
  const [file_path] = /\/\S+\.log/.exec(api.requests[1].results[0].text);
  api.script(bash('seq 1 20000'), 'done', call('Read', { file_path, offset: 9000, limit: 1 }), 'done');
  await run(['-p', '-c', 'unstored', '--no-session-persistence', ...ALLOW]);
  await run(['-p', '-c', 'look again']);
  expect(api.requests.at(-1).results[0].text).toContain('9000');
  await run(['sessions', 'delete', ID]);
  expect(readdirSync(path('~/.mini-agent/output'))).toEqual([]);
});
