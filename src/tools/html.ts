import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { runInNewContext } from 'node:vm';
import { createConverter } from './html-rules.ts';

const PIECE_CHARACTERS = 20_000;
const PIECE_LIMIT_MS = 2000;
const TOTAL_LIMIT_MS = 10_000;
const UNSEEN = /<!--[^]*?(?:-->|$)|<(script|style)(?=[\s>])[^]*?(?:<\/\1\s*>|$)|<!doctype[^<>]*>/gi;
const LANDMARKS = /<(\/?)(pre|table|ol|svg|p|div|h[1-6]|li|dt|section)(?=[\s>])/gi;

/**
 * The converter holds up everything else and is slow on deep trees, so it gets the page in pieces. A piece that is
 * still too slow, such as one of thousands of unclosed tags, only loses its tags.
 */
export async function htmlToMarkdown(html: string, signal: AbortSignal): Promise<string> {
  const converter = createConverter();
  const deadline = Date.now() + TOTAL_LIMIT_MS;
  const converted: string[] = [];
  for (const piece of piecesOf(withoutLayoutTables(html.replace(UNSEEN, '')))) {
    await yieldToEventLoop(undefined, { signal });
    const markdown = Date.now() < deadline ? withinLimit(() => converter.turndown(piece)) : undefined;
    converted.push(markdown ?? piece.replace(/<[^<>]*>/g, ' '));
  }
  return converted.filter(Boolean).join('\n\n');
}

/** Tables within tables lay out a page, and as Markdown they would put all of it on one line. */
function withoutLayoutTables(html: string): string {
  const isNested = html
    .split(/<table/i)
    .slice(1)
    .some((part) => !/<\/table/i.test(part));
  return isNested ? html.replace(/<(\/?)t(?:able|head|body|r|h|d)(?=[\s>])/gi, '<$1div') : html;
}

/** Cuts before blocks, but never inside code, a table, a numbered list or a drawing. */
function* piecesOf(html: string): Generator<string> {
  let start = 0;
  let depth = 0;
  for (const { index, 1: closes, 2: name = '' } of html.matchAll(LANDMARKS)) {
    if (depth === 0 && !closes && index - start > PIECE_CHARACTERS) {
      yield html.slice(start, index);
      start = index;
    }
    if (/^(pre|table|ol|svg)$/i.test(name)) depth = Math.max(depth + (closes ? -1 : 1), 0);
  }
  yield html.slice(start);
}

function withinLimit(convert: () => string): string | undefined {
  try {
    return runInNewContext('convert()', { convert }, { timeout: PIECE_LIMIT_MS }) as string;
  } catch {
    return undefined;
  }
}
