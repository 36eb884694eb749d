import { text as readAll } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { type Config, loadConfig } from '../config/config.ts';
import { fixedCredential, LOGIN_SOURCE, loginFile, loginName, readLogins, storeLogin } from '../config/credentials.ts';
import { shortPath } from '../config/places.ts';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { writeOut } from '../print/streams.ts';
import { typedLines } from './confirm.ts';
import { commandLine, plainOptions, withEndpointFlags } from './flags.ts';

export async function runLogin(args: string[]): Promise<number> {
  const config = configFor(
    'login',
    'Store a key for one provider and address. Type it at the prompt, or pipe it in.',
    args,
  );
  const key = isatty(0) ? await askForKey(config) : await readAll(process.stdin);
  if (key === undefined) return 130;
  await saveKey(config, key);
  const source = loadConfig(config.options).connection.credential?.source;
  if (source && source !== LOGIN_SOURCE) writeOut(`${source} is used first for as long as it is set.\n`);
  return 0;
}

export async function runLogout(args: string[]): Promise<number> {
  const { stateDir, connection } = configFor('logout', 'Remove the key that login has stored.', args);
  const name = loginName(connection);
  const stored = Object.keys(readLogins(stateDir));
  if (stored.includes(name)) await storeLogin(stateDir, name);
  writeOut(
    stored.includes(name)
      ? `Removed the key for ${connection.baseUrl.origin}.\n`
      : `No key is stored for ${connection.baseUrl.origin}.\n`,
  );
  for (const [provider, origin] of stored.filter((other) => other !== name).map((other) => other.split(' ')))
    writeOut(`Still stored; to remove it: mini-agent logout --provider ${provider} --base-url ${origin}\n`);
  return 0;
}

function configFor(name: string, description: string, args: string[]): Config {
  const command = withEndpointFlags(commandLine(`mini-agent ${name}`, description)).allowExcessArguments();
  const flags = command.parse(args, { from: 'user' }).opts<Pick<Options, 'provider' | 'profile' | 'baseUrl'>>();
  // Commander's own message would repeat the argument, which may be a key.
  if (command.args.length > 0)
    throw new UsageError(`${name} takes no argument: a key there stays in the shell's history.`);
  // A host agent's relay is no address to keep a key for.
  const env = process.env.CLAUDECODE ? { ...process.env, ANTHROPIC_BASE_URL: undefined } : process.env;
  return loadConfig({ ...plainOptions(), ...flags, env });
}

/** Shows nothing of what is typed. Resolves to nothing after Ctrl+C or Ctrl+D. */
export async function askForKey({ connection }: Config): Promise<string | undefined> {
  const lines = typedLines({ input: process.stdin.ref(), terminal: true, historySize: 0 });
  process.stderr.write(`Key for ${connection.baseUrl.origin} (hidden): `);
  const key = await new Promise<string | undefined>((resolve) =>
    lines.once('line', resolve).once('close', () => resolve(undefined)),
  );
  lines.close();
  process.stderr.write('\n');
  return key;
}

export async function saveKey(config: Config, typed: string): Promise<void> {
  const { stateDir, connection } = config;
  const credential = fixedCredential('key', 'What was given', typed);
  if (!credential) throw new UsageError('No key was given, so nothing was stored.');
  await storeLogin(stateDir, loginName(connection), await credential.read());
  writeOut(
    `Stored the key for ${connection.baseUrl.origin} in ${shortPath(config, loginFile(stateDir))}, which only you can read.\n`,
  );
}
