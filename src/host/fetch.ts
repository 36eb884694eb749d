import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { setImmediate as nextPoll, setTimeout as sleep } from 'node:timers/promises';
import type { SecureContextOptions } from 'node:tls';
import type { Dispatcher, RequestInit as FullInit } from 'undici';
import { codeOf, messageOf, UsageError } from '../core/errors.ts';
import { unmarkIntegers } from '../core/integers.ts';

type Environment = Record<string, string | undefined>;
export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** A pause delays the reply's end, so it lasts only a share of the time that the reply has taken. */
const BATCH = { afterMs: 50, share: 0.25, ms: 150, bytes: 65_536 };
/** Callers set their own, and a slow model may need longer than undici's five minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const BODILESS = [204, 205, 304];

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

export function proxiesIn(env: Environment): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> {
  const variable = (name: string): string => env[name.toLowerCase()] || env[name] || '';
  // Undici knows only `socks5`, and lets the proxy look names up, as the `h` asks.
  const withScheme = (proxy: string): string =>
    !proxy || proxy.includes('://') ? proxy.replace(/^socks5h:/i, 'socks5:') : `http://${proxy}`;
  return {
    httpProxy: withScheme(variable('HTTP_PROXY') || variable('ALL_PROXY')),
    httpsProxy: withScheme(variable('HTTPS_PROXY') || variable('ALL_PROXY')),
    noProxy: variable('NO_PROXY'),
  };
}

/** The private authority to trust and the certificate to present. Node itself reads the first only at its start. */
async function tlsIn(env: Environment): Promise<SecureContextOptions> {
  const read = (name: string): string | undefined => {
    try {
      return env[name] ? readFileSync(env[name], 'utf8') : undefined;
    } catch (error) {
      throw new UsageError(`Cannot read the file that ${name} names. ${messageOf(error)}`);
    }
  };
  const authority =
    env.NODE_EXTRA_CA_CERTS === process.env.NODE_EXTRA_CA_CERTS ? undefined : read('NODE_EXTRA_CA_CERTS');
  const cert = read('CLAUDE_CODE_CLIENT_CERT');
  return {
    ...(authority && { ca: [...(await import('node:tls')).rootCertificates, authority] }),
    ...(cert && {
      cert,
      key: read('CLAUDE_CODE_CLIENT_KEY') ?? cert,
      passphrase: env.CLAUDE_CODE_CLIENT_KEY_PASSPHRASE,
    }),
  };
}

function exactBody({ body }: RequestInit = {}): RequestInit['body'] {
  return typeof body === 'string' ? unmarkIntegers(body) : body;
}

/** A complete fetch that obeys the proxy variables. Loopback addresses never go through a proxy. */
export function fullFetch(env: Environment, presentsCertificate = false): Fetch {
  let agents: Record<'direct' | 'proxied', Dispatcher> | undefined;
  return async (target, init) => {
    const { Agent, EnvHttpProxyAgent, fetch } = (await import('undici')).default as typeof import('undici');
    const tls = agents ? {} : await tlsIn(presentsCertificate ? env : { NODE_EXTRA_CA_CERTS: env.NODE_EXTRA_CA_CERTS });
    agents ??= {
      direct: new Agent({ ...NO_TIMEOUTS, connect: tls }),
      proxied: new EnvHttpProxyAgent({
        ...NO_TIMEOUTS,
        ...proxiesIn(env),
        proxyTunnel: false,
        connect: tls,
        requestTls: tls,
        // With this option, undici would speak TLS to a SOCKS proxy too.
        proxyTls: Object.values(proxiesIn(env)).some((proxy) => /^socks/i.test(proxy)) ? undefined : tls,
      }),
    };
    const url = urlOf(target);
    return fetch(url, {
      ...({ ...init, body: exactBody(init) } as FullInit),
      dispatcher: agents[isLoopback(url) ? 'direct' : 'proxied'],
    }) as never;
  };
}

/**
 * The fetch for the model's endpoint. Without a proxy it is `node:http`, which spares the time and
 * memory of a full fetch. It follows no redirect, so the credential stays with the endpoint.
 */
