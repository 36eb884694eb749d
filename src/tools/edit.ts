import description from '../../prompts/tools/edit.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, objectOf, STRING } from './parameters.ts';
import { planChange } from './plan-change.ts';

export interface EditInput {
  file_path: string;
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}

export const editTool = defineTool<EditInput>({
  name: 'Edit',
  description: description.trim(),
  schema: objectOf({ file_path: STRING, old_string: STRING, new_string: STRING }, { replace_all: BOOLEAN }),
  plan: (input, context) =>
    planChange(input.file_path, context, async () => (await import('./files/replace.ts')).textEditor(input)),
});
