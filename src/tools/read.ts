import description from '../../prompts/tools/read.md';
import { defineTool } from '../core/tool.ts';
import { displayPath } from '../host/files.ts';
import { INTEGER, objectOf, resolvePath, STRING } from './parameters.ts';

export interface ReadInput {
  file_path: string;
  offset?: number;
  limit?: number;
  /** The byte of the first line to start at, for lines too long to show whole. */
  column?: number;
  pages?: string;
}

export const readTool = defineTool<ReadInput>({
  name: 'Read',
  description: description.trim(),
  schema: objectOf({ file_path: STRING }, { offset: INTEGER, limit: INTEGER, column: INTEGER, pages: STRING }),
  plan(input, context) {
    const path = resolvePath(context.workspace, input.file_path);
    return {
      title: displayPath(context.workspace.cwd, path),
      effects: [{ kind: 'read', path }],
      run: async () => (await import('./files/read-path.ts')).readPath(path, input, context),
    };
  },
});
