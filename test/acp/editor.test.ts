import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable, Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { client, ndJsonStream } from '@agentclientprotocol/sdk';
import { expect, test, vi } from 'vitest';
import { EVERYTHING } from '../mcp/servers.ts';
import { REPOSITORY } from '../support/sandbox.ts';
import { call, scenario, text, thinking } from '../support/scenario.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const edit = call('Edit', { file_path: 'a.txt', old_string: 'one', new_string: 'two' });

/** The library's client on the built command, which starts outside the project. `picks` answer its questions. */
async function openEditor({ start, project }, picks = [], { forms, ...options } = {}) {
  const child = start(['acp', '--permission-mode', 'default'], { stdin: 'pipe', cwd: '~/', ...options });
  const [updates, questions] = [[], []];
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void updates.push({ ...params.update, id: params.sessionId }))
    .onRequest('session/request_permission', ({ params }) => {
      questions.push(params);
      const optionId = picks.shift();
      return { outcome: optionId ? { outcome: 'selected', optionId } : { outcome: 'cancelled' } };
    })
    .onRequest('elicitation/create', ({ params }) => {
      questions.push(params);
      const content = forms.shift();
      return content ? { action: 'accept', content } : { action: 'cancel' };
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  await agent.request('initialize', { protocolVersion: 1, clientCapabilities: forms && { elicitation: { form: {} } } });
  const of = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    agent,
    questions,
    of,
    said: (kind = 'agent_message_chunk') =>
      of(kind)
        .map(({ content }) => content.text)
        .join(''),
    async open(params = {}) {
      const session = await agent.request('session/new', { cwd: project, mcpServers: [], ...params });
      const { sessionId } = session;
      const prompt = (words) =>
        agent.request('session/prompt', { sessionId, prompt: Array.isArray(words) ? words : [text(words)] });
      return { ...session, prompt };
    },
    async quit() {
      child.stdin.end();
      return (await once(child, 'exit'))[0];
    },
  };
}

test('a turn streams, asks, shows its diff and plan, and is listed and loaded by another process', async () => {
  const plan = call('TaskCreate', { subject: 'Change it', description: 'a.txt' });
  const steps = [[thinking('Let me see.'), text('Editing. '), edit], plan, 'Done.', 'Again.'];
  const box = await scenario(steps, { files: { 'a.txt': 'zero\none\n' } });
  const editor = await openEditor(box, ['allow']);
  const { sessionId, prompt } = await editor.open();
  expect(await prompt('Change it')).toEqual({ stopReason: 'end_turn' });
  const diff = { type: 'diff', path: box.path('a.txt'), oldText: 'zero\none\n', newText: 'zero\ntwo\n' };
  const finished = { status: 'completed', content: [diff], locations: [{ path: diff.path, line: 1 }] };
  expect([editor.said(), editor.said('agent_thought_chunk')]).toEqual(['Editing. Done.', 'Let me see.']);
  expect(editor.questions[0].toolCall.content[0]).toEqual(diff);
  expect(editor.of('tool_call')[0]).toMatchObject({
    kind: 'edit',
    status: 'pending',
    locations: [{ path: diff.path }],
  });
  expect(editor.of('tool_call_update').slice(0, 2)).toMatchObject([{ status: 'in_progress' }, finished]);
  expect(editor.of('plan').at(-1).entries).toMatchObject([{ content: 'Change it', status: 'pending' }]);
  expect(editor.of('usage_update').at(-1).used).toBeGreaterThan(0);
  expect(await editor.quit()).toBe(0);

  const later = await openEditor(box);
  for (const filter of [{}, { cwd: box.project }])
    expect((await later.agent.request('session/list', filter)).sessions).toMatchObject([
      { sessionId, cwd: box.project, title: 'Change it' },
    ]);
  await later.agent.request('session/load', { sessionId, cwd: box.project, mcpServers: [] });
  expect([later.said('user_message_chunk'), later.said()]).toEqual(['Change it', 'Editing. Done.']);
  expect(later.of('tool_call_update')[0]).toMatchObject(finished);
  await later.agent.request('session/close', { sessionId });
  await later.agent.request('session/resume', { sessionId, cwd: box.project });
  await later.agent.request('session/prompt', { sessionId, prompt: [text('More')] });
  expect(later.said()).toBe('Editing. Done.Again.');
});

