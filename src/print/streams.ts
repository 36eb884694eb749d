import type { AgentEvent } from '../core/event.ts';
import { unmarkIntegers } from '../core/integers.ts';
import { clip, printable } from '../core/text.ts';
import { toLine } from '../session/format.ts';

/** A pipe or file gets the exact text; a terminal gets it with control characters made visible. */
export function writeOut(text: string): void {
  process.stdout.write(process.stdout.isTTY ? printable(text) : text);
}

export function writeJsonLine(value: unknown): void {
  writeOut(unmarkIntegers(toLine(value)));
}

export function writeError(text: string): void {
  process.stderr.write(`mini-agent: ${printable(text)}\n`);
}

export function reportOnStderr(event: AgentEvent): void {
  const notice = noticeFor(event);
  if (notice) writeError(notice);
}

/** What a script's user must hear about, whatever the output format. */
export function noticeFor(event: AgentEvent): string | undefined {
  switch (event.type) {
    case 'notice':
      return event.text;
    case 'denied':
      return `denied ${event.denial.tool}(${clip(event.denial.title, 200)}): ${event.denial.reason}`;
    case 'retry':
      return `${event.error.replace(/\.?$/, '.')} Retry ${event.attempt} of ${event.maxAttempts} in ${Math.ceil(event.delayMs / 1000)} s.`;
    case 'compact-end':
      return `Compacted the conversation from about ${event.tokensBefore} to ${event.tokensAfter} tokens.`;
    case 'turn-end':
      return event.result.error;
    default:
      return undefined;
  }
}
