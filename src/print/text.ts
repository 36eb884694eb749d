import type { App } from '../app/handle.ts';
import type { Block } from '../core/blocks.ts';
import type { AgentEvent } from '../core/event.ts';
import { clip } from '../core/text.ts';
import { writeError, writeOut } from './streams.ts';

/** What a script's user must hear about, whatever the output format. */
export function reportOnStderr(event: AgentEvent): void {
  if (event.type === 'notice') writeError(event.text);
  if (event.type === 'denied')
    writeError(`denied ${event.denial.tool}(${clip(event.denial.title, 200)}): ${event.denial.reason}`);
  if (event.type === 'retry') {
    writeError(
      `${event.error} Retry ${event.attempt} of ${event.maxAttempts} in ${Math.ceil(event.delayMs / 1000)} s.`,
    );
  }
  if (event.type === 'turn-end' && event.result.error) writeError(event.result.error);
}

/** Prints the final answer alone, and resolves to the exit code. */
export async function printText(app: App, input: string | Block[]): Promise<number> {
  let answer = '';
  let failed = false;
  app.subscribe((event) => {
    reportOnStderr(event);
    if (event.type === 'output') answer += `${event.text}\n`;
    if (event.type === 'notice' && event.level === 'error') failed = true;
    if (event.type === 'turn-end') {
      failed = event.result.outcome !== 'completed';
      answer = failed ? '' : event.result.text;
    }
  });
  await app.runtime.mcp?.settled();
  await app.send(input);
  await app.settled();
  if (answer) writeOut(answer.endsWith('\n') ? answer : `${answer}\n`);
  return failed ? 1 : 0;
}