test('only a yes lets a call run, and "always" spares the next question', async () => {
  const back = call('Edit', { file_path: 'a.txt', old_string: 'two', new_string: 'three' });
  const box = await scenario([edit, 'Refused.', edit, edit, edit, back, 'Done.'], { files: { 'a.txt': 'one\n' } });
  const editor = await openEditor(box, ['deny', undefined, 'no such option', 'always']);
  const { prompt } = await editor.open();
  for (const stopReason of ['end_turn', 'cancelled', 'cancelled']) expect(await prompt('Go')).toEqual({ stopReason });
  expect(box.read('a.txt')).toBe('one\n');
  await prompt('Go');
  expect([box.read('a.txt'), editor.questions.length]).toEqual(['three\n', 4]);
  expect(editor.of('current_mode_update')).toMatchObject([{ currentModeId: 'acceptEdits' }]);
});

test('cancel ends one conversation’s turn while another, in another folder, goes on', async () => {
  const steps = [call('Bash', { command: 'touch started; sleep 60' }), call('Read', { file_path: 'a.txt' }), 'Read.'];
  const box = await scenario(steps, { files: { '../other/a.txt': 'elsewhere\n' }, baselines: 2 });
  const editor = await openEditor(box, ['allow']);
  const [first, second] = [await editor.open(), await editor.open({ cwd: box.path('../other') })];
  const running = first.prompt('Wait');
  await vi.waitUntil(() => box.exists('started'), 10_000);
  expect(await second.prompt('Read')).toEqual({ stopReason: 'end_turn' });
  expect(box.api.requests.at(-1).text).toContain('elsewhere');
  await editor.agent.notify('session/cancel', { sessionId: first.sessionId });
  expect(await running).toEqual({ stopReason: 'cancelled' });
  expect(editor.of('tool_call_update').at(-1)).toMatchObject({ id: first.sessionId, status: 'failed' });
});

test('the editor sets the mode, model and effort, approves a plan and runs commands', async () => {
  const files = { '.claude/commands/greet.md': 'Greet $ARGUMENTS.' };
  const box = await scenario([call('ExitPlanMode', { plan: 'Wave.' }), 'Done.'], { files });
  const editor = await openEditor(box, ['acceptEdits']);
  const { sessionId, prompt, configOptions } = await editor.open();
  const set = (configId, value) => editor.agent.request('session/set_config_option', { sessionId, configId, value });
  const model = configOptions[1].options.find(({ value }) => value.includes('sonnet')).value;
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'plan' });
  await set('model', model);
  expect((await set('effort', 'low')).configOptions.map(({ currentValue }) => currentValue)).toEqual([
    'plan',
    model,
    'low',
  ]);
  await expect(set('effort', 'huge')).rejects.toThrow('Unknown effort level');
  await prompt('/greet Ada');
  expect(box.api.requests[0].body).toMatchObject({ model, output_config: { effort: 'low' } });
  expect(box.api.requests[0].text).toContain('Greet Ada.');
  expect(editor.questions[0].toolCall.content[0].content.text).toBe('Wave.');
  expect(editor.of('current_mode_update').at(-1).currentModeId).toBe('acceptEdits');
  expect(editor.of('available_commands_update')[0].availableCommands.map(({ name }) => name)).toContain('greet');
  expect(await prompt('/cost')).toEqual({ stopReason: 'end_turn' });
  expect(editor.said()).toContain('This run');
  await expect(prompt('/nothing')).rejects.toThrow('There is no command /nothing');
  await expect(prompt('/new')).rejects.toThrow('only in the terminal');
});

test("images, files and the editor's MCP servers reach the model", async () => {
  const box = await scenario([call('mcp__every__get-env'), 'Seen.'], { files: { 'my notes.txt': 'linked text\n' } });
  const editor = await openEditor(box, ['allow']);
  const command = join(REPOSITORY, 'node_modules/.bin/mcp-server-everything');
  const { prompt } = await editor.open({
    mcpServers: [{ name: 'every', command, args: [], env: [{ name: 'FROM_EDITOR', value: 'yes' }] }],
  });
  await prompt([
    text('Compare '),
    { type: 'resource_link', name: 'notes', uri: pathToFileURL(box.path('my notes.txt')).href },
    text(' with '),
    { type: 'resource', resource: { uri: 'file:///unsaved.py#L1:2', text: 'embedded text' } },
    { type: 'image', mimeType: 'image/png', data: PIXEL },
  ]);
  for (const part of ['linked text', '/unsaved.py#L1:2:\\nembedded text', PIXEL])
    expect(box.api.requests[0].text).toContain(part);
  expect(box.api.requests[1].text).toContain('FROM_EDITOR');
  await expect(prompt([{ type: 'audio', mimeType: 'audio/wav', data: '' }])).rejects.toThrow(
    'audio/wav cannot be used',
  );
});

test('a failed turn is an error that names its cause', async () => {
  const box = await scenario([{ status: 401, message: 'invalid x-api-key' }, 'Fine.']);
  const { prompt } = await (await openEditor(box)).open();
  await expect(prompt('Hi')).rejects.toThrow(/key/);
  expect(await prompt('Hi')).toEqual({ stopReason: 'end_turn' });
});

