import type { Command } from 'commander';
import { insteadOf } from '../app/missing.ts';
import { UsageError } from '../core/errors.ts';
import { isNear } from '../core/text.ts';

const FLAG = /^(--?|-[a-z]\S*|--[a-z][\w-]*(=.*)?)$/is;
/** A word alone, or with a second that only a command takes. "update the README" is a prompt. */
const COMMAND_LINE = /^([a-z-]{1,20})(?: (?:list|login|logout|status))?$/;
/** What other programs have as commands. */
const COMMAND_LIKE = /^(init|config|settings|status|help|version|resume|continue|models?|serve|exec|run)$/;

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
export function refuseCommand(prompt: string, subcommands: readonly { name: string }[]): void {
  const [, word] = COMMAND_LINE.exec(prompt) ?? [];
  if (!word) return;
  const meant = subcommands.find(({ name }) => isNear(name, word));
  const advice = meant ? `Did you mean \`mini-agent ${meant.name}\`?` : insteadOf('subcommand', word);
  if (!advice && !COMMAND_LIKE.test(word)) return;
  throw new UsageError(
    `"${word}" is not a command here. ${advice ?? 'See mini-agent --help.'} To send it to the model, put -p or -- before it.`,
  );
}
