import type { Command } from 'commander';
import { UsageError } from '../core/errors.ts';

const FLAG = /^(--?|-[a-z]\S*|--[a-z][\w-]*(=.*)?)$/is;
/** What other programs have as commands. */
const COMMAND_LIKE =
  /^(sign(in|up)|auth|setup(-token)?|init|config|settings|(un)?install|up(date|grade)|doctor|status|help|version|resume|continue|models?|agents|serve|exec|run)$/;

/** Parses the arguments and returns the prompt. What starts with a dash but cannot be a flag is part of it. */
export function parseWithPrompt(command: Command, args: string[]): string {
  const takesValue = (flag?: string): boolean =>
    command.options.some(({ short, long, required }) => required && flag !== undefined && [short, long].includes(flag));
  const isWords = (arg: string, index: number): boolean =>
    arg.startsWith('-') && !FLAG.test(arg) && !takesValue(args[index - 1]);
  // No real argument holds a NUL.
  command.parse(
    args.map((arg, index) => (isWords(arg, index) ? `\0${arg}` : arg)),
    { from: 'user' },
  );
  return command.args.join(' ').replaceAll('\0', '');
}

/** As a prompt, `echo KEY | mini-agent signin` would send the key to the model. */
export function refuseLoneCommand(word: string, subcommands: string[]): void {
  const shortened = (text: string): string[] => [
    text,
    ...Array.from(text, (_, at) => text.slice(0, at) + text.slice(at + 1)),
  ];
  const isNear = (name: string): boolean =>
    name === word || (word.length > 3 && shortened(word).some((form) => shortened(name).includes(form)));
  const meant = /^[a-z-]{1,20}$/.test(word) && subcommands.find(isNear);
  if (!meant && !COMMAND_LIKE.test(word)) return;
  const hint = /^(sign|auth|setup)/.test(word) ? '`mini-agent login` stores a key.' : 'See mini-agent --help.';
  throw new UsageError(
    `"${word}" is not a command here. ${meant ? `Did you mean \`mini-agent ${meant}\`?` : hint} To send the word to the model, put -p or -- before it.`,
  );
}
