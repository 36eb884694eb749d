import * as sdk from '@anthropic-ai/claude-agent-sdk';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { scripted } from '../mcp/servers.ts';
import { COMMAND } from '../support/sandbox.ts';
import { call, scenario } from '../support/scenario.ts';

const drive = ({ project, env }, prompt, options = {}) =>
  sdk.query({ prompt, options: { pathToClaudeCodeExecutable: COMMAND, cwd: project, env: { ...env }, ...options } });

async function collect(query) {
  const messages = [];
  for await (const message of query) messages.push(message);
  return messages;
}

test('canUseTool approves one call and refuses another', async () => {
  const sandbox = await scenario([
    [call('Write', { file_path: 'yes.txt', content: 'asked' }), call('Bash', { command: 'touch no.txt' })],
    'Done.',
  ]);
  const canUseTool = async (name, input) =>
    name === 'Write'
      ? { behavior: 'allow', updatedInput: { ...input, content: 'changed' } }
      : { behavior: 'deny', message: 'Not today' };

  const messages = await collect(drive(sandbox, 'go', { canUseTool, systemPrompt: 'Be brief.' }));

  expect(sandbox.read('yes.txt')).toBe('changed');
  expect(sandbox.exists('no.txt')).toBe(false);
  expect(sandbox.api.requests[0].body.system.map(({ text }) => text)).toEqual(['Be brief.']);
  expect(sandbox.api.requests[1].results[1].text).toContain('Not today');
  expect(messages.at(-1)).toMatchObject({ result: 'Done.', permission_denials: [{ tool_name: 'Bash' }] });
});

test('hook callbacks and in-process MCP tools run in the host', async () => {
  const sandbox = await scenario([[call('mcp__maths__double', { n: 21 }), call('Glob', { pattern: '*' })], 'Done.']);
  const double = sdk.tool('double', 'Doubles', { n: z.number() }, async ({ n }) => ({
    content: [{ type: 'text', text: `${n * 2}` }],
  }));
  const refuse = async () => ({
    hookSpecificOutput: {
      hookEventName: 'PreToolUse',
      permissionDecision: 'deny',
      permissionDecisionReason: 'No globbing',
    },
  });

  const messages = await collect(
    drive(sandbox, 'go', {
      mcpServers: { maths: sdk.createSdkMcpServer({ name: 'maths', tools: [double] }) },
      allowedTools: ['mcp__maths__double'],
      hooks: { PreToolUse: [{ matcher: 'Glob', hooks: [refuse] }] },
    }),
  );

  expect(messages[0].mcp_servers).toEqual([{ name: 'maths', status: 'connected' }]);
  expect(sandbox.api.requests[1].results.map(({ text }) => text)).toEqual([
    '42',
    expect.stringContaining('No globbing'),
  ]);
});

test('interrupt, setModel and setPermissionMode act on a running conversation', async () => {
  const sandbox = await scenario([
    { content: 'Never ends', fault: 'stall' },
    call('Write', { file_path: 'a.txt', content: 'a' }),
    'Done.',
  ]);
  const user = (content) => ({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: null });
  async function* prompts() {
    yield user('first');
    await expect.poll(() => sandbox.api.requests.length).toBe(1);
    await query.setModel('sonnet');
    await query.setPermissionMode('acceptEdits');
    await expect(query.setPermissionMode('bypassPermissions')).rejects.toThrow('--allow-dangerously-skip-permissions');
    await query.interrupt();
    yield user('second');
  }
  const query = drive(sandbox, prompts());

  const results = (await collect(query)).filter(({ type }) => type === 'result');

  expect(results.map(({ subtype }) => subtype)).toEqual(['error_during_execution', 'success']);
  expect(sandbox.api.requests[1].body.model).toBe('claude-sonnet-5-6');
  expect(sandbox.read('a.txt')).toBe('a');
});

test('servers, settings and plugins may come over stdin, and thinking can be turned off', async () => {
  const files = { 'kit/skills/tidy/SKILL.md': '---\ndescription: Tidies\n---\nTidy up.' };
  const sandbox = await scenario([call('mcp__s__ping'), 'Done.'], { files });

  const [init] = await collect(
    drive(sandbox, 'go', {
      mcpServers: { s: scripted({ tools: ['ping'] }) },
      settings: { permissions: { allow: ['mcp__s'] } },
      settingsDelivery: 'initialize',
      plugins: [{ type: 'local', path: 'kit' }],
      pluginDelivery: 'initialize',
      thinking: { type: 'disabled' },
    }),
  );

  expect(init.skills).toEqual(['kit:tidy']);
  expect(sandbox.api.requests[0].body.thinking?.type).not.toBe('adaptive');
  expect(sandbox.api.requests[1].results[0].text).toBe('ping got {}');
});
