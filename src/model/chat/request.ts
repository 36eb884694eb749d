import say from '../../../prompts/chat.md';
import {
  type Block,
  callsOf,
  chatNoteOf,
  isObject,
  type JsonObject,
  type ToolCall,
  type ToolResult,
  textOf,
} from '../../core/blocks.ts';
import { exactJson } from '../../core/integers.ts';
import type { RequestBody } from '../../core/request.ts';
import { shortHash } from '../../host/hash.ts';
import { ModelError } from '../failure.ts';
import type { Quirk } from './quirks.ts';

export interface Dialect {
  /** The server's origin. Only what it made itself goes back to it. */
  origin: string;
  quirks: ReadonlySet<Quirk>;
}

const MAX_ID_LENGTH = 40;
/** Gemini takes this in place of a signature on a call that it did not make. */
const NO_SIGNATURE = { google: { thought_signature: 'skip_thought_signature_validator' } };

/** Each message depends only on those up to it, so a request extends the last one here too. */
export function toChatRequest(body: RequestBody, dialect: Dialect): JsonObject {
  const { quirks } = dialect;
  const system = textOf((body.system ?? []) as Block[]);
  const tools = (body.tools ?? []).map((tool) => {
    if (!('input_schema' in tool)) throw new ModelError('fatal', 'A Chat Completions server cannot run a web search.');
    const parameters = withTypes(tool.input_schema, quirks.has('needs types'));
    return { type: 'function', function: { name: tool.name, description: tool.description, parameters } };
  });
  const effort = body.output_config?.effort;
  return {
    model: body.model,
    [quirks.has('other limit field') ? 'max_completion_tokens' : 'max_tokens']: body.max_tokens,
    stream: true,
    ...(!quirks.has('no usage option') && { stream_options: { include_usage: true } }),
    ...(effort && { reasoning_effort: effort === 'max' ? 'xhigh' : effort }),
    ...(tools.length > 0 && { tools }),
    messages: [...(system ? [{ role: 'system', content: system }] : []), ...toMessages(body, dialect)],
  };
}

/** Many chat templates take no late system message, and no two user messages in a row. */
function toMessages({ messages }: RequestBody, dialect: Dialect): JsonObject[] {
  const turns: { isReply: boolean; blocks: Block[] }[] = [];
  for (const { role, content } of messages) {
    const isReply = role === 'assistant';
    const earlier = turns.at(-1)?.isReply === isReply ? (turns.pop()?.blocks ?? []) : [];
    turns.push({ isReply, blocks: [...earlier, ...(content as Block[])] });
  }
  return turns.flatMap<JsonObject>(({ isReply, blocks }, index) =>
    isReply ? fromAssistant(blocks, dialect) : fromUser(blocks, callsOf(turns[index - 1]?.blocks ?? []), dialect),
  );
}

function fromAssistant(blocks: Block[], dialect: Dialect): JsonObject {
  const { origin, quirks } = dialect;
  const calls = callsOf(blocks);
  const message: JsonObject = { role: 'assistant', content: textOf(blocks) };
  for (const block of blocks) {
    const { field, details } = chatNoteOf(block, origin) ?? {};
    if (details) message.reasoning_details = details;
    if (field && block.type === 'thinking' && !quirks.has('refuses reasoning'))
      message[field] = `${(message[field] as string | undefined) ?? ''}${block.thinking}`;
  }
  if (calls.length === 0) return { ...message, content: message.content || say('no-text') };
  if (quirks.has('needs reasoning') && !quirks.has('refuses reasoning')) message.reasoning_content ??= '';
  message.tool_calls = calls.map((call, index) => ({
    id: idOf(call, dialect),
    type: 'function',
    function: { name: call.name, arguments: exactJson(call.input) },
    extra_content:
      chatNoteOf(call, origin)?.extra ?? (index === 0 && quirks.has('needs signatures') ? NO_SIGNATURE : undefined),
  }));
  return message;
}

function fromUser(blocks: Block[], calls: ToolCall[], dialect: Dialect): JsonObject[] {
  const results = blocks.filter((block) => block.type === 'tool_result');
  const messages: JsonObject[] = results.map((result) => {
    const call = calls.find(({ id }) => id === result.tool_use_id);
    const text = textOf(result.content) || say('media-follows');
    const content = result.is_error ? say('failed', { text }) : text;
    return { role: 'tool', tool_call_id: call ? idOf(call, dialect) : result.tool_use_id, content };
  });
  const rest = [...results.flatMap(mediaIn), ...blocks.filter((block) => block.type !== 'tool_result')];
  if (rest.length === 0) return messages;
  if (results.length > 0 && dialect.quirks.has('no user after tool'))
    messages.push({ role: 'assistant', content: say('no-text') });
  const isText = rest.every(({ type }) => type === 'text');
  return [...messages, { role: 'user', content: isText ? textOf(rest) : rest.flatMap(toPart) }];
}

/** A tool message holds only text. */
function mediaIn({ content }: ToolResult): Block[] {
  return Array.isArray(content) ? (content as Block[]).filter(({ type }) => type !== 'text') : [];
}

function toPart(block: Block): JsonObject[] {
  if (block.type === 'text') return [{ type: 'text', text: block.text }];
  if (block.type !== 'image' && block.type !== 'document') return [{ type: 'text', text: JSON.stringify(block) }];
  const { source } = block;
  if (source.type === 'text') return [{ type: 'text', text: source.data }];
  const url =
    source.type === 'base64' ? `data:${source.media_type};base64,${source.data}` : 'url' in source && source.url;
  if (!url) return [{ type: 'text', text: JSON.stringify(block) }];
  if (block.type === 'image') return [{ type: 'image_url', image_url: { url } }];
  return [{ type: 'file', file: { filename: 'document.pdf', file_data: url } }];
}

function idOf(call: ToolCall, { origin, quirks }: Dialect): string {
  const fits = quirks.has('short ids') ? /^[a-z\d]{9}$/i.test(call.id) : call.id.length <= MAX_ID_LENGTH;
  const own = chatNoteOf(call, origin)?.id;
  if (own && !quirks.has('short ids')) return own;
  return fits ? call.id : shortHash(call.id).slice(0, 9);
}

/** Some servers reject a property with no `type`. An enum shows its own; for any other it is a guess, so it waits to be asked for. */
function withTypes(schema: unknown, guess: boolean): unknown {
  if (!isObject(schema)) return schema;
  const { properties, items } = schema;
  const typed = { ...schema };
  if (isObject(properties))
    typed.properties = Object.fromEntries(
      Object.entries(properties).map(([name, inner]) => [name, withTypes(inner, guess)]),
    );
  if (items) typed.items = withTypes(items, guess);
  if (['type', '$ref', 'anyOf', 'oneOf', 'allOf'].some((key) => key in schema)) return typed;
  const [kind = '', ...others] = new Set([schema.enum ?? schema.const ?? []].flat().map((value) => typeof value));
  if (others.length === 0 && ['string', 'number', 'boolean'].includes(kind)) return { type: kind, ...typed };
  return guess ? { type: properties ? 'object' : items ? 'array' : 'string', ...typed } : typed;
}
