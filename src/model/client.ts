import { BaseAnthropic, type ClientOptions } from '@anthropic-ai/sdk/client';
import type { Stream } from '@anthropic-ai/sdk/core/streaming';
import type { Connection } from '../config/connection.ts';
import type { Reply, StreamEvent } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { endpointFetch } from '../host/fetch.ts';
import { ReplyCollector } from './collect.ts';
import { explainFailure, notTheApi } from './explain.ts';
import { ModelError } from './failure.ts';

export interface StreamOptions {
  onEvent?(event: StreamEvent): void;
  /** Gets the text and the usage of a reply that did not reach its end. */
  onBroken?(partial: Reply): void;
}

interface Attempt extends StreamOptions {
  headers: Record<string, string | null>;
  collector: ReplyCollector;
}

/** How long a stream may stay open after its last event. */
const LINGER_MS = 1000;

export interface ModelClient {
  /** One attempt. It resolves only with a complete reply, and rejects with a ModelError or the signal's reason. */
  stream(body: RequestBody, signal: AbortSignal, options?: StreamOptions): Promise<Reply>;
}

/** The SDK with nothing taken from the host: no profile, no header from the environment. */
class SealedSdk extends BaseAnthropic {
  constructor(options: ClientOptions) {
    super({ apiKey: null, authToken: null, webhookKey: null, openTelemetry: false, logLevel: 'off', ...options });
    // The constructor has merged ANTHROPIC_CUSTOM_HEADERS in, and has no option against it.
    (this as unknown as { _options: ClientOptions })._options.defaultHeaders = options.defaultHeaders;
  }

  protected override _shouldResolveDefaultCredentials(): boolean {
    return false;
  }
}

export function createModelClient(connection: Connection, env: Record<string, string>): ModelClient {
  const sdk = new SealedSdk({
    // The first Headers loads Node's whole fetch. Here that overlaps the wait for git.
    defaultHeaders: new Headers(),
    baseURL: connection.baseUrl.href,
    fetch: endpointFetch(env, connection.baseUrl),
    maxRetries: 0,
    timeout: Number(env.API_TIMEOUT_MS) || 600_000,
    streamIdleTimeout: Number(env.MINI_AGENT_STREAM_IDLE_MS) || 300_000,
  });
  let workedBefore = false;

  async function receive(body: RequestBody, signal: AbortSignal, options: Attempt): Promise<Reply> {
    const { collector, onEvent } = options;
    const { data: events, response } = await sdk
      .post<Stream<StreamEvent>>('/v1/messages', {
        body,
        headers: options.headers,
        signal,
        stream: true,
      })
      .withResponse();
    let lingering: NodeJS.Timeout | undefined;
    try {
      for await (const event of events) {
        workedBefore = true;
        collector.add(event);
        onEvent?.(event);
        // Reading on to the end keeps the connection for the next request.
        if (collector.complete) lingering ??= setTimeout(() => events.controller.abort(), LINGER_MS);
      }
    } catch (error) {
      if (!collector.complete) throw error;
    } finally {
      clearTimeout(lingering);
    }
    if (collector.complete) return collector.reply();
    const contentType = response.headers.get('content-type') ?? 'no content type';
    if (!workedBefore && !contentType.includes('event-stream')) throw notTheApi(connection, contentType);
    throw new ModelError('transient', 'The reply ended before it was complete.');
  }

  return {
    async stream(body, signal, options = {}) {
      const headers = { ...(await headersFor(connection)), ...connection.headers };
      const collector = new ReplyCollector(body.model);
      try {
        return await receive(body, signal, { ...options, headers, collector });
      } catch (error) {
        if (collector.started) options.onBroken?.(collector.textSoFar());
        signal.throwIfAborted();
        throw explainFailure(error, connection, body, workedBefore);
      }
    },
  };
}

async function headersFor({ credential, firstParty }: Connection): Promise<Record<string, string | null>> {
  const secret = await credential?.read();
  const authorization = secret ? `Bearer ${secret}` : null;
  if (firstParty) return { authorization };
  // Compatible endpoints know the older version, and differ in where they look for a key.
  return {
    authorization,
    'x-api-key': credential?.kind === 'key' ? (secret ?? null) : null,
    'anthropic-version': '2023-06-01',
  };
}
