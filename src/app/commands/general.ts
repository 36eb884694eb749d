import { textOf } from '../../core/blocks.ts';
import { tasksOf } from '../../core/chain.ts';
import { UsageError } from '../../core/errors.ts';
import { type Command, type Invocation, instant } from '../command.ts';
import { KEY_HELP } from '../handle.ts';

const TASK_MARKS = { pending: '[ ]', in_progress: '[~]', completed: '[x]' };

export function generalCommands(builtIn: () => Command[]): Command[] {
  return [
    instant('help', 'List the commands and keys', ({ print }) => {
      const rows = builtIn().map(({ name, description }) => `/${name.padEnd(11)}  ${description}`);
      print(`${rows.sort().join('\n')}\n\n${KEY_HELP}`);
    }),
    instant('tasks [stop <id>]', 'Show the task list and background work', showTasks),
    instant('copy', 'Copy the last reply', copyReply),
    instant('exit|quit', 'Leave', ({ runtime }) => runtime.agent.emit({ type: 'exit' })),
  ];
}

async function showTasks({ runtime: { agent }, args, print }: Invocation): Promise<void> {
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

function copyReply({ runtime: { agent }, print }: Invocation): void {
  const text = agent.log.chain
    .map((entry) => (entry.type === 'assistant' ? textOf(entry.content) : ''))
    .findLast(Boolean);
  if (!text) throw new UsageError('There is no reply to copy yet.');
  agent.emit({ type: 'copy', text });
  print('Copied the last reply.');
}
