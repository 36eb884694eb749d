import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import { PROVIDERS, type Provider } from '../core/models.ts';
import { isOn } from '../core/switches.ts';
import { hostRelay } from './connection.ts';
import { cloudsIn, PROVIDER_VARIABLES, type Variables } from './providers.ts';
import type { Settings } from './settings.ts';

/** Those of an agent that this one runs inside, its login included. */
const HOST_VARIABLES = [
  'CLAUDECODE',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_CHILD_SESSION',
  'CLAUDE_CODE_EXECPATH',
  'CLAUDE_CODE_OAUTH_TOKEN',
  'CLAUDE_PID',
];
const AWS_KEYS = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'];

export function childEnvironment(
  { env: inherited, provider }: { env: Variables; provider?: string },
  settings: Settings,
  programFolders: string[],
): Record<string, string> {
  const given = { ...inherited, ...settings.env };
  const dropped: (string | undefined)[] = [...HOST_VARIABLES];
  if (!settings.passCredentialToChildren) {
    const profiles = Object.values(settings.profiles ?? {});
    const inUse = [provider, ...cloudsIn(given), ...profiles.map((profile) => profile.provider)];
    dropped.push(
      // The OpenAI or AWS key of a user who calls no model with it is there for their own programs.
      ...PROVIDERS.filter((name) => inUse.includes(name) || !/openai|bedrock/.test(name)).flatMap((name) =>
        secretsOf(name, given),
      ),
      ...profiles.map(({ apiKeyEnv }) => apiKeyEnv),
      'CLAUDE_CODE_CLIENT_KEY_PASSPHRASE',
      // Each plugin hands its own to its hooks and servers.
      ...Object.keys(given).filter((name) => name.startsWith('CLAUDE_PLUGIN_OPTION_')),
    );
    // Without CLAUDECODE, a nested mini-agent could not tell that this is a relay.
    if (hostRelay(inherited) && !settings.env?.ANTHROPIC_BASE_URL) dropped.push('ANTHROPIC_BASE_URL');
  }
  const PATH = [given.PATH, ...programFolders.filter(existsSync)].filter(Boolean).join(delimiter) || undefined;
  const variables = Object.entries({ ...given, PATH });
  return Object.fromEntries(
    variables.filter((entry): entry is [string, string] => entry[1] !== undefined && !dropped.includes(entry[0])),
  );
}

function secretsOf(provider: Provider, env: Variables): (string | undefined)[] {
  const { key, token = '', headers, skipAuth = '' } = PROVIDER_VARIABLES[provider];
  const signs = provider === 'bedrock' && !env[token] && !isOn(env[skipAuth]);
  return [key, token, headers, ...(signs ? AWS_KEYS : [])];
}
