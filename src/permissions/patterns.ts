import { join, resolve } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { realPath } from '../host/files.ts';

/** `*` stands for any text. No regular expression, so no pattern can take long. */
export function matchesWildcards(pattern: string, text: string): boolean {
  const [first = '', ...middle] = pattern.split('*');
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    position = text.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** A trailing ` *` also matches the bare command. */
export function matchesCommand(pattern: string, command: string): boolean {
  return (
    matchesWildcards(pattern, command) || (pattern.endsWith(' *') && matchesWildcards(pattern.slice(0, -2), command))
  );
}

export function matchesHost(pattern: string, host: string): boolean {
  const [wanted = [], labels = []] = [pattern, host].map((name) => name.toLowerCase().replace(/\.$/, '').split('.'));
  const anySubdomain = wanted[0] === '*' && labels.length >= wanted.length;
  if (!anySubdomain && labels.length !== wanted.length) return false;
  return labels.slice(-wanted.length).every((label, index) => matchesWildcards(wanted[index] ?? '', label));
}

/** The way from `folder` to `path`, both absolute and normal. Undefined when `path` is outside. */
export function below(folder: string, path: string): string | undefined {
  if (folder === path) return '';
  const prefix = folder.endsWith('/') ? folder : `${folder}/`;
  return path.startsWith(prefix) ? path.slice(prefix.length) : undefined;
}

/** Gitignore has no `{a,b}`, but people write it. */
function alternatives(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)(?<!\\)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices ? choices.split(',').flatMap((choice) => alternatives(before + choice + after)) : [glob];
}

export interface Anchors {
  home: string;
  cwd: string;
  projectRoot: string;
  /** What `/path` is relative to. */
  root: string;
}

/** A gitignore pattern, and the folders that it applies from. Without a pattern, all in them matches. */
interface Reach {
  bases: string[];
  glob: string;
}

/** Undefined for a pattern that is tied to one place. */
function atAnyDepth(anchor: string, pattern: string, anchors: Anchors, wide: boolean): Reach | undefined {
  const isEverything = /^[*/]*$/.test(pattern);
  const isBareName = /^(\*\*\/.*|[^/]+\/?)$/.test(pattern) && !isEverything;
  const glob = `**/${pattern}`;
  if (!wide) return isBareName && anchor === '' ? { bases: [anchors.cwd], glob } : undefined;
  if (isEverything) return { bases: [anchors.cwd], glob };
  return { bases: isBareName ? [anchors.projectRoot, '/'] : [anchors.projectRoot], glob };
}

function fromAnchor(anchor: string, pattern: string, { home, cwd, root, projectRoot }: Anchors, wide: boolean): Reach {
  const segments = pattern.split('/');
  const firstWild = segments.findIndex((segment) => /[*?[{\\]/.test(segment));
  const fixed = segments.splice(0, firstWild < 0 ? segments.length : firstWild);
  const start = { '//': '/', '~/': home, '~': home, '/': root }[anchor] ?? cwd;
  const bases = [resolve(join(start, ...fixed))];
  // `/etc/passwd` means a path under the settings' folder, but whoever denies it often means the real one.
  const absolute = resolve(join('/', ...fixed));
  const sparesProject = below(absolute, projectRoot) === undefined || (absolute === projectRoot && fixed.length > 1);
  if (wide && anchor === '/' && sparesProject) bases.push(absolute);
  const rest = segments.join('/');
  const withLinks = (base: string): string[] => [base, ...[...new Set([base, base.normalize('NFD')])].map(realPath)];
  return {
    bases: bases.flatMap(withLinks),
    glob: rest === '' || rest === '**' ? '' : `/${rest}`,
  };
}

/** Lower-case text that every match of the glob holds. */
function clueTo(glob: string): string {
  const runs = glob.replace(/[[\\].*/s, '').match(/[\w.-]+/g);
  return runs?.at(-1)?.toLowerCase() ?? '';
}

/** The pattern of a Read or Edit rule. A deny or ask rule is `wide`: of two readings it takes the larger. */
export class PathPattern {
  /** Every match lies in one of these. The first that holds a path is where the pattern applies from. */
  readonly bases: string[];
  readonly #wide: boolean;
  readonly #relative: boolean;
  /** Empty where it covers its bases whole. */
  readonly #globs: string[];
  #matcher: Ignore | undefined;
  /** They keep most paths from the matcher, which is slower and remembers each path that it sees. */
  readonly clues: string[];

  constructor(text: string, anchors: Anchors, wide: boolean) {
    // An accent is the same whether it is stored composed or decomposed.
    const withTilde = text.normalize().replace(/^\$(HOME|\{HOME\})\//, '~/');
    const [, anchor = '', pattern = ''] = /^(\/\/|~\/|~$|\/|\.\/)?(.*)$/s.exec(withTilde) ?? [];
    this.#wide = wide;
    this.#relative = (anchor === '' || anchor === './') && !/^\.\.?(\/|$)|^$/.test(pattern);
    const { bases, glob } =
      (this.#relative && atAnyDepth(anchor, pattern, anchors, wide)) || fromAnchor(anchor, pattern, anchors, wide);
    // `[id]` may be a folder's real name.
    const readings = wide && glob.includes('[') ? [glob, glob.replace(/(?<!\\)[[\]]/g, '\\$&')] : [glob];
    const globs = readings.flatMap(alternatives);
    this.bases = bases;
    this.clues = globs.map(clueTo);
    this.#globs = glob ? globs : [];
  }

  /** It covers its bases whole. */
  get isPlain(): boolean {
    return this.#globs.length === 0;
  }

  /** A later `!pattern` in the same list. */
  except(pattern: string): void {
    if (this.#relative && !this.isPlain) this.#globs.push(`!${pattern.replace(/^\.\//, '')}`);
  }

  matches(given: string): boolean {
    const path = given.normalize();
    const lowerCase = path.toLowerCase();
    if (!this.clues.some((clue) => lowerCase.includes(clue))) return false;
    for (const base of this.bases.map((stored) => stored.normalize())) {
      const rest = this.#wide ? below(base.toLowerCase(), lowerCase) : below(base, path);
      if (rest === undefined) continue;
      if (this.isPlain || rest === '') return this.isPlain;
      this.#matcher ??= ignore({ ignoreCase: this.#wide, allowRelativePaths: true }).add(this.#globs);
      return this.#matcher.ignores(rest);
    }
    return false;
  }
}

/** The pattern that matches one path and all below it. */
export function patternFor(path: string, home: string): string {
  const inHome = below(home, path);
  return (inHome ? `~/${inHome}` : `/${path}`).replace(/[*?[\]{\\]/g, '\\$&');
}
