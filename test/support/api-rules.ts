import { hash } from 'node:crypto';

// What the real Messages API checks and charges, as documented.

const LOOK_BACK = 20;
const MIN_CACHED_TOKENS = 512;
const BODY_KEYS =
  'model max_tokens messages system tools tool_choice stream thinking output_config metadata diagnostics stop_sequences cache_control context_management'.split(
    ' ',
  );

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
const isThinking = (block) => block.type === 'thinking' || block.type === 'redacted_thinking';
const chain = (previous, text) => hash('sha1', previous + text);

/** Each block in reading order, with a hash of the prompt up to and including it. */
export function readPrompt(body) {
  const placed = [
    ...(body.tools ?? []).map((block) => ({ role: 'tools', block })),
    ...blocksOf(body.system).map((block) => ({ role: 'system', block })),
    ...body.messages.flatMap(({ role, content }, index) =>
      blocksOf(content).map((block) => ({ role: `${role} message`, block, index })),
    ),
  ];
  let prefix = '';
  // A signature covers what came before its block, other thinking aside.
  let signed = '';
  let tokens = 0;
  let position = 0;
  let previousType;
  return placed.map(({ role, block, index }) => {
    const { cache_control, ...content } = block;
    const json = JSON.stringify(content);
    prefix = chain(prefix, role + json);
    if (!isThinking(block)) signed = chain(signed, role + json);
    tokens += block.type === 'image' ? 1500 : Math.ceil(json.length / 3);
    if (block.type !== previousType || !['tool_use', 'tool_result'].includes(block.type)) position++;
    previousType = block.type;
    return { block, index, prefix, signed, tokens, position, marked: Boolean(cache_control) };
  });
}

export const signatureFor = (signed, thinking) => `${signed}.${hash('sha1', thinking)}`;

/** Why the API would answer 400, if it would. */
export function findViolation(body, prompt, rawBody) {
  const unknownKey = Object.keys(body).find((key) => !BODY_KEYS.includes(key));
  if (unknownKey) return `${unknownKey}: Extra inputs are not permitted`;
  if (/(?<!\\)(\\\\)*\\ud[89a-f]/i.test(rawBody)) return 'The request body is not valid JSON: lone surrogate';
  if (prompt.filter(({ marked }) => marked).length > 4)
    return 'A maximum of 4 blocks with cache_control may be provided';
  return toolViolation(body.tools ?? []) ?? blockViolation(prompt) ?? orderViolation(body.messages);
}

function toolViolation(tools) {
  if (new Set(tools.map(({ name }) => name)).size < tools.length) return 'tools: Tool names must be unique';
  for (const { name, input_schema: schema, type } of tools) {
    if (!/^[\w-]{1,64}$/.test(name)) return `tools: invalid name ${name}`;
    if (type && type !== 'custom') continue;
    if (schema?.type !== 'object' || schema.anyOf || schema.oneOf || schema.allOf)
      return `tools: invalid schema for ${name}`;
    if (Object.keys(schema.properties ?? {}).some((key) => !/^[\w.-]{1,64}$/.test(key)))
      return `tools: invalid property in ${name}`;
  }
}

function blockViolation(prompt) {
  for (const { block, index, signed, marked } of prompt) {
    const inner = block.type === 'tool_result' && Array.isArray(block.content) ? block.content : [];
    if ([block, ...inner].some(({ type, text }) => type === 'text' && !text.trim()))
      return 'text content blocks must be non-empty';
    if (marked && isThinking(block)) return 'cache_control cannot be set on a thinking block';
    if (block.type !== 'thinking' || block.signature === signatureFor(signed, block.thinking)) continue;
    return block.signature?.startsWith(signed)
      ? `messages.${index}: thinking blocks cannot be modified`
      : `messages.${index}: Invalid signature in thinking block. The block is bound to a different conversation`;
  }
}

