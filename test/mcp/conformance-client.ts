import { call, startFakeApi } from '../support/fake-api.ts';
import { createSandbox } from '../support/sandbox.ts';
import { using } from './servers.ts';

// The client for @modelcontextprotocol/conformance: runs the built command against the server whose URL comes last,
// with a stand-in model that calls each of the server's tools once.

const inputFor = ({ properties = {} }) =>
  Object.fromEntries(Object.entries(properties).map(([name, { type }]) => [name, type === 'number' ? 2 : 'text']));

const api = await startFakeApi(({ body }) => {
  const tools = body.tools.filter(({ name }) => name.startsWith('mcp__'));
  return tools.length > 0 ? tools.map(({ name, input_schema }) => call(name, inputFor(input_schema))) : 'No tools.';
}, 'Done.');
const sandbox = createSandbox(api.url);
const { stdout, stderr, code } = await sandbox.run(['-p', 'go', ...using({ suite: { url: process.argv.at(-1) } })]);
console.log(stdout, stderr, api.requests.at(-1)?.results);
sandbox.remove();
api.close();
process.exitCode = code;
