import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../core/errors.ts';
import { millisecondsIn } from '../core/switches.ts';
import { clip } from '../core/text.ts';
import { runProcess } from '../host/process.ts';
import { readJsonFile, updateJsonFile } from './json-file.ts';
import { ANTHROPIC_URL, OPENAI_URL } from './providers.ts';
import { mask } from './secrets.ts';

export interface Credential {
  kind: 'key' | 'token';
  /** The variable, setting or option that it came from. */
  source: string;
  /** Safe to show. */
  masked: string;
  read(): Promise<string>;
  /** Makes the next `read` fetch a new one. Only a helper can. */
  expire?(): void;
}

const HELPER_TIMEOUT_MS = 60_000;
const HELPER_KEY_LIFE_MS = 5 * 60_000;

/** The origin of the maker who issued a key, where its form tells. */
export function issuerOf(secret: string): string | undefined {
  if (/^\s*sk-ant-/.test(secret)) return ANTHROPIC_URL;
  return /^\s*sk-(proj|svcacct|admin)-/.test(secret) ? OPENAI_URL : undefined;
}

export function fixedCredential(kind: Credential['kind'], source: string, value?: string): Credential | undefined {
  const secret = value?.trim();
  if (!secret) return undefined;
  if (/[^\x21-\x7e]/.test(secret)) {
    throw new UsageError(`${source} holds a space or a character that no key has. Copy the key again.`);
  }
  return { kind, source, masked: mask(secret), read: () => Promise.resolve(secret) };
}

export function helperCredential(
  command: string,
  source: string,
  place: { cwd: string; env: Record<string, string> },
): Credential {
  const lifeMs = millisecondsIn(place.env.CLAUDE_CODE_API_KEY_HELPER_TTL_MS) ?? HELPER_KEY_LIFE_MS;
  let key: Promise<string> | undefined;
  let expiry = 0;
  const expire = (): void => {
    expiry = 0;
  };
  async function ask(): Promise<string> {
    const run = await runProcess('sh', ['-c', command], { ...place, timeoutMs: HELPER_TIMEOUT_MS });
    const credential = run.code === 0 ? fixedCredential('key', `The output of ${source}`, run.stdout) : undefined;
    if (credential) return credential.read();
    const cause = run.timedOut ? 'it ran out of time' : `exit code ${run.code}`;
    throw new UsageError(`${source} gave no key (${cause}). ${clip(run.stderr.trim(), 500)}`.trim());
  }
  return {
    kind: 'key',
    source,
    masked: 'asked for at the first request',
    expire,
    read() {
      if (key && Date.now() < expiry) return key;
      expiry = Date.now() + lifeMs;
      key = ask();
      key.catch(expire);
      return key;
    },
  };
}

/** What `mini-agent login` has stored, by `loginName`. */
export type Logins = Record<string, string>;

export const LOGIN_SOURCE = 'mini-agent login';

export function loginFile(stateDir: string): string {
  return join(stateDir, 'credentials.json');
}

export function loginName({ provider, baseUrl }: { provider: string; baseUrl: URL }): string {
  return `${provider} ${baseUrl.origin}`;
}

export function readLogins(stateDir: string): Logins {
  return (readJsonFile(loginFile(stateDir), { '*': 'string' }) ?? {}) as Logins;
}

/** Without a key, it removes the stored one. */
export async function storeLogin(stateDir: string, name: string, key?: string): Promise<void> {
  await updateJsonFile(loginFile(stateDir), [name], () => key);
  chmodSync(loginFile(stateDir), 0o600);
}
