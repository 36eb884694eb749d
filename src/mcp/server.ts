import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type {
  Client,
  ElicitResult,
  Prompt,
  RequestOptions,
  StandardSchemaV1,
  Transport,
} from '@modelcontextprotocol/client';
import { type Definition, readDefinition } from '../config/mcp-definition.ts';
import { type McpServerEntry, variablesFor } from '../config/mcp-servers.ts';
import { unlessAborted, within } from '../core/abort.ts';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import type { InProcessServer } from '../core/options.ts';
import { millisecondsIn } from '../core/switches.ts';
import { VERSION } from '../core/version.ts';
import { explain, isLostSession, needsSignIn } from './explain.ts';
import type { McpHost } from './host.ts';
import { OAuth } from './oauth.ts';
import { inProcessTransport, remoteTransport, StdioTransport } from './transports.ts';

export type ServerState = 'pending' | 'connected' | 'failed' | 'needs-auth';

/** What a server may ask of the agent. */
export interface Services {
  /** The working folders. */
  roots(): readonly string[];
  elicit(question: { server: string; params: JsonObject; signal: AbortSignal }): Promise<ElicitResult>;
}

export function unattended({ cwd }: McpHost): Services {
  return { roots: () => [cwd], elicit: async () => ({ action: 'cancel' }) };
}

export interface Listener extends Services {
  changed(server: Server): void;
  warn(text: string): void;
}

const START_LIMIT_MS = 30_000;
const CALL_LIMIT_MS = 600_000;
const MAX_PAGES = 1000;
/** Keeps a server that announces changes without end from using a whole core. */
const RELIST_PAUSE_MS = 250;

const CAPABILITIES = { roots: { listChanged: true }, elicitation: { form: { applyDefaults: true }, url: {} } };

const UNCHECKED: StandardSchemaV1<unknown, JsonObject> = {
  '~standard': { version: 1, vendor: 'mini-agent', validate: (value) => ({ value: value as JsonObject }) },
};

/** One server's connection and what it offers. Its lists outlive a lost connection, which the next call renews. */
export class Server {
  readonly name: string;
  readonly origin: string;
  state: ServerState = 'pending';
  error: string | undefined;
  /** As listed, unchecked: one odd tool must not cost the others. */
  tools: JsonObject[] = [];
  prompts: Prompt[] = [];
  instructions = '';
  hasResources = false;

  private readonly host: McpHost;
  #connection: Promise<Client> | undefined;
  #transport: Transport | undefined;
  #callLimit: number | undefined;
  /** The signals of the requests that are open. */
  readonly #asking = new Set<{ signal: AbortSignal }>();
  #relisting: Promise<void> = Promise.resolve();
  #relistWaits = false;
  #listedAt = 0;
  #closed = false;

  constructor(
    readonly source: McpServerEntry | InProcessServer,
    host: McpHost,
    private readonly listener: Listener,
  ) {
    this.host = 'secrets' in source ? { ...host, childEnv: { ...host.childEnv, ...source.secrets } } : host;
    this.name = source.name;
    this.origin = 'origin' in source ? source.origin : 'the calling program';
  }

