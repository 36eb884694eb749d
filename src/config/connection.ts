import { existsSync } from 'node:fs';
import { delimiter } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { clip } from '../core/text.ts';
import { runProcess } from '../host/process.ts';
import { mask, maskInText } from './secrets.ts';
import type { Layer, Settings } from './settings.ts';

interface Credential {
  kind: 'key' | 'token';
  /** The variable, setting or option that it came from. */
  source: string;
  /** Safe to show. */
  masked: string;
  read(): Promise<string>;
}

export interface Connection {
  baseUrl: URL;
  source: string;
  /** Anthropic's own endpoint, which takes everything that the API offers. */
  firstParty: boolean;
  credential: Credential | undefined;
  /** For a gateway. Only from settings: an inherited ANTHROPIC_CUSTOM_HEADERS is another program's. */
  headers: Record<string, string>;
  /** What the user should know about a host agent's endpoint or key. */
  notice?: string;
}

type Variables = Options['env'];

const ANTHROPIC_URL = 'https://api.anthropic.com';
const CREDENTIAL_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];
const HOST_VARIABLES = [
  'CLAUDECODE',
  'CLAUDE_CODE_SESSION_ID',
  'CLAUDE_CODE_ENTRYPOINT',
  'CLAUDE_CODE_CHILD_SESSION',
  'CLAUDE_CODE_EXECPATH',
  'CLAUDE_PID',
];
const HELPER_TIMEOUT_MS = 60_000;
const HELPER_KEY_LIFE_MS = 5 * 60_000;

/** Inside another agent, the inherited endpoint is that agent's relay. */
function hostRelay(env: Variables): string | undefined {
  return (env.CLAUDECODE && env.ANTHROPIC_BASE_URL) || undefined;
}

export function childEnvironment(
  inherited: Variables,
  settings: Settings,
  programFolders: string[],
): Record<string, string> {
  const dropped = [...HOST_VARIABLES];
  if (!settings.passCredentialToChildren) {
    dropped.push(...CREDENTIAL_VARIABLES, 'ANTHROPIC_CUSTOM_HEADERS');
    // Without CLAUDECODE, a nested mini-agent could not tell that this is a relay.
    if (hostRelay(inherited) && !settings.env?.ANTHROPIC_BASE_URL) dropped.push('ANTHROPIC_BASE_URL');
  }
  const given = { ...inherited, ...settings.env };
  const PATH = [given.PATH, ...programFolders.filter(existsSync)].filter(Boolean).join(delimiter) || undefined;
  const variables = Object.entries({ ...given, PATH });
  return Object.fromEntries(
    variables.filter((entry): entry is [string, string] => entry[1] !== undefined && !dropped.includes(entry[0])),
  );
}

/** Flag, then settings, then environment. */
export function resolveConnection(
  options: Options,
  layers: readonly Layer[],
  childEnv: Record<string, string>,
): Connection {
  const ownCredential = chosenCredential(options, layers, childEnv);
  const ownUrl = options.baseUrl
    ? { value: options.baseUrl, source: '--base-url' }
    : variableIn(layers, 'ANTHROPIC_BASE_URL');
  const relay = hostRelay(options.env);
  const { value, source } = ownUrl ?? inheritedUrl(relay && ownCredential ? {} : options.env);
  const baseUrl = parseBaseUrl(value, source);
  const leavesRelay = relay !== undefined && URL.parse(relay)?.origin !== baseUrl.origin;
  // The host's key is for the host's relay alone.
  const credential = ownCredential ?? (leavesRelay ? undefined : credentialIn(options.env, ''));
  const connection = { baseUrl, source, firstParty: baseUrl.origin === ANTHROPIC_URL, credential };
  if (relay && source === 'ANTHROPIC_BASE_URL') return { ...connection, headers: {}, notice: relayNotice(connection) };
  const headers = parseHeaders(variableIn(layers, 'ANTHROPIC_CUSTOM_HEADERS'));
  const notice = `Running inside another agent, whose endpoint and key are not used. Requests go to ${baseUrl.origin}.`;
  return { ...connection, headers, notice: leavesRelay && !(ownUrl && ownCredential) ? notice : undefined };
}

function relayNotice({ baseUrl, credential }: Pick<Connection, 'baseUrl' | 'credential'>): string {
  return `Running inside another agent, with its endpoint ${baseUrl.origin} (ANTHROPIC_BASE_URL) and ${credential?.source ?? 'no key'}. Pass --base-url to use another.`;
}

