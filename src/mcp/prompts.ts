import type { Prompt } from '@modelcontextprotocol/client';
import type { MediaBlock, TextBlock } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import type { Workspace } from '../core/tool.ts';
import { blocksFrom } from './content.ts';
import type { Server } from './server.ts';
import { qualified } from './tools.ts';

export interface McpPrompt {
  /** `mcp__server__prompt`. */
  name: string;
  description: string;
  argumentHint: string;
  origin: string;
  expand(args: string, workspace: Workspace, signal: AbortSignal): Promise<(TextBlock | MediaBlock)[]>;
}

export function promptOf(server: Server, { name, description = '', arguments: wanted = [] }: Prompt): McpPrompt {
  const command = qualified(server.name, name);
  const argumentHint = wanted.map((item) => (item.required ? `<${item.name}>` : `[${item.name}]`)).join(' ');
  return {
    name: command,
    description: clip(description, 200),
    argumentHint,
    origin: `MCP server ${server.name}, prompt ${name}`,
    async expand(args, workspace, signal) {
      const values = split(args, wanted.length);
      if (wanted.some((item, index) => item.required && index >= values.length) || (args && wanted.length === 0)) {
        throw new UsageError(`Usage: /${command} ${argumentHint}`.trim());
      }
      const given = Object.fromEntries(
        wanted.slice(0, values.length).map((item, index) => [item.name, values[index] ?? '']),
      );
      const { messages } = await server.ask(signal, (client, options) =>
        client.getPrompt({ name, arguments: given }, options),
      );
      return blocksFrom(
        messages.map(({ content }) => content),
        workspace,
      );
    },
  };
}

/** Words or quoted phrases. The last of `count` takes all that is left. */
function split(args: string, count: number): string[] {
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'(?!\S)|\S+/g)];
  return words
    .slice(0, count)
    .map((word, index) =>
      index === count - 1 && words.length > count ? args.slice(word.index) : (word[1] ?? word[2] ?? word[0]),
    );
}
