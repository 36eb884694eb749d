import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { scripted } from '../mcp/servers.ts';
import { call, scenario, text } from '../support/scenario.ts';

const STREAMING = ['--input-format', 'stream-json', '--output-format', 'stream-json'];
const user = (content, more) => ({ type: 'user', message: { role: 'user', content }, ...more });
const control = (subtype, more) => ({ type: 'control_request', request_id: subtype, request: { subtype, ...more } });
const write = (file_path) => call('Write', { file_path, content: 'x' });
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** Plays the host: sends `lines` at once, answers each request with `answer`, and leaves after the last result. */
async function host({ start }, lines, { flags = [], answer = (_request) => ({}) } = {}) {
  const child = start([...STREAMING, '--permission-prompt-tool=stdio', ...flags], { stdin: 'pipe' });
  const send = (...values) => child.stdin.write(values.map((value) => `${JSON.stringify(value)}\n`).join(''));
  send(...lines);
  const seen = { messages: [], requests: [], results: [] };
  for await (const line of createInterface(child.stdout)) {
    const message = JSON.parse(line);
    const { type, request, request_id } = message;
    seen.messages.push(message);
    if (type === 'result') seen.results.push(message);
    if (type === 'control_request') {
      seen.requests.push(request);
      send({ type: 'control_response', response: { subtype: 'success', request_id, response: answer(request) } });
    }
    if (seen.results.length === lines.filter((sent) => sent.type === 'user').length) child.stdin.end();
  }
  return seen;
}

const options = [{ label: 'Yes' }, { label: 'No' }];
const QUESTIONS = call('AskUserQuestion', {
  questions: [
    { question: 'Tabs?', options },
    { question: 'Tests?', options },
  ],
});

test('the host answers all the questions of a call at once, and one left open does not end the turn', async () => {
  const sandbox = await scenario([QUESTIONS, 'Done.']);
  const { requests, results } = await host(sandbox, [user('go')], {
    answer: ({ input }) => ({ behavior: 'allow', updatedInput: { ...input, answers: { 'Tabs?': 'No' } } }),
  });
  expect(requests).toMatchObject([{ tool_name: 'AskUserQuestion', input: QUESTIONS.input }]);
  expect(sandbox.api.requests[1].results[0].text).toMatch(/Tabs\?\n. No\nTests\?\n. No answer/);
  expect(results[0].result).toBe('Done.');
});

test('the host turns a plan down, then approves one and chooses the next mode', async () => {
  const plan = (words) => call('ExitPlanMode', { plan: words });
  const sandbox = await scenario([plan('Big'), plan('Small'), write('a'), 'Done.']);
  const updatedPermissions = [{ type: 'setMode', mode: 'acceptEdits', destination: 'session' }];
  const { requests } = await host(sandbox, [user('go')], {
    flags: ['--permission-mode', 'plan'],
    answer: ({ input }) =>
      input.plan === 'Big' ? { behavior: 'deny', message: 'Do less' } : { behavior: 'allow', updatedPermissions },
  });
  expect(sandbox.api.requests[1].results[0].text).toContain('Do less');
  expect(requests.map(({ tool_name }) => tool_name)).toEqual(['ExitPlanMode', 'ExitPlanMode']);
  expect(sandbox.exists('a')).toBe(true);
});

test('no reason for turning a plan down can pass for its approval', async () => {
  const sandbox = await scenario([call('ExitPlanMode', { plan: 'Big' }), 'Done.']);
  const answer = () => ({ behavior: 'deny', message: 'default' });
  await host(sandbox, [user('go')], { flags: ['--permission-mode', 'plan'], answer });
  expect(sandbox.api.requests[1].results[0].text).toContain('not approved');
});

test("an interrupt in the denial of a subagent's call ends the whole turn", async () => {
  const sandbox = await scenario([call('Agent', { description: 'a task', prompt: 'x' }), write('a')], { baselines: 2 });
  const { results } = await host(sandbox, [user('go')], { answer: () => ({ behavior: 'deny', interrupt: true }) });
  expect(results).toMatchObject([{ is_error: true, errors: ['Interrupted.'] }]);
});