function orderViolation(messages) {
  if (messages[0]?.role !== 'user') return 'messages: the first message must use the user role';
  const last = messages.at(-1);
  if (last.role === 'assistant' && !blocksOf(last.content).some(({ type }) => type === 'server_tool_use')) {
    return 'This model does not support assistant message prefill';
  }
  const ids = messages.flatMap(({ content }) =>
    blocksOf(content).flatMap(({ type, id }) => (type === 'tool_use' ? id : [])),
  );
  if (new Set(ids).size < ids.length) return 'messages: tool_use ids must be unique';
  if (ids.some((id) => !/^[\w-]+$/.test(id))) return 'messages: a tool_use id does not match the pattern';
  for (const [index, { role, content }] of messages.entries()) {
    const blocks = blocksOf(content);
    if (blocks.length === 0) return `messages.${index}: content must be non-empty`;
    if (role === 'system' && (messages[index - 1].role === 'assistant' || messages[index + 1]?.role === 'user')) {
      return `messages.${index}: a system message must follow a user message and come last or before an assistant message`;
    }
    const calls = blocksOf(messages[index - 1]?.content).flatMap(({ type, id }) => (type === 'tool_use' ? id : []));
    const results = blocks.flatMap(({ type, tool_use_id }) => (type === 'tool_result' ? tool_use_id : []));
    if (calls.toSorted().join() !== results.toSorted().join())
      return `messages.${index}: each tool_use needs exactly one tool_result in the next message`;
    if (
      blocks.some(
        ({ is_error, content }) => is_error && Array.isArray(content) && content.some(({ type }) => type !== 'text'),
      )
    )
      return `messages.${index}: all content must be type text if is_error is true`;
    if (blocks.slice(0, results.length).some(({ type }) => type !== 'tool_result'))
      return `messages.${index}: tool_result blocks must come first`;
  }
}

/** Reads the longest cached prefix within reach of a breakpoint, and writes an entry at each breakpoint. */
export function chargeInput(cache, body, prompt) {
  const key = ({ prefix }) => body.model + prefix;
  const marks = prompt.filter(({ marked, tokens }) => marked && tokens >= MIN_CACHED_TOKENS);
  const inReach = (entry) =>
    marks.some((mark) => mark.tokens >= entry.tokens && mark.position - entry.position < LOOK_BACK);
  const read = prompt.findLast((entry) => inReach(entry) && cache.has(key(entry)))?.tokens ?? 0;
  const written = Math.max((marks.at(-1)?.tokens ?? 0) - read, 0);
  for (const mark of marks) cache.add(key(mark));
  return {
    input_tokens: prompt.at(-1).tokens - read - written,
    cache_creation_input_tokens: written,
    cache_read_input_tokens: read,
  };
}

const CLEARING_KEYS = ['type', 'trigger', 'keep', 'clear_at_least', 'exclude_tools', 'clear_tool_inputs'];

export function clearingViolation({ context_management: management }, headers) {
  if (!management) return undefined;
  if (!headers['anthropic-beta']?.split(/, */).includes('context-management-2025-06-27'))
    return 'context_management: Extra inputs are not permitted';
  const isCount = (limit, ...types) => !limit || (types.includes(limit.type) && Number.isInteger(limit.value));
  const isValid = (edit) =>
    edit.type === 'clear_tool_uses_20250919' &&
    Object.keys(edit).every((key) => CLEARING_KEYS.includes(key)) &&
    isCount(edit.trigger, 'tool_uses', 'input_tokens') &&
    isCount(edit.keep, 'tool_uses');
  return management.edits.every(isValid) ? undefined : 'context_management.edits: invalid edit';
}

/**
 * The body that the model reads, and that is charged: past the trigger, all results but the newest few and those of
 * excluded tools are cleared. Thinking is checked against the body as it was sent.
 */
export function afterClearing(body) {
  const edit = body.context_management?.edits.find(({ type }) => type === 'clear_tool_uses_20250919');
  if (!edit) return body;
  const { trigger = { type: 'input_tokens', value: 100_000 }, keep = { value: 3 }, exclude_tools: spared = [] } = edit;
  const calls = body.messages.flatMap(({ content }) => blocksOf(content).filter(({ type }) => type === 'tool_use'));
  if ((trigger.type === 'tool_uses' ? calls.length : readPrompt(body).at(-1).tokens) <= trigger.value) return body;
  const old = calls.slice(0, Math.max(calls.length - keep.value, 0)).filter(({ name }) => !spared.includes(name));
  const ids = new Set(old.map(({ id }) => id));
  const clear = (block) => (ids.has(block.tool_use_id) ? { ...block, content: '[Tool result cleared]' } : block);
  return {
    ...body,
    messages: body.messages.map(({ role, content }) => ({ role, content: blocksOf(content).map(clear) })),
  };
}
