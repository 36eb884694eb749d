import description from '../../prompts/tools/notebook-edit.md';
import { defineTool } from '../core/tool.ts';
import { enumOf, objectOf, STRING, type TypeOf } from './parameters.ts';
import { planChange } from './plan-change.ts';

const schema = objectOf(
  { notebook_path: STRING },
  {
    cell_id: STRING,
    new_source: STRING,
    cell_type: enumOf('code', 'markdown'),
    edit_mode: enumOf('replace', 'insert', 'delete'),
  },
);
export type NotebookEditInput = TypeOf<typeof schema>;

export const notebookEditTool = defineTool<NotebookEditInput>({
  name: 'NotebookEdit',
  description: description.trim(),
  schema,
  plan: (input, context) =>
    planChange(input.notebook_path, context, async () => (await import('./files/edit-notebook.ts')).cellEditor(input)),
});
