import { createServer, request as http } from 'node:http';
import { request as https } from 'node:https';
import { emptyUsage } from '../../src/core/blocks.ts';
import { listenOnLoopback } from '../../test/support/listen.ts';

/**
 * Forwards an agent's requests to `endpoint` and keeps each reply's usage, so that all agents are counted alike. Only
 * it holds the real key. Past `maxSteps` it refuses.
 */
export async function startMeter(endpoint, key, maxSteps) {
  const usages = [];
  const server = createServer((incoming, response) => {
    const refuse = (status, message) =>
      response
        .writeHead(status, { 'content-type': 'application/json' })
        .end(JSON.stringify({ type: 'error', error: { type: 'invalid_request_error', message } }));
    if (!/^\/v1\/messages(\?|$)/.test(incoming.url)) return refuse(404, 'Not Found');
    if (usages.length >= maxSteps) return refuse(400, `The task's ${maxSteps} steps are used up.`);
    const { host: _host, authorization: _token, 'accept-encoding': _encoding, ...headers } = incoming.headers;
    const url = new URL(endpoint.replace(/\/$/, '') + incoming.url);
    const options = { method: incoming.method, headers: { ...headers, 'x-api-key': key } };
    const outgoing = (url.protocol === 'https:' ? https : http)(url, options, (reply) => {
      const chunks = [];
      reply.on('data', (chunk) => chunks.push(chunk)).on('error', () => response.destroy());
      reply.on('close', () => reply.statusCode === 200 && usages.push(usageIn(Buffer.concat(chunks).toString())));
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    });
    outgoing.on('error', (error) =>
      response.headersSent ? response.destroy() : refuse(400, `${url.host}: ${error.message}`),
    );
    response.on('close', () => response.writableFinished || outgoing.destroy());
    incoming.pipe(outgoing);
  });
  return { ...(await listenOnLoopback(server)), usages };
}

/** From a stream or a whole message. A later count replaces an earlier one. */
function usageIn(reply) {
  const usage = emptyUsage();
  for (const [, name, count] of reply.matchAll(/(?<!\\)"(\w+_tokens)": ?(\d+)/g)) {
    if (name in usage) usage[name] = Number(count);
  }
  return usage;
}
