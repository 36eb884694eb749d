import type { McpSurvey } from '../config/mcp-servers.ts';
import { type Places, shortPath } from '../config/places.ts';
import { counted } from '../core/text.ts';
import type { McpStatus } from './hub.ts';

/** What `/mcp` and `mini-agent mcp list` print. */
export function describeServers(places: Places, servers: McpStatus[], skipped: McpSurvey['skipped'] = []): string {
  const entry = (name: string, state: string, origin: string, detail?: string): string =>
    [`${name}: ${state}  (${shortPath(places, origin)})`, ...(detail?.split('\n') ?? [])].join('\n  ');
  const entries = [
    ...servers.map((server) => entry(server.name, stateOf(server), server.origin, server.error)),
    ...skipped.map(({ name, path, reason }) => entry(name, 'off', path, reason.replace(`MCP server ${name}: `, ''))),
  ];
  return entries.join('\n') || 'No MCP servers. Add one with: mini-agent mcp add <name> -- <command>';
}

function stateOf({ status, tools }: McpStatus): string {
  if (status !== 'connected')
    return { pending: 'connecting', failed: 'failed', 'needs-auth': 'needs a sign-in' }[status];
  const deferred = tools.filter((tool) => tool.deferred).length;
  return `connected, ${counted(tools.length, 'tool')}${deferred ? ` (${deferred} behind ToolSearch)` : ''}`;
}
