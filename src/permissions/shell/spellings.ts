import { matchesCommand, matchesWildcards } from '../patterns.ts';
import { type Part, programOf, readScript, type Script, textsOf, type Word } from './script.ts';

// Deny and ask rules look here for every command that a script might run. A guess too many is the safe error.

const WRAPPERS =
  /^(env|sudo|doas|command|builtin|exec|time|timeout|nice|nohup|stdbuf|noglob|xargs|watch|setsid|ionice|flock|chrt|taskset|busybox|npx|bunx|pnpx|uvx|parallel|strace|caffeinate)$/;
const ADDS_ARGUMENTS = /^(xargs|parallel|find)$/;
const RUNNERS = /^((npm|pnpm|yarn|bundle) (exec|dlx)|(uv|poetry|pipenv) run|python[\d.]* -m)$/;
const SHELLS = /^((ba|z|da|k|a)?sh|su|flock)$/;
const TAKES_NAMES = /^(printf|test|\[|read|declare|typeset|local|export|readonly|let|unset|mapfile|readarray|wait)$/;
const MAX_NESTING = 8;
const MAX_WRAPPERS = 32;

/** The script's commands, and those that they start: behind wrappers, after `find -exec`, in `sh -c` and `eval`. */
export async function commandsIn(script: Script, home: string, depth = 0): Promise<Script> {
  const all: Script = { parts: [], hidden: script.hidden };
  for (const part of script.parts) {
    const commands = [part.words];
    let { getsArguments } = part;
    for (const words of commands) {
      if (commands.length > MAX_WRAPPERS) return { ...all, hidden: 'it has too many wrappers to check' };
      commands.push(...wrapped(words));
      all.parts.push({ ...part, words, getsArguments, foundBy: finderOf(words, commands) });
      getsArguments ||= ADDS_ARGUMENTS.test(programOf(words));
      const code = codeIn(words, part);
      all.hidden ??= whyHidden(words);
      if (code === undefined) continue;
      if (code === 'unseen' || depth >= MAX_NESTING) {
        all.hidden ??= `${programOf(words)} runs text that cannot be checked`;
        continue;
      }
      const inner = await commandsIn(await readScript(textsOf(code).join(' '), part.cwds, home), home, depth + 1);
      all.parts.push(
        ...inner.parts.map((one) => ({
          ...one,
          getsArguments: one.getsArguments || getsArguments,
          mayRunElsewhere: one.mayRunElsewhere || part.mayRunElsewhere,
        })),
      );
      all.hidden ??= inner.hidden;
    }
  }
  return all;
}

/** The `find` that alone hands the command its files: whole, unlike in `{}.bak`, and in the same folder. */
function finderOf(words: Word[], commands: Word[][]): Word[] | undefined {
  const [find, ...others] = commands.filter((one) => ADDS_ARGUMENTS.test(programOf(one)));
  if (!find || programOf(find) !== 'find' || others.length > 0 || words.length >= find.length) return undefined;
  const changesFolder = find.some(({ text }) => /^-(exec|ok)dir$/.test(text));
  return !changesFolder && words.every(({ text }) => text === '{}' || !text.includes('{}')) ? find : undefined;
}

function whyHidden(words: Word[]): string | undefined {
  const [first] = words;
  if (first && (first.dynamic || first.glob) && !/\/[\w.-]+$/.test(first.text))
    return `the program ${first.raw} is known only when it runs`;
  const evaluates = TAKES_NAMES.test(programOf(words)) && words.some(({ text }) => /^[^[]*\w\[.*(\$\(|`)/s.test(text));
  return evaluates ? 'the shell evaluates a subscript in it' : undefined;
}

/** Each place where the wrapped command may start. A word after a flag may be that flag's value. */
function wrapped(words: Word[]): Word[][] {
  const program = programOf(words);
  const texts = textsOf(words);
  if (program === 'find') {
    const starts = texts.flatMap((text, index) => (/^-(exec|ok)(dir)?$/.test(text) ? index + 1 : []));
    return starts.slice(0, MAX_WRAPPERS).map((start) => {
      const end = texts.findIndex((text, index) => index >= start && (text === ';' || text === '+'));
      return words.slice(start, end < 0 ? undefined : end);
    });
  }
  const first = RUNNERS.test(`${program} ${texts[1]}`) ? 2 : 1;
  if (first === 1 && (!WRAPPERS.test(program) || (program === 'command' && /^-[vV]$/.test(texts[1] ?? '')))) return [];
  const starts: Word[][] = [];
  let operands = program === 'flock' ? 2 : 1;
  for (let index = first; index < words.length && operands > 0 && starts.length < MAX_WRAPPERS; index++) {
    if (/^(-|\w+=|[\d.]+[smhd]?$)/.test(texts[index] as string)) continue;
    starts.push(words.slice(index));
    if (index === first || !/^-(\w|-[\w-]+)$/.test(texts[index - 1] as string)) operands--;
  }
  return starts;
}

/** The shell code that a command is handed as text. */
function codeIn(words: Word[], { input }: Part): Word[] | 'unseen' | undefined {
  const program = programOf(words);
  const args = words.slice(1);
  const isOperand = ({ text }: Word): boolean => !/^[-+]/.test(text);
  const operands = args.filter(isOperand);
  if (program === 'eval') return args;
  if (program === 'trap') return operands.slice(0, 1);
  if (program === 'watch' || program === 'env')
    return operands.filter(({ text }) => /^[^=\s]+\s/.test(text)).slice(0, 1);
  if (!SHELLS.test(program)) return undefined;
  const flag = args.findIndex(({ text }) => /^-[a-z]*c[a-z]*$/.test(text));
  if (flag >= 0) return args.slice(flag).filter(isOperand).slice(0, 1);
  const readsStdin = args.some(({ text }) => text === '-s') || args.every(({ text }) => /^-(?!-version)/.test(text));
  if (operands[0]?.raw.startsWith('<(')) return 'unseen';
  return readsStdin ? (input ? [input] : 'unseen') : undefined;
}

const SAME_FLAGS: Record<string, string> = { '--force': '-f', '--recursive': '-r', '-R': '-r' };
const isFlag = (text: string): boolean => /^-./.test(text) && text !== '--';

/** `-fR` and `--force --recursive` come out the same. find's one-dash words are not groups of letters. */
function plainFlags(flag: string, program: string): string[] {
  const isGroup = program !== 'find' && /^-[a-z]{2,5}$/i.test(flag);
  const flags = isGroup ? Array.from(flag.slice(1), (letter) => `-${letter}`) : [flag];
  return flags.map((one) => SAME_FLAGS[one] ?? one);
}

/**
 * Whether a command is a spelling of the pattern: by any path, with flags in any order or form, and with options
 * before the subcommand. It is `maybe` when the subcommand is known only at run time.
 */
export function spells(pattern: string, { words, assignments }: Part): boolean | 'maybe' {
  const program = programOf(words);
  const args = textsOf(words.slice(1));
  const written = [...assignments.map(({ name, value }) => `${name}=${value.raw}`), ...words.map(({ raw }) => raw)];
  const lines = [[program, ...args], textsOf(words), written].map((line) => line.join(' '));
  if (written.length > 0 && lines.some((line) => matchesCommand(pattern, line))) return true;

  const [wantedProgram, ...wanted] = pattern.split(/\s+/);
  if (wantedProgram !== program) return false;
  const given = new Set(args.filter(isFlag).flatMap((flag) => plainFlags(flag.split('=')[0] as string, program)));
  const isGiven = (flag: string): boolean =>
    args.some((text) => matchesWildcards(flag, text)) ||
    plainFlags(flag.replace(/\*$/, ''), program).every((one) => given.has(one));
  if (!wanted.filter(isFlag).every(isGiven)) return false;

  const names = wanted.filter((token) => !isFlag(token));
  if (pattern.endsWith('*') && names.at(-1) !== '*') names.push('*');
  if (fitsOperands(names, args)) return true;
  return /^\w+$/.test(names[0] ?? '') && Boolean(words[1]?.dynamic) && /^[$`]/.test(args[0] ?? '') && 'maybe';
}

/** A lone `*` takes any number of operands. A word after a flag may be its value, and so may be passed over. */
function fitsOperands(names: string[], args: string[]): boolean {
  // The positions in `names` that the operands so far may have led to.
  let reached = new Set([0]);
  for (const [index, text] of args.entries()) {
    if (isFlag(text) || text === '--') continue;
    const before = args[index - 1] ?? '';
    const mayBeValue = isFlag(before) && !before.includes('=');
    const next = new Set<number>();
    for (const start of reached) {
      const position = names[start] === '*' ? start + 1 : start;
      const name = names[position];
      if (names[start] === '*' || (mayBeValue && name !== undefined)) next.add(start);
      if (name !== undefined && matchesWildcards(name, text)) next.add(position + 1);
    }
    reached = next;
  }
  return [...reached].some((position) => names.slice(position).every((name) => name === '*'));
}
