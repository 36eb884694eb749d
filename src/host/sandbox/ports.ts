import { once } from 'node:events';
import { promises } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { attempt } from '../../core/errors.ts';
import { oneAtATime } from '../../core/one-at-a-time.ts';
import { readText } from '../files.ts';
import type { Namespaces } from './namespaces.ts';

const RELIST_MS = 2000;

/** Joins two connections. Either may stop sending and still receive. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on('error', () => to.destroy()).on('close', () => to.end());
    from.pipe(to);
  }
}

/** The TCP ports that are listened on in a process's network, each with an address that reaches it. */
async function listeningPorts(pid: number | 'self'): Promise<Map<number, string>> {
  const ports = new Map<number, string>();
  for (const [table, address] of Object.entries({ tcp6: '::1', tcp: '127.0.0.1' })) {
    const text = await promises.readFile(`/proc/${pid}/net/${table}`, 'utf8').catch(() => '');
    for (const [, port = ''] of text.matchAll(/:(\w{4}) 0+:0000 0A /g)) ports.set(Number.parseInt(port, 16), address);
  }
  return ports;
}

/** Carries the sandbox's servers out to the host's localhost, and the allowed services of the host in. */
export class Ports {
  readonly #outward = new Map<number, Server>();
  readonly #inward = new Map<number, Server[]>();
  readonly #clients = new Set<Socket>();
  #listed = { count: 0, at: 0 };
  readonly #inOrder = oneAtATime();

  constructor(
    readonly namespaces: Namespaces,
    readonly proxyPort: number,
    readonly onTaken: (port: number) => void,
  ) {}

  /** Makes exactly these ports of the host's localhost answer inside. */
  admit(ports: number[]): Promise<unknown> {
    return this.#inOrder(async () => {
      for (const [port, servers] of [...this.#inward].filter(([open]) => !ports.includes(open))) {
        for (const server of servers) server.close();
        this.#inward.delete(port);
      }
      for (const port of ports.filter((wanted) => !this.#inward.has(wanted))) {
        const tries = await Promise.allSettled(['127.0.0.1', '::1'].map((host) => this.namespaces.listen(port, host)));
        const servers = tries.flatMap((tried) => (tried.status === 'fulfilled' ? tried.value : []));
        for (const server of servers)
          this.#serve(server, async () => connect({ port, host: 'localhost', autoSelectFamily: true }));
        if (servers.length > 0) this.#inward.set(port, servers);
      }
    });
  }

  /** Follows the servers that have started and stopped inside. */
  publish(): Promise<unknown> {
    return this.#inOrder(async () => {
      if (!this.#mayHaveChanged()) return;
      const inside = await listeningPorts(this.namespaces.pid);
      for (const own of [this.proxyPort, ...this.#inward.keys()]) inside.delete(own);
      for (const [port, server] of [...this.#outward].filter(([open]) => !inside.has(open))) {
        server.close();
        this.#outward.delete(port);
      }
      for (const [port, host] of [...inside].filter(([open]) => !this.#outward.has(open))) {
        const server = createServer().on('error', () => this.onTaken(port));
        this.#serve(server.listen(port, '127.0.0.1'), () => this.namespaces.connect(port, host));
        this.#outward.set(port, server);
        // A port that is taken must be known before the command's result is made.
        await once(server, 'listening').catch(() => {});
      }
    });
  }

  /** Those that listen on the host, and that a command cannot reach. */
  async outOfReach(): Promise<number[]> {
    const ports = [...(await listeningPorts('self')).keys()];
    return ports.filter((port) => !this.#inward.has(port) && !this.#outward.has(port));
  }

  close(): void {
    void this.#inOrder(async () => {
      for (const server of [...this.#outward.values(), ...[...this.#inward.values()].flat()]) server.close();
      for (const client of this.#clients) client.destroy();
    });
  }

  /** The kernel takes 10 ms to list the sockets, and no time to count them. */
  #mayHaveChanged(): boolean {
    const count = ['sockstat', 'sockstat6']
      .map((name) =>
        attempt(() => /TCP6?: inuse (\d+)/.exec(readText(`/proc/${this.namespaces.pid}/net/${name}`))?.[1]),
      )
      .reduce((sum, inUse) => sum + Number(inUse ?? 0), 0);
    // The proxy is the one socket that is always there.
    if (this.#outward.size === 0) return count > 1;
    if (count === this.#listed.count && Date.now() - this.#listed.at < RELIST_MS) return false;
    this.#listed = { count, at: Date.now() };
    return true;
  }

  #serve(server: Server, dial: () => Promise<Socket>): void {
    server.unref().on('connection', (client) => {
      this.#clients.add(client);
      client.allowHalfOpen = true;
      client.on('error', () => {}).on('close', () => this.#clients.delete(client));
      dial().then(
        (socket) => (client.destroyed ? socket.destroy() : splice(client, socket.unref())),
        () => client.destroy(),
      );
    });
  }
}
