import { followLinks, judgePath, type Policy } from '../paths.ts';
import { below } from '../patterns.ts';
import type { Verdict } from '../verdict.ts';
import { unwrap } from './allow.ts';
import { touchesOf, usageTouches } from './files.ts';
import { usageOf } from './programs.ts';
import { literal, type Part, pathOf, programOf } from './script.ts';

const DEVICE = /^\/dev\/(null|zero|u?random|std(in|out|err))$/;
const PATH_IN_FLAG = /^(?:--[\w-]+=|-[a-zA-Z])((?:\/|\.\.\/).*)/s;

/**
 * A wildcard stands for paths in the working folders. These are the questions about a known program's other paths,
 * less the places that the `patterns` of its allow rules name.
 */
export function outsideVerdicts(policy: Policy, part: Part, patterns: string[]): Verdict[] {
  const { config } = policy;
  const words = unwrap(part.words);
  const usage = usageOf(programOf(words), words.slice(1));
  if (!usage || patterns.some((pattern) => !pattern.includes('*'))) return [];
  const named = patterns.flatMap((pattern) => pattern.split(' ').slice(1)).map((word) => word.replace(/["']/g, ''));
  const places = named
    .filter((word) => /^[^*-]/.test(word))
    .flatMap((word) => part.cwds.map((cwd) => placeOf(word, cwd, config.home)));
  // A flag that is not known may name a place to write to.
  const inFlags = usage.known || !usage.writes ? [] : words.flatMap(({ text }) => PATH_IN_FLAG.exec(text)?.[1] ?? []);
  const touches = [
    ...usageTouches(config, part.cwds, usage),
    ...touchesOf(config, part.cwds, 'write', inFlags.map(literal)),
  ];
  return touches.flatMap(({ access, word, path }): Verdict | Verdict[] => {
    if (!path) {
      // What git is handed at run time is a revision, as a rule.
      const isCovered = usage.git || named.includes(word.text);
      return isCovered ? [] : { level: 'unapproved', reason: `where ${word.raw} leads is not known beforehand` };
    }
    const real = followLinks(path);
    const isCovered =
      DEVICE.test(path) ||
      policy.directories.concat(policy.worktree ?? []).some((folder) => below(folder, real) !== undefined) ||
      places.some((place) => `${real}/`.startsWith(place));
    return isCovered ? [] : judgePath(policy, access, path);
  });
}

/** What the real paths that a rule's word stands for start with. */
function placeOf(word: string, cwd: string, home: string): string {
  const path = pathOf({ ...literal(word), dynamic: true }, cwd, home);
  const [, folder, start] = /^([^*]*\/)([^*/]*)\*/.exec(path) ?? [];
  return followLinks(folder ?? path).replace(/\/?$/, '/') + (start ?? '');
}
