import { UsageError } from '../../core/errors.ts';
import { asPlainBlocks } from '../../core/text.ts';
import { openInBrowser } from '../../host/browser.ts';
import { describeServers } from '../../mcp/report.ts';
import type { Command, Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

/** One command for each prompt that a server offers. */
export function serverPrompts({ mcp, agent }: Runtime): Command[] {
  return mcp.prompts().map(({ name, description, argumentHint, origin, expand }) => ({
    name,
    description,
    argumentHint,
    expands: true,
    expansionType: 'mcp_prompt',
    async run({ args, signal }) {
      const blocks = asPlainBlocks(await expand(args, agent.workspace, signal));
      return { parts: blocks.map((block) => ({ section: 'conversation', origin, block })) };
    },
  }));
}

export function serverActions({ mcp }: Runtime): Offered {
  return ['', 'reconnect ', 'login ', 'logout '].flatMap((action) => mcp.status().map(({ name }) => action + name));
}

export async function showServers(invocation: Invocation): Promise<void> {
  const {
    runtime: { mcp, config },
    args,
    print,
  } = invocation;
  if (!args) return print(describeServers(config, mcp.status(), config.mcp.skipped));
  const [, action, name = args] = /^(reconnect|login|logout)\s+(.*)/.exec(args) ?? [];
  if (action === 'reconnect') await mcp.reconnect(name);
  if (action === 'login') await signIn(invocation, name);
  if (action === 'logout') await mcp.logout(name);
  const server = mcp.status().find((known) => known.name === name);
  if (!server) throw new UsageError(`There is no MCP server "${name}". /mcp lists them.`);
  const tools = name === args ? server.tools.map((tool) => `  ${tool.name}`) : [];
  print([describeServers(config, [server]), ...tools].join('\n'));
}

async function signIn(
  { runtime: { mcp, config, ask }, signal, inRepl, print }: Invocation,
  name: string,
): Promise<void> {
  if (!inRepl || !ask) throw new UsageError(`Sign in with: mini-agent mcp login ${name}`);
  const waiting = new AbortController();
  const question = {
    kind: 'choice' as const,
    title: `Waiting for the sign-in to ${name}`,
    body: 'If the browser is on another machine, paste the address that it ends at.',
    options: [{ value: '', label: 'Cancel' }],
    freeText: true,
  };
  const offer = async (paste: (address: string) => boolean): Promise<void> => {
    const [address] = (await ask(question, waiting.signal)) ?? [];
    if (!address) waiting.abort(new Error('It was cancelled.'));
    else if (!paste(address)) await offer(paste);
  };
  const show = (page: URL, paste: (address: string) => boolean): void => {
    openInBrowser(config.childEnv, page);
    print(`If no browser opens, go to:\n${page.href}`, 'verbatim');
    void offer(paste);
  };
  await mcp.login(name, { signal: AbortSignal.any([signal, waiting.signal]), show }).finally(() => waiting.abort());
}
