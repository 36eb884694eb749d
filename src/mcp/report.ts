import type { McpSurvey } from '../config/mcp-servers.ts';
import { counted } from '../core/text.ts';
import type { McpStatus } from './hub.ts';

const STATES = { pending: 'connecting', connected: 'connected', failed: 'failed', 'needs-auth': 'needs authorization' };

/** What `/mcp` and `mini-agent mcp list` print. */
export function describeServers(servers: McpStatus[], skipped: McpSurvey['skipped']): string {
  const lines = servers.map(({ name, status, error, origin, tools }) => {
    const deferred = tools.filter((tool) => tool.deferred).length;
    const count = `, ${counted(tools.length, 'tool')}${deferred ? ` (${deferred} behind ToolSearch)` : ''}`;
    return `${name}: ${STATES[status]}${status === 'connected' ? count : ''}  (${origin})${error ? `\n  ${error}` : ''}`;
  });
  lines.push(
    ...skipped.map(
      ({ name, path, reason }) => `${name}: off  (${path})\n  ${reason.replace(`MCP server ${name}: `, '')}`,
    ),
  );
  return lines.join('\n') || 'No MCP servers. Add one with: mini-agent mcp add <name> -- <command>';
}