test.each(['session', 'localSettings'])('suggestions sent back for %s spare the next question', async (destination) => {
  const version = call('Bash', { command: 'npm --version' });
  const sandbox = await scenario([version, version, 'Done.']);
  const { requests } = await host(sandbox, [user('go')], {
    answer: ({ permission_suggestions }) => ({
      behavior: 'allow',
      updatedPermissions: permission_suggestions.map((update) => ({ ...update, destination })),
    }),
  });
  expect(requests).toMatchObject([{ permission_suggestions: [{ type: 'addRules', rules: [{ toolName: 'Bash' }] }] }]);
  expect(sandbox.exists('.claude/settings.local.json')).toBe(destination === 'localSettings');
});

test('an answer that is no clear allow is a denial that says why', async () => {
  const sandbox = await scenario([write('a'), 'Done.']);
  await host(sandbox, [user('go')], { answer: () => ({ allow: true }) });
  expect(sandbox.api.requests[1].results[0].text).toContain('needs a behavior');
  expect(sandbox.exists('a')).toBe(false);
});

test('--permission-prompts none never asks the host', async () => {
  const sandbox = await scenario([write('a'), 'Done.']);
  const { requests, results } = await host(sandbox, [user('go')], { flags: ['--permission-prompts=none'] });
  expect(requests).toEqual([]);
  expect(results[0].permission_denials).toHaveLength(1);
});

test('an interrupt straight after a prompt ends that prompt alone', async () => {
  const sandbox = await scenario();
  sandbox.api.otherwise = (request) => (request.text.includes('second') ? 'Two.' : { content: 'x', fault: 'stall' });
  const { results } = await host(sandbox, [user('first'), control('interrupt'), user('second')]);
  expect(results).toMatchObject([{ terminal_reason: 'aborted_streaming' }, { result: 'Two.' }]);
});

test('an interrupt ends the wait for a server, and can take the queue with it', async () => {
  const flags = ['--mcp-config', JSON.stringify({ mcpServers: { slow: scripted({ waitFor: 'never' }) } })];
  const lines = [user('first'), user('second'), control('interrupt', { cancel_queued: true })];
  const { results } = await host(await scenario(), lines, { flags });
  expect(results.map(({ errors }) => errors)).toEqual([['Interrupted.'], ['Interrupted.']]);
});

