import { matchesCommand, matchesWildcards } from '../patterns.ts';
import { riskySettingIn } from './git.ts';
import { LATER_ARGUMENT, type Part, programOf, textsOf, type Word } from './script.ts';

// Allow rules see through only what cannot change what a command does.

const HARMLESS_VARIABLE =
  /^(CI|NODE_ENV|LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|RUST_(LOG|BACKTRACE)|GO(OS|ARCH)|CGO_ENABLED|PYTHON(UNBUFFERED|DONTWRITEBYTECODE))$/;
const HARMLESS_WRAPPER =
  /^(timeout [\d.]+[smhd]?|nice( -n -?\d+)?|stdbuf( -[ioe]\w+)+|time|nohup|command|builtin|noglob|xargs) (?!-)/;
const MAX_WRAPPERS = 8;

/** Flags that make an everyday program write or run something. A wildcard does not stand for them. */
const RISKY_FLAGS = new Map(
  Object.entries({
    find: /^-(exec|execdir|ok|okdir|delete|fprint|fprint0|fprintf|fls)$/,
    git: /^--(output|exec|exec-path|upload-pack|receive-pack|open-files-in-pager)(?==|$)/,
    rg: /^--(pre|hostname-bin)(?==|$)/,
    sort: /^(-[a-zA-Z]*o|--(o|co)[a-z-]*)/,
    tree: /^-[a-zA-Z]*o/,
    printf: /^-v/,
  }),
);
const RUNS_ANYTHING = /^(watch|setsid|ionice|flock)$/;

export function unsafeAssignments({ assignments }: Part): Part['assignments'] {
  return assignments.filter(({ name, value }) => !isHarmlessSetting(`${name}=${value.text}`));
}

export function isHarmlessSetting(assignment: string): boolean {
  return HARMLESS_VARIABLE.test(/^(\w+)=[\w.,=:-]*$/.exec(assignment)?.[1] ?? '');
}

export function unwrap(words: Word[], depth = 0): Word[] {
  const start = words.slice(0, 6).map(({ raw }) => raw);
  const wrapper = HARMLESS_WRAPPER.exec(start.join(' '))?.[1];
  if (!wrapper || depth >= MAX_WRAPPERS) return words;
  const rest = words.slice(wrapper.split(' ').length);
  return unwrap(wrapper === 'xargs' ? [...rest, LATER_ARGUMENT] : rest, depth + 1);
}

export function allows(pattern: string, part: Part): boolean {
  return namesCommand(pattern, part) && !uncovered(pattern, part);
}

/** A pattern's leading variables, and the rest. */
function splitPattern(pattern: string): [variables: string[], command: string] {
  const [, prefix = '', command = ''] = /^((?:\w+=\S*\s+)*)(.*)$/s.exec(pattern) ?? [];
  return [prefix.split(/\s+/), command];
}

export function namesCommand(pattern: string, part: Part): boolean {
  const [, command] = splitPattern(pattern);
  return [unwrap(part.words), part.words].some((words) => {
    const unquoted = words.map(({ raw, text, dynamic }) => (dynamic || /\s|^$/.test(text) ? raw : text));
    return [unquoted, words.map(({ raw }) => raw)].some((line) => matchesCommand(command, line.join(' ')));
  });
}

/** What a pattern that names the command still does not stand for. */
export function uncovered(pattern: string, part: Part): string | undefined {
  const [named, command] = splitPattern(pattern);
  // The variables are matched one by one, so that `KEY=* make` cannot stand for `KEY=1 other make`.
  const variable = unsafeAssignments(part).find(
    ({ name, value }) =>
      !named.some((wanted) => [value.raw, value.text].some((form) => matchesWildcards(wanted, `${name}=${form}`))),
  );
  if (variable) return `setting ${variable.name}`;
  if (!command.includes('*')) return undefined;
  const words = unwrap(part.words);
  const program = programOf(words);
  if (RUNS_ANYTHING.test(program)) return `what ${program} runs`;
  if (program === 'find' && words.some(({ dynamic }) => dynamic)) return 'a word that is known only when it runs';
  const setting = / (config|-c) /.test(command) ? undefined : riskySettingIn({ ...part, words });
  if (setting) return `setting ${setting}`;
  const risky = textsOf(words).flatMap((text) => RISKY_FLAGS.get(program)?.exec(text)?.[0] ?? []);
  return risky.find((flag) => !command.includes(` ${flag}`));
}
