import { expect, test } from 'vitest';
import { call, scenario } from '../support/scenario.ts';
import { declared, scripted } from './servers.ts';

const mcpServers = { db: scripted({ tools: ['list'] }), db__admin: scripted({ tools: ['drop'] }) };
const ARGS = ['-p', 'go', '--mcp-config', JSON.stringify({ mcpServers })];

test('mcp__db, in a rule or a tool list, does not name the server db__admin', async () => {
  const calls = [call('mcp__db__list'), call('mcp__db__admin__drop')];
  const { run, api } = await scenario([calls, 'A', 'B', 'C'], { baselines: 3 });
  await run([...ARGS, '--allowedTools', 'mcp__db']);
  expect(api.requests[1].results.map(({ text }) => /^\w+ \w+/.exec(text)[0])).toEqual([
    'list got',
    'Permission denied',
  ]);
  await run([...ARGS, '--disallowedTools', 'mcp__db']);
  const agents = { reader: { description: 'Reads', prompt: 'Read.', tools: ['mcp__db'] } };
  await run([...ARGS, '--agents', JSON.stringify(agents), '--agent', 'reader']);
  expect(api.requests.slice(2).map(declared)).toEqual([['mcp__db__admin__drop'], ['mcp__db__list']]);
});

test("nor does it in a hook's `if`", async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: 'command', if: 'mcp__db', command: 'exit 2' }] }] };
  const { run, api } = await scenario([[call('mcp__db__list'), call('mcp__db__admin__drop')], 'done']);
  await run([...ARGS, '--allowedTools', 'mcp__db,mcp__db__admin', '--settings', JSON.stringify({ hooks })]);
  expect(api.requests[1].results.map(({ text }) => /^\w+ \w+/.exec(text)[0])).toEqual([
    'Permission denied',
    'drop got',
  ]);
});
