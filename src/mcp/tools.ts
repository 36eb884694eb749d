import type { Tool as ListedTool } from '@modelcontextprotocol/client';
import { isObject } from '../config/json-file.ts';
import type { JsonObject } from '../core/blocks.ts';
import { clip, counted } from '../core/text.ts';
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

export interface Offer {
  /** Those that a request could not declare are already deferred. */
  tools: Tool[];
  notices: string[];
}

export function offerOf(server: Server): Offer {
  const listed = new Map(server.tools.map((tool) => [tool.name, tool]));
  const uses = new Map<string, number>();
  for (const given of listed.keys()) {
    const name = qualified(server.name, String(given));
    uses.set(name, (uses.get(name) ?? 0) + 1);
  }
  const tools: Tool[] = [];
  const skipped: string[] = [];
  for (const [given, { description, title, inputSchema = {}, annotations }] of listed) {
    const plain = qualified(server.name, String(given));
    const isUsable = typeof given === 'string' && given && plain.length <= MAX_NAME && isObject(inputSchema);
    if (!isUsable || JSON.stringify(inputSchema).length > MAX_SCHEMA_CHARACTERS) {
      skipped.push(String(given));
      continue;
    }
    const name =
      uses.get(plain) !== 1 && !plain.endsWith(`__${given}`) ? `${plain}_${shortHash(given).slice(0, 6)}` : plain;
    const { $schema: _dialect, ...rest } = inputSchema;
    const schema = { type: 'object', ...rest };
    const readOnly = isObject(annotations) && annotations.readOnlyHint === true;
    tools.push({
      name,
      description: clip(
        [description, title].find((text) => text && typeof text === 'string')?.toString() ?? given,
        MAX_DESCRIPTION,
      ),
      schema,
      checksInput: true,
      origin: `MCP server ${server.name} (${server.origin})`,
      deferred: name.length > MAX_DECLARED_NAME || !isDeclarable(schema),
      plan: (input, context) => ({
        title: Object.keys(input).length > 0 ? clip(JSON.stringify(input), 200) : '',
        effects: [{ kind: 'external', readOnly }],
        preview: () => ({ kind: 'text', text: JSON.stringify(input, null, 2) }),
        run: () => call(server, { name: given, inputSchema: schema as ListedTool['inputSchema'] }, input, context),
      }),
    });
  }
  const odd = tools.filter((tool) => tool.deferred).map((tool) => tool.name);
  const notice = (names: string[], what: string): string[] =>
    names.length > 0 ? [`MCP server ${server.name}: ${what}: ${clip(names.sort().join(', '), 400)}`] : [];
  return {
    tools,
    notices: [
      ...notice(skipped, `skipped ${counted(skipped.length, 'tool')} with no usable name or schema`),
      ...notice(
        odd,
        'these have a name or schema that the API may reject, so the model reaches them through ToolSearch',
      ),
    ],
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
  // A server should repeat its structured result as text, but some give only a summary there.
  const repeated = content.some((item) => item.type === 'text' && /^\s*[[{]/.test(item.text));
  const structured = structuredContent === undefined || repeated ? '' : JSON.stringify(structuredContent);
  const isEcho = content.some((item) => item.type === 'text' && structured.includes(JSON.stringify(item.text)));
  const items = structured && !isEcho ? [...content, { type: 'text' as const, text: structured }] : content;
  return { content: await blocksFrom(items, context.workspace), isError, data: content };
}
