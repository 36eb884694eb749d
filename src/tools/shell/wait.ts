import say from '../../../prompts/tools/bash-notes.md';
import { allowsBackground, millisecondsIn } from '../../core/switches.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';

export const PROGRESS_BYTES = 16_000;
const PROGRESS_MS = 100;
const DEFAULT_TIMEOUT_MS = 120_000;
const MAX_TIMEOUT_MS = 600_000;

/** Why the wait ended before the work did. With a `note`, the work is to go on in the background. */
type Early = 'interrupted' | 'timed out' | { note: string };

/** Waits for a command while the user watches its output. */
export function attend(
  work: Promise<unknown>,
  tail: () => string,
  timeout: number | undefined,
  { workspace: { env }, signal, background, progress }: ToolContext,
): Promise<Early | undefined> {
  const usual = millisecondsIn(env.BASH_DEFAULT_TIMEOUT_MS) ?? DEFAULT_TIMEOUT_MS;
  const longest = Math.max(millisecondsIn(env.BASH_MAX_TIMEOUT_MS) ?? MAX_TIMEOUT_MS, usual);
  const timeoutMs = Math.min(millisecondsIn(timeout) ?? usual, longest);
  let cleanUp = (): void => {};
  return new Promise<Early | undefined>((resolve, reject) => {
    let shown = '';
    const ticker = setInterval(() => {
      const text = tail();
      if (text !== shown) progress(text);
      shown = text;
    }, PROGRESS_MS);
    const mayGoOn = allowsBackground(env);
    const late = mayGoOn ? { note: say('timeout', { seconds: timeoutMs / 1000 }) } : 'timed out';
    const timer = setTimeout(() => resolve(late), timeoutMs);
    const withdraw = mayGoOn ? background.offer(() => resolve({ note: say('moved') })) : undefined;
    const interrupt = (): void => resolve('interrupted');
    signal.addEventListener('abort', interrupt);
    work.then(() => resolve(undefined), reject);
    cleanUp = () => {
      clearInterval(ticker);
      clearTimeout(timer);
      withdraw?.();
      signal.removeEventListener('abort', interrupt);
    };
  }).finally(() => cleanUp());
}

/** The task's own reminder tells how it ended. An interrupt ends only the wait. */
export async function waitForTask(id: string, input: { timeout?: number }, context: ToolContext): Promise<ToolOutput> {
  const job = context.background.find(id);
  if (!job) return { content: say('no-task', { id }) };
  const early = await attend(job.done, () => job.tail?.() ?? '', input.timeout, context);
  context.signal.throwIfAborted();
  if (early === 'timed out') return { content: say('not-over', { id }) };
  return { content: typeof early === 'object' ? early.note : say('over', { id }) };
}
