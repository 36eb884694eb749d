import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestOptions, request, type Server } from 'node:http';
import { request as secureRequest } from 'node:https';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type Duplex, pipeline } from 'node:stream';
import { messageOf } from '../../core/errors.ts';
import { proxiesIn } from '../fetch.ts';
import { splice } from './ports.ts';

export interface ProxyRules {
  /** Resolves to why the host may not be reached, if it may not. The connection waits for it. */
  refusal(host: string, port: number): Promise<string | undefined>;
  /** Whether the settings name this very address. */
  lists(address: string, port: number): boolean;
  onRefused(host: string, why: string): void;
  onReached(host: string): void;
  /** Holds the user's own proxy variables. */
  env(): Record<string, string>;
}

class Refused extends Error {}

/** Through the user's HTTP proxy, or by a connection of our own: over SOCKS, or to addresses that have been checked. */
type Route = { upstream: URL; port: number } | { dial(): Promise<Socket> };

/** An HTTP proxy that listens nowhere: it is handed its connections. */
export function createProxy(rules: ProxyRules): Server {
  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(rules, incoming).then(
      (answer) => pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => {}),
      (error: unknown) => response.writeHead(error instanceof Refused ? 403 : 502).end(`${messageOf(error)}\n`),
    );
  });
  return server.on('connect', (incoming: IncomingMessage, client: Duplex, head: Buffer) => {
    client.on('error', () => {});
    tunnel(rules, incoming.url ?? '').then(
      (socket) => {
        if (client.destroyed) return void socket.destroy();
        client.write('HTTP/1.1 200 Connection established\r\n\r\n');
        socket.write(head);
        splice(client, socket.unref());
      },
      (error: unknown) =>
        client.end(`HTTP/1.1 ${error instanceof Refused ? '403 Forbidden' : '502 Bad Gateway'}\r\n\r\n`),
    );
  });
}

async function forward(rules: ProxyRules, incoming: IncomingMessage): Promise<IncomingMessage> {
  const url = new URL(incoming.url ?? '');
  if (url.protocol !== 'http:') throw new Error('Only http: addresses can be asked for without CONNECT.');
  const route = await routeTo(rules, url, 80);
  const kept = Object.entries(incoming.headers).filter(([name]) => !name.startsWith('proxy-'));
  const options = { method: incoming.method, headers: { ...Object.fromEntries(kept), host: url.host } };
  const socket = 'dial' in route ? await route.dial() : undefined;
  const sent =
    'upstream' in route
      ? askUpstream(route.upstream, { ...options, path: url.href })
      : request({ ...options, path: url.pathname + url.search, createConnection: () => socket });
  incoming.pipe(sent.on('error', () => {}));
  return (await once(sent, 'response'))[0];
}

async function tunnel(rules: ProxyRules, target: string): Promise<Socket> {
  const url = new URL(`https://${target}`);
  const route = await routeTo(rules, url, 443);
  if ('dial' in route) return route.dial();
  const path = `${url.hostname}:${route.port}`;
  const sent = askUpstream(route.upstream, { method: 'CONNECT', path, headers: { host: path } }).end();
  const [{ statusCode }, socket, head] = (await once(sent, 'connect')) as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`Your proxy answered ${statusCode}.`);
  }
  socket.unshift(head);
  return socket;
}

async function routeTo(rules: ProxyRules, url: URL, usualPort: number): Promise<Route> {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, '');
  const port = Number(url.port) || usualPort;
  const refuse = (why: string | undefined): void => {
    if (!why) return;
    rules.onRefused(host, why);
    throw new Refused(`The sandbox refused ${host}: ${why}.`);
  };
  const localAmong = (addresses: string[]): string | undefined =>
    addresses.some((address) => isLocal(address) && !rules.lists(address, port))
      ? 'it leads to this machine or its local link, and allowedDomains does not list that address'
      : undefined;
  refuse(localAmong(isIP(host) ? [host] : host === 'localhost' ? ['127.0.0.1'] : []));
  // Before the lookup, since a name can itself carry data out.
  refuse(await rules.refusal(host, port));
  const upstream = upstreamFor(rules.env(), host, url.protocol);
  const addresses = upstream ? [] : (await lookup(host, { all: true })).map(({ address }) => address);
  refuse(localAmong(addresses));
  rules.onReached(host);
  if (!upstream) return { dial: () => dial(addresses, port) };
  return upstream.protocol.startsWith('socks') ? { dial: () => dialSocks(upstream, host, port) } : { upstream, port };
}

function isLocal(address: string): boolean {
  const familyOf = (one: string): 'ipv4' | 'ipv6' => (isIP(one) === 6 ? 'ipv6' : 'ipv4');
  const local = new BlockList();
  for (const range of ['127.0.0.0/8', '0.0.0.0/8', '169.254.0.0/16', '::/127', 'fe80::/10']) {
    const [start = '', bits] = range.split('/');
    local.addSubnet(start, Number(bits), familyOf(start));
  }
  for (const own of Object.values(networkInterfaces()).flat())
    if (own) local.addAddress(own.address, familyOf(own.address));
  return local.check(address, familyOf(address));
}

function upstreamFor(env: Record<string, string>, host: string, protocol: string): URL | undefined {
  const { httpProxy, httpsProxy, noProxy } = proxiesIn(env);
  const proxy = protocol === 'https:' ? httpsProxy || httpProxy : httpProxy;
  const spared = noProxy.split(/[\s,]+/).map((entry) => entry.toLowerCase().replace(/^\*?\.|:\d+$/g, ''));
  const isSpared = [...spared, 'localhost', '127.0.0.1'].some(
    (name) => name === '*' || `.${host}`.endsWith(`.${name}`),
  );
  return proxy && !isSpared ? new URL(proxy) : undefined;
}

function askUpstream(
  { protocol, origin, username, password }: URL,
  options: RequestOptions,
): ReturnType<typeof request> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  const headers = { ...(options.headers as object), ...(username && { 'proxy-authorization': `Basic ${login}` }) };
  return (protocol === 'https:' ? secureRequest : request)(origin, { ...options, headers, agent: false });
}

async function dialSocks(proxy: URL, host: string, port: number): Promise<Socket> {
  const { SocksClient } = (await import('socks')).default;
  const { socket } = await SocksClient.createConnection({
    command: 'connect',
    destination: { host, port },
    proxy: {
      type: proxy.protocol.startsWith('socks4') ? 4 : 5,
      host: proxy.hostname.replace(/^\[|\]$/g, ''),
      port: Number(proxy.port) || 1080,
      userId: decodeURIComponent(proxy.username),
      password: decodeURIComponent(proxy.password),
    },
  });
  return socket;
}

async function dial(addresses: string[], port: number): Promise<Socket> {
  const checked = addresses.map((address) => ({ address, family: isIP(address) }));
  const socket = connect({
    host: 'checked',
    port,
    autoSelectFamily: true,
    lookup: (_host, _options, done) => done(null, checked),
  });
  await once(socket, 'connect');
  return socket;
}
