import { UsageError } from '../core/errors.ts';
import type { Options } from '../core/options.ts';

export interface Credential {
  kind: 'key' | 'token';
  /** The variable, setting or option that it came from. */
  source: string;
  read(): Promise<string>;
}

export interface Connection {
  baseUrl: URL;
  source: string;
  /** Anthropic's own endpoint, which takes everything that the API offers. */
  firstParty: boolean;
  credential: Credential | undefined;
}

const ANTHROPIC_URL = 'https://api.anthropic.com';

export function resolveConnection(options: Options, env: Record<string, string>): Connection {
  const source = options.baseUrl ? '--base-url' : env.ANTHROPIC_BASE_URL ? 'ANTHROPIC_BASE_URL' : 'default';
  const baseUrl = parseBaseUrl(options.baseUrl || env.ANTHROPIC_BASE_URL || ANTHROPIC_URL, source);
  const credential =
    credentialFrom('key', 'the apiKey option', options.apiKey) ??
    credentialFrom('key', 'ANTHROPIC_API_KEY', env.ANTHROPIC_API_KEY) ??
    credentialFrom('token', 'ANTHROPIC_AUTH_TOKEN', env.ANTHROPIC_AUTH_TOKEN);
  return { baseUrl, source, firstParty: baseUrl.origin === ANTHROPIC_URL, credential };
}

function credentialFrom(kind: Credential['kind'], source: string, value?: string): Credential | undefined {
  const secret = value?.trim();
  if (!secret) return undefined;
  if (/[^\x21-\x7e]/.test(secret)) {
    throw new UsageError(`${source} holds a space or a character that no key has. Copy the key again.`);
  }
  return { kind, source, read: () => Promise.resolve(secret) };
}

function parseBaseUrl(text: string, source: string): URL {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    throw new UsageError(`${source} must be an http or https URL, such as http://localhost:11434, not "${text}".`);
  }
  // Providers often print their URL with the /v1 that the SDK adds again.
  return new URL(text.replace(/\/v1(\/messages)?\/*$/, ''));
}