test('a bad block fails its own prompt, and never reaches the conversation', async () => {
  const sandbox = await scenario(['Seen.']);
  const image = (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/jpeg', data } });
  const cached = { ...text('look'), cache_control: { type: 'ephemeral' } };
  const prompts = [[null], [{ type: 'tool_result' }], [image(btoa('<html>'))], [image(PIXEL), cached, cached, cached]];
  const { results } = await host(
    sandbox,
    prompts.map((content) => user(content)),
  );
  expect(results.map(({ result, errors }) => result ?? errors[0])).toEqual([
    expect.stringContaining('list of text, image and document blocks'),
    expect.stringContaining('list of text, image and document blocks'),
    expect.stringContaining('It is not a PNG'),
    'Seen.',
  ]);
  expect(sandbox.api.requests[0].text).toContain('image/png');
});

test('a subagent is announced as a task, and a replayed prompt keeps its uuid', async () => {
  const sandbox = await scenario([call('Agent', { description: 'look', prompt: 'x' }), 'Report.', 'Done.'], {
    baselines: 2,
  });
  const { messages } = await host(sandbox, [user('go', { uuid: 'mine' })], { flags: ['--replay-user-messages'] });
  const [started, ended] = messages.filter(({ task_id }) => task_id);
  expect(messages[0]).toMatchObject({ isReplay: true, uuid: 'mine' });
  expect(started).toMatchObject({ subtype: 'task_started', description: 'look', is_backgrounded: false });
  expect(ended).toMatchObject({ task_id: started.task_id, status: 'completed', summary: 'Report.' });
  expect(sandbox.read(ended.output_file)).toContain('Report.');
});

test.each([
  [[control('initialize', { toolAliases: { Bash: 'mcp__box__run' } })], /does not support toolAliases/],
  [[control('initialize', { sdkMcpServerConfigs: { a: { tools: [{ name: 'b' }] } } })], /tool policies/],
  [[control('initialize', { permissionMode: 'plan', tools: [], max_turns: 1 })], /permissionMode, tools, max_turns/],
  [[control('initialize', { disallowed_tools: ['Bash'] })], /does not support disallowed_tools/],
  [[control('initialize', { appendSystemPrompt: { text: 'Extra.' } })], /appendSystemPrompt/],
  [[control('mcp_status'), control('initialize', { systemPrompt: 'Late.' })], /first line/],
])('an initialize that cannot be honoured gets an error (%#)', async (lines, cause) => {
  const { run } = await scenario();
  const { stdout } = await run(STREAMING, { input: lines.map((line) => JSON.stringify(line)).join('\n') });
  expect(JSON.parse(stdout.trim().split('\n').at(-1)).response.error).toMatch(cause);
});

test("the Python SDK's forms work: nulls, empty values, and an in-process server in --mcp-config", async () => {
  const sandbox = await scenario([call('mcp__own__ping'), 'Done.']);
  const results = {
    initialize: {
      protocolVersion: '2024-11-05',
      capabilities: { tools: {} },
      serverInfo: { name: 'own', version: '1' },
    },
    'tools/list': { tools: [{ name: 'ping', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [text('pong')] },
  };
  const empty = ['resume', 'session-id', 'setting-sources', 'model', 'effort', 'permission-mode', 'agent', 'settings'];
  const flags = [
    ...empty.map((name) => `--${name}=`),
    ...'--system-prompt= --tools= --allowedTools mcp__own --thinking disabled --verbose'.split(' '),
    `--mcp-config=${JSON.stringify({ mcpServers: { own: { type: 'sdk', name: 'own' } } })}`,
  ];
  const hooks = { PreToolUse: [{ matcher: null, hookCallbackIds: ['hook_0'] }] };
  const { requests } = await host(sandbox, [control('initialize', { hooks }), user('go')], {
    flags,
    answer: ({ message }) =>
      message ? { mcp_response: { jsonrpc: '2.0', id: message.id, result: results[message.method] ?? {} } } : {},
  });
  expect(sandbox.api.requests[1].results[0].text).toBe('pong');
  expect(sandbox.api.requests[0].body.thinking?.type).not.toBe('adaptive');
  expect(requests.filter(({ callback_id }) => callback_id)).toHaveLength(1);
});

test('initialize chooses the model, and passes over what concerns only the host', async () => {
  const sandbox = await scenario(['Done.']);
  await host(sandbox, [control('initialize', { model: 'haiku', agentSdkVersion: '9', tools: null }), user('go')]);
  expect(sandbox.api.requests[0].body.model).toBe('claude-haiku-5-5');
});

test('initialize can narrow the skills', async () => {
  const skill = '---\ndescription: A skill\n---\nBody';
  const files = { '.claude/skills/one/SKILL.md': skill, '.claude/skills/two/SKILL.md': skill };
  const sandbox = await scenario(['Done.'], { files });
  const { messages } = await host(sandbox, [control('initialize', { skills: ['two'] }), user('go')]);
  expect(messages.find(({ subtype }) => subtype === 'init').skills).toEqual(['two']);
});

test('initialize lists only the models that may be chosen', async () => {
  const { run } = await scenario([], { files: { '~/.claude/settings.json': { availableModels: ['sonnet'] } } });
  const { stdout } = await run(STREAMING, { input: JSON.stringify(control('initialize', {})) });
  const { models } = JSON.parse(stdout.split('\n')[0]).response.response;
  expect(models.map(({ value }) => value)).toEqual([expect.stringContaining('sonnet')]);
});
