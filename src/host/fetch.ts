import type { IncomingMessage } from 'node:http';
import type { createFetch, Proxies } from './full-fetch.ts';
import { Headers } from './headers.ts';

type Environment = Record<string, string | undefined>;
export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

const BATCH = { ms: 30, bytes: 8192 };

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

function proxiesIn(env: Environment): Proxies {
  const variable = (name: string): string => env[name.toLowerCase()] || env[name] || '';
  const withScheme = (proxy: string): string => (!proxy || proxy.includes('://') ? proxy : `http://${proxy}`);
  return {
    httpProxy: withScheme(variable('HTTP_PROXY') || variable('ALL_PROXY')),
    httpsProxy: withScheme(variable('HTTPS_PROXY') || variable('ALL_PROXY')),
    noProxy: variable('NO_PROXY'),
  };
}

/** A complete fetch that obeys the proxy variables. Loopback addresses never go through a proxy. */
export function fullFetch(env: Environment): Fetch {
  let loading: Promise<ReturnType<typeof createFetch>> | undefined;
  return async (target, init) => {
    loading ??= import('./full-fetch.ts').then(({ createFetch }) => createFetch(proxiesIn(env)));
    const url = urlOf(target);
    return (await loading)(url, init, isLoopback(url)) as Promise<Response>;
  };
}

/**
 * The fetch for the model's endpoint. Without a proxy it is `node:http`, which saves about 85 ms and 30 MB
 * over a full fetch. It follows no redirect, so the credential stays with the endpoint.
 */
export function endpointFetch(env: Environment, endpoint: URL): Fetch {
  const { httpProxy, httpsProxy } = proxiesIn(env);
  if (isLoopback(endpoint) || !(httpProxy || httpsProxy)) return directFetch;
  const fetch = fullFetch(env);
  return (url, init) => fetch(url, { ...init, redirect: 'manual' });
}

/** Resolves to as much of a Response as the SDK reads. */
async function directFetch(target: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const url = urlOf(target);
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = Object.fromEntries(init.headers as Iterable<[string, string]>);
  const body = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on('error', reject)
      .end(init.body);
  });
  const status = body.statusCode ?? 0;
  const text = async (): Promise<string> => Buffer.concat(await body.toArray()).toString();
  return {
    status,
    ok: status < 300,
    headers: new Headers(body.headers),
    body: inBatches(body),
    text,
  } as unknown as Response;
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
