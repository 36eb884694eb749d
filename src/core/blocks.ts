import type * as Api from '@anthropic-ai/sdk/resources/messages/messages';
import type { TokenUsage } from './public.ts';

export type Block = Api.ContentBlockParam;
export type TextBlock = Api.TextBlockParam;
export type ToolCall = Api.ToolUseBlockParam;
export type ToolResult = Api.ToolResultBlockParam;
export type MediaBlock = Api.ImageBlockParam | Api.DocumentBlockParam;
export type ToolDefinition = Api.ToolUnion;
export type StreamEvent = Api.RawMessageStreamEvent;
export type JsonObject = Record<string, unknown>;

/** Where a piece of the request came from: its kind of source, and the file, tool or hook. */
export interface Trace {
  section: string;
  origin: string;
}

export interface Traced<Content = Block> extends Trace {
  block: Content;
}

/** Text for the model that is not yet a block. */
export interface Piece extends Trace {
  text: string;
}

export interface Usage extends TokenUsage {
  server_tool_use?: { web_search_requests: number } | null;
}

/** One complete answer of the model. */
export interface Reply {
  id: string;
  model: string;
  content: Block[];
  stopReason: string;
  stopDetails?: JsonObject;
  /** The API's own reason for a cache miss, where it gave one. */
  cacheMiss?: string;
  usage: Usage;
}

/** What a Chat Completions server needs back with a thinking block or a call. The log keeps it under the key `chat`. */
export interface ChatNote {
  origin: string;
  /** The name that the reasoning came under. */
  field?: string;
  id?: string;
  extra?: JsonObject;
  details?: object[];
}

/** With an `origin`, only a note that came from there. */
export function chatNoteOf(block: Block, origin?: string): ChatNote | undefined {
  const { chat } = block as { chat?: ChatNote };
  return origin === undefined || chat?.origin === origin ? chat : undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Anything else counts as an empty one. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function emptyUsage(): Usage {
  return { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };
}

export function promptTokens(usage: Usage): number {
  return usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
}

export function textOf(content: ToolResult['content'] | readonly Block[]): string {
  if (typeof content === 'string') return content;
  return (content ?? []).flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}

export function callsOf(content: readonly Block[]): ToolCall[] {
  return content.filter((block) => block.type === 'tool_use');
}

export function isThinking(block: Block): boolean {
  return block.type === 'thinking' || block.type === 'redacted_thinking';
}

/** What a dotted path, such as `a.b.0`, leads to in JSON. */
export function valueAt(json: unknown, path: string): unknown {
  const inside = (outer: unknown, key: string): unknown =>
    outer && typeof outer === 'object' ? (outer as JsonObject)[key] : undefined;
  return path.split('.').reduce(inside, json);
}

/** A title for a call that has no plan to take one from. */
export function roughTitleOf({ input }: ToolCall): string {
  const { command, file_path, ...rest } = isObject(input) ? input : {};
  return [command, file_path, ...Object.values(rest)].find((value) => typeof value === 'string') ?? '';
}
