import { basename } from 'node:path';

export interface Word {
  /** As written. */
  raw: string;
  /** Without its quotes. Expansions stay as written. */
  text: string;
  /** Its value is known only when the command runs. */
  dynamic?: boolean;
  glob?: boolean;
  /** It holds an expansion outside quotes, whose value the shell may take as a glob. */
  unquoted?: boolean;
}

/** One simple command, or the redirections of a compound one. */
export interface Part {
  assignments: { name: string; value: Word }[];
  words: Word[];
  redirects: { access: 'read' | 'write'; target: Word }[];
  /** Every folder that it may run in. */
  cwds: string[];
  /** The text of its here-document or here-string. */
  input?: Word;
  /** It gets more arguments when it runs, as from `xargs`. */
  getsArguments?: boolean;
  /** The `find` command whose results take the place of its `{}`. */
  foundBy?: Word[];
  /** It may run in a folder that is not among `cwds`. */
  mayRunElsewhere?: boolean;
}

export interface Script {
  parts: Part[];
  /** Something in it that no pattern can approve. */
  doubt?: string;
  /** Why it may run commands that are not among its parts. */
  hidden?: string;
}

export const LATER_ARGUMENT: Word = { raw: '…', text: '…', dynamic: true };
export const FILE_TEST = /^-[edfrswxL]$/;
const MAX_COMMAND_LENGTH = 200_000;
const PLAIN_COMMAND = /^[\w./-]+( [\w./:=@,+-]+)*$/;
const NEEDS_PARSER =
  /^(cd|pushd|popd|time|coproc|function|select|for|while|until|do|done|if|then|elif|else|fi|case|esac|command|builtin)\b/;

/** Words alone need no parser, which saves loading it. */
export async function readScript(command: string, cwds: string[], home: string): Promise<Script> {
  if (command.length > MAX_COMMAND_LENGTH) return { parts: [], hidden: 'it is too long to check' };
  if (!PLAIN_COMMAND.test(command) || NEEDS_PARSER.test(command)) {
    return (await import('./parse.ts')).parseScript(command, cwds, home);
  }
  return { parts: [{ assignments: [], words: command.split(' ').map(literal), redirects: [], cwds }] };
}

export function literal(text: string): Word {
  return { raw: text, text };
}

export function textsOf(words: readonly Word[]): string[] {
  return words.map(({ text }) => text);
}

export function programOf(words: readonly Word[]): string {
  return basename(words[0]?.text ?? '');
}

/** The path that a word spells, as far as `~`, `$HOME` and `$PWD` tell it. It keeps its `..` for links to act on. */
export function pathOf({ raw, text, dynamic }: Word, cwd: string, home: string): string {
  let path = /^~(\/|$)/.test(raw) ? home + text.slice(1) : text;
  if (dynamic) {
    path = path.replace(/^\$(HOME\b|\{HOME\})/, () => home).replace(/^(\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`)/, () => cwd);
  }
  return path.startsWith('/') ? path : `${cwd}/${path}`;
}
