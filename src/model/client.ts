import { type Connection, requireKey } from '../config/connection.ts';
import { unlessAborted } from '../core/abort.ts';
import type { Reply, StreamEvent } from '../core/blocks.ts';
import { splitList } from '../core/lists.ts';
import type { Provider } from '../core/models.ts';
import type { RequestBody } from '../core/request.ts';
import { millisecondsIn } from '../core/switches.ts';
import { endpointFetch } from '../host/fetch.ts';
import { type Adapter, type AdapterParts, LINGER_MS, type RequestHeaders } from './adapter.ts';
import { ReplyCollector } from './collect.ts';
import { explainFailure, isAnswer, notTheApi } from './explain.ts';
import { ModelError } from './failure.ts';
import { createAdapter } from './messages.ts';
import { type AskServer, askForFacts, askForModels, type ServerFacts } from './server-facts.ts';

export interface StreamOptions {
  betas?: string[];
  onEvent?(event: StreamEvent): void;
  /** Gets the text and the usage of a reply that did not reach its end. */
  onBroken?(partial: Reply): void;
}

export interface ModelClient {
  /** One attempt. It resolves only with a complete reply, and rejects with a ModelError or the signal's reason. */
  stream(body: RequestBody, signal: AbortSignal, options?: StreamOptions): Promise<Reply>;
  /** The body as `stream` would send it. */
  wire(body: RequestBody): object;
  /** What the server says of a model. Undefined when it does not answer. */
  facts(model: string, signal: AbortSignal): Promise<ServerFacts | undefined>;
  models(signal: AbortSignal): Promise<string[] | undefined>;
}

const ADAPTERS: Record<Provider, () => Promise<{ createAdapter(parts: AdapterParts): Adapter }>> = {
  anthropic: async () => ({ createAdapter }),
  openai: () => import('./chat/adapter.ts'),
  bedrock: () => import('./bedrock.ts'),
  vertex: () => import('./vertex.ts'),
  foundry: () => import('./foundry.ts'),
};

const QUESTION_TIMEOUT_MS = 5000;

export async function createModelClient(connection: Connection, env: Record<string, string>): Promise<ModelClient> {
  const { provider, baseUrl, credential } = connection;
  const fetch = endpointFetch(env, baseUrl);
  const timeoutMs = millisecondsIn(env.API_TIMEOUT_MS) ?? 600_000;
  const idleMs = millisecondsIn(env.MINI_AGENT_STREAM_IDLE_MS) ?? 300_000;
  const adapter = (await ADAPTERS[provider]()).createAdapter({ connection, env, fetch, timeoutMs, idleMs });
  const api = baseUrl.pathname.replace(/\/$/, '') + (provider === 'openai' ? '' : '/v1');
  let workedBefore = false;

  async function receive(
    body: RequestBody,
    signal: AbortSignal,
    collector: ReplyCollector,
    options: StreamOptions,
  ): Promise<Reply> {
    const headers = await unlessAborted(headersFor(connection, options.betas, env.ANTHROPIC_BETAS), signal);
    const giveUp = new AbortController();
    const { events, contentType } = await adapter.open(body, headers, AbortSignal.any([signal, giveUp.signal]));
    // Pings keep a stream alive, and must not do so for ever.
    let timer = setTimeout(() => giveUp.abort(), timeoutMs);
    try {
      for await (const event of events) {
        workedBefore = true;
        timer.refresh();
        if (!event) continue;
        collector.add(event);
        options.onEvent?.(event);
        if (!collector.complete) continue;
        clearTimeout(timer);
        timer = setTimeout(() => giveUp.abort(), LINGER_MS);
      }
    } catch (error) {
      if (!collector.complete && !giveUp.signal.aborted) throw error;
    } finally {
      clearTimeout(timer);
    }
    if (collector.complete) return collector.reply();
    if (giveUp.signal.aborted)
      throw new ModelError('transient', `The reply brought nothing new for ${timeoutMs / 1000}s.`);
    if (!workedBefore && !contentType?.includes('event-stream'))
      throw notTheApi(connection, contentType ?? 'no content type');
    throw new ModelError('transient', 'The reply ended before it was complete.');
  }

  async function stream(
    body: RequestBody,
    signal: AbortSignal,
    options: StreamOptions = {},
    renewed = false,
  ): Promise<Reply> {
    requireKey(connection);
    const collector = new ReplyCollector(body.model);
    try {
      return await receive(body, signal, collector, options);
    } catch (error) {
      if (collector.started) options.onBroken?.(collector.textSoFar());
      signal.throwIfAborted();
      const { status, said } = rejectionIn(error);
      if ([401, 403].includes(status) && credential?.expire && !renewed) {
        credential.expire();
        return stream(body, signal, options, true);
      }
      if ([400, 422].includes(status) && adapter.adapt?.(said, body)) return stream(body, signal, options, renewed);
      throw explainFailure(error, connection, body, workedBefore);
    }
  }

  const asker =
    (signal: AbortSignal): AskServer =>
    async (path, post) => {
      const headers = await unlessAborted(headersFor(connection), signal);
      const given = Object.entries({ 'content-type': 'application/json', ...headers });
      const limit = AbortSignal.timeout(post?.isSlow ? timeoutMs : QUESTION_TIMEOUT_MS);
      const response = await fetch(new URL(baseUrl.origin + path), {
        ...(post && { method: 'POST', body: JSON.stringify(post.body) }),
        headers: given.filter((header): header is [string, string] => header[1] !== null),
        signal: AbortSignal.any([signal, limit]),
      });
      const json: unknown = await response.json().catch(() => undefined);
      if (response.status === 503 || limit.aborted) throw new Error('The server is not ready.');
      return response.ok ? json : undefined;
    };

  return {
    stream,
    wire: (body) => adapter.wire(body),
    // The request that follows will say what is wrong with a server that does not answer.
    facts: (model, signal) => askForFacts(asker(signal), api, model).catch(() => undefined),
    models: (signal) => askForModels(asker(signal), api).catch(() => undefined),
  };
}

function rejectionIn(error: unknown): { status: number; said: string } {
  if (!isAnswer(error)) return { status: 0, said: '' };
  return { status: Number(error.status), said: error.message + JSON.stringify(error.error) };
}

async function headersFor(connection: Connection, betas: string[] = [], usersBetas = ''): Promise<RequestHeaders> {
  const { provider, firstParty, headers } = connection;
  const keys = await keyHeaders(connection);
  if (provider === 'openai') return { authorization: keys.authorization ?? null, ...headers };
  const allBetas = [...betas, ...splitList(usersBetas), headers['anthropic-beta']].filter(Boolean).join(',');
  return {
    ...keys,
    // Compatible endpoints know the older version.
    ...(!firstParty && { 'anthropic-version': '2023-06-01' }),
    ...headers,
    ...(allBetas && { 'anthropic-beta': allBetas }),
  };
}

/** A null removes what an SDK would send by itself. */
async function keyHeaders({ provider, credential, secondKey, firstParty }: Connection): Promise<RequestHeaders> {
  const secret = await credential?.read();
  if (!secret) return { 'x-api-key': null, ...(provider !== 'vertex' && { authorization: null }) };
  const authorization = `Bearer ${secret}`;
  if (firstParty || credential?.kind === 'token')
    return { authorization, 'x-api-key': (await secondKey?.read()) ?? null };
  // Compatible endpoints differ in where they look for a key. Foundry would take a bearer for a sign-in.
  return { authorization: provider === 'foundry' ? null : authorization, 'x-api-key': secret };
}
