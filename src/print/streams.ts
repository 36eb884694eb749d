import type { AgentEvent } from '../core/event.ts';
import { printable } from '../core/text.ts';
import { noticeFor } from './notices.ts';

/** A pipe or file gets the exact text; a terminal gets it with control characters made visible. */
export function writeOut(text: string): void {
  process.stdout.write(process.stdout.isTTY ? printable(text) : text);
}

/** Some readers split lines at U+2028 and U+2029, which JSON may hold raw. */
export function writeJsonLine(value: unknown): void {
  writeOut(`${JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`);
}

export function writeError(text: string): void {
  process.stderr.write(`mini-agent: ${printable(text)}\n`);
}

export function reportOnStderr(event: AgentEvent): void {
  const notice = noticeFor(event);
  if (notice) writeError(notice);
}
