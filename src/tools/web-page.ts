import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import say from '../../prompts/tools/web.md';
import { textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { Decision } from '../core/permission.ts';
import { MB, sizeText } from '../core/size.ts';
import { clip } from '../core/text.ts';
import type { ToolContext, ToolOutput } from '../core/tool.ts';
import { VERSION } from '../core/version.ts';
import { resultBytes } from '../core/window.ts';
import { bodyUpTo, type Fetch } from '../host/fetch.ts';
import { kindOf } from './files/kind.ts';
import { showMedia } from './files/media.ts';
import { htmlToMarkdown } from './html.ts';
import { webUrl } from './web.ts';
import type { WebFetchInput } from './web-fetch.ts';

const TIMEOUT_MS = 30_000;
const MAX_BYTES = 10 * MB;
const MAX_REDIRECTS = 10;
const PAGE_CHARACTERS = 40_000;
const DIGEST_CHARACTERS = 200_000;
const HEADERS = { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8', 'user-agent': `mini-agent/${VERSION}` };

interface Download {
  url: URL;
  response: Response;
  bytes: Buffer;
}

export async function fetchPage(
  start: URL,
  input: WebFetchInput,
  fetch: Fetch,
  context: ToolContext,
): Promise<ToolOutput> {
  const startedAt = Date.now();
  const stopping = new AbortController();
  const timer = setTimeout(
    () => stopping.abort(new Error(`No complete answer came in ${TIMEOUT_MS / 1000} s.`)),
    TIMEOUT_MS,
  );
  const got = await download(start, fetch, AbortSignal.any([context.signal, stopping.signal]), context)
    .catch((error: unknown) => {
      throw new Error(`Cannot fetch ${start.href}: ${messageOf((error as Error).cause ?? error)}`);
    })
    .finally(() => clearTimeout(timer));
  if (got instanceof URL) return { content: say('redirect', { url: got.href }), summary: `redirects to ${got.host}` };

  const { url, response, bytes } = got;
  const { status: code, statusText: codeText } = response;
  const kind = kindOf(bytes);
  if (response.ok && (kind === 'image' || kind === 'pdf')) {
    return showMedia(kind, bytes, url.href);
  }
  const text = kind === 'binary' ? `[${sizeText(bytes.length)} of binary data]` : await readable(got, context.signal);
  if (!response.ok) throw new Error(`${url.href} answered ${code} ${codeText}\n${clip(text, 2000)}`);
  const result = await excerpt(text, input, context);
  return {
    content: url.href === start.href ? result : `[Redirected to ${url.href}]\n${result}`,
    summary: sizeText(bytes.length),
    data: { bytes: bytes.length, code, codeText, result, durationMs: Date.now() - startedAt, url: url.href },
  };
}

/** A redirect to another site is handed back, so that rules, hooks and the user see it as a call of its own. */
async function download(start: URL, fetch: Fetch, signal: AbortSignal, { gate }: ToolContext): Promise<Download | URL> {
  const judge = ({ href, hostname }: URL): Promise<Decision> =>
    gate.decide({ tool: 'WebFetch', input: { url: href }, effects: [{ kind: 'fetch', host: hostname }] });
  let url = start;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const response = await fetch(url, { redirect: 'manual', headers: HEADERS, signal });
    const location = response.status >= 300 && response.status < 400 && response.headers.get('location');
    if (!location) return { url, response, bytes: await readBody(response) };
    await response.body?.cancel();
    const next = webUrl(location, url);
    if (next.host !== url.host || (next.protocol === 'http:' && url.protocol === 'https:')) return next;
    // The approval of the first URL covers the next, unless another rule speaks against that one.
    const [approved, decision] = await Promise.all([judge(start), judge(next)]);
    if (decision.behavior !== 'allow' && decision.reason !== approved.reason) return next;
    url = next;
  }
  throw new Error(`It redirects more than ${MAX_REDIRECTS} times.`);
}

async function readBody(response: Response): Promise<Buffer> {
  const bytes = await bodyUpTo(response, MAX_BYTES);
  if (!bytes) throw new Error(`It is larger than ${sizeText(MAX_BYTES)}. Download it with Bash.`);
  return bytes;
}

async function readable({ response, bytes }: Download, signal: AbortSignal): Promise<string> {
  const type = response.headers.get('content-type') ?? '';
  const head = bytes.toString('latin1', 0, 2048);
  const isHtml = type ? /html/i.test(type) : /^\s*<(!doctype )?html/i.test(head);
  const charset = /charset=["']?([\w-]+)/i.exec(isHtml ? `${type} ${head}` : type)?.[1] ?? '';
  const text = legacyHookDecode(bytes, normalizeEncoding(charset) ?? 'utf-8');
  return isHtml ? htmlToMarkdown(text, signal) : text;
}

/** A page that fits is given whole. For a longer one, a request on the side answers the prompt, if there is one. */
async function excerpt(text: string, { prompt, offset }: WebFetchInput, context: ToolContext): Promise<string> {
  const { consult, contextWindow } = context;
  const total = text.length;
  const pageSize = resultBytes(PAGE_CHARACTERS, contextWindow);
  // The request on the side holds nothing else, so the page may fill more of the window.
  const read = Math.min(total, resultBytes(DIGEST_CHARACTERS, contextWindow * 3));
  if (prompt && offset === undefined && total > pageSize) {
    const { content } = await consult(say('digest', { page: clip(text, read), prompt }));
    return `${textOf(content)}\n${say('digested', { read, total })}`;
  }
  const from = Math.max(offset ?? 0, 0);
  const shown = text.slice(from, from + pageSize).replace(/[\ud800-\udbff]$/, '');
  const next = from + shown.length;
  return next < total ? `${shown}\n${say('more', { next, total })}` : shown || `[The page has ${total} characters.]`;
}
