import type { Message } from '../core/public.ts';
import { writeJsonLine, writeOut } from './streams.ts';

export const OUTPUT_FORMATS = ['text', 'json', 'stream-json'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

export interface Printer {
  wantsProgress: boolean;
  onMessage(message: Message): void;
  finish(): void;
}

export function createPrinter(format: OutputFormat, verbose: boolean): Printer {
  if (format === 'stream-json') return { wantsProgress: true, onMessage: writeJsonLine, finish() {} };
  const messages: Message[] = [];
  return {
    wantsProgress: format === 'json' && verbose,
    onMessage: (message) => messages.push(message),
    finish() {
      const last = messages.findLast((message) => message.type === 'result');
      if (format === 'json') writeJsonLine(verbose ? messages : last);
      else if (last?.result && !last.is_error) writeOut(last.result.endsWith('\n') ? last.result : `${last.result}\n`);
    },
  };
}
