import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/config.ts';
import { createMcpHub } from '../../src/mcp/hub.ts';
import { scenario } from '../support/scenario.ts';

test("the calling program's server is reached through its exchange function, and always declared", async () => {
  const { project, env } = await scenario();
  const tools = Array.from({ length: 20 }, (_, index) => ({ name: `t${index}`, description: 'x'.repeat(1000) }));
  const results = {
    initialize: {
      protocolVersion: '2025-06-18',
      capabilities: { tools: {} },
      serverInfo: { name: 'own', version: '1' },
    },
    'tools/list': { tools },
    'tools/call': { content: [{ type: 'text', text: 'from the program' }] },
  };
  const exchange = async ({ id, method }) =>
    id === undefined ? undefined : { jsonrpc: '2.0', id, result: results[method] };
  const config = loadConfig({ cwd: project, env, audience: 'program', inProcessServers: [{ name: 'own', exchange }] });
  const hub = createMcpHub(() => {});
  hub.update(config, []);
  await hub.settled();
  expect(hub.tools().filter((tool) => !tool.deferred)).toHaveLength(20);
  const context = { signal: new AbortController().signal, workspace: { env } };
  expect((await hub.tools()[0].plan({}, context).run()).content).toEqual(results['tools/call'].content);
  await hub.close();
});
