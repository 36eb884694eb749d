import { UsageError } from '../../core/errors.ts';

export interface Values {
  /** As typed. */
  args: string;
  /** Names for the arguments, by position. */
  names: string[];
  /** For `${NAME}`. */
  variables: Record<string, string>;
}

const SLOT = /\\\$(?=\d|ARGUMENTS)|\$\{(\w+)\}|\$ARGUMENTS\[(\d+)\]|\$(\d+)(?!\w)|\$([A-Za-z_]\w*)/g;
const WORD = /(?:"(?:\\.|[^"\\])*"|(?<!\p{L})'[^']*'|\\.|\S)+/gsu;
const QUOTED = /"((?:\\.|[^"\\])*)"|(?<!\p{L})'([^']*)'|\\([\s"'])/gsu;

/** Splits as a shell does, except that a lone quote or an apostrophe is just a character. */
function splitWords(args: string): string[] {
  return (args.match(WORD) ?? []).map((word) =>
    word.replace(
      QUOTED,
      (_all, double?: string, single?: string, escaped?: string) =>
        double?.replace(/\\(["\\])/g, '$1') ?? single ?? escaped ?? '',
    ),
  );
}

/** One pass, so that what is put in is never read as a slot. `put` gets the value, also as separate words. */
function substitute(
  template: string,
  { args, names, variables }: Values,
  put: (value: string, words: string[], offset: number) => string,
): string {
  const words = splitWords(args);
  return template.replace(
    SLOT,
    (slot, variable?: string, index?: string, digits?: string, name?: string, offset = 0) => {
      if (slot === '\\$') return '$';
      if ((name ?? variable) === 'ARGUMENTS') return put(args, words, offset);
      let value: string | undefined;
      if (variable) value = Object.hasOwn(variables, variable) ? variables[variable] : undefined;
      else if (name) value = names.includes(name) ? (words[names.indexOf(name)] ?? '') : undefined;
      else value = words[Number(index ?? digits)];
      return value === undefined ? slot : put(value, [value], offset);
    },
  );
}

export function fillText(template: string, values: Values): string {
  return substitute(template, values, (value) => value);
}

/** Whatever an argument holds, the shell gets it as text. */
export function fillCommand(template: string, values: Values): string {
  return substitute(template, values, (value, words, offset) => {
    if (isInert(value)) return value;
    const quote = quoteOpenAfter(template.slice(0, offset));
    if (quote === undefined) {
      throw new UsageError(`"${value}" cannot be kept as plain text in the shell line: ${template}`);
    }
    return quote
      ? quote + quoted(value) + quote
      : words.map((word) => (word && isInert(word) ? word : quoted(word))).join(' ');
  });
}

function isInert(text: string): boolean {
  return /^[\p{L}\p{N}_./:@=+,%-]*$/u.test(text);
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The quote that is open at the end of a command's start, or '' for none. Undefined where quoting is not enough. */
function quoteOpenAfter(start: string): string | undefined {
  const outer: string[] = [];
  let quote = '';
  for (let at = 0; at < start.length; at++) {
    const character = start.charAt(at);
    const next = start.slice(at, at + 40);
    if (quote === "'") quote = character === "'" ? '' : quote;
    else if (character === '\\' && ++at === start.length) return undefined;
    else if (character === '\\') continue;
    // Arithmetic, here-documents and the like read their text a second time.
    else if (/^(`|\$\(\(|\$\[|\$\{(?!\w+\})|\$$)/.test(next)) return undefined;
    else if (!quote && /^(<<|\(\(|\[\[|\$'|case\s)/.test(next)) return undefined;
    else if (!quote && character === '#' && !/[^\s;&|(]/.test(start.charAt(at - 1))) {
      at = start.indexOf('\n', at);
      if (at < 0) return undefined;
    } else if (next.startsWith('$(') || (!quote && character === '(')) {
      outer.push(quote);
      quote = '';
      if (character === '$') at++;
    } else if (!quote && character === ')') quote = outer.pop() ?? '';
    else if (character === '"') quote = quote ? '' : '"';
    else if (!quote && character === "'") quote = "'";
  }
  return quote;
}
