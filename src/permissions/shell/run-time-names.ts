import type { Part, Word } from './script.ts';

// A word that is known only when the command runs may name any file. Many can be worked out beforehand.

const VARIABLE = /\$(?:\{(\w+)\}|(\w+|[?$!#]))|\$\(pwd\)/g;
/** How a message of several lines is passed. */
const HERE_TEXT = /^"\$\(cat <<'(\w+)'\n((?:(?!\n\1\n).)*)\n\1\n\s*\)"$/s;

/** The whole command. */
export interface Line {
  text: string;
  /** Those that it shows to allow rules. */
  parts: Part[];
}

/** With the values that the environment or a single assignment gives its variables. They may be secrets. */
export function withValues(part: Part, line: Line, env: Record<string, string>): Part {
  const valueOf = (name: string): string | undefined => {
    if (/^\W$/.test(name)) return '0';
    // `read`, `for` and their like set a variable by its bare name too.
    const mentions = line.text.match(new RegExp(`(?<![$\\w]|\\$\\{)${name}\\b`, 'g'))?.length ?? 0;
    if (mentions === 0) return name === 'PWD' ? '.' : Object.hasOwn(env, name) ? env[name] : undefined;
    const given = line.parts.flatMap(({ assignments }) => assignments).find((one) => one.name === name)?.value;
    const isOnly = mentions === 1 && !Object.hasOwn(env, name) && line.text.includes(`${name}=`);
    return (isOnly && !given?.dynamic && given?.text) || undefined;
  };
  const fill = (word: Word): Word => {
    if (!word.dynamic) return word;
    const message = HERE_TEXT.exec(word.raw)?.[2];
    if (message !== undefined) return { raw: word.raw, text: message };
    const text = word.text.replace(VARIABLE, (slot, braced?: string, bare?: string) => {
      const value = valueOf(braced ?? bare ?? 'PWD');
      // The shell may split or expand any other.
      return value !== undefined && /^[\w./:@%+=,-]*$/.test(value) ? value : slot;
    });
    return /['\\]/.test(word.raw) || /^~[^/]|[$`{(]/.test(text) ? word : { ...word, text, dynamic: false };
  };
  const redirects = part.redirects.map(({ access, target }) => ({ access, target: fill(target) }));
  return { ...part, words: part.words.map(fill), redirects };
}
