import say from '../../prompts/tools/bash-notes.md';
import { within } from '../core/abort.ts';
import type { Job } from '../core/background.ts';
import { millisecondsIn } from '../core/switches.ts';
import { clip } from '../core/text.ts';
import type { Runtime } from './runtime.ts';
import type { Turns } from './turns.ts';

const USUAL_WAIT_MS = 15_000;

/**
 * Lets a scripted run finish what it has going in the background. Subagents are waited for, and `asyncRewake` hooks for a while. A command may be a
 * server that never ends, so after a short wait the model is asked, once, whether to wait for it.
 */
export async function settle(runtime: Runtime, turns: Turns, asked = new Set<Job>()): Promise<void> {
  await turns.idle();
  const { background, inbox } = runtime.agent;
  const subagents = background.running().filter(({ kind }) => kind === 'agent');
  if (subagents.length > 0) {
    await Promise.all(subagents.map(({ done }) => done));
    return settle(runtime, turns, asked);
  }
  const waitMs = millisecondsIn(runtime.config.env.MINI_AGENT_BACKGROUND_WAIT_MS || USUAL_WAIT_MS);
  if (!turns.completed || !waitMs) return;
  await within(waitMs, runtime.hooks.wakersEnded());
  if (turns.busy) return settle(runtime, turns, asked);
  // What a command merely left running has no output, and no news of it was promised.
  const open = (): Job[] => background.running().filter((job) => job.tail && !asked.has(job));
  const hasNews = (): boolean => inbox.reminders.some(({ origin }) => origin.startsWith('Bash '));
  if (!hasNews() && open().length > 0) await within(waitMs, Promise.race(open().map(({ done }) => done)));
  const unended = hasNews() ? [] : open();
  if (!hasNews() && unended.length === 0) return;
  for (const piece of inbox.takeReminders()) inbox.wake(piece);
  for (const job of unended) {
    asked.add(job);
    const text = say('outlasts', { id: job.id, title: clip(job.title, 200) });
    inbox.wake({ section: 'conversation', origin: `Bash ${job.id}`, text });
  }
  turns.wake();
  return turns.busy ? settle(runtime, turns, asked) : undefined;
}
