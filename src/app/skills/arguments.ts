import { UsageError } from '../../core/errors.ts';
import { shellQuoted } from '../../core/text.ts';

export interface Values {
  /** As typed. */
  args: string;
  /** Names for the arguments, by position. */
  names: string[];
  /** For `${NAME}`. */
  variables: Record<string, string>;
}

/** In turn: an escaped `\$`, `${VARIABLE}`, `$ARGUMENTS[0]`, `$0` (but no price, such as `$0.99`) and `$name`. */
const SLOT = /\\\$(?=\d|ARGUMENTS)|\$\{(\w+)\}|\$ARGUMENTS\[(\d+)\]|\$(\d+)(?!\w|\.\d)|\$([A-Za-z_]\w*)/g;
const ALL_ARGUMENTS = /^\$\{?ARGUMENTS\}?$/;
/** Slots that mean something else to the shell, where `$1` is merely empty. */
const UNSAFE_WHEN_UNFILLED = /^\$(0|ARGUMENTS\[\d+\])$/;
const WORD = /(?:"(?:\\.|[^"\\])*"|(?<!\p{L})'[^']*'|\\.|\S)+/gsu;
const QUOTED = /"((?:\\.|[^"\\])*)"|(?<!\p{L})'([^']*)'|\\([\s"'])/gsu;

/** Splits as a shell does, except that a lone quote or an apostrophe is just a character. */
export function splitWords(args: string): string[] {
  return (args.match(WORD) ?? []).map((word) =>
    word.replace(
      QUOTED,
      (_all, double?: string, single?: string, escaped?: string) =>
        double?.replace(/\\(["\\])/g, '$1') ?? single ?? escaped ?? '',
    ),
  );
}

/** What a match of `SLOT` stands for. Undefined: nothing, so it stays as written. */
function valueOf([slot, variable, index, digits, name]: RegExpExecArray, values: Values): string | undefined {
  const { args, names, variables } = values;
  if (slot === '\\$') return '$';
  if ((name ?? variable) === 'ARGUMENTS') return args;
  if (variable) return Object.hasOwn(variables, variable) ? variables[variable] : undefined;
  if (name) return names.includes(name) ? (splitWords(args)[names.indexOf(name)] ?? '') : undefined;
  return splitWords(args)[Number(index ?? digits)];
}

/** One pass, so that what is put in is never read as a slot. */
function replaceSlots(template: string, replace: (match: RegExpExecArray) => string): string {
  let filled = '';
  let end = 0;
  for (const match of template.matchAll(SLOT)) {
    filled += template.slice(end, match.index) + replace(match);
    end = match.index + match[0].length;
  }
  return filled + template.slice(end);
}

export function fillText(template: string, values: Values): string {
  return replaceSlots(template, (match) => {
    const value = valueOf(match, values) ?? match[0];
    // In `@$0` or `@${CLAUDE_SKILL_DIR}/notes.md`, a space must not end the file's name.
    return template[match.index - 1] === '@' && !ALL_ARGUMENTS.test(match[0]) ? value.replaceAll(' ', '\\ ') : value;
  });
}

/** Whatever an argument holds, the shell gets it as text. */
export function fillCommand(template: string, values: Values): string {
  return replaceSlots(template, (match) => {
    const [slot] = match;
    const value = valueOf(match, values);
    const quote = quoteOpenAfter(template.slice(0, match.index));
    if (value === undefined) return UNSAFE_WHEN_UNFILLED.test(slot) && quote !== "'" ? '' : slot;
    if (slot === '\\$' || isInert(value)) return value;
    if (quote === undefined) {
      throw new UsageError(`"${value}" cannot be kept as plain text in the shell line: ${template}`);
    }
    if (quote) return quote + shellQuoted(value) + quote;
    const words = ALL_ARGUMENTS.test(slot) ? splitWords(value) : [value];
    return words.map((word) => (word && isInert(word) ? word : shellQuoted(word))).join(' ');
  });
}

/** An argument never shapes a rule. A folder with a space in its name is allowed as a shell line quotes it, too. */
export function fillRule(rule: string, variables: Values['variables']): string[] {
  const template = rule.replace(/\$(?=\d|ARGUMENTS)/g, '\\$');
  const fills = rule.startsWith('Bash(') ? [fillText, fillCommand] : [fillText];
  return [...new Set(fills.map((fill) => fill(template, { args: '', names: [], variables })))];
}

function isInert(text: string): boolean {
  return /^[\p{L}\p{N}_./:@=+,%-]*$/u.test(text);
}

/** Arithmetic, here-documents and the like read their text a second time. */
function readsTwice(rest: string, quote: string): boolean {
  return /^(`|\$\(\(|\$\[|\$\{(?!\w+\})|[$\\]$)/.test(rest) || (!quote && /^(<<|\(\(|\[\[|\$'|case\s)/.test(rest));
}

/** `open` holds the quote of each enclosing substitution, and last the one that is open now. */
function track(open: string[], token: string): void {
  const quote = open.at(-1);
  if (token === '$(' || (!quote && token === '(')) open.push('');
  else if (!quote && token === ')' && open.length > 1) open.pop();
  else if (token === quote) open[open.length - 1] = '';
  else if (!quote && /^["']$/.test(token)) open[open.length - 1] = token;
}

/** The quote that is open at the end of a command's start, or '' for none. Undefined where quoting is not enough. */
function quoteOpenAfter(start: string): string | undefined {
  const open = [''];
  for (let at = 0; at < start.length; ) {
    const quote = open.at(-1) as string;
    const rest = start.slice(at, at + 40);
    if (quote !== "'" && readsTwice(rest, quote)) return undefined;
    const isComment = !quote && rest.startsWith('#') && !/[^\s;&|(]/.test(start.charAt(at - 1));
    if (isComment && !start.includes('\n', at)) return undefined;
    const token = rest.slice(0, quote !== "'" && /^(\\|\$\()/.test(rest) ? 2 : 1);
    track(open, token);
    at = isComment ? start.indexOf('\n', at) : at + token.length;
  }
  return open.at(-1);
}
