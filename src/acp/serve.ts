import { isAbsolute } from 'node:path';
import { Readable, Writable } from 'node:stream';
import {
  type AgentContext,
  agent,
  type InitializeResponse,
  type McpServer,
  methods,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type ResumeSessionRequest,
  type SessionInfo,
} from '@agentclientprotocol/sdk';
import type { App } from '../app/handle.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { MB } from '../core/size.ts';
import { VERSION } from '../core/version.ts';
import { isDirectory } from '../host/files.ts';
import type { Form } from './questions.ts';
import { Session } from './session.ts';

/** What the command line provides. */
interface Conversations {
  open(
    wanted: Pick<Options, 'cwd' | 'answerElicitation'> & { resume?: string; addDir: string[]; mcpConfig: string[] },
  ): Promise<App>;
  /** Newest first. Without `cwd`, those of every folder. */
  list(cwd: string | undefined, start: number, count: number): { sessions: SessionInfo[]; total: number };
}

const PAGE_SIZE = 100;
const MAX_MESSAGE_BYTES = 256 * MB;

const ABOUT: InitializeResponse = {
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: 'mini-agent', version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true, sse: true },
    sessionCapabilities: { list: {}, resume: {}, close: {}, additionalDirectories: {} },
  },
  authMethods: [],
};

/** Serves the Agent Client Protocol on stdio, until the editor closes its end. */
export function serve(conversations: Conversations): { closed: Promise<void>; close(): Promise<unknown> } {
  const sessions = new Map<string, Session>();
  let showsForms = false;

  function find(id: string): Session {
    const session = sessions.get(id);
    if (!session) throw new UsageError(`No session ${id} is open. Start one with session/new or session/load.`);
    return session;
  }

  async function open(
    params: Omit<ResumeSessionRequest, 'sessionId'>,
    client: AgentContext,
    resume?: string,
  ): Promise<Session> {
    const { cwd, mcpServers = [], additionalDirectories: addDir = [] } = params;
    if (!isAbsolute(cwd) || !isDirectory(cwd))
      throw new UsageError(`cwd must be the absolute path of a folder, not "${cwd}".`);
    const mcpConfig = [JSON.stringify({ mcpServers: Object.fromEntries(mcpServers.map(serverEntry)) })];
    let session = sessions.get(resume ?? '');
    const answerElicitation: Options['answerElicitation'] = async (asked, signal) => {
      const message = `The MCP server ${String(asked.mcp_server_name)} asks: ${String(asked.message)}`;
      return asked.url
        ? undefined
        : session?.fillIn({ message, requestedSchema: asked.requested_schema } as Form, signal);
    };
    session ??= new Session(
      await conversations.open({ cwd, resume, addDir, mcpConfig, answerElicitation }),
      client,
      showsForms,
    );
    sessions.set(resume ?? session.id, session);
    return session;
  }

  const { session: method } = methods.agent;
  const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin) as ReadableStream, {
    maxMessageBytes: MAX_MESSAGE_BYTES,
  });
  const { closed } = agent({ name: 'mini-agent' })
    .onRequest(methods.agent.initialize, ({ params }) => {
      showsForms = Boolean(params.clientCapabilities?.elicitation?.form);
      return ABOUT;
    })
    .onRequest(method.new, ({ params, client }) =>
      answer(async () => {
        const session = await open(params, client);
        return { sessionId: session.id, ...introduce(session) };
      }),
    )
    .onRequest(method.load, ({ params, client }) =>
      answer(async () => {
        const session = await open(params, client, params.sessionId);
        session.replay();
        return introduce(session);
      }),
    )
    .onRequest(method.resume, ({ params, client }) =>
      answer(async () => introduce(await open(params, client, params.sessionId))),
    )
    .onRequest(method.list, ({ params: { cwd, cursor } }) =>
      answer(() => {
        if (cursor && !/^\d+$/.test(cursor)) throw new UsageError('Give the cursor of the last page, or none.');
        const start = Number(cursor ?? 0);
        const { sessions, total } = conversations.list(cwd ?? undefined, start, PAGE_SIZE);
        return { sessions, nextCursor: start + PAGE_SIZE < total ? String(start + PAGE_SIZE) : undefined };
      }),
    )
    .onRequest(method.prompt, ({ params }) =>
      answer(async () => ({ stopReason: await find(params.sessionId).prompt(params.prompt) })),
    )
    .onRequest(method.setMode, ({ params }) => answer(() => find(params.sessionId).choose('mode', params.modeId)))
    .onRequest(method.setConfigOption, ({ params }) =>
      answer(async () => {
        const session = find(params.sessionId);
        await session.choose(params.configId, String(params.value));
        return { configOptions: session.configOptions };
      }),
    )
    .onRequest(method.close, ({ params }) =>
      answer(() => {
        const session = find(params.sessionId);
        sessions.delete(params.sessionId);
        return session.close();
      }),
    )
    .onNotification(method.cancel, ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(stream);
  return { closed, close: () => Promise.allSettled([...sessions.values()].map((session) => session.close())) };
}

function introduce(session: Session): Pick<Session, 'modes' | 'configOptions'> {
  setImmediate(() => session.follow());
  return { modes: session.modes, configOptions: session.configOptions };
}

/** Editors show an error's message, where the library would put only "Internal error". */
async function answer<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    throw new RequestError(error instanceof UsageError ? -32602 : -32603, messageOf(error));
  }
}

function serverEntry(server: McpServer): [string, object] {
  const table = (pairs: { name: string; value: string }[]): object =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  if ('url' in server) return [server.name, { type: server.type, url: server.url, headers: table(server.headers) }];
  return [server.name, { command: server.command, args: server.args, env: table(server.env) }];
}
