import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { frame, streamEvents } from '../test/support/api-stream.ts';

const USAGE = { input_tokens: 1000, output_tokens: 10, cache_creation_input_tokens: 0, cache_read_input_tokens: 0 };

/**
 * A Messages API that answers at once and checks nothing while the clock runs. `reply(index)` gives a step's
 * content blocks, or `{ content, pieceSize, overMs }` to stream them slowly, and with a `usage` to report.
 */
export async function startServer(reply) {
  /** `{ body, arrivedAt, repliedAt }` for each request of the main conversation. */
  const requests = [];
  let lastId = 0;

  async function answer(body, response) {
    const request = { body, arrivedAt: performance.now(), repliedAt: 0 };
    // Claude Code also asks small questions on the side, which declare no tools.
    const isMain = body.includes('"input_schema"');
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
    }).map(frame);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const [index, piece] of overMs ? frames.entries() : []) {
      await sleep(Math.max(0, request.arrivedAt + (overMs * index) / frames.length - performance.now()));
      response.write(piece);
    }
    request.repliedAt = performance.now();
    response.end(overMs ? '' : frames.join(''));
  }

  const server = createServer((incoming, response) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => {
      if (/^\/v1\/messages(\?|$)/.test(incoming.url)) void answer(Buffer.concat(chunks), response);
      else response.writeHead(404).end('{}');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
