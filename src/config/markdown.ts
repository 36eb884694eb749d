export interface Markdown {
  /** Without the HTML comments that stand on lines of their own. */
  text: string;
  /** For each `@word` outside code, the paths that it may mean, likeliest first. */
  mentions: string[][];
}

/** A code fence, also in a quote or a list: its marks, then the rest of the line. */
const FENCE = /^[\s>]*(?:[-*+] |\d+\. )?(`{3,}(?=[^`]*$)|~{3,})(.*)/;
const CODE_SPAN = /(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g;
/** `@"a b"` or `@a\ b`, but no e-mail address. */
const MENTION = /(?<=^|[\s([*_"'])@(?:"([^"]+)"|((?:\\ |\S)+))/g;
/** A few more words that end in an extension, as in `@docs/style guide.md`. */
const REST_OF_NAME = /^(?: [^\s@]+){0,4}? [^\s@]*\.\w+/;
/** An anchor, the end of a link or a separator, and all that follows it. */
const AFTER_THE_NAME = /(?:#|\]\(|[,;，。；：]).*/;
const TRAILING_MARKS = /[\p{P}`>]{1,8}$/u;

export function scanMarkdown(source: string): Markdown {
  if (!source.includes('@') && !source.includes('<!--')) return { text: source, mentions: [] };
  const lines = source.split('\n');
  const lastCommentEnd = lines.findLastIndex((line) => line.includes('-->'));
  const kept: string[] = [];
  const mentions: string[][] = [];
  let fence: string | undefined;
  let inComment = false;
  for (const [index, whole] of lines.entries()) {
    let line = whole;
    // A comment that never closes would swallow the rest of the file, so it stays.
    inComment ||= !fence && index <= lastCommentEnd && /^\s{0,3}<!--/.test(line);
    if (inComment) {
      const end = line.indexOf('-->');
      inComment = end < 0;
      line = inComment ? '' : line.slice(end + 3).trim();
      if (!line) continue;
    }
    kept.push(line);
    fence = fenceAfter(line, fence);
    if (!fence && line.includes('@')) for (const paths of mentionsIn(line)) mentions.push(paths);
  }
  return { text: kept.join('\n'), mentions };
}

/** The marks of the code fence that is open after the line. */
function fenceAfter(line: string, open: string | undefined): string | undefined {
  const [, marks, info] = FENCE.exec(line) ?? [];
  if (!open) return marks;
  return marks?.startsWith(open) && !info?.trim() ? undefined : open;
}

function mentionsIn(line: string): string[][] {
  const prose = line.replace(CODE_SPAN, '`');
  return [...prose.matchAll(MENTION)].map(({ 0: whole, 1: quoted, 2: bare = '', index }) => {
    if (quoted) return [quoted];
    const word = bare.replaceAll('\\ ', ' ');
    const rest = REST_OF_NAME.exec(prose.slice(index + whole.length, index + whole.length + 200))?.[0];
    const name = word.replace(AFTER_THE_NAME, '').replace(TRAILING_MARKS, '');
    return [name, word, rest ? word + rest : ''].filter(Boolean);
  });
}
