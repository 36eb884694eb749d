import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { EVERYTHING } from '../mcp/servers.ts';
import { call } from '../support/scenario.ts';
import { ALLOW_BASH, bash, group, sh, withHooks } from './support.ts';

const no = (reason, more) => JSON.stringify({ ok: false, reason, ...more });
const YES = '```json\n{"ok": true}\n```';
const MANY = { baselines: 9 };

async function webhook(...answers) {
  const requests = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      requests.push({ body, headers: request.headers });
      const [status, text, headers] = answers.shift();
      response.writeHead(status, headers).end(text);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hook`, requests };
}

test('an http hook decides, gets only the variables that it lists, and approves nothing when it fails', async () => {
  const deny = JSON.stringify({
    hookSpecificOutput: { permissionDecision: 'deny', permissionDecisionReason: 'not a' },
  });
  const { url, requests } = await webhook([200, deny], [200, ''], [500, 'down'], [307, '', { location: '/other' }]);
  const handler = { type: 'http', url, headers: { 'X-Key': '$ONE|${TWO}' }, allowedEnvVars: ['ONE'] };
  const names = ['a', 'b', 'c', 'd'];
  const steps = [...names.map((name) => bash(`touch ${name}`)), 'Done.'];
  const { run, exists, api } = await withHooks(steps, { PreToolUse: group(handler, 'Bash') });
  await run(ALLOW_BASH, { env: { ONE: '1', TWO: '2' } });
  expect(names.filter(exists)).toEqual(['b']);
  expect(api.requests[1].results[0].text).toContain('not a');
  expect(requests).toHaveLength(4);
  expect(requests[0]).toMatchObject({ headers: { 'x-key': '1|' }, body: { tool_input: { command: 'touch a' } } });
});

test('allowedHttpHookUrls keeps a hook from other addresses, and its calls ask', async () => {
  const { url, requests } = await webhook();
  const hooks = { PreToolUse: group({ type: 'http', url }) };
  const { run, exists } = await withHooks([bash('touch a'), 'Done.'], hooks, { allowedHttpHookUrls: [`${url}/*`] });
  expect((await run(ALLOW_BASH)).stderr).toContain('allowedHttpHookUrls');
  expect([requests, exists('a')]).toEqual([[], false]);
});

test('a prompt hook lets a call pass, leaves it to a person without a verdict, or denies it and ends the turn', async () => {
  const steps = [bash('touch a'), YES, bash('touch b'), 'Hard to say.', bash('touch c'), no('too risky')];
  const hooks = { PreToolUse: group({ type: 'prompt', prompt: 'Safe? $ARGUMENTS', model: 'haiku' }) };
  const { run, exists, api } = await withHooks(steps, hooks, MANY);
  expect(await run(ALLOW_BASH)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/PreToolUse hook .* said "too risky"/),
  });
  expect(['a', 'b', 'c'].filter(exists)).toEqual(['a']);
  const { body } = api.requests[1];
  expect([body.tools, body.model]).toEqual([undefined, expect.stringContaining('haiku')]);
  expect(body.messages[0].content[0].text).toMatch(/^Safe\? \{.*"command":"touch a"/);
});

test('a prompt hook at Stop reads the conversation, and makes the turn go on until it gives up', async () => {
  const steps = ['First try.', no('add tests'), 'Second try.', no('no test runner', { impossible: true })];
  const { run, api } = await withHooks(steps, { Stop: group({ type: 'prompt', prompt: 'Done?' }) }, MANY);
  expect(await run(['-p', 'go'])).toMatchObject({ code: 0, stdout: 'Second try.\n' });
  expect(api.requests[1].text).toContain('First try.');
  expect(api.requests[2].text).toContain('add tests');
});

test('an agent hook looks with tools that other guards still cover, and its no lets the turn go on', async () => {
  const verdict = call('StructuredOutput', { ok: false, reason: 'frozen' });
  const steps = [bash('touch a'), [call('Read', { file_path: 'policy' }), bash('touch forbidden')], verdict, 'Done.'];
  const guard = sh('! grep -q forbidden || exit 2', 'Bash');
  const hooks = { PreToolUse: [...group({ type: 'agent', prompt: 'Check it.' }, 'Bash'), ...guard] };
  const { run, api, exists } = await withHooks(steps, hooks, { ...MANY, files: { policy: 'code freeze' } });
  expect((await run(ALLOW_BASH)).stdout).toBe('Done.\n');
  expect(api.requests[2].results[0].text).toContain('code freeze');
  expect(api.requests[3].results[0].text).toContain('frozen');
  expect(['a', 'forbidden'].filter(exists)).toEqual([]);
});

test('an mcp_tool hook gets fields of the input, and one whose server is missing approves nothing', async () => {
  const echo = { type: 'mcp_tool', server: 'all', tool: 'echo', input: { message: 'saw ${prompt}' } };
  const hooks = { UserPromptSubmit: group(echo), PreToolUse: group({ ...echo, server: 'gone' }) };
  const { run, api, exists } = await withHooks([bash('touch a'), 'Done.'], hooks);
  const mcpServers = { all: { command: process.execPath, args: [EVERYTHING] } };
  await run([...ALLOW_BASH, '--mcp-config', JSON.stringify({ mcpServers })]);
  expect(api.requests[0].text).toContain('Echo: saw go');
  expect(exists('a')).toBe(false);
});

test('/goal goes on until the check passes, and is then cleared', async () => {
  const steps = ['I am done.', no('no file yet'), bash('touch a'), 'Made it.', YES, 'Later.'];
  const { run, api } = await withHooks(steps, {}, MANY);
  expect(await run(['-p', '/goal a exists', '--allowedTools', 'Bash'])).toMatchObject({
    code: 0,
    stdout: 'Made it.\n',
  });
  expect(api.requests[2].text).toContain('no file yet');
  expect((await run(['-p', '-c', 'more'])).stdout).toBe('Later.\n');
});

test.each([
  ['is impossible', ['No.', no('no such API', { impossible: true })], 'no such API', 'No goal'],
  ['cannot be checked', ['Done.', 'Maybe.'], 'could not be checked', 'The goal: it works'],
  ['runs out of turns', ['One.', no('x'), 'Two.', no('x')], '--max-turns', 'The goal: it works'],
])('a goal that %s fails the run', async (_name, steps, cause, after) => {
  const { run } = await withHooks(steps, {}, MANY);
  expect(await run(['-p', '/goal it works', '--max-turns', '2'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(cause),
  });
  expect((await run(['-p', '-c', '/goal'])).stdout).toContain(after);
});
