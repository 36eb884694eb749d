import { surveyMcpServers } from '../../config/mcp-servers.ts';
import { UsageError } from '../../core/errors.ts';
import { asPlainBlocks } from '../../core/text.ts';
import { describeServers } from '../../mcp/report.ts';
import type { Command, Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';

/** `/mcp`, and one command for each prompt that a server offers. */
export function mcpCommands({ mcp, agent }: Runtime): Command[] {
  const prompts = (mcp?.prompts() ?? []).map(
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
  const argumentHint = '[<server> | reconnect <server>]';
  return [
    { name: 'mcp', description: 'Show the MCP servers', argumentHint, instant: true, run: showServers },
    ...prompts,
  ];
}

async function showServers({ runtime: { mcp, config }, args, print }: Invocation): Promise<void> {
  if (!args) return print(describeServers(config, mcp?.status() ?? [], surveyMcpServers(config).skipped));
  const name = args.replace(/^reconnect\s+/, '');
  if (name !== args) await mcp?.reconnect(name);
  const server = mcp?.status().find((known) => known.name === name);
  if (!server) throw new UsageError(`There is no MCP server "${name}". /mcp lists them.`);
  const tools = name === args ? server.tools.map((tool) => `  ${tool.name}`) : [];
  print([describeServers(config, [server]), ...tools].join('\n'));
}
