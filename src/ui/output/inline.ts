import { Lexer, type MarkedToken, type Token } from 'marked';
import { hanging } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';

/** Stands for a space in inline code while a line is wrapped, so that the code is never broken. */
const KEPT_SPACE = '\xa0';
const KEPT_STAR = '\ufdd0';
const KEPT_BACKSLASH = '\ufdd1';
/** Between a slash and more of a path, before an extension, or alone between two operands. */
const LITERAL_STARS =
  /(?<=\/)\*{1,2}(?=[/\w]|\.\w)|(?<=\/)\*(?!\*)|^\*\*(?=\/\*)|(?<![*\\])\*(?=\.\w)|(?<=[\w)\]])\*{1,2}(?=[\d(])|(?<=[\w)\]])\*(?=\w)/g;
/** Unmatched marks cost the lexer quadratic time. */
const MAX_STYLED_LENGTH = 5000;

/** Emphasis, code and links within one line of Markdown. */
export function inline(text: string): string {
  if (text.length > MAX_STYLED_LENGTH || !/[*`[~\\]|\b_/.test(text)) return text;
  // The brackets of an escaped link are no pattern. Without their backslashes, they are still no link.
  const unlinked = text.replace(/`[^`]*`|\\]\\\(([^`]*?)\\\)/g, (all, to?: string) =>
    to === undefined ? all : `\\](${to})`,
  );
  const kept = unlinked.replace(/`[^`]*`|[^\s`]+/g, (word) => (word.startsWith('`') ? word : withLiteralsHidden(word)));
  return render(Lexer.lexInline(kept)).replaceAll(KEPT_STAR, '*').replaceAll(KEPT_BACKSLASH, '\\');
}

/** Markdown would swallow the stars of a glob or a product, and the backslashes of a path or a pattern. */
function withLiteralsHidden(word: string): string {
  const isPattern = /\\[^*_`[\]#|<>~$]|\w:\\/.test(word) && !/^\d+\\\.$/.test(word);
  return (isPattern ? word.replaceAll('\\', KEPT_BACKSLASH) : word).replace(LITERAL_STARS, (stars) =>
    KEPT_STAR.repeat(stars.length),
  );
}

/** What a `**` with no partner on its line does. */
export function loneBoldMark(line: string): 'opens' | 'closes' | undefined {
  const parts = line.replace(/`[^`]*`/g, 'code').split('**');
  if (parts.length % 2 === 1) return undefined;
  if (/[^\s/]$/.test(parts[0] ?? '') && /^($|[\s.,:;!?)])/.test(parts[1] ?? '')) return 'closes';
  return /(^|\s)$/.test(parts.at(-2) ?? '') && /^[^\s/]/.test(parts.at(-1) ?? '') ? 'opens' : undefined;
}

/** Closes bold text at the end of each line and opens it again on the next. */
export function boldOnEachLine(lines: string[]): string[] {
  return lines.map((line, index) => {
    const opened = index > 0 ? line.replace(/^\s*/, '$&**') : line;
    return index < lines.length - 1 ? `${opened.trimEnd()}**` : opened;
  });
}

export function wrapInline(mark: string, styled: string, columns: number): string[] {
  return hanging(mark, styled, columns).map((row) => row.replaceAll(KEPT_SPACE, ' '));
}

function render(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map(renderToken).join('');
}

function renderToken(token: MarkedToken): string {
  switch (token.type) {
    case 'strong':
      // `__init__` is a name far more often than it is emphasis.
      return token.raw.startsWith('_') ? token.raw : style.bold(render(token.tokens));
    case 'em':
      return style.italic(render(token.tokens));
    case 'del':
      return token.raw.startsWith('~~') && style.level > 0 ? style.strikethrough(render(token.tokens)) : token.raw;
    case 'codespan':
      return style.cyan((style.level > 0 ? token.text : token.raw).replaceAll(' ', KEPT_SPACE));
    case 'link':
      if (!token.raw.startsWith('[')) return style.underline(token.text);
      return token.text === token.href
        ? style.underline(token.href)
        : `${render(token.tokens)} (${style.underline(token.href)})`;
    case 'escape':
      return token.text;
    default:
      return token.raw;
  }
}
