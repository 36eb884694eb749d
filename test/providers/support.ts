import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readBody } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { frame, streamEvents } from '../support/api-stream.ts';

export const NO_ANTHROPIC = { ANTHROPIC_BASE_URL: undefined, ANTHROPIC_API_KEY: undefined };
export const PIXEL = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** A loopback server for one test. `answer` gets `{ url, headers, text, body }` and the response. */
export async function serve(answer, create = createServer) {
  const seen = [];
  const receive = async (incoming, response) => {
    const text = await readBody(incoming);
    const request = { url: incoming.url, headers: incoming.headers, text, body: text ? JSON.parse(text) : undefined };
    seen.push(request);
    answer(request, response);
  };
  const server = create((incoming, response) => void receive(incoming, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

export function json(response, status, body) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

export const sse = (response, headers = {}) =>
  response.writeHead(200, { 'content-type': 'text/event-stream', ...headers });

/** The Messages events of a reply of one block, or of a text. */
export function eventsOf(reply, model = 'claude-opus-5-6') {
  const block = typeof reply === 'string' ? { type: 'text', text: reply } : reply;
  const stop = block.type === 'tool_use' ? 'tool_use' : 'end_turn';
  return streamEvents({
    id: 'msg_1',
    model,
    content: [block],
    stop,
    usage: { input_tokens: 9, output_tokens: 2 },
    pieceSize: 50,
  });
}
export const framesOf = (reply) => eventsOf(reply).map(frame).join('');

export const delta = (fields) => ({ choices: [{ index: 0, delta: fields }] });
export const finish = (reason) => ({ choices: [{ index: 0, delta: {}, finish_reason: reason }] });
export const piece = (fields) => delta({ tool_calls: [fields] });
export const bash = (command) => ({ name: 'Bash', arguments: JSON.stringify({ command }) });
export const calling = (fn, more = {}) => [
  piece({ index: 0, id: 'call_1', function: fn, ...more }),
  finish('tool_calls'),
];

/**
 * A strict Chat Completions server. A step is a text, a list of chunks, `{ status, body }`, or a function of the
 * response. `routes` maps any other path to its JSON, or to a function that gives it.
 */
export async function chatServer(steps, routes = {}) {
  const requests = [];
  const server = await serve((request, response) => {
    if (!request.url.endsWith('/chat/completions')) {
      const route = routes[request.url];
      return json(response, route ? 200 : 404, typeof route === 'function' ? route(request) : (route ?? {}));
    }
    requests.push(request);
    const step = steps.shift() ?? { status: 400, body: { error: { message: 'the script has ended' } } };
    if (typeof step === 'function') return step(response);
    if (step.status) return json(response, step.status, step.body);
    const chunks = typeof step === 'string' ? [delta({ content: step }), finish('stop')] : step;
    const lines = chunks.map(
      (chunk) => `data: ${JSON.stringify({ id: 'c', model: request.body.model, ...chunk })}\n\n`,
    );
    sse(response).end(`${lines.join('')}data: [DONE]\n\n`);
  });
  onTestFinished(() => {
    for (const request of requests) checkChatRequest(request);
  });
  return { ...server, requests, flags: ['--provider', 'openai', '--base-url', `${server.url}/v1`, '--model', 'm'] };
}

function checkChatRequest({ text, body: { messages } }) {
  expect(text).not.toMatch(/"(cache_control|signature|chat|input_schema|output_config|thinking)":/);
  expect(messages.map(({ role }) => role[0]).join('')).toMatch(/^s?u(a(t+(a?u)?|u))*$/);
  for (const [index, { role, content, tool_calls: calls = [] }] of messages.entries()) {
    if (role !== 'user') expect(content).toBeTypeOf('string');
    for (const call of calls) expect(JSON.parse(call.function.arguments)).toBeTypeOf('object');
    const answers = messages.slice(index + 1, index + 1 + calls.length);
    expect(answers.map((answer) => answer.tool_call_id)).toEqual(calls.map(({ id }) => id));
    expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
  }
}
