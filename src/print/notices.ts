import type { AgentEvent } from '../core/event.ts';
import { clip } from '../core/text.ts';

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
