import { BaseAnthropic, type ClientOptions } from '@anthropic-ai/sdk/client';
import type { Stream } from '@anthropic-ai/sdk/core/streaming';
import type { Connection } from '../config/connection.ts';
import type { Reply, StreamEvent } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { endpointFetch } from '../host/fetch.ts';
import { ReplyCollector } from './collect.ts';
import { explainFailure, notTheApi } from './explain.ts';
import { ModelError } from './failure.ts';

export interface ModelClient {
  /** One attempt. It resolves only with a complete reply, and rejects with a ModelError or the signal's reason. */
  stream(body: RequestBody, signal: AbortSignal, onEvent?: (event: StreamEvent) => void): Promise<Reply>;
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
    baseURL: connection.baseUrl.href,
    fetch: endpointFetch(env, connection.baseUrl),
    maxRetries: 0,
    timeout: Number(env.API_TIMEOUT_MS) || 600_000,
    streamIdleTimeout: Number(env.MINI_AGENT_STREAM_IDLE_MS) || 300_000,
  });
  return {
    async stream(body, signal, onEvent) {
      const headers = await headersFor(connection);
      try {
        const { data: events, response } = await sdk
          .post<Stream<StreamEvent>>('/v1/messages', { body, headers, signal, stream: true })
          .withResponse();
        const collector = new ReplyCollector(body.model);
        for await (const event of events) {
          collector.add(event);
          onEvent?.(event);
        }
        signal.throwIfAborted();
        const reply = collector.finish();
        if (reply) return reply;
        const contentType = response.headers.get('content-type') ?? 'no content type';
        if (!collector.started && !contentType.includes('event-stream')) throw notTheApi(connection, contentType);
        throw new ModelError('transient', 'The reply ended before it was complete.');
      } catch (error) {
        signal.throwIfAborted();
        throw explainFailure(error, connection, body.model);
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
