import description from '../../prompts/tools/read.md';
import { defineTool } from '../core/tool.ts';
import { displayPath } from '../host/files.ts';
import { INTEGER, objectOf, resolvePath, STRING, type TypeOf } from './parameters.ts';

// `column` is the byte of the first line to start at. The note on a line that was cut explains it to the model.
const schema = objectOf({ file_path: STRING }, { offset: INTEGER, limit: INTEGER, column: INTEGER, pages: STRING });
export type ReadInput = TypeOf<typeof schema>;

export const readTool = defineTool<ReadInput>({
  name: 'Read',
  description: description.trim(),
  schema,
  plan(input, context) {
    const path = resolvePath(context.workspace, input.file_path);
    return {
      title: displayPath(context.workspace.cwd, path),
      effects: [{ kind: 'read', path }],
      run: async () => (await import('./files/read-path.ts')).readPath(path, input, context),
    };
  },
});
