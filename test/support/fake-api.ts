import { createServer } from 'node:http';
import { text as readBody } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  afterClearing,
  blocksOf,
  chargeInput,
  clearingViolation,
  findViolation,
  readPrompt,
  signatureFor,
} from './api-rules.ts';
import { frame, streamEvents } from './api-stream.ts';
import { listenOnLoopback } from './listen.ts';

export const text = (words) => ({ type: 'text', text: words });
export const thinking = (words) => ({ type: 'thinking', thinking: words });
export const call = (name, input = {}) => ({ type: 'tool_use', name, input });

const ERROR_TYPES = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  404: 'not_found_error',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

/**
 * A strict Messages API on loopback. Each request takes the next step of the script:
 * - a string, a block, or a list of blocks: a reply
 * - `{ content, stop?, stopDetails?, usage?, pieceSize?, pieceDelayMs?, fault? }`, where the fault `stall`,
 *   `drop`, `end` or `overloaded` strikes before the last `faultAt` (default 3) events. A block's `rawInput`
 *   is sent in place of its input's JSON.
 * - `{ status, message?, details?, headers? }`: an error; or `{ status, body, headers }`: any response
 * - a function of the request that returns or resolves to one of these
 * Set `otherwise` to a step for the requests beyond the script.
 */
export async function startFakeApi(...steps) {
  const cache = new Set();
  const requestEnds = new Set();
  let lastId = 0;
  const api = {
    url: '',
    otherwise: undefined,
    /** A longer prompt is rejected, and takes no step of the script. */
    contextWindow: Infinity,
    /** `{ body, headers, bytes, usage, text, results }`: `text` is the raw body, `results` its newest tool results. */
    requests: [],
    violations: [],
    /** The requests that do not start with an earlier one. */
    baselines: [],
    expireCache: () => cache.clear(),
    script: (...more) => void steps.push(...more),
  };

  async function answer(incoming, response) {
    const rawBody = await readBody(incoming);
    if (!/^\/v1\/messages(\?|$)/.test(incoming.url)) return sendError(response, { status: 404, message: 'Not Found' });
    const body = JSON.parse(rawBody);
    const prompt = readPrompt(body);
    const request = {
      body,
      headers: incoming.headers,
      bytes: Buffer.byteLength(rawBody),
      text: rawBody,
      results: newestResults(body),
    };
    api.requests.push(request);
    const seen = body.context_management ? readPrompt(afterClearing(body)) : prompt;
    const { tokens } = seen.at(-1);
    if (tokens > api.contextWindow) {
      const message = `prompt is too long: ${tokens} tokens > ${api.contextWindow} maximum`;
      return sendError(response, { status: 400, message });
    }
    const violation =
      clearingViolation(body, incoming.headers) ??
      findViolation(body, prompt, rawBody) ??
      (steps.length || api.otherwise ? undefined : 'the script has ended');
    if (violation) {
      api.violations.push(violation);
      return sendError(response, { status: 400, message: violation });
    }
    if (!prompt.some(({ prefix }) => requestEnds.has(prefix))) api.baselines.push(request);
    requestEnds.add(prompt.at(-1).prefix);

    const next = steps.shift() ?? api.otherwise;
    const step = typeof next === 'function' ? await next(request) : next;
    if (step.status) return sendError(response, step);
    const reply = step.content === undefined ? { content: step } : step;
    const content = complete(
      body,
      [reply.content].flat().flatMap((block) => (typeof block === 'string' ? text(block) : block)),
    );
    request.usage = {
      ...chargeInput(cache, body, seen),
      output_tokens: Math.ceil(JSON.stringify(content).length / 3),
      ...reply.usage,
    };
    const stop = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
    const events = streamEvents({
      id: `msg_${++lastId}`,
      model: body.model,
      stop,
      pieceSize: 200,
      ...reply,
      content,
      usage: request.usage,
    });
    await sendEvents(response, events, reply);
  }

  function complete(body, blocks) {
    const content = blocks.map((block) =>
      block.type === 'tool_use' ? { id: `toolu_${++lastId}`, ...block } : { ...block },
    );
    if (!content.some(({ type }) => type === 'thinking')) return content;
    for (const { block, signed } of readPrompt({
      ...body,
      messages: [...body.messages, { role: 'assistant', content }],
    })) {
      if (block.type === 'thinking') block.signature ??= signatureFor(signed, block.thinking);
    }
    return content;
  }

  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error) => {
      if (incoming.complete) api.violations.push(`the fake API failed: ${error.stack}`);
      response.destroy();
    });
  });
  return Object.assign(api, await listenOnLoopback(server));
}

/** Each with its content as one string in `text`. */
function newestResults({ messages }) {
  const results = blocksOf(messages.findLast(({ role }) => role === 'user')?.content).filter(
    ({ type }) => type === 'tool_result',
  );
  return results.map((result) => ({
    ...result,
    text: blocksOf(result.content)
      .flatMap((block) => block.text ?? [])
      .join('\n'),
  }));
}

function sendError(response, { status, message = 'Scripted error', details, headers, body }) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(
    body ?? JSON.stringify({ type: 'error', error: { type: ERROR_TYPES[status] ?? 'api_error', message, details } }),
  );
}

async function sendEvents(response, events, { fault, faultAt = 3, pieceDelayMs }) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of fault ? events.slice(0, -faultAt) : events) {
    if (response.destroyed) return;
    response.write(frame(event));
    if (pieceDelayMs) await sleep(pieceDelayMs);
  }
  if (fault === 'overloaded')
    response.write(frame({ type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } }));
  if (fault === 'drop') response.write('\n', () => response.destroy());
  else if (fault !== 'stall') response.end();
}
