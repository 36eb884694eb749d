import type { Config } from '../config/config.ts';
import type { McpServerEntry } from '../config/mcp-servers.ts';
import type { Block } from '../core/blocks.ts';
import type { Emit } from '../core/event.ts';
import type { Item } from '../core/section.ts';
import type { Tool } from '../core/tool.ts';

export interface McpStatus {
  name: string;
  status: 'pending' | 'connected' | 'failed' | 'needs-auth';
  error?: string;
}

export interface McpPrompt {
  /** `mcp__server__prompt`. */
  name: string;
  description: string;
  expand(args: string): Promise<Block[]>;
}

export interface McpHub {
  /** Sorted, and the same array until a server's list changes. */
  tools(): readonly Tool[];
  instructions(): Item[];
  prompts(): McpPrompt[];
  status(): McpStatus[];
  /** Resolves when every server has connected, failed or run out of time. */
  settled(): Promise<void>;
  close(): Promise<void>;
}

/** Returns at once; the servers connect in the background. */
export function startMcp(_config: Config, _servers: McpServerEntry[], _emit: Emit): McpHub {
  return {
    tools: () => [],
    instructions: () => [],
    prompts: () => [],
    status: () => [],
    settled: async () => {},
    close: async () => {},
  };
}