type Sourced = { value: string; source: string };

function inheritedUrl({ ANTHROPIC_BASE_URL: value }: Variables): Sourced {
  return value ? { value, source: 'ANTHROPIC_BASE_URL' } : { value: ANTHROPIC_URL, source: 'default' };
}

function variableIn(layers: readonly Layer[], name: string): Sourced | undefined {
  const layer = layers.findLast(({ settings }) => settings.env?.[name]);
  return layer && { value: layer.settings.env?.[name] ?? '', source: `${name} in ${layer.origin}` };
}

function chosenCredential(
  { apiKey, cwd }: Options,
  layers: readonly Layer[],
  env: Record<string, string>,
): Credential | undefined {
  let credential = fixedCredential('key', 'the apiKey option', apiKey);
  for (const { settings, origin } of layers.toReversed()) {
    credential ??= credentialIn(settings.env ?? {}, ` in ${origin}`);
    if (settings.apiKeyHelper) credential ??= helperCredential(settings.apiKeyHelper, origin, cwd, env);
  }
  return credential;
}

export const NO_KEY_ADVICE = `No API key is set. Export ANTHROPIC_API_KEY (make one at https://platform.claude.com),
or use a local model, which needs none: mini-agent --base-url http://localhost:11434 --model <name>`;

export function lacksKey({ firstParty, credential }: Connection): boolean {
  return firstParty && !credential;
}

export function requireKey(connection: Connection): void {
  if (lacksKey(connection)) throw new UsageError(NO_KEY_ADVICE);
}

function credentialIn(env: Variables, where: string): Credential | undefined {
  return (
    fixedCredential('key', `ANTHROPIC_API_KEY${where}`, env.ANTHROPIC_API_KEY) ??
    fixedCredential('token', `ANTHROPIC_AUTH_TOKEN${where}`, env.ANTHROPIC_AUTH_TOKEN)
  );
}

function fixedCredential(kind: Credential['kind'], source: string, value?: string): Credential | undefined {
  const secret = value?.trim();
  if (!secret) return undefined;
  if (/[^\x21-\x7e]/.test(secret)) {
    throw new UsageError(`${source} holds a space or a character that no key has. Copy the key again.`);
  }
  return { kind, source, masked: mask(secret), read: () => Promise.resolve(secret) };
}

function helperCredential(command: string, origin: string, cwd: string, env: Record<string, string>): Credential {
  const source = `apiKeyHelper in ${origin}`;
  const lifeMs = Number(env.CLAUDE_CODE_API_KEY_HELPER_TTL_MS) || HELPER_KEY_LIFE_MS;
  let key: Promise<string> | undefined;
  let expiry = 0;
  async function ask(): Promise<string> {
    const run = await runProcess('sh', ['-c', command], { cwd, env, timeoutMs: HELPER_TIMEOUT_MS });
    const credential = run.code === 0 ? fixedCredential('key', `The output of ${source}`, run.stdout) : undefined;
    if (credential) return credential.read();
    const cause = run.timedOut ? 'it ran out of time' : `exit code ${run.code}`;
    throw new UsageError(`${source} gave no key (${cause}). ${clip(run.stderr.trim(), 500)}`.trim());
  }
  return {
    kind: 'key',
    source,
    masked: 'asked for at the first request',
    read() {
      if (key && Date.now() < expiry) return key;
      expiry = Date.now() + lifeMs;
      key = ask();
      key.catch(() => (expiry = 0));
      return key;
    },
  };
}

function parseHeaders(setting: Sourced | undefined): Record<string, string> {
  const lines = setting?.value.split('\n').filter((line) => line.trim()) ?? [];
  return Object.fromEntries(
    lines.map((line) => {
      const [, name, value] = /^([\w-]+):\s*([ -~]*)$/.exec(line.trim()) ?? [];
      if (!name) throw new UsageError(`${setting?.source} must hold one "Name: value" a line.`);
      return [name.toLowerCase(), value ?? ''];
    }),
  );
}

function parseBaseUrl(given: string, source: string): URL {
  const text = given.trim();
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UsageError(
      `${source} must be an http or https URL, such as http://localhost:11434, not "${maskInText(text)}".`,
    );
  }
  // Providers often print their URL with the /v1 that the SDK adds again.
  return new URL(text.replace(/\/v1(\/messages)?\/*$/, ''));
}
