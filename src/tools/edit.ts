import description from '../../prompts/tools/edit.md';
import { defineTool } from '../core/tool.ts';
import { planChange } from './files/change.ts';
import { textEditor } from './files/replace.ts';
import { BOOLEAN, objectOf, STRING, type TypeOf } from './parameters.ts';

const schema = objectOf({ file_path: STRING, old_string: STRING, new_string: STRING }, { replace_all: BOOLEAN });
export type EditInput = TypeOf<typeof schema>;

export const editTool = defineTool<EditInput>({
  name: 'Edit',
  description,
  schema,
  plan: (input, context) => planChange(input.file_path, context, textEditor(input)),
});
