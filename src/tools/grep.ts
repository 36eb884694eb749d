import description from '../../prompts/tools/grep.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, INTEGER, objectOf, resolvePath, STRING } from './parameters.ts';

export interface GrepInput {
  pattern: string;
  path?: string;
  glob?: string;
  type?: string;
  output_mode?: 'files_with_matches' | 'content' | 'count';
  '-A'?: number;
  '-B'?: number;
  '-C'?: number;
  '-i'?: boolean;
  '-o'?: boolean;
  multiline?: boolean;
  head_limit?: number;
  offset?: number;
  // Understood, but not worth their place in the schema.
  context?: number;
  '-n'?: boolean;
}

export const grepTool = defineTool<GrepInput>({
  name: 'Grep',
  description: description.trim(),
  schema: objectOf(
    { pattern: STRING },
    {
      path: STRING,
      glob: STRING,
      type: STRING,
      output_mode: { enum: ['files_with_matches', 'content', 'count'] },
      '-A': INTEGER,
      '-B': INTEGER,
      '-C': INTEGER,
      '-i': BOOLEAN,
      '-o': BOOLEAN,
      multiline: BOOLEAN,
      head_limit: INTEGER,
      offset: INTEGER,
    },
  ),
  plan(input, context) {
    const root = resolvePath(context.workspace, input.path ?? '.');
    return {
      title: input.path ? `${input.pattern} in ${input.path}` : input.pattern,
      effects: [{ kind: 'read', path: root }],
      run: async () => (await import('./files/search.ts')).findText(root, input, context),
    };
  },
});
