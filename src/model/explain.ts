import type { APIError } from '@anthropic-ai/sdk/core/error';
import type { Connection } from '../config/connection.ts';
import { LOGIN_SOURCE } from '../config/credentials.ts';
import { PROVIDER_VARIABLES } from '../config/providers.ts';
import { isObject } from '../core/blocks.ts';
import { codeOf, messageOf, UsageError } from '../core/errors.ts';
import type { Provider } from '../core/models.ts';
import type { RequestBody } from '../core/request.ts';
import { clip } from '../core/text.ts';
import { ModelError } from './failure.ts';
import { readRejection } from './rejection.ts';

// Parts of the error codes that Node and undici give when no request got through.
const BAD_CERTIFICATE = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY/;
const NO_ROUTE = /ECONNREFUSED|ENOTFOUND|EAI_|UNREACH|ETIMEDOUT|UND_ERR_(CONNECT|PRX)/;
const WRONG_PROTOCOL = /EPROTO|ERR_TLS|ERR_SSL|ERR_INVALID|HPE_/;

const OUT_OF_FUNDS = /spend_limit_reached|insufficient_quota|billing_error|credit balance/i;
const NO_SUCH_MODEL =
  /model\b.{0,80}(not found|not exist)|(unknown|invalid|not a valid|no such) model\b|model identifier is invalid/i;

/** An error that arrives inside a stream has a type but no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  exceed_context_size_error: 400,
  validationException: 400,
  throttlingException: 429,
};

/** How the clouds' SDKs say that they could not sign in. */
const NO_SIGN_IN = /^Failed to (resolve AWS|acquire Google OAuth) credentials/;
const SIGN_IN_ADVICE: Partial<Record<Provider, string>> = {
  bedrock: 'Set AWS_PROFILE and run aws sso login, or set AWS_BEARER_TOKEN_BEDROCK or a pair of access keys.',
  vertex: 'Run gcloud auth application-default login, or set GOOGLE_APPLICATION_CREDENTIALS.',
};

/** Whether the endpoint answered with this error. Each cloud's SDK has its own copy of the class. */
export function isAnswer(error: unknown): error is APIError {
  if (!(error instanceof Error && 'apiMessage' in error)) return false;
  return ((error as APIError).status ?? (error as APIError).error) !== undefined;
}

export function notTheApi({ baseUrl, source, provider }: Connection, answer: string, status?: number): ModelError {
  const address = baseUrl.origin + baseUrl.pathname;
  const api = provider === 'openai' ? 'Chat Completions' : 'the Messages API';
  const hint = provider === 'anthropic' && status === 404 ? ' For Chat Completions, add --provider openai.' : '';
  const message = `${address} answered with ${answer}, not ${api}. Check the base URL (${source}).${hint}`;
  return new ModelError('fatal', message, { status });
}

/**
 * Names the cause and the remedy, and says whether another try can succeed. `workedBefore` tells an outage,
 * which may pass, from a wrong address, which will not.
 */
export function explainFailure(
  error: unknown,
  connection: Connection,
  body: RequestBody,
  workedBefore: boolean,
): ModelError {
  if (error instanceof ModelError) return error;
  const misuse = causesOf(error).find((cause) => cause instanceof UsageError);
  if (misuse) return new ModelError('fatal', misuse.message);
  if (NO_SIGN_IN.test(messageOf(error))) {
    const cause = sentence(clip(messageOf(causesOf(error).at(-1)), 300));
    return new ModelError('fatal', `${messageOf(error)} ${cause} ${SIGN_IN_ADVICE[connection.provider]}`);
  }
  if (isAnswer(error)) {
    return explainAnswer(error, connection, body, workedBefore);
  }
  return explainSilence(error, connection, workedBefore);
}

/** No answer came from the endpoint. */
function explainSilence(error: unknown, connection: Connection, workedBefore: boolean): ModelError {
  const causes = causesOf(error);
  const proxyStatus = /Proxy (?:response|Authentication Required) \((\d+)\)/.exec(causes.map(messageOf).join())?.[1];
  if (proxyStatus) {
    const advice =
      proxyStatus === '407' ? 'Give its login, as in http://user:password@host:port' : 'Check the base URL';
    const message = `The proxy answered ${proxyStatus} for ${connection.baseUrl.host}. ${advice}, and see HTTPS_PROXY, HTTP_PROXY and NO_PROXY.`;
    return new ModelError(workedBefore ? 'transient' : 'fatal', message);
  }
  const code = causes.map(codeOf).findLast((code) => typeof code === 'string') ?? '';
  const isUnreachable = [BAD_CERTIFICATE, NO_ROUTE, WRONG_PROTOCOL].some((codes) => codes.test(code));
  if (workedBefore || !isUnreachable) return new ModelError('transient', sentence(messageOf(error)));
  const { baseUrl, source } = connection;
  const remedy = BAD_CERTIFICATE.test(code)
    ? 'If a private authority signed its certificate, name that in NODE_EXTRA_CA_CERTS.'
    : `Check that it is running, the base URL (${source}) and any proxy.`;
  return new ModelError('fatal', `Cannot reach ${baseUrl.origin} (${code}). ${remedy}`);
}

/** An error that the endpoint answered with. */
interface Answer {
  status: number | undefined;
  /** The whole body, to look for words in. */
  whole: string;
  /** What to show of it. */
  said: string;
  refused: string;
  isHtml: boolean;
}

