import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { JSONRPCMessage, Transport } from '@modelcontextprotocol/client';
import type { Subprocess } from 'execa';
import type { RemoteDefinition, StdioDefinition } from '../config/mcp-definition.ts';
import { within } from '../core/abort.ts';
import { codeOf } from '../core/errors.ts';
import { exactJson, lineMarker } from '../core/integers.ts';
import type { InProcessServer } from '../core/options.ts';
import { MB } from '../core/size.ts';
import type { Fetch } from '../host/fetch.ts';
import { startProcess } from '../host/process.ts';
import { endTree } from '../host/process-tree.ts';
import { serverFetch } from './headers.ts';
import type { McpHost } from './host.ts';
import { OAuth } from './oauth.ts';

const MAX_MESSAGE_BYTES = 64 * MB;
const STDERR_TAIL = 1500;
/** How long a server has to leave by itself once its input is closed. */
const GOODBYE_MS = 200;

/** The package's own stdio transport ends only the process that it started, which leaves what `npx` runs behind. */
export class StdioTransport implements Transport {
  onclose?: Transport['onclose'];
  onmessage?: Transport['onmessage'];
  /** Why the server ended. */
  failure: string | undefined;
  readonly #child: Subprocess<{ stdio: 'pipe' }>;
  readonly #ended: Promise<unknown>;
  #closing: Promise<void> | undefined;

  static async open(
    { command, args, env, cwd: folder = '.' }: StdioDefinition,
    host: McpHost,
  ): Promise<StdioTransport> {
    const cwd = resolve(host.cwd, folder);
    if (!existsSync(cwd)) throw new Error(`Its folder ${cwd} does not exist.`);
    const { child } = await startProcess(command, args, { cwd, env: { ...host.childEnv, ...env } }).catch(
      (error: unknown) => {
        const hint = command.includes(' ') ? ' Its arguments go in "args".' : '';
        throw codeOf(error) === 'ENOENT' ? new Error(`The command ${command} was not found.${hint}`) : error;
      },
    );
    return new StdioTransport(child as Subprocess<{ stdio: 'pipe' }>);
  }

  private constructor(child: Subprocess<{ stdio: 'pipe' }>) {
    this.#child = child;
    // What it prints before `start` must wait there, and execa would let it flow away.
    child.stdout.pause();
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_TAIL);
    });
    child.stdin.on('error', () => {});
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.#ended = once(child, 'exit').then(async ([code, signal]) => {
      // Its last words may still be in the pipes, which a child of its own can hold open.
      await within(100, closed);
      const words = stderr.trim();
      this.failure ??= `It exited with ${signal ?? `code ${code}`}.${words.includes('\n') ? '\n' : ' '}${words}`.trim();
    });
    void this.#ended.then(() => this.close());
  }

  async start(): Promise<void> {
    const { ReadBuffer } = await import('./sdk.ts');
    if (this.#closing) throw new Error('The server has ended.');
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    const mark = lineMarker();
    this.#child.stdout.resume().on('data', (chunk: Buffer) => {
      try {
        buffer.append(mark(chunk));
      } catch {
        this.failure ??= 'It sent a message of more than 64 MiB.';
        return void this.close();
      }
      for (;;) {
        try {
          const message = buffer.readMessage();
          if (!message) return;
          this.onmessage?.(message);
        } catch {
          // A log line in JSON, which some servers print among their messages.
        }
      }
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child.stdin.write(`${exactJson(message)}\n`);
  }

  close(): Promise<void> {
    this.#closing ??= this.#end();
    return this.#closing;
  }

  async #end(): Promise<void> {
    const { stdin, stdout, stderr, pid } = this.#child;
    stdin.end();
    await within(GOODBYE_MS, this.#ended);
    this.onclose?.();
    if (pid) await endTree(pid);
    for (const stream of [stdin, stdout, stderr]) stream.destroy();
  }
}

export async function remoteTransport(name: string, definition: RemoteDefinition, host: McpHost): Promise<Transport> {
  const { type, url, headers } = definition;
  const authProvider = new OAuth(name, definition, host);
  const sdk = await import('./sdk.ts');
  const options = {
    fetch: markingIntegers(await serverFetch(name, definition, host, authProvider)),
    authProvider,
    requestInit: { headers },
  };
  if (type === 'http') return new sdk.StreamableHTTPClientTransport(url, options);
  const transport = new sdk.SSEClientTransport(url, options);
  // The session ends with its stream. Left alone, the stream would come back as a session that nobody has opened.
  transport.onerror = (error) => {
    if (error instanceof sdk.SseError) setImmediate(() => void transport.close());
  };
  return transport;
}

function markingIntegers(fetch: Fetch): Fetch {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status !== 200) return response;
    const mark = lineMarker();
    const marking = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, output) => output.enqueue(mark(chunk)),
      flush: (output) => output.enqueue(mark()),
    });
    return new Response(response.body?.pipeThrough(marking), { headers: [...response.headers] });
  };
}

export function inProcessTransport(server: InProcessServer): Transport {
  const transport: Transport = {
    start: async () => {},
    close: async () => transport.onclose?.(),
    async send(message) {
      const response = await server.exchange({ ...message });
      if (response) transport.onmessage?.(response as JSONRPCMessage);
    },
  };
  return transport;
}
