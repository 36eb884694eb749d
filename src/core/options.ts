import type { JsonObject } from './blocks.ts';
import type { HookCallback } from './hook.ts';
import type { QueryOptions } from './public.ts';
import type { Tool } from './tool.ts';

/** An MCP server that lives in the controlling program: one JSON-RPC message in, its response out. */
export interface InProcessServer {
  name: string;
  exchange(message: JsonObject): Promise<JsonObject | undefined>;
}

/** The library's options that a run takes as they are. */
type Common = Omit<QueryOptions, Retyped | 'mcpServers' | 'canUseTool' | 'jsonSchema' | 'signal' | 'onNotice'>;
type Retyped = 'effort' | 'promptLayout' | 'omitSections' | 'settingSources' | 'settings' | 'tools' | 'permissionMode';

/** What a run is started with, by the command line or the library. Names follow the flags. */
export interface Options extends Omit<Common, 'agents'> {
  cwd: string;
  env: Record<string, string | undefined>;
  /** `repl` has a person to ask, `program` a caller that answers questions, `none` nobody. */
  audience: 'repl' | 'program' | 'none';
  effort?: string;
  /** False turns thinking off, whatever the settings say. */
  thinking?: boolean;
  promptLayout?: string;
  omitSections?: string[];
  /** A file, or JSON text. */
  settings?: string;
  settingSources?: string[];
  bare?: boolean;
  tools?: string[];
  permissionMode?: string;
  allowDangerouslySkipPermissions?: boolean;
  name?: string;
  worktree?: string | true;
  /** For the inspector: a call that could change something does not run. */
  inspectOnly?: boolean;
  /** Files, or JSON text. */
  mcpConfig?: string[];
  strictMcpConfig?: boolean;
  /** Agent type, then its fields and `prompt`. */
  agents?: JsonObject;
  agent?: string;
  /** Only these skills are offered. */
  skills?: string[];
  disableSlashCommands?: boolean;
  customTools?: Tool[];
  hookCallbacks?: HookCallback[];
  /** Answers an MCP server's question in the user's place. */
  answerElicitation?: (request: JsonObject, signal: AbortSignal) => Promise<JsonObject | undefined>;
  inProcessServers?: InProcessServer[];
}
