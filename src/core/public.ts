// The library's types and the messages of stream-json. Shipped as dist/index.d.ts, so it imports nothing.

export type Json = Record<string, unknown>;

/** A block in the Messages API's own shape. */
export type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'thinking'; thinking: string; signature: string }
  | { type: 'redacted_thinking'; data: string }
  | { type: 'tool_use'; id: string; name: string; input: Json }
  | { type: 'tool_result'; tool_use_id: string; content: string | ContentBlock[]; is_error?: boolean }
  | { type: 'image' | 'document'; source: Json };

export interface TokenUsage {
  input_tokens: number;
  output_tokens: number;
  cache_creation_input_tokens: number;
  cache_read_input_tokens: number;
}

/** Opens each turn. */
export interface InitMessage {
  type: 'system';
  subtype: 'init';
  cwd: string;
  model: string;
  tools: string[];
  mcp_servers: { name: string; status: string }[];
  permissionMode: string;
  slash_commands: string[];
  skills: string[];
  agents: string[];
  plugins: { name: string; path: string }[];
  output_style: string;
  apiKeySource: string;
  mini_agent_version: string;
}

export interface ProgressMessage extends Json {
  type: 'system';
  subtype:
    | 'api_retry'
    | 'status'
    | 'compact_boundary'
    | 'permission_denied'
    | 'hook_started'
    | 'hook_response'
    | 'task_started'
    | 'task_notification';
}

/** One for each block of a reply; those of one reply share `message.id`. */
export interface AssistantMessage {
  type: 'assistant';
  message: {
    id: string;
    type: 'message';
    role: 'assistant';
    model: string;
    content: ContentBlock[];
    stop_reason: null;
    usage: TokenUsage;
  };
  /** The Agent call that a subagent's message belongs to. */
  parent_tool_use_id: string | null;
}

export interface UserMessage {
  type: 'user';
  message: { role: 'user'; content: string | ContentBlock[] };
  parent_tool_use_id?: string | null;
  tool_use_result?: unknown;
  isReplay?: true;
}

export interface StreamEventMessage {
  type: 'stream_event';
  event: { type: string };
  parent_tool_use_id: string | null;
}

export interface ModelUsage {
  inputTokens: number;
  outputTokens: number;
  cacheReadInputTokens: number;
  cacheCreationInputTokens: number;
  webSearchRequests: number;
  costUSD: number | null;
  contextWindow: number;
  maxOutputTokens: number;
}

/** Ends each turn. Usage and cost are the whole run's so far, subagents included. */
export interface ResultMessage {
  type: 'result';
  /** A failed request is `success` with `is_error`, as in Claude Code. So test `is_error`. */
  subtype:
    | 'success'
    | 'error_max_turns'
    | 'error_max_budget_usd'
    | 'error_during_execution'
    | 'error_max_structured_output_retries';
  is_error: boolean;
  /** With `success`: the answer, or what failed. */
  result?: string;
  errors?: string[];
  structured_output?: unknown;
  api_error_status?: number;
  terminal_reason: string;
  stop_reason: string | null;
  num_turns: number;
  duration_ms: number;
  duration_api_ms: number;
  /** Null when a model's price is unknown. */
  total_cost_usd: number | null;
  usage: TokenUsage;
  modelUsage: Record<string, ModelUsage>;
  permission_denials: { tool_name: string; tool_use_id: string; tool_input: Json }[];
}

export type MessageBody =
  InitMessage | ProgressMessage | AssistantMessage | UserMessage | StreamEventMessage | ResultMessage;

export type Message = MessageBody & { uuid: string; session_id: string };

/** Lasts for the run. Rules for a `…Settings` destination are also saved, to the project's personal settings. */
export type PermissionUpdate = { destination?: string } & (
  | { type: 'addRules'; behavior: 'allow' | 'ask' | 'deny'; rules: { toolName: string; ruleContent?: string }[] }
  | { type: 'addDirectories'; directories: string[] }
  | { type: 'setMode'; mode: PermissionMode }
);

export type PermissionMode = 'default' | 'acceptEdits' | 'auto' | 'plan' | 'dontAsk' | 'bypassPermissions';

