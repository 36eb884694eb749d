import { Agent, EnvHttpProxyAgent, type RequestInit as FullInit, fetch } from 'undici';

export interface Proxies {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Callers set their own, and a slow model may need longer than undici's five minutes. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

export function createFetch(proxies: Proxies): (url: URL, init: unknown, direct: boolean) => Promise<unknown> {
  const directAgent = new Agent(NO_TIMEOUTS);
  const proxyAgent = new EnvHttpProxyAgent({ ...NO_TIMEOUTS, ...proxies, proxyTunnel: false });
  return (url, init, direct) => fetch(url, { ...(init as FullInit), dispatcher: direct ? directAgent : proxyAgent });
}
