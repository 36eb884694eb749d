import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import type { Server, Socket } from 'node:net';
import type { Readable } from 'node:stream';
import type { Subprocess } from 'execa';
import { attempt } from '../../core/errors.ts';
import { loadExeca, SYSTEM, UNMANAGED } from '../execa.ts';

/** Execa's own messages cannot carry a socket. */
type ChildProcess = Subprocess & { send(message: object, done: () => void): void };

const BRIDGE_IDLE_MS = 3000;

/** Runs in the sandbox's network, and hands over each socket that it is asked for. */
const BRIDGE = `const net = require('node:net');
process.on('message', ({ id, listens, host, port }) => {
  const handle = listens ? net.createServer().listen(port, host) : net.connect({ port, host, allowHalfOpen: true }).pause();
  handle.on('error', (error) => process.send({ id, error: error.message }));
  handle.on(listens ? 'listening' : 'connect', () => process.send({ id }, handle, () => listens && handle.close()));
});
process.on('disconnect', () => process.exit());`;

interface Reply {
  id: number;
  error?: string;
}

/** The network and the process table that all confined commands share, so that one can reach and stop another's server. */
export class Namespaces {
  readonly #waiting = new Map<number, (reply: Reply, handle?: unknown) => void>();
  #bridge: ChildProcess | undefined;
  #idle: NodeJS.Timeout | undefined;
  #lastId = 0;

  private constructor(
    readonly holder: ChildProcess,
    readonly pid: number,
    readonly nsenter: string,
  ) {}

  /** Rejects with bwrap's own words. Everything inside ends when the holder's input closes. */
  static async open(bwrap: string, nsenter: string): Promise<Namespaces> {
    // Only its root keeps the right to add mounts. Each command gets the user's own id back.
    const args = `--unshare-user --uid 0 --gid 0 --unshare-net --unshare-pid --as-pid-1 --die-with-parent --dev-bind / /
      --proc /proc --info-fd 3 bash --norc -c`.split(/\s+/);
    const holder = loadExeca().execa(bwrap, [...args, 'echo; read'], {
      ...UNMANAGED,
      ...SYSTEM,
      detached: true,
      stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
    });
    const [info, errors] = [holder.stdio[3], holder.stderr].map(async (stream) =>
      (await (stream as Readable).toArray()).join(''),
    );
    const isReady = await Promise.race([once(holder.stdout, 'data').then(() => true), holder.then(() => false)]);
    if (!isReady) throw new Error((await errors) || 'bwrap ended without a word');
    const pid = (JSON.parse((await info) ?? '') as { 'child-pid': number })['child-pid'];
    for (const handle of [holder, ...holder.stdio]) (handle as Partial<Socket> | null)?.unref?.();
    return new Namespaces(holder as unknown as ChildProcess, pid, nsenter);
  }

  get isOpen(): boolean {
    return this.holder.exitCode === null && this.holder.signalCode === null;
  }

  get proc(): string {
    return `/proc/${this.pid}/root/proc`;
  }

  /** Whether any program runs inside, however it has detached itself. */
  get isBusy(): boolean {
    const names = attempt(() => readdirSync(this.proc)) ?? [];
    return names.some((name) => Number(name) > 1);
  }

  /** For nsenter, before the program that is to run inside. */
  joining(...kinds: string[]): string[] {
    return ['-t', String(this.pid), '-U', ...kinds, '--preserve-credentials'];
  }

  listen(port: number, host = '127.0.0.1'): Promise<Server> {
    return this.#request({ listens: true, host, port });
  }

  connect(port: number, host: string): Promise<Socket> {
    return this.#request({ host, port });
  }

  close(): void {
    this.#bridge?.kill();
    this.holder.stdin?.destroy();
  }

  #request<Handle>(request: object): Promise<Handle> {
    const id = ++this.#lastId;
    const bridge = (this.#bridge ??= this.#startBridge());
    clearTimeout(this.#idle);
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ error }, handle) => {
        this.#waiting.delete(id);
        // The process holds 40 MB, and the sockets do not need it.
        if (this.#waiting.size === 0) this.#idle = setTimeout(() => this.#stopBridge(), BRIDGE_IDLE_MS).unref();
        if (handle) resolve(handle as Handle);
        else reject(new Error(error));
      });
      bridge.send({ id, ...request }, () => {});
    });
  }

  #startBridge(): ChildProcess {
    const bridge = loadExeca().execa(this.nsenter, [...this.joining('-n'), process.execPath, '-e', BRIDGE], {
      ...UNMANAGED,
      ...SYSTEM,
      detached: true,
      stdio: 'ignore',
      ipc: true,
      serialization: 'json',
    }) as unknown as ChildProcess;
    bridge.on('message', (reply: Reply, handle) => this.#waiting.get(reply.id)?.(reply, handle));
    bridge.on('exit', () => {
      if (this.#bridge !== bridge) return;
      this.#bridge = undefined;
      for (const [id, answer] of this.#waiting) answer({ id, error: "the sandbox's network cannot be joined" });
    });
    return bridge;
  }

  #stopBridge(): void {
    this.#bridge?.kill();
    this.#bridge = undefined;
  }
}
