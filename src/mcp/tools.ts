import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { exactJson, rounded } from '../core/integers.ts';
import { clip } from '../core/text.ts';
import type { Tool, ToolContext, ToolOutput } from '../core/tool.ts';
import { shortHash } from '../host/hash.ts';
import { blocksFrom } from './content.ts';
import { isDeclarable } from './schema.ts';
import type { Server } from './server.ts';

export const MAX_DESCRIPTION = 2048;
const MAX_DECLARED_NAME = 64;
const MAX_NAME = 200;
const MAX_SCHEMA_CHARACTERS = 100_000;

/** The name that rules, hooks and commands use. */
export function qualified(server: string, name: string): string {
  return `mcp__${server}__${name}`.replace(/[^\w-]/g, '_');
}

export function serverPrefix(server: string): string {
  return qualified(server, '').slice(0, -2);
}

/** Sorted. Those that a request could not declare are marked as deferred. */
export function toolsOf(server: Server, onSkipped: (names: string[]) => void): Tool[] {
  const listed = new Map(server.tools.map((tool) => [tool.name, tool]));
  const uses = new Map<string, number>();
  for (const given of listed.keys()) {
    const name = qualified(server.name, String(given));
    uses.set(name, (uses.get(name) ?? 0) + 1);
  }
  const tools: Tool[] = [];
  const skipped: string[] = [];
  for (const [given, listing] of listed) {
    const name = qualified(server.name, String(given));
    const schema = listing.inputSchema ?? {};
    const isNamed = typeof given === 'string' && given !== '' && name.length <= MAX_NAME;
    if (isNamed && isObject(schema) && JSON.stringify(schema).length <= MAX_SCHEMA_CHARACTERS) {
      // Where "a.b" meets "a_b", the one that was altered gives way.
      const clashes = uses.get(name) !== 1 && !name.endsWith(`__${given}`);
      tools.push(adapt(server, clashes ? `${name}_${shortHash(given).slice(0, 6)}` : name, given, schema, listing));
    } else skipped.push(JSON.stringify(given ?? ''));
  }
  if (skipped.length > 0) onSkipped(skipped.sort());
  return tools.sort(byName);
}

export function byName(a: { name: string }, b: { name: string }): number {
  return a.name < b.name ? -1 : Number(a.name > b.name);
}

function adapt(server: Server, name: string, given: string, inputSchema: JsonObject, listing: JsonObject): Tool {
  const { $schema: _dialect, ...rest } = inputSchema;
  const schema = { type: 'object' as const, ...rest };
  const { description, annotations } = listing;
  const readOnly = isObject(annotations) && annotations.readOnlyHint === true;
  return {
    name,
    description: clip(description && typeof description === 'string' ? description : given, MAX_DESCRIPTION),
    schema,
    checksInput: true,
    server: serverPrefix(server.name),
    origin: `MCP server ${server.name} (${server.origin})`,
    deferred: name.length > MAX_DECLARED_NAME || !isDeclarable(rounded(schema)),
    plan: (input, context) => ({
      title: Object.keys(input).length > 0 ? clip(exactJson(input), 200) : '',
      effects: [{ kind: 'external', readOnly }],
      preview: () => ({ kind: 'text', text: exactJson(input, 2) }),
      run: () => call(server, { name: given, inputSchema: schema }, input, context),
    }),
  };
}

async function call(server: Server, tool: ListedTool, input: JsonObject, context: ToolContext): Promise<ToolOutput> {
  const { content, structuredContent, isError } = await server.ask(context.signal, (client, options) =>
    client.callTool(
      { name: tool.name, arguments: input },
      {
        ...options,
        toolDefinition: tool,
        onprogress: ({ message, progress, total }) => context.progress(message ?? `${progress} of ${total ?? '?'}`),
      },
    ),
  );
  const structured = structuredContent === undefined ? '' : exactJson(structuredContent);
  // A server should repeat its structured result as text, but some give only a summary there.
  const isRepeated = content.some(
    (item) =>
      item.type === 'text' &&
      item.text &&
      (/^\s*[[{]/.test(item.text) || structured.includes(JSON.stringify(item.text))),
  );
  const items = structured && !isRepeated ? [...content, { type: 'text' as const, text: structured }] : content;
  return { content: await blocksFrom(items, context.workspace, context.contextWindow), isError, data: content };
}
