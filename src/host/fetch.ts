import type { IncomingMessage } from 'node:http';
import type { Dispatcher, RequestInit as FullInit } from 'undici';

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
  const withScheme = (proxy: string): string => (!proxy || proxy.includes('://') ? proxy : `http://${proxy}`);
  return {
    httpProxy: withScheme(variable('HTTP_PROXY') || variable('ALL_PROXY')),
    httpsProxy: withScheme(variable('HTTPS_PROXY') || variable('ALL_PROXY')),
    noProxy: variable('NO_PROXY'),
  };
}

/** A complete fetch that obeys the proxy variables. Loopback addresses never go through a proxy. */
export function fullFetch(env: Environment): Fetch {
  let agents: Record<'direct' | 'proxied', Dispatcher> | undefined;
  return async (target, init) => {
    const { Agent, EnvHttpProxyAgent, fetch } = (await import('undici')).default as typeof import('undici');
    agents ??= {
      direct: new Agent(NO_TIMEOUTS),
      proxied: new EnvHttpProxyAgent({ ...NO_TIMEOUTS, ...proxiesIn(env), proxyTunnel: false }),
    };
    const url = urlOf(target);
    return fetch(url, { ...(init as FullInit), dispatcher: agents[isLoopback(url) ? 'direct' : 'proxied'] }) as never;
  };
}

/**
 * The fetch for the model's endpoint. Without a proxy it is `node:http`, which spares the time and
 * memory of a full fetch. It follows no redirect, so the credential stays with the endpoint.
 */
export function endpointFetch(env: Environment, endpoint: URL): Fetch {
  const { httpProxy, httpsProxy } = proxiesIn(env);
  if (isLoopback(endpoint) || !(httpProxy || httpsProxy)) return directFetch;
  const fetch = fullFetch(env);
  return (url, init) => fetch(url, { ...init, redirect: 'manual' });
}

async function directFetch(target: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const url = urlOf(target);
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = Object.fromEntries(new Headers(init.headers));
  const body = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method: init.method, headers, signal: init.signal ?? undefined }, resolve)
      .on('error', reject)
      .end(init.body);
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
