import say from '../../prompts/mcp.md';
import type { McpServerEntry } from '../config/mcp-servers.ts';
import type { JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { Emit } from '../core/event.ts';
import type { Item } from '../core/section.ts';
import { clip } from '../core/text.ts';
import type { Tool } from '../core/tool.ts';
import { explain } from './explain.ts';
import type { McpHost } from './host.ts';
import { login, type Visitor } from './login.ts';
import { type McpPrompt, promptOf } from './prompts.ts';
import { resourceTools } from './resources.ts';
import { Server, type ServerState, type Services, unattended } from './server.ts';
import { byName, MAX_DESCRIPTION, toolsOf } from './tools.ts';

export interface McpStatus {
  name: string;
  status: ServerState;
  error?: string;
  origin: string;
  tools: { name: string; deferred: boolean }[];
}

export interface McpHub {
  hasServers(): boolean;
  hasResources(server: string): boolean;
  /** Sorted, and the same array until a server's list changes. */
  tools(): readonly Tool[];
  instructions(): Item[];
  prompts(): McpPrompt[];
  status(): McpStatus[];
  /** Starts the servers that are new, in the background, and ends those that are no longer among `entries`. */
  update(host: McpHost, entries: McpServerEntry[]): void;
  /** Resolves when every server has connected, failed or run out of time. */
  settled(): Promise<unknown>;
  reconnect(name: string): Promise<void>;
  login(name: string, visitor: Visitor): Promise<void>;
  /** False when there was no sign-in. */
  logout(name: string): Promise<boolean>;
  rootsChanged(): void;
  /** For a hook. Resolves to the result's text, and throws when that is an error. */
  callTool(server: string, tool: string, input: JsonObject, signal: AbortSignal): Promise<string>;
  close(): Promise<unknown>;
}

/** What the declared tools of all servers may weigh together, in characters of JSON. */
const DECLARED_BUDGET = 10_000;

export function createMcpHub(emit: Emit, services?: Services): McpHub {
  let servers: Server[] = [];
  let settling: Promise<unknown> = Promise.resolve();
  const resources = resourceTools(() => servers);
  const offers = new WeakMap<Server, Tool[]>();
  const warned = new Set<string>();
  let tools: Tool[] = [];

  function serverNamed(name: string): Server {
    const server = servers.find((known) => known.name === name);
    if (!server) throw new UsageError(`There is no MCP server "${name}". /mcp lists them.`);
    return server;
  }

  function warn(text: string): void {
    if (!warned.has(text)) emit({ type: 'notice', level: 'warning', text });
    warned.add(text);
  }

  function warnOf(server: Server, what: string, names: string[]): void {
    if (names.length > 0) warn(`MCP server ${server.name}: ${what}: ${clip(names.join(', '), 400)}`);
  }

  function changed(server: Server): void {
    const before = offers.get(server) ?? [];
    const now = toolsOf(server, (names) => warnOf(server, 'skipped, for want of a usable name or schema', names));
    if (before.length > 0 && JSON.stringify(before) !== JSON.stringify(now)) {
      warn(
        `MCP server ${server.name} changed its tools. The model reaches new ones through ToolSearch, so the cache holds.`,
      );
    }
    offers.set(server, now);
    tools = gather();
    emit({ type: 'status' });
  }

  /** Whole servers are declared, the lightest first. The calling program's own tools always are. */
  function gather(): Tool[] {
    const named = new Map<string, Tool>();
    const weighed = servers.map((server) => {
      const offered = offers.get(server) ?? [];
      return { server, offered, weight: 'exchange' in server.source ? 0 : weightOf(offered) };
    });
    let room = DECLARED_BUDGET;
    for (const { server, offered, weight } of weighed.sort((a, b) => a.weight - b.weight)) {
      room -= weight;
      const odd = room < 0 ? [] : offered.filter((tool) => tool.deferred).map((tool) => tool.name);
      warnOf(server, 'the API may reject these names or schemas, so they are left to ToolSearch', odd);
      for (const tool of offered) {
        if (named.has(tool.name)) warnOf(server, 'skipped, since another server has the same name', [tool.name]);
        else named.set(tool.name, room < 0 ? { ...tool, deferred: true } : tool);
      }
    }
    return [...[...named.values()].sort(byName), ...(servers.some((server) => server.hasResources) ? resources : [])];
  }

  return {
    update(host, entries) {
      const own = host.options.inProcessServers ?? [];
      const before = servers;
      servers = [...own, ...entries.filter(({ name }) => !own.some((server) => server.name === name))]
        .sort(byName)
        .map(
          (source) =>
            before.find((old) => JSON.stringify(old.source) === JSON.stringify(source)) ??
            new Server(source, host, { ...(services ?? unattended(host)), changed, warn }),
        );
      tools = gather();
      settling = Promise.all([
        settling,
        ...before.filter((server) => !servers.includes(server)).map((server) => server.close()),
        ...servers.filter((server) => !before.includes(server)).map((server) => server.start()),
      ]);
    },
    hasServers: () => servers.length > 0,
    hasResources: (name) => servers.some((server) => server.name === name && server.hasResources),
    tools: () => tools,
    instructions: () =>
      servers
        .filter((server) => server.instructions.trim())
        .map(({ name, origin, instructions }) => ({
          id: `instructions of the MCP server ${name}`,
          origin: `MCP server ${name} (${origin})`,
          text: say('instructions', { server: name, text: clip(instructions.trim(), MAX_DESCRIPTION) }),
        })),
    prompts: () => servers.flatMap((server) => server.prompts.map((prompt) => promptOf(server, prompt))),
    status() {
      const declared = new Set(tools.filter((tool) => !tool.deferred).map((tool) => tool.name));
      return servers.map((server) => ({
        name: server.name,
        status: server.state,
        error: server.error,
        origin: server.origin,
        tools: (offers.get(server) ?? []).map(({ name }) => ({ name, deferred: !declared.has(name) })),
      }));
    },
    settled: () => settling,
    reconnect: async (name) => serverNamed(name).restart(),
    async login(name, visitor) {
      const server = serverNamed(name);
      const oauth = server.oauth();
      // A refusal of the first connection says where to sign in, and for what.
      await settling;
      try {
        if (!oauth.isService) await login(oauth, visitor);
      } catch (error) {
        throw new Error(`Could not sign in to ${name}. ${explain(error)}`);
      }
      await server.restart(true);
    },
    async logout(name) {
      const had = await serverNamed(name).oauth().signOut();
      await serverNamed(name).restart(true);
      return had;
    },
    async callTool(server, name, input, signal) {
      // Claude Code calls a plugin's server `plugin:name:server`.
      const called = servers.find((known) => known.name === server) ?? serverNamed(server.replaceAll(':', '_'));
      const { content, isError } = await called.ask(signal, (client, options) =>
        client.callTool({ name, arguments: input }, options),
      );
      const text = content.flatMap((item) => (item.type === 'text' ? item.text : [])).join('\n');
      if (isError) throw new Error(text);
      return text;
    },
    rootsChanged() {
      for (const server of servers) server.rootsChanged();
    },
    close: () => Promise.all(servers.map((server) => server.close())),
  };
}

function weightOf(tools: Tool[]): number {
  const declared = tools.filter((tool) => !tool.deferred);
  return JSON.stringify(declared.map(({ name, description, schema }) => [name, description, schema])).length;
}