  /** Never rejects: a failure shows in `state` and as a warning. */
  async start(): Promise<void> {
    await this.#connected().catch(() => {
      if (!this.#closed) this.#warnOfError('is not available');
    });
  }

  async restart(quietly = false): Promise<void> {
    await this.#connection?.catch(() => {});
    await this.#disconnect();
    await (quietly ? this.#connected().catch(() => {}) : this.start());
  }

  oauth(): OAuth {
    const definition = 'exchange' in this.source ? undefined : this.#read(this.source);
    if (definition && definition.type !== 'stdio') return new OAuth(this.name, definition, this.host);
    throw new UsageError(`${this.name} has no URL, so there is nothing to sign in to.`);
  }

  rootsChanged(): void {
    void this.#connection?.then((client) => client.sendRootsListChanged()).catch(() => {});
  }

  close(): Promise<void> {
    this.#closed = true;
    return this.#disconnect();
  }

  /** Sends one request, under the server's time limit. */
  async ask<Result>(
    signal: AbortSignal,
    send: (client: Client, options: RequestOptions) => Promise<Result>,
    mayRepeat = true,
  ): Promise<Result> {
    const timeout = millisecondsIn(this.#callLimit ?? this.host.env.MCP_TOOL_TIMEOUT) ?? CALL_LIMIT_MS;
    const connection = this.#connected();
    const transport = this.#transport;
    const open = { signal };
    this.#asking.add(open);
    try {
      const request = connection.then((client) => send(client, { signal, timeout, resetTimeoutOnProgress: true }));
      const result = await unlessAborted(request, signal);
      // A call that changes the list should find it changed at the next step.
      await within(1000, this.#relisting);
      return result;
    } catch (error) {
      // The server has forgotten the session, so it did not act on the request.
      if (mayRepeat && transport?.sessionId && isLostSession(error)) {
        if (this.#connection === connection) void this.#disconnect();
        return this.ask(signal, send, false);
      }
      if (needsSignIn(error)) this.#settle('needs-auth', this.#signInAdvice);
      // A sign-in made elsewhere in the meantime is found by the next call.
      if (this.state === 'needs-auth') void this.#disconnect();
      throw new Error(
        `MCP server ${this.name}: ${needsSignIn(error) ? this.#signInAdvice : explain(error, transport)}`,
      );
    } finally {
      this.#asking.delete(open);
    }
  }

  /** Every page of a list. */
  async list(client: Client, method: string, key: string, options?: RequestOptions): Promise<JsonObject[]> {
    const pages: JsonObject[][] = [];
    const cursors = new Set<unknown>();
    let cursor: unknown;
    do {
      cursors.add(cursor);
      const page = await client.request({ method, params: cursor ? { cursor } : {} }, UNCHECKED, options);
      pages.push([page[key]].flat().filter(isObject));
      cursor = page.nextCursor;
    } while (cursor && !cursors.has(cursor) && pages.length < MAX_PAGES);
    return pages.flat();
  }

  get #signInAdvice(): string {
    const command = this.host.options.audience === 'repl' ? '/mcp' : 'mini-agent mcp';
    return `It asks for a sign-in: run \`${command} login ${this.name}\`, or put a valid token in its "headers".`;
  }

  #connected(): Promise<Client> {
    this.#connection ??= this.#connect();
    return this.#connection;
  }

  async #connect(): Promise<Client> {
    const limit = millisecondsIn(this.host.env.MCP_TIMEOUT) ?? START_LIMIT_MS;
    const deadline = AbortSignal.timeout(limit);
    this.state = 'pending';
    try {
      const client = await unlessAborted(this.#handshake({ signal: deadline, timeout: limit }), deadline);
      const transport = this.#transport;
      client.onclose = () => this.#lost(transport);
      this.#settle('connected', undefined);
      return client;
    } catch (error) {
      const late = `It did not answer within ${limit / 1000} s. MCP_TIMEOUT sets that limit, in milliseconds.`;
      const cause = deadline.aborted ? late : needsSignIn(error) ? this.#signInAdvice : explain(error, this.#transport);
      void this.#disconnect();
      this.#settle(needsSignIn(error) ? 'needs-auth' : 'failed', cause);
      throw new Error(cause);
    }
  }

  async #handshake(options: RequestOptions): Promise<Client> {
    const opening = this.#open();
    const [{ transport, probes }, { Client }] = await Promise.all([opening, import('./sdk.ts')]);
    if (this.#closed) throw new Error('The agent is closing.');
    const onList = { autoRefresh: false, debounceMs: 0, onChanged: () => this.#relist(client) };
    const client: Client = new Client(
      { name: 'mini-agent', version: VERSION },
      {
        logger: {},
        capabilities: CAPABILITIES,
        listChanged: { tools: onList, prompts: onList },
        versionNegotiation: { mode: probes ? 'auto' : 'legacy' },
      },
    );
    this.#serve(client);
    await client.connect(transport, options);
    this.instructions = client.getInstructions() ?? '';
    this.hasResources = Boolean(client.getServerCapabilities()?.resources);
    await this.#readLists(client, options);
    return client;
  }

  #serve(client: Client): void {
    client.setRequestHandler('roots/list', () => ({
      roots: this.listener.roots().map((folder) => ({ uri: pathToFileURL(folder).href })),
    }));
    client.setRequestHandler('elicitation/create', ({ params }, { mcpReq }) => {
      // An interrupt ends the question with the call that led to it.
      const signal = AbortSignal.any([mcpReq.signal, ...[...this.#asking].map((open) => open.signal)]);
      return this.listener.elicit({ server: this.name, params, signal });
    });
  }

  #read(source: McpServerEntry): Definition {
    const { host } = this;
    return readDefinition(source, variablesFor(source, host), (name) => {
      const why = name in host.env ? 'is kept from servers (see passCredentialToChildren)' : 'is not set';
      this.listener.warn(`MCP server ${this.name}: ${name} ${why}, so \${${name}} stays as written.`);
    });
  }

  /** Only streamable HTTP is probed for a newer protocol: some stdio servers exit at a request they do not know. */
  async #open(): Promise<{ transport: Transport; probes: boolean }> {
    const { source, host } = this;
    if ('exchange' in source) return { transport: (this.#transport = inProcessTransport(source)), probes: false };
    const definition = this.#read(source);
    this.#callLimit = definition.timeout;
    this.#transport = await (definition.type === 'stdio'
      ? StdioTransport.open(definition, host)
      : remoteTransport(this.name, definition, host));
    return { transport: this.#transport, probes: definition.type === 'http' };
  }

  async #readLists(client: Client, options?: RequestOptions): Promise<void> {
    const offers = client.getServerCapabilities();
    const [tools, prompts] = await Promise.all([
      offers?.tools ? this.list(client, 'tools/list', 'tools', options) : [],
      offers?.prompts &&
        client.listPrompts(undefined, options).catch((error: unknown) => {
          if (!this.#closed) this.listener.warn(`MCP server ${this.name} did not list its prompts. ${explain(error)}`);
        }),
    ]);
    this.tools = tools;
    this.prompts = prompts ? prompts.prompts : [];
  }

  #relist(client: Client): void {
    if (this.#relistWaits) return;
    this.#relistWaits = true;
    this.#relisting = this.#relisting
      .then(async () => {
        await this.#connection;
        await sleep(Math.max(0, this.#listedAt + RELIST_PAUSE_MS - Date.now()));
        this.#relistWaits = false;
        this.#listedAt = Date.now();
        await this.#readLists(client);
        this.listener.changed(this);
      })
      .catch(() => {
        // The last lists stay.
        this.#relistWaits = false;
      });
  }

  #lost(transport: Transport | undefined): void {
    if (transport !== this.#transport) return;
    this.#transport = this.#connection = undefined;
    this.#settle('failed', explain('The connection closed.', transport));
    this.#warnOfError('went away, and its next call starts it again');
  }

  /** A crash comes with a stack trace, which a person can ask for and a script cannot. */
  #warnOfError(what: string): void {
    const error =
      this.host.options.audience === 'repl' ? this.error?.replace(/\n.*/s, ' /mcp has its output.') : this.error;
    this.listener.warn(`MCP server ${this.name} ${what}. ${error}`);
  }

  #settle(state: ServerState, error: string | undefined): void {
    this.state = state;
    this.error = error;
    this.listener.changed(this);
  }

  async #disconnect(): Promise<void> {
    const transport: (Transport & { terminateSession?(): Promise<void> }) | undefined = this.#transport;
    this.#transport = this.#connection = undefined;
    await within(500, transport?.terminateSession?.()).catch(() => {});
    await transport?.close().catch(() => {});
  }
}