export type PermissionResult =
  | { behavior: 'allow'; updatedInput?: Json; updatedPermissions?: PermissionUpdate[] }
  | { behavior: 'deny'; message?: string; interrupt?: boolean };

/** Asked about each call that no rule or mode settles. `suggestions` are the updates that mean "always allow". */
export type CanUseTool = (
  toolName: string,
  input: Json,
  context: { toolUseID: string; decisionReason?: string; suggestions: PermissionUpdate[]; signal: AbortSignal },
) => PermissionResult | Promise<PermissionResult>;

type Validation<Input> = { value: Input; issues?: undefined } | { issues: readonly { message: string }[] };

/** A schema that can describe itself as JSON Schema, such as Zod's `z.object(...)`. */
export interface StandardSchema<Input> {
  '~standard': {
    types?: { output: Input };
    validate(value: unknown): Validation<Input> | Promise<Validation<Input>>;
    jsonSchema: { input(options: { target: string }): Json };
  };
}

export interface CustomTool {
  name: string;
  description: string;
  schema: Json;
  readOnly: boolean;
  /** Gives a string, content blocks or any JSON value, or a promise of one. */
  run(input: Json, context: { signal: AbortSignal }): unknown;
}

/** Defines a tool. Its input is checked against `schema` first, and what `run` throws goes to the model. */
export declare function tool<Input = Json>(
  name: string,
  description: string,
  schema: StandardSchema<Input> | Json,
  run: (input: Input, context: { signal: AbortSignal }) => ReturnType<CustomTool['run']>,
  /** A read-only tool runs in parallel with others, and in plan mode. */
  options?: { readOnly?: boolean },
): CustomTool;

export interface QueryOptions {
  cwd?: string;
  /** In place of `process.env`, for the key, the endpoint and child processes. */
  env?: Record<string, string | undefined>;
  apiKey?: string;
  baseUrl?: string;
  provider?: 'anthropic' | 'openai' | 'bedrock' | 'vertex' | 'foundry';
  /** A name in the `profiles` setting. */
  profile?: string;
  model?: string;
  fallbackModel?: string[];
  effort?: 'low' | 'medium' | 'high' | 'xhigh' | 'max';

  systemPrompt?: string;
  appendSystemPrompt?: string;
  promptLayout?: 'native' | 'portable';
  omitSections?: ('core' | 'tools' | 'skills' | 'memory' | 'instructions' | 'environment')[];

  /** Where files may be discovered. By default, nowhere. */
  settingSources?: ('user' | 'project' | 'local')[];
  /** A file, or the settings themselves. */
  settings?: string | Json;
  trustProject?: boolean;

  /** The whole tool set: built-in tools by name (`'default'` for all) and your own. By default, all built-in ones. */
  tools?: (string | CustomTool)[];
  allowedTools?: string[];
  disallowedTools?: string[];
  permissionMode?: PermissionMode;
  /** Without it, your own tools are allowed, and any other call that would ask is denied. */
  canUseTool?: CanUseTool;
  addDir?: string[];
  mcpServers?: Record<string, Json>;
  agents?: Record<string, Json>;
  pluginDir?: string[];

  continue?: boolean;
  resume?: string;
  forkSession?: boolean;
  sessionId?: string;
  /** False stores nothing. */
  sessionPersistence?: boolean;

  maxTurns?: number;
  maxBudgetUsd?: number;
  /** The result's `structured_output` then matches it. */
  jsonSchema?: Json;
  includePartialMessages?: boolean;
  /** Stops the run and its child processes. The iterator then throws the signal's reason. */
  signal?: AbortSignal;
  /** Gets the lines that the command would write to stderr. */
  onNotice?: (text: string) => void;
}

export interface AssembledRequest {
  /** The wire body. */
  request: Json;
  blocks: { path: string; section: string; origin: string; breakpoint: boolean; block: object }[];
}

/** Nothing starts until it is iterated. */
export interface Query extends AsyncGenerator<Message, void> {
  /** Ends the current turn; later prompts still run. */
  interrupt(): void;
  /** The first request that this query would send. It calls no model and stores nothing. */
  request(): Promise<AssembledRequest>;
}

export declare function query(input: {
  /** One prompt, or one for each turn. */
  prompt: string | AsyncIterable<string | UserMessage>;
  options?: QueryOptions;
}): Query;
