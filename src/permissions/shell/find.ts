import { basename, dirname } from 'node:path';
import type { Places } from '../../config/places.ts';
import { isDirectory, statOf } from '../../host/files.ts';
import { followLinks } from '../paths.ts';
import { matchesWildcards } from '../patterns.ts';
import { filesBelow, touchesOf } from './files.ts';
import { FIND_TEST, likelyUsage } from './programs.ts';
import { textsOf, type Word } from './script.ts';

// Which files `find` may delete or hand to a command, by their names and kinds.

/** Undefined where it cannot be told. */
type Answer = boolean | undefined;

interface Entry {
  /** As find spells it. */
  path: string;
  isFolder: boolean;
}

const ACTION = /^-(delete|(exec|ok)(dir)?)$/;

const not = (answer: Answer): Answer => (answer === undefined ? undefined : !answer);
const and = (one: Answer, other: Answer): Answer => (one === false || other === false ? false : one && other);
const or = (one: Answer, other: Answer): Answer => not(and(not(one), not(other)));

function passes(test: string, value: Word | undefined, { path, isFolder }: Entry): Answer {
  if (!value || value.dynamic || /[?[\\]/.test(value.text)) return undefined;
  // A file may be a link.
  if (test === '-type') return value.text === 'd' ? isFolder : and(!isFolder || value.text.includes('d'), undefined);
  const [, ignoresCase, kind] = /^-(i?)(name|path|wholename)$/.exec(test) ?? [];
  const fold = (text: string): string => (ignoresCase ? text.toLowerCase() : text);
  if (!kind) return undefined;
  const matches = matchesWildcards(fold(value.text), fold(kind === 'name' ? basename(path) : path));
  // Without quotes, the shell may narrow the pattern to one name.
  return matches && value.glob ? undefined : matches;
}

/** Runs the expression on one entry. Each step is told whether find gets to it. */
function evaluate(words: Word[], entry: Entry): { mayAct: boolean; prunes: boolean } {
  const outcome = { mayAct: false, prunes: false };
  let at = 0;
  const nextIs = (pattern: RegExp): boolean => pattern.test(words[at]?.text ?? '');

  function alternatives(isReached: Answer): Answer {
    let answer = sequence(isReached);
    while (nextIs(/^-or?$/)) {
      at++;
      answer = or(answer, sequence(and(isReached, not(answer))));
    }
    return answer;
  }

  function sequence(isReached: Answer): Answer {
    let answer: Answer = true;
    while (at < words.length && !nextIs(/^(-or?|\))$/)) answer = and(answer, step(and(isReached, answer)));
    return answer;
  }

  function step(isReached: Answer): Answer {
    const text = words[at++]?.text ?? '';
    if (text === '!' || text === '-not') return not(step(isReached));
    if (text === '(') {
      const answer = alternatives(isReached);
      at++;
      return answer;
    }
    return FIND_TEST.test(text) ? passes(text, words[at++], entry) : act(text, isReached);
  }

  function act(text: string, isReached: Answer): Answer {
    outcome.prunes ||= text === '-prune' && isReached === true;
    outcome.mayAct ||= ACTION.test(text) && isReached !== false;
    if (ACTION.test(text) && text !== '-delete') while (at < words.length && !/^[;+]$/.test(words[at++]?.text ?? ''));
    return /^-(a|and|prune)$/.test(text) || undefined;
  }

  alternatives(true);
  return outcome;
}

/**
 * The files that the find command in `words` may act on, or undefined when that cannot be told. With `opens`, the
 * action follows links, and with `descends` it goes on into a folder.
 */
export function filesFound(
  config: Places,
  cwds: string[],
  words: Word[],
  { opens, descends }: { opens?: boolean; descends?: boolean } = {},
): string[] | undefined {
  const texts = textsOf(words);
  if (texts.some((text) => /^(-[HLP]|-follow|-files0-from|,)$/.test(text))) return undefined;
  const expression = words.slice(texts.findIndex((text) => /^[-(!]/.test(text)));
  const maxDepth = Number(texts[texts.indexOf('-maxdepth') + 1] ?? Number.NaN);
  // These make find enter a folder before it tests it.
  const mayPrune = !texts.some((text) => /^-(d|depth|delete|mindepth)$/.test(text));
  const lists = touchesOf(config, cwds, 'read', likelyUsage(words)?.reads).map(({ word, path: root }) => {
    if (!root) return undefined;
    const start = word.glob ? word.text.replace(/[^/]*$/, () => basename(root)) : word.text;
    // What a home folder or a glob expands to is not in the word, so tests of the path tell nothing.
    const isSpelled = !word.glob && !word.dynamic && !word.text.startsWith('~');
    const tests = isSpelled
      ? expression
      : expression.map((one) => ({ ...one, dynamic: one.dynamic || one.text.includes('/') }));
    const isFolder = isDirectory(root);
    const actsOnRoot = evaluate(tests, { path: start, isFolder }).mayAct;
    if (!isFolder) return actsOnRoot ? [root] : [];
    const taken = new Set(actsOnRoot && descends ? ['.'] : []);
    return filesBelow([root], (_name, isFolder, inside) => {
      if (taken.has(dirname(inside))) {
        if (isFolder) taken.add(inside);
        return true;
      }
      if (inside.split('/').length > maxDepth) return false;
      const { mayAct, prunes } = evaluate(tests, { path: `${start.replace(/\/$/, '')}/${inside}`, isFolder });
      if (!isFolder) return mayAct;
      if (mayAct && descends) taken.add(inside);
      return (mayAct && descends) || !(prunes && mayPrune);
    });
  });
  if (!lists.every((list) => list !== undefined)) return undefined;
  const targets = (opens ? lists.flat() : []).filter((path) => statOf(path)?.isSymbolicLink()).map(followLinks);
  return [...lists.flat(), ...targets];
}
