import { join } from 'node:path';
import { REPOSITORY } from '../support/sandbox.ts';

export const EVERYTHING = join(REPOSITORY, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');

/** An entry for server.js. */
export const scripted = (plan, extra = {}) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, 'server.js'), JSON.stringify(plan)],
  ...extra,
});

/** The flags that start these servers and allow their tools. */
export const using = (mcpServers) => [
  '--mcp-config',
  JSON.stringify({ mcpServers }),
  '--allowedTools',
  ...Object.keys(mcpServers).map((name) => `mcp__${name}`),
];

export const declared = (request) =>
  request.body.tools.map(({ name }) => name).filter((name) => name.startsWith('mcp__'));

/** A browser whose user approves at once. */
export const BROWSER = 'node -e fetch(process.argv[1])';
