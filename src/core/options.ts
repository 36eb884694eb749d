import type { JsonObject } from './blocks.ts';
import type { HookCallback } from './hook.ts';
import type { Tool } from './tool.ts';

/** An MCP server that lives in the controlling program: one JSON-RPC message in, its response out. */
export interface InProcessServer {
  name: string;
  exchange(message: JsonObject): Promise<JsonObject | undefined>;
}

/** What a run is started with, by the command line or the library. Names follow the flags. */
export interface Options {
  cwd: string;
  env: Record<string, string | undefined>;
  /** `repl` has a person to ask, `program` a caller that answers questions, `none` nobody. */
  audience: 'repl' | 'program' | 'none';

  model?: string;
  fallbackModel?: string[];
  effort?: string;
  /** False turns thinking off, whatever the settings say. */
  thinking?: boolean;
  baseUrl?: string;
  /** The library's own credential. */
  apiKey?: string;

  systemPrompt?: string;
  appendSystemPrompt?: string;
  promptLayout?: string;
  omitSections?: string[];

  /** A file, or JSON text. */
  settings?: string;
  settingSources?: string[];
  bare?: boolean;
  trustProject?: boolean;

  tools?: string[];
  allowedTools?: string[];
  disallowedTools?: string[];
  permissionMode?: string;
  allowDangerouslySkipPermissions?: boolean;
  addDir?: string[];

  continue?: boolean;
  /** An id or a name. */
  resume?: string;
  forkSession?: boolean;
  sessionId?: string;
  name?: string;
  /** False: nothing is stored, and a resumed conversation is only read. */
  sessionPersistence?: boolean;
  worktree?: string | true;

  maxTurns?: number;
  maxBudgetUsd?: number;

  /** Files, or JSON text. */
  mcpConfig?: string[];
  strictMcpConfig?: boolean;
  pluginDir?: string[];
  /** Agent type, then its fields and `prompt`. */
  agents?: JsonObject;
  agent?: string;
  /** Only these skills are offered. */
  skills?: string[];
  disableSlashCommands?: boolean;

  customTools?: Tool[];
  hookCallbacks?: HookCallback[];
  inProcessServers?: InProcessServer[];
}