test('a malformed message gets a protocol error and ends nothing', async () => {
  const { start, project } = await scenario();
  const child = start(['acp'], { stdin: 'pipe' });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const request = (method, params) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  const exchange = async (line) => child.stdin.write(`${line}\n`) && JSON.parse((await lines.next()).value);
  await exchange(request('initialize', { protocolVersion: 1 }));
  for (const [line, code] of [
    ['{"jsonrpc":', -32700],
    ['42', -32600],
    ['{"id":7,"method":5}', -32600],
    [request('no/such', {}), -32601],
    [request('session/prompt', { sessionId: 1 }), -32602],
    [request('session/prompt', { sessionId: 'none', prompt: [] }), -32602],
    [request('session/new', { cwd: 'relative', mcpServers: [] }), -32602],
    [request('session/load', { sessionId: '../none', cwd: project, mcpServers: [] }), -32602],
  ])
    expect((await exchange(line)).error.code, line).toBe(code);
  expect((await exchange(request('session/new', { cwd: project, mcpServers: [] }))).result.sessionId).toBeTruthy();
});

test('in a form, a question takes typed words or several options', async () => {
  const options = [{ label: 'Red' }, { label: 'Blue' }];
  const questions = [
    { question: 'One?', options },
    { question: 'Many?', options, multiSelect: true },
    { question: 'Last?', options },
  ];
  const box = await scenario([call('AskUserQuestion', { questions }), 'Done.']);
  const forms = [{ chosen: 'Red', typed: 'Green' }, { chosen: ['Red', 'Blue'] }, { chosen: 'Blue', typed: '' }];
  const { prompt } = await (await openEditor(box, [], { forms })).open();
  await prompt('go');
  expect(box.api.requests[1].results[0].text).toBe('One?\n→ Green\nMany?\n→ Red, Blue\nLast?\n→ Blue');
});

test.each([
  ['shows it whole', [{ name: 'Ada' }], /"name": "Ada"/],
  ['has no forms says so', undefined, /needs a typed answer[^]*cancel/],
])("given a server's form, an editor that %s", async (_name, forms, said) => {
  const asks = call('UseTool', { name: 'mcp__all__trigger-elicitation-request', input: {} });
  const box = await scenario([asks, ({ results }) => results[0].text]);
  const editor = await openEditor(box, ['allow', '0'], { forms });
  const { prompt } = await editor.open({
    mcpServers: [{ name: 'all', command: process.execPath, args: [EVERYTHING], env: [] }],
  });
  await prompt('go');
  expect(editor.said()).toMatch(said);
  expect(editor.questions).toHaveLength(2);
});

test("a file that takes the name of a terminal's command runs, and that command still does not", async () => {
  const box = await scenario(['Made.'], { files: { '.claude/commands/branch.md': 'Make a git branch.' } });
  const editor = await openEditor(box);
  const { prompt } = await editor.open();
  expect(await prompt('/branch')).toEqual({ stopReason: 'end_turn' });
  expect(box.api.requests[0].text).toContain('Make a git branch.');
  const offered = editor.of('available_commands_update')[0].availableCommands.map(({ name }) => name);
  expect(offered.filter((name) => name.endsWith('branch'))).toEqual(['branch']);
  for (const line of ['/builtin:branch', '/builtin:clear'])
    await expect(prompt(line)).rejects.toThrow('only in the terminal');
});

test('/plugin asks the editor before it installs what runs', async () => {
  const hooks = { Stop: [{ hooks: [{ type: 'command', command: 'true' }] }] };
  const files = {
    'shop/.claude-plugin/marketplace.json': { name: 'shop', plugins: [{ name: 'ops', source: './ops' }] },
    'shop/ops/hooks/hooks.json': { hooks },
  };
  const editor = await openEditor(await scenario([], { files }), ['0']);
  const { prompt } = await editor.open();
  await prompt('/plugin marketplace add ./shop');
  await expect(prompt('/plugin install ops')).rejects.toThrow('Nothing was installed');
  expect(editor.questions[0].toolCall.title).toBe('Install ops@shop?');
});

test("the editor is offered the profiles, and no Claude where another maker's model is served", async () => {
  const box = await scenario();
  const settings = { model: 'qwen3', profiles: { near: { provider: 'openai', baseUrl: box.api.url } } };
  box.write({ '~/.claude/settings.json': settings });
  const editor = await openEditor(box);
  const { configOptions } = await editor.open();
  expect(configOptions[1].options.map(({ value }) => value)).toEqual(['near', 'default', 'qwen3']);
});
