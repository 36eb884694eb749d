import description from '../../prompts/tools/task-stop.md';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';

export const taskStopTool = defineTool<{ task_id?: string; shell_id?: string }>({
  name: 'TaskStop',
  description: description.trim(),
  // `shell_id` is the older name of `task_id`.
  schema: objectOf({}, { task_id: STRING }),
  plan: ({ shell_id, task_id = String(shell_id ?? '') }, { background }) => ({
    title: task_id,
    effects: [],
    async run() {
      const jobs = background.running();
      const job = jobs.find(({ id }) => id === task_id);
      if (!job)
        throw new Error(`No task "${task_id}" is running. Running: ${jobs.map(({ id }) => id).join(', ') || 'none'}.`);
      job.stop();
      await job.done;
      const message = `Stopped ${task_id}.`;
      return { content: message, data: { message, task_id, task_type: job.kind, command: job.title } };
    },
  }),
});
