import { APIError } from '@anthropic-ai/sdk/core/error';
import { OpenAI } from 'openai/client';
import { APIError as ChatError } from 'openai/core/error';
import { Stream } from 'openai/core/streaming';
import type { StreamEvent } from '../../core/blocks.ts';
import type { RequestBody } from '../../core/request.ts';
import { type Adapter, type AdapterParts, LINGER_MS, sdkOptions, withoutInheritedHeaders } from '../adapter.ts';
import { ModelError } from '../failure.ts';
import { knownQuirks, type Quirk, quirksIn } from './quirks.ts';
import { type Chunk, ChunkReader } from './reply.ts';
import { toChatRequest } from './request.ts';

/** Fails with the error that the other adapters fail with. Its own drops a body that has no `error` key. */
class ChatSdk extends OpenAI {
  protected override makeStatusError(status: number, body: object, text: string | undefined, headers: Headers): never {
    throw APIError.generate(status, body, text, headers);
  }
}

export function createAdapter(parts: AdapterParts): Adapter {
  const { origin, host } = parts.connection.baseUrl;
  // The SDK insists on a key. Each request's own headers replace this one.
  const keys = { apiKey: 'unused', adminAPIKey: null, organization: null, project: null };
  const sdk = withoutInheritedHeaders(new ChatSdk({ ...sdkOptions(parts), ...keys }));
  const learned = new Map<string, Set<Quirk>>();
  const quirksOf = ({ model }: RequestBody): Set<Quirk> =>
    learned.get(model) ?? (learned.set(model, knownQuirks(host, model)).get(model) as Set<Quirk>);
  const wire = (body: RequestBody): object => toChatRequest(body, { origin, quirks: quirksOf(body) });

  async function* read(response: Response, silence: AbortController): AsyncGenerator<StreamEvent | undefined> {
    const reader = new ChunkReader(origin);
    const watch = watchBody(response, parts.idleMs, silence);
    try {
      for await (const chunk of Stream.fromSSEResponse<Chunk>(watch.response, silence, sdk)) {
        yield* reader.add(chunk);
        yield undefined;
      }
    } catch (error) {
      if (error instanceof ChatError) throw inStream(error.error as { code?: unknown });
      if (!reader.finishReason && !watch.isDone() && !watch.isStalled()) throw error;
    } finally {
      watch.stop();
    }
    if (reader.finishReason === 'error') throw new ModelError('transient', 'The server failed during the reply.');
    if (reader.started && (reader.finishReason || watch.isDone())) yield* reader.end();
    else if (watch.isStalled()) throw new ModelError('transient', `The reply stalled for ${parts.idleMs / 1000}s.`);
  }

  return {
    wire,
    async open(body, headers, signal) {
      const silence = new AbortController();
      const response = await sdk
        .post('/chat/completions', {
          body: wire(body),
          headers,
          signal: AbortSignal.any([signal, silence.signal]),
          stream: true,
        })
        .asResponse();
      return { events: read(response, silence), contentType: response.headers.get('content-type') };
    },
    adapt(said, body) {
      const quirks = quirksOf(body);
      const shown = quirksIn(said).find((quirk) => !quirks.has(quirk));
      if (shown) quirks.add(shown);
      return shown !== undefined;
    },
  };
}

/** An error inside a stream has its status, if any, as its code. */
function inStream(error: { code?: unknown }): APIError {
  const status = Number(error.code);
  const fallback = error.code === 'context_length_exceeded' ? 400 : undefined;
  return new APIError(status >= 400 && status < 600 ? status : fallback, { error }, undefined, new Headers());
}

interface Watch {
  response: Response;
  isDone(): boolean;
  isStalled(): boolean;
  stop(): void;
}

/** The SDK has no limit on silence, hides the closing `[DONE]`, and waits for ever after it. */
function watchBody(response: Response, idleMs: number, silence: AbortController): Watch {
  let stalled = false;
  let tail = '';
  let timer: NodeJS.Timeout | undefined;
  const isDone = (): boolean => /^data: ?\[DONE\]/m.test(tail);
  const giveUp = (): void => {
    stalled = true;
    silence.abort();
  };
  const wait = (): void => {
    clearTimeout(timer);
    timer = setTimeout(giveUp, isDone() ? LINGER_MS : idleMs);
  };
  const watcher = new TransformStream<Uint8Array, Uint8Array>({
    start: wait,
    transform(bytes, controller) {
      tail = (tail + Buffer.from(bytes.subarray(-32)).toString('latin1')).slice(-32);
      wait();
      controller.enqueue(bytes);
    },
  });
  const body = response.body?.pipeThrough(watcher);
  return { response: new Response(body, response), isDone, isStalled: () => stalled, stop: () => clearTimeout(timer) };
}
