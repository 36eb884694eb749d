import { documentOf } from '../config/frontmatter.ts';
import type { TextFile } from '../config/text-files.ts';
import { oncePer } from '../core/once-per.ts';
import { globMatcher } from '../host/glob.ts';

export type Matcher = (path: string) => boolean;

/** A file in `rules/`. With patterns, it applies once the model touches a file that matches. */
export interface Rule {
  patterns: string[];
  /** The patterns are relative to `folder`. */
  covers(folder: string, path: string): boolean;
  /** The file's text without its frontmatter. */
  bodyOf(text: string): string;
}

const MAX_GLOB_LENGTH = 1000;
/** Matching takes exponential time in the number of stars in one name. */
const TOO_MANY_STARS = /(?:\*[^*,/]+){7}/;

/** A broken glob matches nothing. */
export function matcherFor(globs: string[]): Matcher {
  const sound = globs.filter((glob) => glob && glob.length <= MAX_GLOB_LENGTH && !TOO_MANY_STARS.test(glob));
  if (sound.length === 0) return () => false;
  return globMatcher(sound);
}

export const ruleOf = oncePer((file: TextFile): Rule => {
  const { fields, body } = documentOf(file);
  const head = file.text.slice(0, file.text.length - body.length);
  const patterns = [fields.get('paths')]
    .flat()
    .flatMap((value) => (typeof value === 'string' ? splitPatterns(value) : []));
  const globs = (negated: boolean): string[] =>
    patterns
      .filter((pattern) => pattern.startsWith('!') === negated)
      .map((pattern) => pattern.replace(/^!?(?:\.?\/)?/, '').replace(/\/$/, ''))
      .flatMap((glob) => [glob, `${glob}/**`]);
  const wanted = globs(false);
  const includes = wanted.length > 0 ? matcherFor(wanted) : () => true;
  const excludes = matcherFor(globs(true));
  const answers = new Map<string, boolean>();
  return {
    patterns,
    bodyOf: (text) => (text.startsWith(head) ? text.slice(head.length) : text),
    covers(folder, path) {
      if (!path.startsWith(`${folder}/`)) return false;
      const inner = path.slice(folder.length + 1);
      if (!answers.has(inner)) answers.set(inner, includes(inner) && !excludes(inner));
      return answers.get(inner) === true;
    },
  };
});

/** Splits at the commas outside braces. A list with a bare `*` is not YAML, so it too arrives as one text. */
function splitPatterns(text: string): string[] {
  let depth = 0;
  return text
    .replace(/^\[(.*)\]$/s, '$1')
    .replace(/[{},]/g, (mark) => {
      if (mark === ',') return depth > 0 ? mark : '\n';
      depth += mark === '{' ? 1 : -1;
      return mark;
    })
    .split('\n')
    .map((pattern) => pattern.trim().replace(/^(?:- +)?["']?|["']$/g, ''))
    .filter(Boolean);
}
