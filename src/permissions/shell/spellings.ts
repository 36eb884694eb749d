import { matchesCommand, matchesWildcards } from '../patterns.ts';
import { type Part, programOf, readScript, type Script, textsOf, type Word } from './script.ts';

// Deny and ask rules look here for every command that a script might run. A guess too many is the safe error.

const WRAPPERS =
  /^(env|sudo|doas|command|builtin|exec|time|timeout|nice|nohup|stdbuf|noglob|xargs|watch|setsid|ionice|flock|chrt|taskset|busybox|npx|bunx|pnpx|uvx|parallel|strace|caffeinate)$/;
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
    for (const words of commands) {
      if (commands.length > MAX_WRAPPERS) return { ...all, hidden: 'it has too many wrappers to check' };
      commands.push(...wrapped(words));
      all.parts.push({ ...part, words });
      const code = codeIn(words, part);
      if (words[0] && (words[0].dynamic || words[0].glob) && !/\/[\w.-]+$/.test(words[0].text)) {
        all.hidden ??= `the program ${words[0].raw} is known only when it runs`;
      }
      if (TAKES_NAMES.test(programOf(words)) && words.some(({ text }) => /^[^[]*\w\[.*(\$\(|`)/s.test(text))) {
        all.hidden ??= 'the shell evaluates a subscript in it';
      }
      if (code === undefined) continue;
      if (code === 'unseen' || depth >= MAX_NESTING) {
        all.hidden ??= `${programOf(words)} runs text that cannot be checked`;
        continue;
      }
      const inner = await commandsIn(await readScript(textsOf(code).join(' '), part.cwds, home), home, depth + 1);
      all.parts.push(...inner.parts);
      all.hidden ??= inner.hidden;
    }
  }
  return all;
}

/** Each place where the wrapped command may start. A word after a flag may be that flag's value. */
function wrapped(words: Word[]): Word[][] {
  const program = programOf(words);
  const texts = textsOf(words);
  if (program === 'find') {
    return texts.flatMap((text, index) => {
      const end = texts.findIndex((later, at) => at > index && (later === ';' || later === '+'));
      return /^-(exec|ok)(dir)?$/.test(text) ? [words.slice(index + 1, end < 0 ? undefined : end)] : [];
    });
  }
  const first = RUNNERS.test(`${program} ${texts[1]}`) ? 2 : 1;
  if (first === 1 && (!WRAPPERS.test(program) || (program === 'command' && /^-[vV]$/.test(texts[1] ?? '')))) return [];
  const starts: Word[][] = [];
  let operands = program === 'flock' ? 2 : 1;
  for (let index = first; index < words.length && operands > 0; index++) {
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
  const operands = args.filter(({ text }) => !/^[-+]/.test(text));
  if (program === 'eval') return args;
  if (program === 'trap') return operands.slice(0, 1);
  if (program === 'watch' || program === 'env')
    return operands.filter(({ text }) => /^[^=\s]+\s/.test(text)).slice(0, 1);
  if (!SHELLS.test(program)) return undefined;
  const flag = args.findIndex(({ text }) => /^-[a-z]*c[a-z]*$/.test(text));
  if (flag >= 0) return operands.filter((word) => args.indexOf(word) > flag).slice(0, 1);
  const readsStdin = args.some(({ text }) => text === '-s') || args.every(({ text }) => /^-(?!-version)/.test(text));
  if (operands[0]?.raw.startsWith('<(')) return 'unseen';
  return readsStdin ? (input ? [input] : 'unseen') : undefined;
}

const SAME_FLAGS: Record<string, string> = { '--force': '-f', '--recursive': '-r', '-R': '-r' };

function flagsIn(texts: string[], program: string): string[] {
  return texts
    .filter((text) => /^-./.test(text) && text !== '--')
    .flatMap((flag) =>
      program !== 'find' && /^-[a-z]{2,5}$/i.test(flag)
        ? flag
            .slice(1)
            .split('')
            .map((letter) => `-${letter}`)
        : flag,
    )
    .map((flag) => SAME_FLAGS[flag] ?? flag);
}

/**
 * Whether a command is a spelling of the pattern: by any path, with flags in any order or form, and with options
 * before the subcommand. It is `maybe` when a word known only at run time stands where the pattern has a name.
 */
export function spells(pattern: string, { words, assignments }: Part): boolean | 'maybe' {
  const program = programOf(words);
  const args = textsOf(words.slice(1));
  const written = [...assignments.map(({ name, value }) => `${name}=${value.raw}`), ...words.map(({ raw }) => raw)];
  const lines = [[program, ...args], textsOf(words), written].map((line) => line.join(' '));
  if (words.length > 0 && lines.some((line) => matchesCommand(pattern, line))) return true;

  const [wantedProgram = '', ...wanted] = pattern.split(/\s+/);
  if (wantedProgram.includes('*') || wantedProgram !== program) return false;
  const flags = flagsIn(args, program);
  const hasFlags = flagsIn(wanted, program).every((flag) => flags.some((given) => matchesWildcards(flag, given)));
  if (!hasFlags) return false;

  const names = wanted.filter((token) => !/^-./.test(token));
  // The positions in `names` that the operands so far may have led to.
  let reached = new Set([0]);
  let maybe = false;
  for (const [index, word] of words.slice(1).entries()) {
    if (/^-./.test(word.text)) continue;
    const mayBeValue = /^-[^=]+$/.test(args[index - 1] ?? '') && args[index - 1] !== '--';
    const next = new Set<number>();
    for (const start of reached) {
      const position = names[start] === '*' ? start + 1 : start;
      const name = names[position];
      if (names[start] === '*' || (mayBeValue && name !== undefined)) next.add(start);
      if (name === undefined) continue;
      if (matchesWildcards(name, word.text))
        next.add(name.endsWith('*') && position === names.length - 1 ? -1 : position + 1);
      else
        maybe ||= Boolean(word.dynamic) && start === 0 && !mayBeValue && /^\w+$/.test(name) && /^[$`]/.test(word.text);
    }
    if (next.has(-1)) return true;
    reached = next;
  }
  return [...reached].some((position) => names.slice(position).every((name) => name === '*')) || (maybe && 'maybe');
}
