import { isHeader, type RemoteDefinition } from '../config/mcp-definition.ts';
import { isObject } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import { clip } from '../core/text.ts';
import { type Fetch, fullFetch } from '../host/fetch.ts';
import { runShell } from '../host/process.ts';
import type { McpHost } from './host.ts';
import type { OAuth } from './oauth.ts';

const HELPER_SECONDS = 10;

/** The fetch for one connection. It adds what `headersHelper` prints, and runs that again after a refusal. */
export async function serverFetch(
  name: string,
  definition: RemoteDefinition,
  host: McpHost,
  oauth: OAuth,
): Promise<Fetch> {
  const fetch = fullFetch(host.env);
  let extra = await helperHeaders(name, definition, host);
  const send: Fetch = (url, init) => {
    const headers = new Headers(init?.headers);
    for (const [header, value] of extra) headers.set(header, value);
    return fetch(url, { ...init, headers: Object.fromEntries(headers) });
  };
  const isRefusal = ({ status }: Response): boolean => status === 401 || status === 403;
  return async (url, init) => {
    let response = await send(url, init);
    if (isRefusal(response) && definition.headersHelper) {
      await response.body?.cancel();
      extra = await helperHeaders(name, definition, host);
      response = await send(url, init);
    }
    // A state folder that cannot be written must not hide the refusal.
    if (isRefusal(response)) await oauth.noteRefusal(response).catch(() => {});
    return response;
  };
}

async function helperHeaders(
  name: string,
  { headersHelper, url }: RemoteDefinition,
  host: McpHost,
): Promise<[string, string][]> {
  if (!headersHelper) return [];
  const env = { ...host.childEnv, CLAUDE_CODE_MCP_SERVER_NAME: name, CLAUDE_CODE_MCP_SERVER_URL: url.href };
  const run = { cwd: host.projectRoot, env, timeoutMs: HELPER_SECONDS * 1000 };
  const { code, stdout, stderr, timedOut } = await runShell(headersHelper, run);
  if (timedOut) throw new Error(`Its headersHelper took over ${HELPER_SECONDS} s.`);
  if (code !== 0) throw new Error(`Its headersHelper exited with ${code}. ${clip(stderr.trim(), 500)}`);
  const json: unknown = attempt(() => JSON.parse(stdout.trim()));
  const headers = isObject(json) && Object.entries(json);
  if (headers && headers.every(([header, value]) => typeof value === 'string' && isHeader(header, value))) {
    return headers as [string, string][];
  }
  // What it printed may hold a secret, so it is not quoted.
  throw new Error('Its headersHelper must print a JSON object of headers, such as {"Authorization": "…"}.');
}
