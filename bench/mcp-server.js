import { createInterface } from 'node:readline';

// A stdio MCP server with as many tools as its argument says.

const tools = Array.from({ length: Number(process.argv[2]) }, (_, index) => ({
  name: `lookup_${index}`,
  description: `Looks up a record of kind ${index} by its id, and returns its fields with their history.`,
  inputSchema: { type: 'object', properties: { id: { type: 'string', description: 'The id of the record' } } },
}));

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: 'records', version: '1' },
    },
    'tools/list': { tools },
    'tools/call': { content: [{ type: 'text', text: `found by ${params?.name}` }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: 'Unknown method' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
}
