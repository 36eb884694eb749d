import description from '../../prompts/tools/bash.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, objectOf, STRING } from './parameters.ts';

export interface BashInput {
  command: string;
  timeout?: number;
  description?: string;
  run_in_background?: boolean;
}

export const bashTool = defineTool<BashInput>({
  name: 'Bash',
  description: description.trim(),
  schema: objectOf(
    { command: STRING },
    { timeout: { type: 'number' }, description: STRING, run_in_background: BOOLEAN },
  ),
  plan(input, context) {
    const { command } = input;
    if (command.includes('\0')) throw new Error('A command cannot hold a NUL character.');
    const cwd = context.workspace.shellCwd;
    return {
      title: command,
      effects: [{ kind: 'run', command, cwd }],
      preview: () => ({ kind: 'command', command, description: input.description }),
      run: async () => (await import('./shell/command.ts')).runCommand(input, cwd, context),
    };
  },
});
