import description from '../../prompts/tools/bash.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, NUMBER, objectOf, STRING, type TypeOf } from './parameters.ts';

const schema = objectOf({ command: STRING }, { timeout: NUMBER, description: STRING, run_in_background: BOOLEAN });
export type BashInput = TypeOf<typeof schema>;

export const bashTool = defineTool<BashInput>({
  name: 'Bash',
  description: description.trim(),
  schema,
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
