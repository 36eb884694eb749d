import { UsageError } from '../core/errors.ts';
import type { Provider } from '../core/models.ts';
import {
  type Credential,
  fixedCredential,
  helperCredential,
  issuerOf,
  LOGIN_SOURCE,
  type Logins,
  loginName,
} from './credentials.ts';
import { OPENAI_URL, PROVIDER_VARIABLES, type Variables } from './providers.ts';

// Which of the user's secrets may go to an address.

export interface Address {
  baseUrl: URL;
  source: string;
  from: 'flag' | 'profile' | 'variables';
}

/** A settings file, or the shell. */
export interface Place {
  variables: Variables;
  /** Follows a variable's name in a message. */
  where: string;
  helper?: string;
  /** Its variables are a host agent's. */
  isRelay?: boolean;
}

interface Endpoint {
  provider: Provider;
  address: Address;
  /** Where the variables alone lead. */
  usual: Address | undefined;
  skipAuth: boolean;
  profile: { baseUrl?: string; apiKeyEnv?: string } | undefined;
  apiKey: string | undefined;
}

interface Sources {
  options: { cwd: string };
  env: Variables;
  childEnv: Record<string, string>;
  logins: Logins;
}

interface Keys {
  credential: Credential | undefined;
  secondKey?: Credential;
  withheld?: string;
}

/** `files` are strongest first. */
export function keysFor(
  endpoint: Endpoint,
  files: Place[],
  shell: Place,
  sources: Sources,
): Keys & { headers: Record<string, string> } {
  const { provider, address, profile, apiKey } = endpoint;
  const { env, logins } = sources;
  const kind = provider === 'bedrock' || provider === 'vertex' ? 'token' : 'key';
  const stored = fixedCredential(kind, LOGIN_SOURCE, logins[loginName({ provider, ...address })]);
  const headers = headersFor(endpoint, files, shell, env);
  if (apiKey?.trim()) return { headers, credential: fixedCredential(kind, 'the apiKey option', apiKey) };
  if (profile?.apiKeyEnv) {
    const { apiKeyEnv, baseUrl = endpoint.usual?.baseUrl.href } = profile;
    if (originOf(baseUrl) !== address.baseUrl.origin) return { headers, credential: stored, withheld: apiKeyEnv };
    return { headers, credential: fixedCredential(kind, apiKeyEnv, env[apiKeyEnv]) ?? stored };
  }
  const found = [
    ...files.map((file) => keysIn(file, mayGo(endpoint, files, env), endpoint, sources)),
    keysIn(shell, mayGo(endpoint, [shell], env), endpoint, sources),
  ];
  const withheld = found.find((keys) => keys.withheld)?.withheld;
  return { headers, ...(found.find((keys) => keys.credential) ?? { credential: stored, withheld }) };
}

/**
 * A secret goes to the address that is set beside it. A maker's own key goes nowhere else but to that maker. Any
 * other also goes where the variables lead, and follows `--base-url` if nothing else has said what it is for.
 */
function mayGo(
  { provider, address, usual }: Endpoint,
  neighbours: Place[],
  env: Variables,
): (secret: string) => boolean {
  const { url, address: defaultUrl } = PROVIDER_VARIABLES[provider];
  const { origin } = address.baseUrl;
  const beside = neighbours.map(({ variables }) => variables[url]).find(Boolean);
  return (secret) => {
    if (origin === originOf(beside)) return true;
    if (neighbours.some(({ isRelay }) => isRelay)) return false;
    const issuer = issuerOf(secret);
    if (issuer) return origin === issuer;
    return (
      origin === usual?.baseUrl.origin || (!beside && (address.from === 'flag' || origin === originOf(defaultUrl(env))))
    );
  };
}

function keysIn(place: Place, allows: (secret: string) => boolean, endpoint: Endpoint, sources: Sources): Keys {
  const { variables, where, helper } = place;
  const names = endpoint.skipAuth ? { key: '', token: 'ANTHROPIC_AUTH_TOKEN' } : PROVIDER_VARIABLES[endpoint.provider];
  let withheld: string | undefined;
  const [token, key] = (['token', 'key'] as const).map((kind) => {
    const name = names[kind] ?? '';
    const secret = variables[name] ?? '';
    if (allows(secret)) return fixedCredential(kind, name + where, secret);
    if (secret.trim()) withheld = name + where;
    return undefined;
  });
  if (token || key) return { credential: token ?? key, secondKey: token && key };
  if (!helper || !(endpoint.provider === 'anthropic' || endpoint.skipAuth)) return { credential: undefined, withheld };
  const source = `apiKeyHelper${where}`;
  if (!allows('')) return { credential: undefined, withheld: source };
  const credential = helperCredential(helper, source, { cwd: sources.options.cwd, env: sources.childEnv });
  return { credential: { ...credential, read: () => credential.read().then((key) => (allows(key) ? key : '')) } };
}

function headersFor(endpoint: Endpoint, files: Place[], shell: Place, env: Variables): Record<string, string> {
  const { headers: name, url } = PROVIDER_VARIABLES[endpoint.provider];
  const { origin } = endpoint.address.baseUrl;
  // With no address beside them, inherited headers may be another program's.
  const fromShell = !shell.isRelay && originOf(shell.variables[url]) === origin;
  const fromFiles = mayGo(endpoint, files, env)('') && !(shell.isRelay && endpoint.address.source === url);
  const place = [...(fromFiles ? files : []), ...(fromShell ? [shell] : [])].find(({ variables }) => variables[name]);
  const lines = place?.variables[name]?.split('\n').filter((line) => line.trim()) ?? [];
  if (origin === OPENAI_URL && env.OPENAI_ORG_ID) lines.push(`OpenAI-Organization: ${env.OPENAI_ORG_ID}`);
  if (origin === OPENAI_URL && env.OPENAI_PROJECT_ID) lines.push(`OpenAI-Project: ${env.OPENAI_PROJECT_ID}`);
  return Object.fromEntries(
    lines.map((line) => {
      const [, header, value] = /^([\w-]+):\s*([ -~]*)$/.exec(line.trim()) ?? [];
      if (!header) throw new UsageError(`${name}${place?.where ?? ''} must hold one "Name: value" a line.`);
      return [header.toLowerCase(), value ?? ''];
    }),
  );
}

function originOf(url = ''): string | undefined {
  return URL.parse(url.trim())?.origin;
}
