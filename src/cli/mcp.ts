import { Option } from 'commander';
import { type Config, loadConfig } from '../config/config.ts';
import { readJsonFile, updateJsonFile } from '../config/json-file.ts';
import { mcpFileFor } from '../config/mcp-servers.ts';
import type { Source } from '../config/settings.ts';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { printable } from '../core/text.ts';
import { readDefinition } from '../mcp/definition.ts';
import { createMcpHub } from '../mcp/hub.ts';
import { describeServers } from '../mcp/report.ts';
import { writeError, writeOut } from '../print/streams.ts';
import { commandLine, repeated } from './flags.ts';
import type { Lifetime } from './lifetime.ts';

interface AddFlags {
  scope: Source;
  transport?: string;
  env?: string[];
  header?: string[];
}

const SCOPES: Source[] = ['local', 'project', 'user'];
const EXAMPLES = `
Examples:
  mini-agent mcp add files -e DEBUG=1 -- npx -y some-server --its-flag
  mini-agent mcp add docs https://example.com/mcp -H 'Authorization: Bearer \${DOCS_TOKEN}'`;

export async function runMcp(args: string[], lifetime: Lifetime): Promise<number> {
  const scope = (text: string): Option => new Option('-s, --scope <scope>', text).choices(SCOPES);
  const command = commandLine('mini-agent mcp', 'Add, list and remove MCP servers.');
  let code = 0;
  command
    .command('add')
    .description('add a server')
    .argument('<name>')
    .argument('<command or url>')
    .argument('[arguments...]', 'put -- before a command that has flags')
    .addOption(scope('local: you, here; project: .mcp.json; user: you, everywhere').default('local'))
    .addOption(new Option('-t, --transport <type>', 'http for a URL, else stdio').choices(['stdio', 'http', 'sse']))
    .option('-e, --env <NAME=value>', "a variable for the server's process; repeatable", repeated)
    .option('-H, --header <Name: value>', 'an HTTP header; repeatable', repeated)
    .addHelpText('after', EXAMPLES)
    .showHelpAfterError(EXAMPLES)
    .action(add);
  command
    .command('list')
    .description('connect to each server and show its state; exits with 1 if one fails')
    .action(async () => {
      code = await list(lifetime);
    });
  command
    .command('remove')
    .description('remove a server')
    .argument('<name>')
    .addOption(scope('where it is'))
    .action(remove);
  await command.parseAsync(args, { from: 'user' });
  return code;
}

function currentConfig(): Config {
  return loadConfig({ cwd: process.cwd(), env: process.env, audience: 'none' });
}

async function add(name: string, target: string, args: string[], flags: AddFlags): Promise<void> {
  if (!/^[a-z\d][\w-]*$/i.test(name))
    throw new UsageError(`"${name}" cannot name a server. Use letters, digits, - and _.`);
  const definition = definitionFrom(target, args, flags);
  // A variable may well be set only later, so what holds one is checked when the server starts.
  if (!target.includes('${')) readDefinition({ definition, origin: 'this command' }, {}, () => {});
  const path = mcpFileFor(currentConfig(), flags.scope);
  await updateJsonFile(path, [...tableIn(path).keys, name], (current) => {
    if (current === undefined) return definition;
    throw new UsageError(
      `${path} already has ${name}. First run: mini-agent mcp remove ${name} --scope ${flags.scope}`,
    );
  });
  if (flags.scope === 'project') {
    // The user has just written this entry, so it needs no second look. The file's other entries still do.
    const config = currentConfig();
    const own = config.trust.withheld.filter(
      (item) => item.origin === path && item.description.startsWith(`MCP server ${name}:`),
    );
    await config.trust.save(own);
  }
  writeOut(`Added ${name} to ${path}\n`);
}

function definitionFrom(target: string, args: string[], { transport, env, header }: AddFlags): JsonObject {
  const type = transport ?? (/^https?:\/\//i.test(target) ? 'http' : 'stdio');
  if (type === 'stdio') {
    if (header) throw new UsageError('--header is for a server with a URL. A command takes --env.');
    return { type, command: target, args, ...(env && { env: pairs(env, '=', '--env takes NAME=value.') }) };
  }
  if (env || args.length > 0) throw new UsageError('A server with a URL takes --header, but no --env or arguments.');
  return { type, url: target, ...(header && { headers: pairs(header, ':', '--header takes "Name: value".') }) };
}

function pairs(texts: string[], separator: '=' | ':', advice: string): JsonObject {
  return Object.fromEntries(
    texts.map((text) => {
      const at = text.indexOf(separator);
      if (at < 1) throw new UsageError(advice);
      const value = text.slice(at + 1);
      return [text.slice(0, at).trim(), separator === ':' ? value.trim() : value];
    }),
  );
}

/** A file may hold its servers with no wrapper, and adding one beside them would hide them. */
function tableIn(path: string): { keys: string[]; names: string[] } {
  const json = readJsonFile(path) ?? {};
  const key = ['mcpServers', 'servers'].find((wrapper) => isObject(json[wrapper]));
  if (key) return { keys: [key], names: Object.keys(json[key] as JsonObject) };
  return { keys: Object.values(json).some(isObject) ? [] : ['mcpServers'], names: Object.keys(json) };
}

async function list(lifetime: Lifetime): Promise<number> {
  const config = currentConfig();
  const { servers, skipped } = config.mcp;
  const notices: string[] = [];
  const hub = createMcpHub((event) => event.type === 'notice' && notices.push(event.text));
  hub.update(config, servers);
  lifetime.atEnd(() => hub.close());
  await hub.settled();
  const states = hub.status();
  writeOut(`${printable(describeServers(config, states, skipped))}\n`);
  for (const notice of notices) if (!states.some(({ error }) => error && notice.endsWith(error))) writeError(notice);
  return states.every(({ status }) => status === 'connected') ? 0 : 1;
}

async function remove(name: string, flags: { scope?: Source }): Promise<void> {
  const config = currentConfig();
  const [scope, other] = (flags.scope ? [flags.scope] : SCOPES).filter((candidate) =>
    tableIn(mcpFileFor(config, candidate)).names.includes(name),
  );
  if (!scope)
    throw new UsageError(`There is no server "${name}" to remove. \`mini-agent mcp list\` shows each one's file.`);
  if (other) throw new UsageError(`${name} is in the ${scope} and the ${other} scope. Choose one with --scope.`);
  const path = mcpFileFor(config, scope);
  await updateJsonFile(path, [...tableIn(path).keys, name], () => undefined);
  writeOut(`Removed ${name} from ${path}\n`);
}
