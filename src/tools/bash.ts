import description from '../../prompts/tools/bash.md';
import { defineTool } from '../core/tool.ts';
import { runShell } from '../host/process.ts';

export const bashTool = defineTool<{ command: string; timeout?: number; description?: string }>({
  name: 'Bash',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: { command: { type: 'string' }, timeout: { type: 'number' }, description: { type: 'string' } },
    required: ['command'],
  },
  plan: ({ command, timeout = 120_000, description }, { workspace, signal, progress }) => ({
    title: command,
    effects: [{ kind: 'run', command, cwd: workspace.shellCwd }],
    preview: () => ({ kind: 'command', command, description }),
    async run() {
      let output = '';
      const onOutput = (chunk: Buffer): void => {
        output = (output + chunk.toString()).slice(-30_000);
        progress(output.slice(-1000));
      };
      const { code } = await runShell(command, {
        cwd: workspace.shellCwd,
        env: workspace.env,
        signal,
        timeoutMs: timeout,
        onOutput,
      });
      return { content: code === 0 ? output : `${output}\nExit code ${code}`, isError: code !== 0 };
    },
  }),
});
