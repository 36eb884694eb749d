import description from '../../prompts/tools/edit.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, objectOf, STRING, type TypeOf } from './parameters.ts';
import { planChange } from './plan-change.ts';

const schema = objectOf({ file_path: STRING, old_string: STRING, new_string: STRING }, { replace_all: BOOLEAN });
export type EditInput = TypeOf<typeof schema>;

export const editTool = defineTool<EditInput>({
  name: 'Edit',
  description: description.trim(),
  schema,
  plan: (input, context) =>
    planChange(input.file_path, context, async () => (await import('./files/replace.ts')).textEditor(input)),
});
