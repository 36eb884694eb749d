import { APIConnectionError, APIError } from '@anthropic-ai/sdk/core/error';
import type { Connection } from '../config/connection.ts';
import { codeOf, messageOf } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { ModelError } from './failure.ts';

const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EPROTO|ERR_TLS|ERR_SSL|HPE_)|CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;

export function notTheApi({ baseUrl, source }: Connection, answer: string): ModelError {
  return new ModelError(
    'fatal',
    `${baseUrl.href} answered with ${answer}, not the Messages API. Check the base URL (${source}).`,
  );
}

/** Names the cause and the remedy, and says whether another try can succeed. */
export function explainFailure(error: unknown, connection: Connection, model: string): ModelError {
  if (error instanceof ModelError) return error;
  const { baseUrl, source, credential } = connection;
  if (error instanceof APIConnectionError || !(error instanceof APIError)) {
    const code = rootCode(error);
    if (!code || !UNREACHABLE.test(code)) return new ModelError('transient', messageOf(error));
    return new ModelError(
      'fatal',
      `Cannot reach ${baseUrl.origin} (${code}). Check that it is running, the base URL (${source}) and any proxy.`,
    );
  }
  const { status, headers, apiMessage } = error as APIError;
  const said = clip(apiMessage ?? error.message, 500);
  const fatal = (message: string): ModelError => new ModelError('fatal', message, { status });
  if (status === undefined || status === 408 || status === 409 || status === 429 || status >= 500) {
    const retryAfterMs =
      Number(headers?.get('retry-after-ms')) || Number(headers?.get('retry-after')) * 1000 || undefined;
    return new ModelError('transient', said, { status, retryAfterMs });
  }
  if (status === 401) {
    return fatal(
      credential
        ? `${baseUrl.host} rejected the key from ${credential.source}: ${said}. Set a valid key there.`
        : `${baseUrl.host} needs a key. Set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN.`,
    );
  }
  if (status < 400) return notTheApi(connection, `a redirect to ${headers?.get('location')}`);
  if (headers?.get('content-type')?.includes('html')) return notTheApi(connection, `an HTML page (status ${status})`);
  if (status === 404 && !/model/i.test(said)) return notTheApi(connection, 'status 404');
  if (status === 404) return fatal(`${baseUrl.host} has no model "${model}". Choose another with --model.`);
  return fatal(`The API refused the request (${status}): ${said}`);
}

function rootCode(error: unknown): string | undefined {
  return error instanceof Error ? (rootCode(error.cause) ?? codeOf(error)) : undefined;
}
