import { Option } from 'commander';
import { insteadOf } from '../app/missing.ts';
import { jsonFlag, readJsonFile, updateJsonFile } from '../config/json-file.ts';
import { readDefinition } from '../config/mcp-definition.ts';
import { mcpFileFor, serverTableOf } from '../config/mcp-servers.ts';
import type { Source } from '../config/settings.ts';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { attempt, UsageError } from '../core/errors.ts';
import { Credentials } from '../mcp/credentials.ts';
import { writeOut } from '../print/streams.ts';
import { commandLine, plainConfig, repeated } from './flags.ts';
import type { Lifetime } from './lifetime.ts';
import { get, list, login, logout } from './mcp-connect.ts';

interface AddFlags {
  scope: Source;
  transport?: string;
  env?: string[];
  header?: string[];
  clientId?: string;
  clientSecret?: true;
  callbackPort?: string;
}

const SCOPES: Source[] = ['local', 'project', 'user'];
const EXAMPLES = `
Examples:
  mini-agent mcp add files -e DEBUG=1 -- npx -y some-server --its-flag
  mini-agent mcp add docs https://example.com/mcp -H 'Authorization: Bearer \${DOCS_TOKEN}'`;

export async function runMcp(args: string[], lifetime: Lifetime): Promise<number> {
  const advice = insteadOf('mcp subcommand', args[0] ?? '');
  if (advice) throw new UsageError(`Claude Code's \`mcp ${args[0]}\` is not supported. ${advice}`);
  const scope = (text: string): Option => new Option('-s, --scope <scope>', text).choices(SCOPES);
  const command = commandLine('mini-agent mcp', 'Add, list, sign in to and remove MCP servers.');
  const addedScope = (): Option =>
    scope('local: you, here; project: .mcp.json; user: you, everywhere').default('local');
  const secret = ['--client-secret', 'keep $MCP_CLIENT_SECRET as the OAuth secret, for you alone'] as const;
  let code = 0;
  command
    .command('add')
    .description('add a server')
    .argument('<name>')
    .argument('<command or url>')
    .argument('[arguments...]', 'put -- before a command that has flags')
    .addOption(addedScope())
    .addOption(new Option('-t, --transport <type>', 'http for a URL, else stdio').choices(['stdio', 'http', 'sse']))
    .option('-e, --env <NAME=value>', "a variable for the server's process; repeatable", repeated)
    .option('-H, --header <Name: value>', 'an HTTP header; repeatable', repeated)
    .option('--client-id <id>', 'an OAuth client that you have registered')
    .option(...secret)
    .option('--callback-port <port>', "the port in that client's http://localhost:<port>/callback")
    .addHelpText('after', EXAMPLES)
    .showHelpAfterError(EXAMPLES)
    .action((name: string, target: string, rest: string[], flags: AddFlags) =>
      add(name, definitionFrom(target, rest, flags), flags),
    );
  command
    .command('add-json')
    .description('add a server from its entry')
    .argument('<name>')
    .argument('<json>')
    .addOption(addedScope())
    .option(...secret)
    .action((name: string, json: string, flags: AddFlags) => add(name, jsonFlag('add-json', json, '.').read(), flags));
  command
    .command('get')
    .description("show a server's entry and state")
    .argument('<name>')
    .action(async (name: string) => {
      code = await get(name, lifetime);
    });
  command
    .command('login')
    .description('sign in to a server with OAuth')
    .argument('<name>')
    .option('--no-browser', 'only print the address')
    .action(async (name: string, { browser }: { browser: boolean }) => {
      code = await login(name, browser, lifetime);
    });
  command.command('logout').description("forget a server's tokens").argument('<name>').action(logout);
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

async function add(name: string, definition: JsonObject, flags: AddFlags): Promise<void> {
  if (!/^[a-z\d][\w-]*$/i.test(name))
    throw new UsageError(`"${name}" cannot name a server. Use letters, digits, - and _.`);
  // A variable may well be set only later, so what holds one is checked when the server starts.
  if (!String(definition.url).includes('${')) readDefinition({ definition, origin: 'this command' }, {});
  const secret = flags.clientSecret && process.env.MCP_CLIENT_SECRET;
  if (flags.clientSecret && !(secret && isObject(definition.oauth))) {
    throw new UsageError('--client-secret needs a client id, and the secret in the variable MCP_CLIENT_SECRET.');
  }
  const path = mcpFileFor(plainConfig(), flags.scope);
  await updateJsonFile(path, [...serverTableOf(readJsonFile(path)).keys, name], (current) => {
    if (current === undefined) return definition;
    throw new UsageError(
      `${path} already has ${name}. First run: mini-agent mcp remove ${name} --scope ${flags.scope}`,
    );
  });
  if (secret) await credentialsOf(name, definition)?.save({ secret });
  if (flags.scope === 'project') {
    // The user has just written this entry, so it needs no second look. The file's other entries still do.
    const config = plainConfig();
    const own = config.trust.withheld.filter(
      (item) => item.origin === path && item.description.startsWith(`MCP server ${name}:`),
    );
    await config.trust.save(own);
  }
  writeOut(`Added ${name} to ${path}\n`);
}

function credentialsOf(name: string, definition: JsonObject): Credentials | undefined {
  const { stateDir, childEnv } = plainConfig();
  const read = attempt(() => readDefinition({ definition, origin: '' }, childEnv));
  return read && read.type !== 'stdio' ? new Credentials(stateDir, name, read.url) : undefined;
}

function definitionFrom(target: string, args: string[], flags: AddFlags): JsonObject {
  const { transport, env, header } = flags;
  const oauth = oauthFrom(flags);
  const type = transport ?? (/^https?:\/\//i.test(target) ? 'http' : 'stdio');
  if (type === 'stdio') {
    if (header || oauth)
      throw new UsageError('--header and the OAuth flags are for a server with a URL. A command takes --env.');
    return { type, command: target, args, ...(env && { env: pairs(env, '=', '--env takes NAME=value.') }) };
  }
  if (env || args.length > 0) throw new UsageError('A server with a URL takes --header, but no --env or arguments.');
  return { type, url: target, oauth, ...(header && { headers: pairs(header, ':', '--header takes "Name: value".') }) };
}

function oauthFrom({ clientId, callbackPort: port }: AddFlags): JsonObject | undefined {
  if (!port) return clientId ? { clientId } : undefined;
  if (!/^\d+$/.test(port) || Number(port) >= 2 ** 16) throw new UsageError('--callback-port takes a port number.');
  return { clientId, callbackPort: Number(port) };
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

async function remove(name: string, flags: { scope?: Source }): Promise<void> {
  const config = plainConfig();
  const [scope, other] = (flags.scope ? [flags.scope] : SCOPES).filter((candidate) =>
    Object.hasOwn(serverTableOf(readJsonFile(mcpFileFor(config, candidate))).servers, name),
  );
  if (!scope)
    throw new UsageError(`There is no server "${name}" to remove. \`mini-agent mcp list\` shows each one's file.`);
  if (other) throw new UsageError(`${name} is in the ${scope} and the ${other} scope. Choose one with --scope.`);
  const path = mcpFileFor(config, scope);
  let removed: Credentials | undefined;
  await updateJsonFile(path, [...serverTableOf(readJsonFile(path)).keys, name], (entry) => {
    removed = credentialsOf(name, entry as JsonObject);
  });
  await removed?.forget();
  writeOut(`Removed ${name} from ${path}\n`);
}
