import { call, startFakeApi } from '../support/fake-api.ts';
import { createSandbox } from '../support/sandbox.ts';
import { BROWSER } from './servers.ts';

// The client for @modelcontextprotocol/conformance. It runs the built command against the server whose URL comes last,
// with a stand-in model that calls each tool once, and a stand-in user who signs in when told to and accepts forms.

const MAX_SIGN_INS = 2;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');
const oauth = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  privateKey: context.private_key_pem,
  algorithm: context.signing_algorithm,
  grantType: process.env.MCP_CONFORMANCE_SCENARIO?.includes('client-credentials') ? 'client_credentials' : undefined,
  clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
};

const inputFor = ({ properties = {} }) =>
  Object.fromEntries(Object.entries(properties).map(([name, { type }]) => [name, type === 'number' ? 2 : 'text']));

const api = await startFakeApi();
api.otherwise = ({ body, results }) => {
  const tools = body.tools.filter(({ name }) => name.startsWith('mcp__'));
  if (results.length > 0 || tools.length === 0) return `Done. ${results.map(({ text }) => text).join('\n')}`;
  return tools.map(({ name, input_schema }) => call(name, inputFor(input_schema)));
};
const sandbox = createSandbox(api.url);
const accept = { type: 'command', command: `echo '{"hookSpecificOutput": {"action": "accept"}}'` };
sandbox.write({ '~/.claude/settings.json': { hooks: { Elicitation: [{ hooks: [accept] }] } } });

async function run(...args) {
  const { stdout, stderr, code } = await sandbox.run(args, { env: { BROWSER } });
  console.log(args[1], code, stdout, stderr);
  process.exitCode = code;
  return stdout + stderr;
}

await run('mcp', 'add-json', 'suite', JSON.stringify({ url: process.argv.at(-1), oauth }));
for (let signIns = 0; ; signIns++) {
  const said = await run('-p', 'go', '--allowedTools', 'mcp__suite');
  if (!said.includes('mcp login suite') || signIns === MAX_SIGN_INS) break;
  if ((await run('mcp', 'login', 'suite')).includes('Could not sign in')) break;
}
sandbox.remove();
api.close();
