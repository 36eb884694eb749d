import type { Part, Word } from './script.ts';

// A word that is known only when the command runs may name any file. Many can be worked out beforehand.

const VARIABLE = /\$(?:\{(\w+)\}|(\w+|[?$!#]))|\$\(pwd\)/g;
/** How a message of several lines is passed. */
const HERE_TEXT = /^"\$\(cat <<'(\w+)'\n((?:(?!\n\1\n).)*)\n\1\n\s*\)"$/s;

const MAKES_TEMPORARY = /\$\(mktemp(?: -[dqt]+)*(?: [\w.-]*XXX)?\)/g;
/** Stands for the name that `mktemp` picks: nothing is there yet. */
const TEMPORARY = '/tmp/tmp.XXXXXXXXXX';

/** The whole command. */
export interface Line {
  text: string;
  /** Those that it shows to allow rules. */
  parts: Part[];
}

/** The variables whose value is sure: from the environment if the command leaves it alone, or from one assignment. */
export function knownValues({ text, parts }: Line, env: Record<string, string>): Map<string, string> {
  // `read`, `for` and their like set a variable by its bare name too.
  const mentions = new Map<string, number>();
  for (const [name] of text.matchAll(/(?<![$\w]|\$\{)\w+/g)) mentions.set(name, (mentions.get(name) ?? 0) + 1);
  const inherited = Object.entries({ ...env, PWD: '.' }).filter(([name]) => !mentions.has(name));
  const assigned = parts
    .flatMap(({ assignments }) => assignments)
    .map(({ name, value }) => ({ name, value: filled(value, new Map()) }))
    .filter(({ name, value }) => mentions.get(name) === 1 && !Object.hasOwn(env, name) && !value.dynamic && value.text)
    .map(({ name, value }): [string, string] => [name, value.text]);
  // The shell may split or expand any other value, and sets these two itself.
  const isPlain = ([name, value]: [string, string]): boolean =>
    /^[\w./:@%+=,-]*$/.test(value) && !/^(_|OLDPWD)$/.test(name);
  return new Map([...inherited, ...assigned].filter(isPlain));
}

/** The result may hold secrets from the environment. */
export function withValues(part: Part, values: Map<string, string>): Part {
  const fill = (word: Word): Word => filled(word, values);
  const redirects = part.redirects.map(({ access, target }) => ({ access, target: fill(target) }));
  return { ...part, words: part.words.map(fill), foundBy: part.foundBy?.map(fill), redirects };
}

function filled(word: Word, values: Map<string, string>): Word {
  if (!word.dynamic) return word;
  const message = HERE_TEXT.exec(word.raw)?.[2];
  if (message !== undefined) return { raw: word.raw, text: message };
  const text = word.text
    .replace(MAKES_TEMPORARY, TEMPORARY)
    .replace(VARIABLE, (slot, braced?: string, bare?: string) =>
      /^\$[?$!#]$/.test(slot) ? '0' : (values.get(braced ?? bare ?? 'PWD') ?? slot),
    );
  return /['\\]/.test(word.raw) || /^~[^/]|[$`{(]/.test(text) ? word : { ...word, text, dynamic: false };
}
