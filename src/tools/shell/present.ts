import say from '../../../prompts/tools/bash-notes.md';
import { characterStart, sizeText } from '../../core/size.ts';
import { canCondense, condense } from './condense.ts';
import { isLog, isView, passingShare, showsFiles } from './log-lines.ts';
import type { Output } from './output.ts';
import { finalText } from './terminal.ts';

export const LOG_BYTES = 10_000;
const SHORT_BYTES = 3000;
/** A log that fits is still condensed when it is little but a list of the tests that passed. */
const PASSING_SHARE = 0.8;

/** What the model is sent of a command's output: at most about `limit` bytes, and less of a log. */
export function present(output: Output, command: string, limit: number, hasFailed = false): string {
  const plain = (raw: string): string => (showsFiles(command) && !raw.includes('\x1b') ? raw : finalText(raw));
  const cut = (head: string, tail: string): string => {
    const [start, end] = [Buffer.from(head), Buffer.from(tail)];
    return [
      start.toString('utf8', 0, characterStart(start, Math.floor(limit / 3))),
      say('cut', { size: sizeText(output.size), where: output.keep() }),
      end.toString('utf8', characterStart(end, Math.max(end.length - Math.floor((limit * 2) / 3), 0))),
    ].join('\n');
  };
  const whole = output.whole();
  if (whole === undefined) return cut(plain(output.head()), plain(output.tail(limit)));
  const text = plain(whole);
  const size = Buffer.byteLength(text);
  if (size <= Math.min(limit, SHORT_BYTES)) return text;
  const mayCondense = !isView(command) && canCondense(text);
  const budget = mayCondense && isLog(command, text) ? Math.min(limit, LOG_BYTES) : limit;
  if (size <= budget && !(mayCondense && passingShare(text) > PASSING_SHARE)) return text;
  if (!mayCondense || !(hasFailed || isLog(command, text))) return cut(text.slice(0, limit), text.slice(-limit));
  const where = output.keep(text === whole ? undefined : text);
  return `${condense(text, budget, hasFailed)}\n${say('condensed', { size: sizeText(size), where })}`;
}
