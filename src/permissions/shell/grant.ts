import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { Grant } from '../../core/permission.ts';
import { ruleGrant } from '../verdict.ts';
import { allows, unsafeAssignments, unwrap } from './allow.ts';
import type { Part } from './script.ts';

const HAS_SUBCOMMANDS =
  /^(git|gh|glab|npm|pnpm|yarn|bun|deno|npx|bunx|cargo|go|docker|podman|kubectl|helm|terraform|make|just|uv|uvx|pip3?|poetry|bundle|rails|dotnet|mvn|gradle|gradlew|swift|mix|composer|brew|apt|apt-get|systemctl|aws|gcloud|az)$/;
const HAS_SECOND_LEVEL = /^(\w+ compose|git (remote|submodule|bisect)|(gh|glab|aws|gcloud|az) .*)$/;
const STARTS_PROGRAM = /^(?!cargo|dotnet|swift)\w+ (run|exec|dlx|x)$/;
const INTERPRETER = /^(python[\d.]*|node|ruby|perl|php|tsx|(ba|z|da|k)?sh|source|\.)$/;
/** With any argument, these could run, change, send or print anything. */
const RUNS_ANYTHING =
  /^(sudo|doas|su|env|printenv|echo|printf|read|eval|exec|trap|export|xargs|timeout|nice|time|command|g?awk|sed|find|rm|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|curl|wget|ssh|scp|rsync|nc)$/;
const LOADS_CODE = /^(PATH|IFS|ENV|BASH_ENV|HOME|(LD|DYLD|GIT)_\w+|\w+_OPTIONS|\w*(PAGER|EDITOR))$/;
/** What may stand before a subcommand in a rule: a switch, or an option that names a folder or package. */
const SWITCH = /^(-[qrvy]|-j\d*|--(yes|quiet|silent|version)|\+\w+)$/;
const PLACE_OPTION = /^(-C|--(filter|prefix|workspace|cwd))$/;

/** A short rule for this kind of command. It holds names only, never an argument that could be a secret. */
export function grantFor(part: Part): Grant | undefined {
  const words = unwrap(part.words).map(({ raw }) => (/^[\w./:@+-]{1,40}$/.test(raw) ? raw : ''));
  const variables = unsafeAssignments(part).map(({ name }) => name);
  const command = patternFor(words, part.cwds);
  if (!command || variables.some((name) => LOADS_CODE.test(name))) return undefined;
  const pattern = [...variables.map((name) => `${name}=*`), command].join(' ');
  return allows(pattern, part) ? ruleGrant(`Bash(${pattern})`) : undefined;
}

function isName(word = ''): boolean {
  return /^[a-z@./]/i.test(word);
}

/** A word that is unfit for a rule is empty in `words`. */
function patternFor(words: string[], cwds: string[]): string | undefined {
  const [first = '', second = '', third] = words;
  const program = basename(first);
  if (!isName(first) || RUNS_ANYTHING.test(program)) return undefined;
  if (INTERPRETER.test(program)) {
    if (second === '-m') return isName(third) ? `${first} -m ${third} *` : undefined;
    const isScript = isName(second) && cwds.some((cwd) => existsSync(resolve(cwd, second)));
    return isScript || second === '--test' ? `${first} ${second} *` : undefined;
  }
  return HAS_SUBCOMMANDS.test(program) ? subcommandPattern(program, words, cwds) : `${first} *`;
}

function subcommandPattern(program: string, words: string[], cwds: string[]): string | undefined {
  const through = (count: number): string => words.slice(0, count).join(' ');
  const starting = (index: number): string | undefined => {
    const started = patternFor(words.slice(index), cwds);
    return started && `${through(index)} ${started}`;
  };
  const at = subcommandIndex(words);
  const name = `${program} ${words[at]}`;
  if (at >= words.length) return through(at);
  // `git config` can name a program for git to run.
  if (!isName(words[at]) || name === 'git config') return undefined;
  if (/^(npx|bunx|uvx)$/.test(program)) return starting(at);
  if (STARTS_PROGRAM.test(name)) return starting(at + 1);
  if (!HAS_SECOND_LEVEL.test(name)) return `${through(at + 1)} *`;
  return isName(words[at + 1]) ? `${through(at + 2)} *` : undefined;
}

function subcommandIndex(words: string[], index = 1): number {
  const word = words[index] ?? '';
  const length = SWITCH.test(word) ? 1 : PLACE_OPTION.test(word) && words[index + 1] ? 2 : 0;
  return length > 0 && index < 8 ? subcommandIndex(words, index + length) : index;
}
