import { printable } from '../core/text.ts';

/** A pipe or file gets the exact text; a terminal gets it with control characters made visible. */
export function writeOut(text: string): void {
  process.stdout.write(process.stdout.isTTY ? printable(text) : text);
}

export function writeError(text: string): void {
  process.stderr.write(`mini-agent: ${printable(text)}\n`);
}
