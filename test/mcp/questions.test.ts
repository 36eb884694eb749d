import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { group, RECORD, sh, withHooks } from '../hooks/support.ts';
import { call, scenario } from '../support/scenario.ts';
import { KEYS, openTerminal } from '../support/terminal.ts';
import { EVERYTHING, scripted, using } from './servers.ts';

const SERVER = using({ all: { command: process.execPath, args: [EVERYTHING] } });
const use = (name) => call('UseTool', { name: `mcp__all__${name}`, input: {} });
const ELICIT = [use('trigger-elicitation-request'), ({ results }) => results[0].text];
const ACCEPT = { action: 'accept', content: { name: 'Ada' } };

test('a server gets the working folders as its roots', async () => {
  const { run, path } = await scenario([use('get-roots-list'), ({ results }) => results[0].text], {
    files: { '../more/a': '' },
  });
  const { stdout } = await run(['-p', 'go', '--add-dir', '../more', ...SERVER]);
  expect(stdout.match(/file:\S+/g)).toEqual([`file://${path('.')}`, `file://${path('../more')}`]);
});

test('with nobody to ask, a question is cancelled, and the user is told', async () => {
  const { run } = await scenario(ELICIT);
  expect(await run(['-p', 'go', ...SERVER])).toMatchObject({
    stdout: expect.stringContaining('cancel'),
    stderr: expect.stringContaining('nobody is here'),
  });
});

test('a hook answers a question, and the defaults fill in the rest', async () => {
  const command = `echo '${JSON.stringify({ hookSpecificOutput: ACCEPT })}'`;
  const hooks = { Elicitation: group({ type: 'command', command }, 'all'), ElicitationResult: sh(RECORD) };
  const { run, seen } = await withHooks(ELICIT, hooks);
  expect((await run(['-p', 'go', ...SERVER])).stdout).toMatch(/"name": "Ada"[^]*"integer": 42/);
  expect(seen()).toMatchObject([{ mcp_server_name: 'all', ...ACCEPT }]);
});

test('a host on stream-json answers a question', async () => {
  const { start } = await scenario(ELICIT);
  const format = ['--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  const child = start(['-p', ...format, ...SERVER], { stdin: 'pipe' });
  const send = (line) => child.stdin.write(`${JSON.stringify(line)}\n`);
  send({ type: 'control_request', request_id: '1', request: { subtype: 'initialize' } });
  send({ type: 'user', message: { role: 'user', content: 'go' } });
  const lines = [];
  for await (const text of createInterface({ input: child.stdout })) {
    const { type, request_id } = lines[lines.push(JSON.parse(text)) - 1];
    if (type === 'control_request')
      send({ type: 'control_response', response: { subtype: 'success', request_id, response: ACCEPT } });
    if (type === 'result') child.stdin.end();
  }
  expect(lines.find(({ request }) => request).request).toMatchObject({
    subtype: 'elicitation',
    mcp_server_name: 'all',
    requested_schema: { type: 'object' },
  });
  expect(lines.at(-1).result).toContain('Ada');
});

test('the user fills in a form field by field, and is asked again after a bad value', async () => {
  const box = await scenario([call('mcp__own__form'), ({ results }) => results[0].text]);
  const properties = {
    age: { type: 'integer', minimum: 1 },
    size: { type: 'string', enum: ['S', 'L'] },
    gift: { type: 'boolean', default: true },
  };
  const asks = {
    message: 'Order [now](x)',
    requestedSchema: { type: 'object', properties, required: ['age', 'size'] },
  };
  const terminal = openTerminal(box, using({ own: scripted({ tools: ['form'], asks }) }), { columns: 120 });
  await terminal.submit('/mcp reconnect own');
  await terminal.waitFor('connected');
  await terminal.submit('go');
  await terminal.answer('Order [now](x)', '1');
  for (const [shown, typed] of [
    ['own: age', 'old'],
    ['integer', '36'],
  ]) {
    await terminal.answer(shown, typed);
    await terminal.answer(typed, KEYS.enter, 100);
  }
  await terminal.answer('own: size', '2');
  await terminal.answer('Keep true', '1');
  await terminal.waitFor('{"action":"accept","content":{"age":36,"size":"L","gift":true}}');
});

test('an error result with an image keeps the image, and says in words that it failed', async () => {
  const data = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
  const reply = call('mcp__own__reply', { isError: true, content: [{ type: 'image', data, mimeType: 'image/png' }] });
  const { run, api } = await scenario([reply, 'Done.']);
  await run(['-p', 'go', ...using({ own: scripted({ tools: ['reply'] }) })]);
  expect(api.requests[1].body.messages.at(-1).content[0].content).toMatchObject([
    { text: 'The call failed.' },
    { type: 'image' },
  ]);
});
