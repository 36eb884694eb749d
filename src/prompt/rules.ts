import { parseFrontmatter } from '../config/frontmatter.ts';
import { oncePer, type TextFile } from '../config/text-files.ts';

export type Matcher = (path: string) => boolean;

/** A file in `rules/`. With patterns, it applies once the model touches a file that matches. */
export interface Rule {
  patterns: string[];
  /** The patterns are relative to `folder`. */
  covers(folder: string, path: string): boolean;
  /** The file's text without its frontmatter. */
  bodyOf(text: string): string;
}

export async function matcherFor(globs: string[]): Promise<Matcher> {
  if (globs.length === 0) return () => false;
  const { default: picomatch } = await import('picomatch');
  const matches = picomatch(globs, { dot: true });
  return (path) => matches(path);
}

export const ruleOf = oncePer(async (file: TextFile): Promise<Rule> => {
  const { fields, body } = parseFrontmatter(file.text);
  const head = file.text.slice(0, file.text.length - body.length);
  const patterns = patternsIn(fields.paths);
  const globs = (wanted: boolean): string[] =>
    patterns
      .filter((pattern) => pattern.startsWith('!') !== wanted)
      .map((pattern) => pattern.replace(/^!?(?:\.?\/)?/, '').replace(/\/$/, ''))
      .flatMap((glob) => (glob ? [glob, `${glob}/**`] : []));
  const [includes, excludes] = await Promise.all([matcherFor(globs(true)), matcherFor(globs(false))]);
  const answers = new Map<string, boolean>();
  return {
    patterns,
    bodyOf: (text) => (text.startsWith(head) ? text.slice(head.length) : text),
    covers(folder, path) {
      let answer = answers.get(path);
      if (answer !== undefined) return answer;
      const inner = path.slice(folder.length + 1);
      answer = path.startsWith(`${folder}/`) && includes(inner) && !excludes(inner);
      answers.set(path, answer);
      return answer;
    },
  };
});

/** A YAML list or one text, split at the commas outside braces. */
function patternsIn(field: unknown): string[] {
  return [field]
    .flat()
    .flatMap((value) => (typeof value === 'string' ? value.split(/(?:,|\n)(?![^{]*\})/) : []))
    .map((pattern) => pattern.replace(/^\s*(?:- )?["']?|["']?\s*$/g, '').slice(0, 1000))
    .filter(Boolean);
}
