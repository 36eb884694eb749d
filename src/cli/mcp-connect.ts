import { type Config } from '../config/config.ts';
import type { McpServerEntry } from '../config/mcp-servers.ts';
import { describeProgram } from '../config/secrets.ts';
import { isObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { printable } from '../core/text.ts';
import { openInBrowser } from '../host/browser.ts';
import { createMcpHub, type McpHub } from '../mcp/hub.ts';
import { describeServers } from '../mcp/report.ts';
import { Server, unattended } from '../mcp/server.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { typedLines } from './confirm.ts';
import { plainConfig } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

// The `mcp` subcommands that work on a server, not on its entry.

function entryNamed({ mcp }: Config, name: string): McpServerEntry {
  const entry = mcp.servers.find((server) => server.name === name);
  if (entry) return entry;
  const reason = mcp.skipped.find((server) => server.name === name)?.reason;
  throw new UsageError(reason ?? `There is no server "${name}". \`mini-agent mcp list\` shows them.`);
}

async function connect(
  config: Config,
  servers: McpServerEntry[],
  lifetime: Lifetime,
  notices: string[] = [],
): Promise<McpHub> {
  const hub = createMcpHub((event) => event.type === 'notice' && notices.push(event.text));
  hub.update(config, servers);
  lifetime.atEnd(() => hub.close());
  await hub.settled();
  return hub;
}

/** Returns the exit code. */
function report(config: Config, hub: McpHub, skipped?: Config['mcp']['skipped']): number {
  writeOut(`${printable(describeServers(config, hub.status(), skipped))}\n`);
  return hub.status().every(({ status }) => status === 'connected') ? 0 : 1;
}

export async function list(lifetime: Lifetime): Promise<number> {
  const config = plainConfig();
  const notices: string[] = [];
  const hub = await connect(config, config.mcp.servers, lifetime, notices);
  const code = report(config, hub, config.mcp.skipped);
  for (const notice of notices)
    if (!hub.status().some(({ error }) => error && notice.endsWith(error))) writeError(notice);
  return code;
}

export async function get(name: string, lifetime: Lifetime): Promise<number> {
  const config = plainConfig();
  const entry = entryNamed(config, name);
  const hub = await connect(config, [entry], lifetime);
  const code = report(config, hub);
  const tools = hub.status().flatMap((server) => server.tools.map((tool) => tool.name));
  // Any variable may hold a secret, whatever its name.
  const { env, ...rest } = entry.definition;
  const shown = isObject(env) ? { ...rest, env: Object.keys(env) } : rest;
  const lines = [`scope: ${entry.scope}`, `entry: ${describeProgram(shown)}`, ...tools];
  writeOut(printable(lines.map((line) => `  ${line}\n`).join('')));
  return code;
}

export async function login(name: string, browser: boolean, lifetime: Lifetime): Promise<number> {
  const config = plainConfig();
  const hub = await connect(config, [entryNamed(config, name)], lifetime);
  await hub.login(name, {
    signal: new AbortController().signal,
    show(page, paste) {
      if (browser) openInBrowser(config.childEnv, page);
      writeOut(`Sign in at:\n${page.href}\nIf the browser is on another machine, paste the address that it ends at.\n`);
      typedLines().on('line', (line) => {
        if (line.trim() && !paste(line)) writeError('That is not the address. It starts with http://localhost.');
      });
    },
  });
  return report(config, hub);
}

export async function logout(name: string): Promise<void> {
  const config = plainConfig();
  const had = await new Server(entryNamed(config, name), config, { ...unattended(config), changed() {}, warn() {} })
    .oauth()
    .signOut();
  writeOut(had ? `Signed out of ${name}.\n` : `You were not signed in to ${name}.\n`);
}