function readAnswer(error: APIError, { baseUrl }: Connection): Answer {
  const status = error.status ?? STATUS_OF_TYPE[error.type ?? ''];
  const isHtml = Boolean(error.headers?.get('content-type')?.includes('html'));
  const whole = isHtml ? '' : error.error ? JSON.stringify(error.error) : error.message;
  const said = sentence(clip(messageIn(error.error) || whole || 'an HTML page', 500));
  return { status, whole, said, isHtml, refused: `${baseUrl.host} refused the request (${status}): ${said}` };
}

/** Gemini wraps its error in a list, and Bedrock and Mistral give the message at the top. */
function messageIn(body: unknown): string | undefined {
  if (typeof body === 'string') return body;
  if (Array.isArray(body)) return messageIn(body[0]);
  return isObject(body) ? messageIn(body.error ?? body.message ?? body.Message ?? body.detail) : undefined;
}

function explainRefusal({ status = 0, whole, refused }: Answer, body: RequestBody): ModelError | undefined {
  const fatal = (remedy: string): ModelError =>
    new ModelError('fatal', `${refused} ${remedy}`, { status: status || undefined });
  if (status === 413) return new ModelError('too-large', refused, { status });
  if (status === 402 || OUT_OF_FUNDS.test(whole)) return fatal("Check the account's billing.");
  if (status === 400 && /retention/i.test(whole))
    return fatal('Choose a model without that rule, as with --model claude-opus-5-5.');
  const rejection =
    ([400, 422, 500].includes(status) || (status === 404 && /image input/i.test(whole))) && readRejection(whole, body);
  // Local servers report some rejections as their own failure, but a real failure must not cost any content.
  if (!rejection) return undefined;
  if (status === 500 && !['too-long', 'system-role'].includes(rejection.kind) && !rejection.textOnly) return undefined;
  return new ModelError(rejection.kind, refused, { status, ...rejection });
}

const isBusy = (status = 500): boolean => status === 429 || (status >= 500 && status !== 501);

function explainOutage({ status, said }: Answer, error: APIError, { baseUrl }: Connection): ModelError | undefined {
  const shouldRetry = error.status && error.headers?.get('x-should-retry');
  const mayPass = isBusy(status) || status === 408 || status === 409;
  if (shouldRetry === 'false' || (shouldRetry !== 'true' && !mayPass)) return undefined;
  const message = status ? `${baseUrl.host} answered ${status}: ${said}` : said;
  return new ModelError('transient', message, {
    status,
    busy: isBusy(status),
    retryAfterMs: retryAfterMs(error.headers),
  });
}

function keyAdvice({ baseUrl: { host }, credential, provider, withheld, skipAuth }: Connection, said: string): string {
  const remedy = credential?.source === LOGIN_SOURCE ? 'Run that again with a valid key.' : 'Set a valid key there.';
  if (credential) return `${host} rejected the key from ${credential.source}: ${said} ${remedy}`;
  if (withheld)
    return `${host} needs a key. ${withheld} was not sent, since it belongs to another address. Set ${PROVIDER_VARIABLES[provider].url} beside it, or run \`mini-agent login\` with the same flags.`;
  if (skipAuth) return `${host} needs a key. Set ANTHROPIC_AUTH_TOKEN.`;
  if (SIGN_IN_ADVICE[provider]) return `${host} rejected the credentials: ${said} ${SIGN_IN_ADVICE[provider]}`;
  const { key, token } = PROVIDER_VARIABLES[provider];
  return `${host} needs a key. Set ${[key, token].filter(Boolean).join(' or ')}, or run \`mini-agent login\` with the same flags.`;
}

/** Bedrock answers 403 to a wrong key, and Gemini 400. */
function isAboutKey({ status, whole }: Answer): boolean {
  return status === 401 || /security token|API key (not valid|is valid)|valid API key/i.test(whole);
}

function explainAnswer(error: APIError, connection: Connection, body: RequestBody, workedBefore: boolean): ModelError {
  const answer = readAnswer(error, connection);
  const { status, whole, said, refused, isHtml } = answer;
  const known = explainRefusal(answer, body) ?? explainOutage(answer, error, connection);
  if (known) return known;
  if (isAboutKey(answer)) return new ModelError('fatal', keyAdvice(connection, said), { status });
  if (Number(status) < 400) return notTheApi(connection, `a redirect to ${error.headers?.get('location')}`, status);
  if (isHtml && !workedBefore) return notTheApi(connection, `an HTML page (status ${status})`, status);
  if (NO_SUCH_MODEL.test(whole) || (status === 404 && /model/i.test(whole))) {
    const message = `${connection.baseUrl.host} has no model "${body.model}". Choose another with --model or /model.`;
    return new ModelError('no-model', message, { status });
  }
  if (status === 404 || status === 405) return notTheApi(connection, `status ${status}`, status);
  return new ModelError('fatal', refused, { status, busy: isBusy(status) });
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const ms = Number(headers?.get('retry-after-ms')) || Number(after) * 1000 || Date.parse(after) - Date.now();
  return ms > 0 ? ms : undefined;
}

function sentence(text: string): string {
  return text.trim().replace(/(?<![.!?…])$/, '.');
}

function causesOf(error: unknown): Error[] {
  return error instanceof Error ? [error, ...causesOf(error.cause)] : [];
}
