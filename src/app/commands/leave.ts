import { oneLine } from '../../core/text.ts';
import type { Invocation } from '../command.ts';

/** Names the background work that leaving would stop, and asks. Commands outlast a conversation; subagents do not. */
export async function mayLeave(
  { runtime, inRepl, choose }: Invocation,
  what: 'conversation' | 'program',
): Promise<boolean> {
  const jobs = runtime.agent.background.running().filter(({ kind }) => what === 'program' || kind === 'agent');
  if (jobs.length === 0 || !inRepl) return true;
  const [answer] = await choose({
    title: `Leaving${what === 'program' ? '' : ' this conversation'} stops this background work`,
    body: jobs.map(({ kind, title }) => `    ${kind}: ${oneLine(title, 62)}`).join('\n'),
    options: [
      { value: 'leave', label: 'Stop it and leave' },
      { value: 'stay', label: 'Stay' },
    ],
  });
  return answer === 'leave';
}
