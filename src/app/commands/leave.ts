import { oneLine } from '../../session/log.ts';
import { fenced } from '../../session/markdown.ts';
import type { Invocation } from '../command.ts';

/** Names the background work that leaving would stop, and asks. Commands outlast a conversation; subagents do not. */
export async function mayLeave({ runtime, signal }: Invocation, what: 'conversation' | 'program'): Promise<boolean> {
  const jobs = runtime.agent.background.running().filter(({ kind }) => what === 'program' || kind === 'agent');
  if (jobs.length === 0 || runtime.config.options.audience !== 'repl') return true;
  const answer = await runtime.ask?.(
    {
      kind: 'choice',
      title: `Leaving${what === 'program' ? '' : ' this conversation'} stops this background work`,
      body: fenced(jobs.map(({ kind, title }) => `${kind}: ${oneLine(title, 66)}`).join('\n')),
      options: [
        { value: 'leave', label: 'Stop it and leave' },
        { value: 'stay', label: 'Stay' },
      ],
    },
    signal,
  );
  return answer?.[0] === 'leave';
}
