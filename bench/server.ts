import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { awsFrame, frame, streamEvents } from '../test/support/api-stream.ts';
import { listenOnLoopback } from '../test/support/listen.ts';

const USAGE = { input_tokens: 1000, output_tokens: 10, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };

function chatFrame({ type, index, content_block: block, delta = {} }) {
  const line = (fields, finish_reason) =>
    `data: ${JSON.stringify({ id: 'c', choices: [{ index: 0, delta: fields, finish_reason }] })}\n\n`;
  const calling = (fn, id) => line({ tool_calls: [{ index, id, function: fn }] });
  if (block?.name) return calling({ name: block.name, arguments: '' }, block.id);
  if (delta.partial_json) return calling({ arguments: delta.partial_json });
  if (delta.text) return line({ content: delta.text });
  if (delta.stop_reason) return line({}, delta.stop_reason === 'tool_use' ? 'tool_calls' : 'stop');
  return type === 'message_stop' ? 'data: [DONE]\n\n' : '';
}

const PROTOCOLS = [
  { path: /^\/v1\/messages(\?|$)|:streamRawPredict$/, encode: frame },
  { path: /\/invoke-with-response-stream$/, encode: awsFrame, type: 'application/vnd.amazon.eventstream' },
  { path: /\/chat\/completions$/, encode: chatFrame, toolKey: '"parameters"' },
];

/**
 * A model of every provider, which answers at once and checks nothing while the clock runs. `reply(index)` gives a step's
 * content blocks, or `{ content, pieceSize, overMs }` to stream them slowly, and with a `usage` to report.
 */
export async function startServer(reply) {
  /** `{ body, arrivedAt, repliedAt }` for each request of the main conversation. */
  const requests = [];
  let lastId = 0;

  async function answer(body, response, { encode, type = 'text/event-stream', toolKey = '"input_schema"' }) {
    const request = { body, arrivedAt: performance.now(), repliedAt: 0 };
    // Claude Code also asks small questions on the side, which declare no tools.
    const isMain = body.includes(toolKey);
    const step = isMain ? await reply(requests.push(request) - 1) : [{ type: 'text', text: '{}' }];
    const { content: blocks = step, pieceSize = 10_000, overMs = 0, usage = USAGE } = step;
    const content = blocks.map((block) => (block.type === 'tool_use' ? { ...block, id: `toolu_${++lastId}` } : block));
    const stop = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
    const frames = streamEvents({
      id: `msg_${++lastId}`,
      model: 'claude-sonnet-5-6',
      content,
      stop,
      usage,
      pieceSize,
    }).map((event) => Buffer.from(encode(event)));
    const whole = overMs ? '' : Buffer.concat(frames);
    response.writeHead(200, { 'content-type': type });
    for (const [index, piece] of overMs ? frames.entries() : []) {
      await sleep(Math.max(0, request.arrivedAt + (overMs * index) / frames.length - performance.now()));
      response.write(piece);
    }
    request.repliedAt = performance.now();
    response.end(whole);
  }

  const server = createServer((incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => {
      const protocol = PROTOCOLS.find(({ path }) => path.test(incoming.url));
      if (protocol) void answer(Buffer.concat(chunks), response, protocol);
      else response.writeHead(404).end('{}');
    });
  });
  return { ...(await listenOnLoopback(server)), requests };
}
