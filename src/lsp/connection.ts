import { basename, resolve } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { pathToFileURL } from 'node:url';
import { createMessageConnection, type MessageConnection } from 'vscode-jsonrpc/node';
import { valueAt } from '../core/blocks.ts';
import { singleSpaced } from '../core/text.ts';
import { startProcess } from '../host/process.ts';
import { endTree } from '../host/process-tree.ts';
import type { Confiner, Definition } from './hub.ts';

export interface Connection {
  rpc: MessageConnection;
  /** Rejects, with the cause, once the process has ended. */
  ended: Promise<never>;
  /** Does the handshake. */
  initialize(): Promise<void>;
  /** Diagnostics must be asked for. A server may say so late. */
  pulls: boolean;
  stop(): Promise<void>;
}

const CAPABILITIES = {
  workspace: { configuration: true, workspaceFolders: true },
  textDocument: {
    synchronization: { didSave: true },
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
    hover: { contentFormat: ['plaintext', 'markdown'] },
    callHierarchy: {},
  },
};

/** Starts a server's process, and answers what it asks of its client. */
export async function connect(
  definition: Definition,
  cwd: string,
  env: Record<string, string>,
  confine?: Confiner,
): Promise<Connection> {
  const { command = '', args = [], settings, initializationOptions, workspaceFolder = '.' } = definition;
  const root = resolve(cwd, workspaceFolder);
  const plain = { file: command, args, cwd: root, env: { ...env, ...definition.env } };
  const launch = (await confine?.(plain)) ?? plain;
  const { child, leader } = await startProcess(launch.file, launch.args, launch);
  const input = (child.stdin as Writable).on('error', () => {});
  const rpc = createMessageConnection(child.stdout as Readable, input);
  let stderr = '';
  child.stderr?.on('data', (chunk: Buffer) => {
    stderr = (stderr + chunk.toString()).slice(-300);
  });
  const ended = new Promise<never>((_resolve, reject) => {
    child.on('exit', (code, signal) => {
      reject(new Error(singleSpaced(`it ended with ${signal ?? `code ${code}`}. ${stderr}`)));
      rpc.dispose();
    });
  });
  const workspaceFolders = [{ uri: pathToFileURL(root).href, name: basename(root) }];
  const connection: Connection = {
    rpc,
    ended,
    pulls: false,
    async initialize() {
      const { capabilities } = await rpc.sendRequest<{ capabilities: { diagnosticProvider?: unknown } }>('initialize', {
        // A server ends when it cannot see that process.
        processId: confine ? null : process.pid,
        rootUri: workspaceFolders[0]?.uri,
        workspaceFolders,
        capabilities: CAPABILITIES,
        initializationOptions,
      });
      connection.pulls ||= Boolean(capabilities.diagnosticProvider);
      await rpc.sendNotification('initialized', {});
      await rpc.sendNotification('workspace/didChangeConfiguration', { settings: settings ?? {} });
    },
    stop: () => endTree(leader),
  };
  rpc.onRequest('workspace/configuration', ({ items }: { items: { section?: string }[] }) =>
    items.map(({ section }) => (section ? valueAt(settings, section) : settings) ?? null),
  );
  rpc.onRequest('workspace/workspaceFolders', () => workspaceFolders);
  rpc.onRequest('workspace/applyEdit', () => ({ applied: false }));
  rpc.onRequest('client/registerCapability', ({ registrations }: { registrations: { method: string }[] }) => {
    connection.pulls ||= registrations.some(({ method }) => method === 'textDocument/diagnostic');
  });
  // Some servers stop when a request of theirs, such as one to show progress, is refused.
  rpc.onRequest(() => null);
  rpc.listen();
  return connection;
}
