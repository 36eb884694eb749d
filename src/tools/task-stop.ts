import description from '../../prompts/tools/task-stop.md';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';

export const taskStopTool = defineTool<{ task_id: string }>({
  name: 'TaskStop',
  description,
  schema: objectOf({ task_id: STRING }),
  plan: ({ task_id }, { background }) => ({
    title: task_id,
    effects: [],
    async run() {
      const job = await background.stop(task_id);
      const message = `Stopped ${task_id}.`;
      return { content: message, data: { message, task_id, task_type: job.kind, command: job.title } };
    },
  }),
});
