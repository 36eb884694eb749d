import { UsageError } from '../../core/errors.ts';
import { asPlainBlocks } from '../../core/text.ts';
import { describeServers } from '../../mcp/report.ts';
import { type Command, type Invocation, instant } from '../command.ts';
import type { Runtime } from '../runtime.ts';

/** `/mcp`, and one command for each prompt that a server offers. */
export function mcpCommands({ mcp, agent }: Runtime): Command[] {
  const prompts = mcp.prompts().map(
    ({ name, description, argumentHint, origin, expand }): Command => ({
      name,
      description,
      argumentHint,
      expands: true,
      async run({ args, signal }) {
        const blocks = asPlainBlocks(await expand(args, agent.workspace, signal));
        return { parts: blocks.map((block) => ({ section: 'conversation', origin, block })) };
      },
    }),
  );
  return [instant('mcp [<server> | reconnect <server>]', 'Show the MCP servers', showServers), ...prompts];
}

async function showServers({ runtime: { mcp, config }, args, print }: Invocation): Promise<void> {
  if (!args) return print(describeServers(config, mcp.status(), config.mcp.skipped));
  const name = args.replace(/^reconnect\s+/, '');
  if (name !== args) await mcp.reconnect(name);
  const server = mcp.status().find((known) => known.name === name);
  if (!server) throw new UsageError(`There is no MCP server "${name}". /mcp lists them.`);
  const tools = name === args ? server.tools.map((tool) => `  ${tool.name}`) : [];
  print([describeServers(config, [server]), ...tools].join('\n'));
}