export function endpointFetch(env: Environment, endpoint: URL): Fetch {
  const { httpProxy, httpsProxy } = proxiesIn(env);
  if (isLoopback(endpoint) || !(httpProxy || httpsProxy)) return (url, init) => directFetch(env, url, init);
  const fetch = fullFetch(env, true);
  return (url, init) => fetch(url, { ...init, redirect: 'manual' });
}

async function directFetch(
  env: Environment,
  target: string | URL | Request,
  init: RequestInit = {},
): Promise<Response> {
  const url = urlOf(target);
  const { request } = process.getBuiltinModule(
    url.protocol === 'https:' ? 'node:https' : 'node:http',
  ) as typeof import('node:http');
  const headers = Object.fromEntries(new Headers(init.headers));
  const tls = url.protocol === 'https:' && (await tlsIn(env));
  const { method, signal } = init;
  const given = exactBody(init);
  // Node would measure a string twice, and copy it to put the headers in front.
  const bytes = typeof given === 'string' ? Buffer.from(given) : given;
  const send = (): Promise<IncomingMessage> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      let answer: IncomingMessage | undefined;
      // With no buffer to fill, the socket is not read between batches.
      const options = { ...tls, method, headers, highWaterMark: 1 };
      const sent = request(url, options, (given) => resolve((answer = given)));
      // Node's own `signal` option throws uncaught when a reply has arrived whole, and is not yet read to its end.
      const abort = (): void => {
        reject(signal?.reason);
        sent.destroy();
      };
      signal?.addEventListener('abort', abort);
      // The server had closed a kept connection, so the request never reached it.
      const wasDead = (error: Error): boolean =>
        !answer && !signal?.aborted && sent.reusedSocket && /ECONNRESET|EPIPE/.test(codeOf(error) ?? '');
      sent
        .on('close', () => signal?.removeEventListener('abort', abort))
        .on('error', (error) => (wasDead(error) ? resolve(send()) : reject(error)))
        .end(bytes);
    });
  const body = await send();
  // Given a bare iterable, Response throws uncaught if its reader cancels just as the body ends.
  const { ReadableStream } = process.getBuiltinModule('node:stream/web');
  const { statusCode: status = 0, headersDistinct } = body;
  const rows = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(', '),
  ]);
  return new Response(
    BODILESS.includes(status) ? null : (ReadableStream.from((await decoded(body)) ?? inBatches(body)) as BodyInit),
    {
      status,
      headers: rows,
    },
  );
}

/** Some gateways compress although nothing asked them to. */
async function decoded(body: IncomingMessage): Promise<Readable | undefined> {
  const encoding = body.headers['content-encoding'] ?? '';
  if (!/^((x-)?gzip|deflate|br)$/i.test(encoding)) return undefined;
  const { createBrotliDecompress, createUnzip } = await import('node:zlib');
  // An error reaches the reader through the stream.
  return pipeline(body, /br/i.test(encoding) ? createBrotliDecompress() : createUnzip(), () => {});
}

/** Once a body has trickled for a while, its packets gather in the system. Waking for each would cost more than parsing them. */
async function* inBatches(body: IncomingMessage): AsyncGenerator<Buffer> {
  const startedAt = performance.now();
  for await (let batch of body as AsyncIterable<Buffer>) {
    const isOpen = (): boolean => !body.complete && batch.length < BATCH.bytes;
    const elapsed = performance.now() - startedAt;
    const trickles = elapsed > BATCH.afterMs;
    while (trickles && isOpen()) {
      await nextPoll();
      if (body.readableLength === 0) break;
      batch = Buffer.concat([batch, body.read() as Buffer]);
    }
    yield batch;
    if (trickles && isOpen()) await sleep(Math.min(BATCH.ms, BATCH.share * elapsed));
  }
}

function urlOf(target: string | URL | Request): URL {
  return new URL(typeof target === 'object' && 'url' in target ? target.url : target);
}

/** Undefined as soon as it is longer. */
export async function bodyUpTo({ body }: Response, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
