import type { Interface, ReadLineOptions } from 'node:readline';
import { isatty } from 'node:tty';
import { UsageError } from '../core/errors.ts';
import { writeError } from '../print/streams.ts';

/** Node's readline loads late, since most runs ask nothing this way. */
export function typedLines(options?: Partial<ReadLineOptions>): Interface {
  return process.getBuiltinModule('node:readline').createInterface({ input: process.stdin, ...options });
}

/** Asks on the terminal. Anything but a yes is a no. */
export async function confirm(question: string): Promise<boolean> {
  process.stderr.write(`${question} [y/N] `);
  const lines = typedLines();
  for await (const line of lines) {
    lines.close();
    return /^y(es)?$/i.test(line.trim());
  }
  return false;
}

/** For a command that has shown what it would do, and was not given `--yes`. */
export async function mayGoAhead(otherwise: string): Promise<boolean> {
  if (!isatty(0)) throw new UsageError(`${otherwise} Add --yes to go ahead.`);
  const agrees = await confirm('Go ahead?');
  if (!agrees) writeError(otherwise);
  return agrees;
}
