import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import type { Dispatcher, RequestInit as FullInit } from 'undici';
import { messageOf, UsageError } from '../core/errors.ts';
import { unmarkIntegers } from '../core/integers.ts';

type Environment = Record<string, string | undefined>;
export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

const BATCH = { ms: 30, bytes: 8192 };
/** Callers set their own, and a slow model may need longer than undici's five minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };
const BODILESS = [204, 205, 304];

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

function proxiesIn(env: Environment): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> {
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

/** Node reads NODE_EXTRA_CA_CERTS only at its start, before any settings file. */
async function authoritiesIn({ NODE_EXTRA_CA_CERTS: file }: Environment): Promise<{ ca?: string[] }> {
  if (!file || file === process.env.NODE_EXTRA_CA_CERTS) return {};
  const { rootCertificates } = await import('node:tls');
  try {
    return { ca: [...rootCertificates, readFileSync(file, 'utf8')] };
  } catch (error) {
    throw new UsageError(`Cannot read the file that NODE_EXTRA_CA_CERTS names. ${messageOf(error)}`);
  }
}

function exactBody({ body }: RequestInit = {}): RequestInit['body'] {
  return typeof body === 'string' ? unmarkIntegers(body) : body;
}

/** A complete fetch that obeys the proxy variables. Loopback addresses never go through a proxy. */
export function fullFetch(env: Environment): Fetch {
  let agents: Record<'direct' | 'proxied', Dispatcher> | undefined;
  return async (target, init) => {
    const { Agent, EnvHttpProxyAgent, fetch } = (await import('undici')).default as typeof import('undici');
    const tls = agents ? {} : await authoritiesIn(env);
    agents ??= {
      direct: new Agent({ ...NO_TIMEOUTS, connect: tls }),
      proxied: new EnvHttpProxyAgent({
        ...NO_TIMEOUTS,
        ...proxiesIn(env),
        proxyTunnel: false,
        connect: tls,
        requestTls: tls,
        proxyTls: tls,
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
  const fetch = fullFetch(env);
  return (url, init) => fetch(url, { ...init, redirect: 'manual' });
}

async function directFetch(
  env: Environment,
  target: string | URL | Request,
  init: RequestInit = {},
): Promise<Response> {
  const url = urlOf(target);
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = Object.fromEntries(new Headers(init.headers));
  const tls = url.protocol === 'https:' && (await authoritiesIn(env));
  const body = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { ...tls, method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on('error', reject)
      .end(exactBody(init));
  });
  const { statusCode: status = 0, headersDistinct } = body;
  const rows = Object.entries(headersDistinct).map(([name, values = []]): [string, string] => [
    name,
    values.join(', '),
  ]);
  return new Response(BODILESS.includes(status) ? null : (inBatches(body) as unknown as BodyInit), {
    status,
    headers: rows,
  });
}

/** Hands over a trickling body a few pieces at a time, which costs far less than one by one. Its end never waits. */
async function* inBatches(body: IncomingMessage): AsyncGenerator<Buffer> {
  let wake = (): void => {};
  const isDue = (): boolean => body.complete || body.readableLength >= BATCH.bytes;
  body.on('readable', () => isDue() && wake());
  for await (const chunk of body as AsyncIterable<Buffer>) {
    yield chunk;
    if (isDue()) continue;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, BATCH.ms);
      wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

function urlOf(target: string | URL | Request): URL {
  return new URL(typeof target === 'object' && 'url' in target ? target.url : target);
}
