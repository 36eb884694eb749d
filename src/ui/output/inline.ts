import { Lexer, type MarkedToken, type Token } from 'marked';
import { hanging } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';

/** Stands for a space in inline code while a line is wrapped, so that the code is never broken. */
const KEPT_SPACE = '\xa0';
/** Unmatched marks cost the lexer quadratic time. */
const MAX_STYLED_LENGTH = 5000;

/** Emphasis, code and links within one line of Markdown. */
export function inline(text: string): string {
  if (text.length > MAX_STYLED_LENGTH || !/[*`[~\\]|\b_/.test(text)) return text;
  return render(Lexer.lexInline(text));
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
