import say from '../../prompts/mcp.md';
import { defineTool, type Tool, type ToolContext } from '../core/tool.ts';
import { blocksFrom } from './content.ts';
import type { Server } from './server.ts';
import { qualified, serverPrefix } from './tools.ts';

/** Two tools for all servers. Few tasks need them, so they are always left to a search. */
export function resourceTools(all: () => readonly Server[]): Tool[] {
  function serversFor(name: string | undefined, { gate }: ToolContext): [Server, ...Server[]] {
    // A rule that denies a whole server covers its resources.
    const usable = all().filter(
      (server) => server.hasResources && !gate.hides(qualified(server.name, 'resources'), serverPrefix(server.name)),
    );
    const [first, ...rest] = usable.filter((server) => !name || server.name === name);
    if (first) return [first, ...rest];
    throw new Error(
      `No such server has resources. These do: ${usable.map((server) => server.name).join(', ') || 'none'}.`,
    );
  }
  const common = (name: 'ListMcpResourcesTool' | 'ReadMcpResourceTool') => ({
    name,
    description: say(name),
    origin: 'MCP',
    deferred: true,
  });
  return [
    defineTool<{ server?: string }>({
      ...common('ListMcpResourcesTool'),
      schema: { type: 'object', properties: { server: { type: 'string' } } },
      plan: ({ server: name }, context) => ({
        title: name ?? '',
        effects: [],
        async run() {
          const lists = await Promise.all(serversFor(name, context).map((server) => listing(server, context.signal)));
          return {
            content: await blocksFrom(
              [{ type: 'text', text: lists.join('\n') }],
              context.workspace,
              context.contextWindow,
            ),
          };
        },
      }),
    }),
    defineTool<{ server: string; uri: string }>({
      ...common('ReadMcpResourceTool'),
      schema: {
        type: 'object',
        properties: { server: { type: 'string', minLength: 1 }, uri: { type: 'string' } },
        required: ['server', 'uri'],
      },
      plan({ server: name, uri }, context) {
        const [server] = serversFor(name, context);
        return {
          title: `${name}:${uri}`,
          effects: [{ kind: 'external', readOnly: true }],
          async run() {
            const { contents } = await server.ask(context.signal, (client, options) =>
              client.readResource({ uri }, options),
            );
            const items = contents.map((resource) => ({ type: 'resource' as const, resource }));
            return { content: await blocksFrom(items, context.workspace, context.contextWindow) };
          },
        };
      },
    }),
  ];
}

async function listing(server: Server, signal: AbortSignal): Promise<string> {
  const lists = await Promise.allSettled([
    server.ask(signal, (client, options) => server.list(client, 'resources/list', 'resources', options)),
    server.ask(signal, (client, options) =>
      server.list(client, 'resources/templates/list', 'resourceTemplates', options),
    ),
  ]);
  const lines = lists
    .flatMap((list) => (list.status === 'fulfilled' ? list.value : []))
    .map(({ uri, uriTemplate, name, description }) => JSON.stringify({ uri, uriTemplate, name, description }));
  // Many servers have no templates and answer that request with an error.
  const failure = lists[0].status === 'rejected' ? [String(lists[0].reason)] : [];
  return [`Server ${server.name}:`, ...failure, ...lines].join('\n');
}
