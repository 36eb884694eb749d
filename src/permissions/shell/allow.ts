import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Grant } from '../../core/permission.ts';
import { matchesCommand, matchesWildcards } from '../patterns.ts';
import { ruleGrant } from '../verdict.ts';
import { type Part, programOf, textsOf, type Word } from './script.ts';

// Allow rules see through only what cannot change what a command does.

const HARMLESS_VARIABLE =
  /^(CI|NODE_ENV|LANG|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|RUST_(LOG|BACKTRACE)|GO(OS|ARCH)|CGO_ENABLED|PYTHON(UNBUFFERED|DONTWRITEBYTECODE))$/;
const HARMLESS_WRAPPER =
  /^(timeout [\d.]+[smhd]?|nice( -n -?\d+)?|stdbuf( -[ioe]\w+)+|time|nohup|command|builtin|noglob|xargs) (?!-)/;
const MAX_WRAPPERS = 8;
const FROM_STDIN: Word = { raw: '…', text: '…', dynamic: true };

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
  return assignments.filter(({ name, value }) => !HARMLESS_VARIABLE.test(name) || !/^[\w.,=:-]*$/.test(value.text));
}

export function unwrap(words: Word[], depth = 0): Word[] {
  const start = words.slice(0, 6).map(({ raw }) => raw);
  const wrapper = HARMLESS_WRAPPER.exec(start.join(' '))?.[1];
  if (!wrapper || depth >= MAX_WRAPPERS) return words;
  const rest = words.slice(wrapper.split(' ').length);
  return unwrap(wrapper === 'xargs' ? [...rest, FROM_STDIN] : rest, depth + 1);
}

export function allows(fullPattern: string, part: Part): boolean {
  // The variables are matched one by one, so that `KEY=* make` cannot stand for `KEY=1 other make`.
  const [, prefix = '', pattern = ''] = /^((?:\w+=\S*\s+)*)(.*)$/s.exec(fullPattern) ?? [];
  const named = prefix.split(/\s+/);
  const isNamed = ({ name, value }: Part['assignments'][number]): boolean =>
    named.some((wanted) => [value.raw, value.text].some((form) => matchesWildcards(wanted, `${name}=${form}`)));
  if (!unsafeAssignments(part).every(isNamed)) return false;
  const inner = unwrap(part.words);
  if (pattern.includes('*') && needsExactRule(inner, pattern)) return false;
  return [inner, part.words].some((words) => {
    const unquoted = words.map(({ raw, text, dynamic }) => (dynamic || /\s|^$/.test(text) ? raw : text));
    return [unquoted, words.map(({ raw }) => raw)].some((line) => matchesCommand(pattern, line.join(' ')));
  });
}

function needsExactRule(words: Word[], pattern: string): boolean {
  const program = programOf(words);
  const risky = textsOf(words).flatMap((text) => RISKY_FLAGS.get(program)?.exec(text)?.[0] ?? []);
  const mayHideFlag = program === 'find' && words.some(({ dynamic }) => dynamic);
  return RUNS_ANYTHING.test(program) || mayHideFlag || risky.some((flag) => !pattern.includes(` ${flag}`));
}

const HAS_SUBCOMMANDS =
  /^(git|gh|glab|npm|pnpm|yarn|bun|deno|npx|bunx|cargo|go|docker|podman|kubectl|helm|terraform|make|just|uv|uvx|pip3?|poetry|bundle|rails|dotnet|mvn|gradle|gradlew|swift|mix|composer|brew|apt|apt-get|systemctl|aws|gcloud|az)$/;
const HAS_SECOND_LEVEL = /^(\w+ (run|exec|dlx|x|compose)|(gh|glab|aws|gcloud|az) .*)$/;
const INTERPRETER = /^(python[\d.]*|node|ruby|perl|php|tsx|(ba|z|da|k)?sh)$/;
const TOO_POWERFUL =
  /^(sudo|doas|su|env|eval|exec|source|\.|trap|export|xargs|timeout|nice|time|command|g?awk|sed|find|rm|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|curl|wget|ssh|scp|rsync|nc)$/;
const LOADS_CODE = /^(PATH|IFS|ENV|BASH_ENV|HOME|(LD|DYLD|GIT)_\w+|\w+_OPTIONS|\w*(PAGER|EDITOR))$/;

/** A short rule for this kind of command. It holds names only, never an argument that could be a secret. */
export function grantFor(part: Part): Grant | undefined {
  const words = unwrap(part.words);
  const program = programOf(words);
  const [first = '', second = '', third = ''] = words.map(({ raw }) => (/^[\w./:@-]{1,40}$/.test(raw) ? raw : ''));
  const isName = (text: string): boolean => /^[a-z@][\w./:-]*$/i.test(text);
  let names = [first];
  if (HAS_SUBCOMMANDS.test(program) && words.length > 1) {
    names = HAS_SECOND_LEVEL.test(`${program} ${second}`) ? [first, second, third] : [first, second];
    if (!names.slice(1).every(isName) || INTERPRETER.test(third)) return undefined;
  } else if (INTERPRETER.test(program)) {
    const isScript = isName(second) && part.cwds.some((cwd) => existsSync(resolve(cwd, second)));
    if (!isScript && second !== '--test' && !(second === '-m' && isName(third))) return undefined;
    names = second === '-m' ? [first, second, third] : [first, second];
  }
  const variables = unsafeAssignments(part).map(({ name }) => name);
  if (!first || TOO_POWERFUL.test(program) || variables.some((name) => LOADS_CODE.test(name))) return undefined;
  const isBare = HAS_SUBCOMMANDS.test(program) && words.length === 1;
  const pattern = [...variables.map((name) => `${name}=*`), ...names, ...(isBare ? [] : ['*'])].join(' ');
  return allows(pattern, part) ? ruleGrant(`Bash(${pattern})`) : undefined;
}
