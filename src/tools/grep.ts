import description from '../../prompts/tools/grep.md';
import { defineTool, type ToolOutput } from '../core/tool.ts';
import { planReading, searchMasked } from './files/masked.ts';
import { findText } from './files/search.ts';
import { BOOLEAN, enumOf, INTEGER, locatePath, objectOf, STRING, type TypeOf } from './parameters.ts';

const schema = objectOf(
  { pattern: STRING },
  {
    path: STRING,
    glob: STRING,
    type: STRING,
    output_mode: enumOf('files_with_matches', 'content', 'count'),
    '-A': INTEGER,
    '-B': INTEGER,
    '-C': INTEGER,
    '-i': BOOLEAN,
    '-o': BOOLEAN,
    multiline: BOOLEAN,
    head_limit: INTEGER,
    offset: INTEGER,
  },
);
/** The last two are understood, but not worth their place in the schema. */
export type GrepInput = TypeOf<typeof schema> & { context?: number; '-n'?: boolean };

export const grepTool = defineTool<GrepInput>({
  name: 'Grep',
  description,
  schema,
  plan(input, context) {
    const root = input.path ? locatePath(context.workspace, input.path) : context.workspace.cwd;
    const search = (searched = root): Promise<ToolOutput> => findText(root, input, context, searched);
    return {
      title: input.path ? `${input.pattern} in ${input.path}` : input.pattern,
      ...planReading(
        root,
        context,
        () => search(),
        () => searchMasked(root, context, search),
      ),
    };
  },
});
