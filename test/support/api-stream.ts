import { crc32 } from 'node:zlib';

/** The events that stream `content`, with text cut into pieces of `pieceSize` characters. */
export function streamEvents({ id, model, content, stop, stopDetails, usage, pieceSize }) {
  const pieces = (text) => text.match(new RegExp(`[^]{1,${pieceSize}}`, 'gu')) ?? [];
  const blockEvents = (block, index) => {
    const [start, deltas] = splitBlock(block, pieces);
    return [
      { type: 'content_block_start', index, content_block: start },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ];
  };
  const message = {
    id,
    type: 'message',
    role: 'assistant',
    model,
    content: [],
    stop_reason: null,
    stop_sequence: null,
  };
  return [
    { type: 'message_start', message: { ...message, usage: { ...usage, output_tokens: 1 } } },
    ...content.flatMap(blockEvents),
    {
      type: 'message_delta',
      delta: { stop_reason: stop, stop_sequence: null, stop_details: stopDetails ?? null },
      usage: { input_tokens: null, output_tokens: usage.output_tokens },
    },
    { type: 'message_stop' },
  ];
}

function splitBlock({ rawInput, ...block }, pieces) {
  if (block.type === 'text')
    return [{ ...block, text: '' }, pieces(block.text).map((text) => ({ type: 'text_delta', text }))];
  if (block.type === 'thinking') {
    const deltas = pieces(block.thinking).map((thinking) => ({ type: 'thinking_delta', thinking }));
    return [
      { ...block, thinking: '', signature: '' },
      [...deltas, { type: 'signature_delta', signature: block.signature }],
    ];
  }
  if (!('input' in block)) return [block, []];
  const json = pieces(rawInput ?? JSON.stringify(block.input));
  return [{ ...block, input: {} }, json.map((partial_json) => ({ type: 'input_json_delta', partial_json }))];
}

export const frame = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

/** One message of AWS's binary event stream. */
export function awsFrame(event) {
  const u32 = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const headers = Buffer.concat(
    Object.entries({ ':event-type': 'chunk', ':message-type': 'event' }).flatMap(([name, value]) =>
      [[name.length], name, [7, 0, value.length], value].map((part) => Buffer.from(part)),
    ),
  );
  const payload = Buffer.from(JSON.stringify({ bytes: btoa(JSON.stringify(event)) }));
  const sealed = (...parts) => Buffer.concat([...parts, u32(crc32(Buffer.concat(parts)))]);
  return sealed(sealed(u32(16 + headers.length + payload.length), u32(headers.length)), headers, payload);
}
