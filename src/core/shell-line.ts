import { type Traced, textOf } from './blocks.ts';
import { clip } from './text.ts';

// The log holds a `!` line as the reminder that the model read. Its wording is `shell` in prompts/input.md.

const ORIGIN = '! ';
const COMMAND_AND_OUTPUT = /^\$ (.*)\n?([^]*?)\n<\/system-reminder>$/m;

export function shellLineOrigin(command: string): string {
  return ORIGIN + clip(command, 60);
}

export function shellLinesIn(parts: readonly Traced[]): { command: string; output: string }[] {
  return parts.flatMap(({ origin, block }) => {
    const [, command, output = ''] = (origin.startsWith(ORIGIN) && COMMAND_AND_OUTPUT.exec(textOf([block]))) || [];
    return command ? { command, output } : [];
  });
}
