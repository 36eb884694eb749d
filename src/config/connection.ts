import { oneOf, UsageError } from '../core/errors.ts';
import { PROVIDERS, type Provider } from '../core/models.ts';
import type { Options } from '../core/options.ts';
import { isOn } from '../core/switches.ts';
import type { Credential, Logins } from './credentials.ts';
import { type Address, keysFor, type Place } from './keys.ts';
import { ANTHROPIC_URL, cloudsIn, OPENAI_URL, PROVIDER_VARIABLES, regionOf, type Variables } from './providers.ts';
import { maskInText } from './secrets.ts';
import type { Layer, Settings } from './settings.ts';

export type Profile = NonNullable<Settings['profiles']>[string];

export interface Connection {
  /** Empty for none. */
  profile: string;
  provider: Provider;
  baseUrl: URL;
  source: string;
  /** Anthropic's own endpoint, which takes everything that the API offers. */
  firstParty: boolean;
  region?: string;
  /** A gateway signs in to the cloud. */
  skipAuth: boolean;
  credential: Credential | undefined;
  /** A key that goes along with a token, as some gateways want both. */
  secondKey?: Credential;
  /** The source of a key that is set, but belongs to another address. */
  withheld?: string;
  /** Why nothing can be sent, and the remedy. Mostly, a key is missing. */
  keyAdvice?: string;
  headers: Record<string, string>;
  /** What the user should know about a host agent's endpoint or key. */
  notice?: string;
}

export interface Connections {
  /** The one that the run starts on, and the only one that flags apply to. */
  initial: Connection;
  profiles: ReadonlyMap<string, Profile>;
  /** Takes a profile's name, or the empty one. */
  get(profile: string): Connection;
}

type Flags = Pick<Options, 'provider' | 'baseUrl' | 'apiKey'>;

interface Sources {
  options: Flags & Pick<Options, 'profile' | 'model' | 'env' | 'cwd'>;
  layers: readonly Layer[];
  settings: Settings;
  /** With the settings' `env` over the process's. */
  env: Variables;
  childEnv: Record<string, string>;
  logins: Logins;
}

const NO_KEY_ADVICE = `No API key is set. Run \`mini-agent login\` or export ANTHROPIC_API_KEY (make one at https://platform.claude.com),
or use a local model, which needs none: mini-agent --base-url http://localhost:11434 --model <name>`;

/** For a conversation whose endpoint this run lacks, the flags that lead there stand in for a profile's name. */
export const HELD_ELSEWHERE = '--provider ';

/** Inside another agent, the inherited endpoint is that agent's relay. */
export function hostRelay(env: Variables): string | undefined {
  return (env.CLAUDECODE && env.ANTHROPIC_BASE_URL) || undefined;
}

export function requireKey({ keyAdvice }: Connection): void {
  if (keyAdvice) throw new UsageError(keyAdvice);
}

export function resolveConnections(sources: Sources): Connections {
  const { options, settings } = sources;
  const profiles = new Map(Object.entries(settings.profiles ?? {}));
  const name = options.profile ?? (profiles.has(options.model ?? '') ? options.model : settings.profile) ?? '';
  if (name && !profiles.has(name)) {
    const known =
      profiles.size > 0 ? `Use one of: ${[...profiles.keys()].join(', ')}` : 'Add it to the profiles setting';
    throw new UsageError(`Unknown profile "${name}". ${known}. A project's profiles need \`mini-agent trust\`.`);
  }
  const initial = resolve(sources, name, profiles.get(name), options);
  const resolved = new Map([[name, initial]]);
  return {
    initial,
    profiles,
    get(profile) {
      if (!resolved.has(profile)) {
        const connection = resolve(sources, profile, profiles.get(profile), {});
        const isKnown = !profile || profiles.has(profile);
        resolved.set(profile, isKnown ? connection : { ...connection, keyAdvice: refusalFor(profile, initial) });
      }
      return resolved.get(profile) as Connection;
    },
  };
}

/** A conversation may outlast its profile or its flags, and must not go on somewhere else unasked. */
function refusalFor(name: string, { profile, provider, baseUrl }: Connection): string {
  const why = name.startsWith(HELD_ELSEWHERE)
    ? `This conversation was held elsewhere. To go on there, resume it with ${name} (and the address's path, if it had one).`
    : `This conversation's profile "${name}" is not in the settings.`;
  const flag = profile ? `--profile ${profile}` : `--provider ${provider}`;
  return `${why}\nTo send it to ${baseUrl.host}, pass ${flag} or run /model default.`;
}

