import { textOf } from '../../core/blocks.ts';
import { tasksOf } from '../../core/chain.ts';
import { UsageError } from '../../core/errors.ts';
import type { Command, Invocation } from '../command.ts';

const KEYS = `Enter sends; \\ Enter, Ctrl+J or Alt+Enter starts a new line.
Esc interrupts; Esc Esc rewinds. Shift+Tab changes the mode.
@ attaches a file, ! runs a shell command, / lists commands and skills.
Ctrl+O shows full output, Ctrl+R searches history, Ctrl+G opens $EDITOR.`;

const TASK_MARKS = { pending: '[ ]', in_progress: '[~]', completed: '[x]' };

export function generalCommands(builtIn: () => Command[]): Command[] {
  return [
    {
      name: 'help',
      description: 'List the commands and keys',
      instant: true,
      run: ({ print }) =>
        print([...builtIn().map(({ name, description }) => `/${name.padEnd(12)} ${description}`), '', KEYS].join('\n')),
    },
    {
      name: 'tasks',
      description: 'Show the task list and background work',
      argumentHint: '[stop <id>]',
      instant: true,
      run: showTasks,
    },
    { name: 'copy', description: 'Copy the last reply', instant: true, run: copyReply },
    {
      name: 'exit',
      aliases: ['quit'],
      description: 'Leave',
      instant: true,
      run: ({ runtime }) => runtime.agent.emit({ type: 'exit' }),
    },
  ];
}

function showTasks({ runtime: { agent }, args, print }: Invocation): void {
  const jobs = agent.background.running();
  if (args) {
    const job = jobs.find(({ id }) => args === `stop ${id}`);
    if (!job) throw new UsageError('Use /tasks stop <id>, with an id that /tasks lists.');
    job.stop();
    return print(`Stopped ${job.title}`);
  }
  const lines = [
    ...tasksOf(agent.log.chain).map(({ status, subject }) => `${TASK_MARKS[status]} ${subject}`),
    ...jobs.map(({ id, kind, title }) => `${id}  ${kind}  ${title}`),
  ];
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
