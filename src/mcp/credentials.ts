import { join } from 'node:path';
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { readJsonFile, updateJsonFile } from '../config/json-file.ts';
import { lock } from '../host/files.ts';

export interface SignIn {
  client?: StoredOAuthClientInformation;
  tokens?: StoredOAuthTokens;
  discovery?: OAuthDiscoveryState;
}

interface Saved extends SignIn {
  /** From `mcp add --client-secret`. */
  secret?: string;
  /** What the server's refusals have asked for, which the next sign-in requests. */
  scope?: string;
  resourceMetadataUrl?: string;
}

/** One server's part of the credentials file. It is read at each use, since other processes renew and remove it. */
export class Credentials {
  readonly #path: string;
  readonly #key: string;

  /** The URL is part of the key, so a project cannot get a token by taking a server's name. */
  constructor(stateDir: string, name: string, url: URL) {
    // By this name the gate knows that it holds secrets.
    this.#path = join(stateDir, 'mcp', 'credentials.json');
    this.#key = `${name} ${url.href}`;
  }

  read(): Saved {
    return readJsonFile(this.#path)?.[this.#key] ?? {};
  }

  save(change: Saved): Promise<void> {
    return updateJsonFile(this.#path, [this.#key], (saved) => ({ ...(saved as Saved), ...change }));
  }

  /** `secret` is part of the server's entry, so it outlasts a sign-out. */
  async forget(secret?: string): Promise<void> {
    if (Object.keys(this.read()).length > 0) await updateJsonFile(this.#path, [this.#key], () => secret && { secret });
  }

  /** A refresh token may be good for one use, so processes renew in turn. */
  async inTurn(work: () => Promise<void>): Promise<void> {
    const release = await lock(`${this.#path}.renewal`, { retries: 150, minTimeout: 20, maxTimeout: 200 });
    await work().finally(release);
  }
}
