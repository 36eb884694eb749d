import type { ClientOptions } from '@anthropic-ai/sdk/client';
import type { Connection } from '../config/connection.ts';
import type { StreamEvent } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import type { Fetch } from '../host/fetch.ts';

export type RequestHeaders = Record<string, string | null>;

export interface Opened {
  /** In the Messages API's shapes. Undefined is progress that has nothing to show yet. */
  events: AsyncIterable<StreamEvent | undefined>;
  contentType: string | null;
}

/** All that differs between providers. */
export interface Adapter {
  /** The body as it is sent. */
  wire(body: RequestBody): object;
  open(body: RequestBody, headers: RequestHeaders, signal: AbortSignal): Promise<Opened>;
  /** Takes a rejection's words. True if the next `wire` differs in a way that may cure it. */
  adapt?(said: string, body: RequestBody): boolean;
}

export interface AdapterParts {
  connection: Connection;
  env: Record<string, string>;
  fetch: Fetch;
  timeoutMs: number;
  idleMs: number;
}

/** What every SDK is given, so that it takes nothing from the host and leaves retries to the caller. */
export function sdkOptions({ connection, fetch, timeoutMs }: AdapterParts) {
  const options = {
    baseURL: connection.baseUrl.href,
    fetch,
    maxRetries: 0,
    timeout: timeoutMs,
    logLevel: 'off',
  } as const;
  return options satisfies ClientOptions;
}

/** Each SDK's constructor merges in headers from the process's variables, and has no option against it. */
export function withoutInheritedHeaders<Sdk extends object>(sdk: Sdk): Sdk {
  // The first Headers loads Node's whole fetch. Here that overlaps the wait for git.
  (sdk as unknown as { _options: ClientOptions })._options.defaultHeaders = new Headers();
  return sdk;
}

/** How long a stream may stay open after its last event. Reading on to the end keeps the connection for the next request. */
export const LINGER_MS = 1000;
