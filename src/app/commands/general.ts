import { textOf } from '../../core/blocks.ts';
import { tasksOf } from '../../core/chain.ts';
import type { Chain } from '../../core/entry.ts';
import { UsageError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import type { Invocation } from '../command.ts';
import type { Runtime } from '../runtime.ts';
import type { Offered } from './complete.ts';

const TASK_MARKS = { pending: '[ ]', in_progress: '[~]', completed: '[x]' };

/** First names the background work that leaving would stop, and asks. */
export async function leave({ runtime: { agent }, inRepl, choose }: Invocation): Promise<void> {
  const jobs = agent.background.running();
  if (jobs.length > 0 && inRepl) {
    const [answer] = await choose({
      title: 'Leaving stops this background work',
      body: jobs.map(({ kind, title }) => `    ${kind}: ${oneLine(title, 62)}`).join('\n'),
      options: [
        { value: 'leave', label: 'Stop it and leave' },
        { value: 'stay', label: 'Stay' },
      ],
    });
    if (answer !== 'leave') return;
  }
  agent.emit({ type: 'exit' });
}

export function jobsToStop({ agent }: Runtime): Offered {
  return agent.background.running().map(({ id, title }) => ({ value: `stop ${id}`, description: title }));
}

export async function showTasks({ runtime: { agent }, args, print }: Invocation): Promise<void> {
  const jobs = agent.background.running();
  if (args) {
    if (!args.startsWith('stop ')) throw new UsageError('Use /tasks stop <id>, with an id that /tasks lists.');
    const job = await agent.background.stop(args.slice('stop '.length));
    return print(`Stopped ${job.title}`);
  }
  const lines = [
    ...tasksOf(agent.log.chain).map(({ status, subject }) => `${TASK_MARKS[status]} ${subject}`),
    ...jobs.map(({ id, kind, title }) => `${id.padEnd(9)}  ${kind.padEnd(7)}  ${title}`),
  ];
  if (jobs.length > 0) lines.push('', '/tasks stop <id> ends a background job.');
  print(lines.join('\n') || 'No tasks, and nothing runs in the background.');
}

/** Newest first. */
function repliesIn(chain: Chain): string[] {
  return chain.flatMap((entry) => (entry.type === 'assistant' && textOf(entry.content)) || []).reverse();
}

export function latestReplies({ agent }: Runtime): Offered {
  return repliesIn(agent.log.chain)
    .slice(0, 9)
    .map((text, index) => ({ value: `${index + 1}`, description: oneLine(text) }));
}

export function copyReply({ runtime: { agent }, args, inRepl, print }: Invocation): void {
  if (!inRepl) throw new UsageError('/copy works only in the REPL. /export saves a file.');
  const replies = repliesIn(agent.log.chain);
  if (replies.length === 0) throw new UsageError('There is no reply to copy yet.');
  const text = replies[Number(args || 1) - 1];
  if (!text) throw new UsageError(`Give a number from 1, the last reply, to ${replies.length}.`);
  agent.emit({ type: 'copy', text });
  print(Number(args) > 1 ? `Copied: ${oneLine(text, 60)}` : 'Copied the last reply.');
}
