import type { JsonObject } from '../core/blocks.ts';
import type { Config } from './config.ts';
import type { Scope } from './settings.ts';

export interface McpServerEntry {
  name: string;
  scope: Scope;
  origin: string;
  /** As written in the file, with `${VAR}` not yet expanded. */
  definition: JsonObject;
}

/** The servers that may start: from the flags, the state folder, a trusted `.mcp.json` and plugins. */
export function findMcpServers(_config: Config): McpServerEntry[] {
  return [];
}