/** Flag, then profile, then settings, then environment. */
function resolve(sources: Sources, name: string, given: Profile | undefined, flags: Flags): Connection {
  const { options, env, layers } = sources;
  const provider = providerOf(flags, given ?? {}, env);
  // Its address and key are for its own provider.
  const profile = given && providerOf({}, given, env) !== provider && (given.provider || given.baseUrl) ? {} : given;
  const names = PROVIDER_VARIABLES[provider];
  const ownPlaces = layers.toReversed().map(
    ({ settings, origin }): Place => ({
      variables: settings.env ?? {},
      where: ` in ${origin}`,
      helper: settings.apiKeyHelper,
    }),
  );
  const relay = provider === 'anthropic' ? hostRelay(options.env) : undefined;
  const hasOwnKey = Boolean(
    flags.apiKey ||
      ownPlaces.some(
        ({ variables, helper }) => helper || variables.ANTHROPIC_API_KEY || variables.ANTHROPIC_AUTH_TOKEN,
      ),
  );
  const shell: Place = { variables: options.env, where: '', isRelay: relay !== undefined };
  const usual = usualAddress(provider, relay && hasOwnKey ? ownPlaces : [...ownPlaces, shell], env);
  const address = chosenAddress(provider, name, profile, flags, usual);
  const { baseUrl, source } = address;
  const skipAuth = isOn(env[names.skipAuth ?? '']);
  const firstParty = provider === 'anthropic' && baseUrl.origin === ANTHROPIC_URL;
  const endpoint = { provider, address, usual, skipAuth, profile, apiKey: flags.apiKey };
  const connection: Connection = {
    profile: name,
    provider,
    baseUrl,
    source,
    firstParty,
    skipAuth,
    region: regionOf(provider, env),
    ...keysFor(endpoint, ownPlaces, shell, sources),
  };
  const notice = relay && relayNotice(connection, relay, hasOwnKey);
  return { ...connection, notice, keyAdvice: connection.credential ? undefined : keyAdviceFor(connection, profile) };
}

/** An address with no provider beside it speaks the Messages API. */
function providerOf(flags: Flags, profile: Profile, env: Variables): Provider {
  const named = flags.provider || profile.provider;
  if (named) return oneOf(PROVIDERS, named, 'provider');
  const clouds = flags.baseUrl || profile.baseUrl ? [] : cloudsIn(env);
  if (clouds.length <= 1) return clouds[0] ?? 'anthropic';
  const variables = clouds.map((cloud) => PROVIDER_VARIABLES[cloud].use).join(' and ');
  throw new UsageError(`${variables} are set together. Unset all but one, or pass --provider.`);
}

/** Where the variables alone lead. */
function usualAddress(provider: Provider, places: Place[], env: Variables): Address | undefined {
  const { url, address } = PROVIDER_VARIABLES[provider];
  const place = places.find(({ variables }) => variables[url]);
  const text = place?.variables[url] ?? address(env);
  return text ? parseAddress(provider, text, place ? url + place.where : 'default', 'variables') : undefined;
}

function chosenAddress(
  provider: Provider,
  name: string,
  profile: Profile | undefined,
  flags: Flags,
  usual: Address | undefined,
): Address {
  if (flags.baseUrl) return parseAddress(provider, flags.baseUrl, '--base-url', 'flag');
  if (profile?.baseUrl) return parseAddress(provider, profile.baseUrl, `baseUrl of the profile ${name}`, 'profile');
  if (usual) return usual;
  throw new UsageError('Foundry needs an address. Set ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL.');
}

function parseAddress(provider: Provider, given: string, source: string, from: Address['from']): Address {
  const text = given.trim();
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UsageError(
      `${source} must be an http or https URL, such as http://localhost:11434, not "${maskInText(text)}".`,
    );
  }
  // Providers print their URL with more or less of the path that each SDK adds.
  const baseUrl = new URL(text);
  const path = baseUrl.pathname.replace(/\/+$/, '');
  if (provider === 'openai') baseUrl.pathname = path.replace(/\/chat\/completions$/, '') || '/v1';
  else if (provider === 'vertex') baseUrl.pathname = path || '/v1';
  else baseUrl.pathname = path.replace(/\/v1(\/messages)?$/, '');
  return { baseUrl, source, from };
}

function keyAdviceFor(connection: Connection, profile: Profile | undefined): string | undefined {
  const { provider, baseUrl, firstParty, skipAuth, withheld, source } = connection;
  const flag = connection.profile ? `--profile ${connection.profile}` : `--provider ${provider}`;
  const advice = (variable?: string): string =>
    `No key is set for ${baseUrl.host}. Export ${variable}, or run \`mini-agent login ${flag}\`.`;
  if (profile?.apiKeyEnv && source !== '--base-url') return advice(profile.apiKeyEnv);
  if (firstParty && !withheld) return NO_KEY_ADVICE;
  const needsKey = firstParty || baseUrl.origin === OPENAI_URL || (provider === 'foundry' && !skipAuth);
  if (!needsKey) return undefined;
  if (!withheld) return advice(PROVIDER_VARIABLES[provider].key);
  return `No key is set for ${baseUrl.host}: ${withheld} belongs to another address. Run \`mini-agent login\` with the same flags.`;
}

function relayNotice(
  { baseUrl, source, credential }: Connection,
  relay: string,
  hasOwnKey: boolean,
): string | undefined {
  if (source === 'ANTHROPIC_BASE_URL')
    return `Running inside another agent, with its endpoint ${baseUrl.origin} (ANTHROPIC_BASE_URL) and ${credential?.source ?? 'no key'}. Pass --base-url to use another.`;
  if (URL.parse(relay)?.origin === baseUrl.origin || (hasOwnKey && source !== 'default')) return undefined;
  return `Running inside another agent, whose endpoint and key are not used. Requests go to ${baseUrl.origin}.`;
}
