import description from '../../prompts/tools/notebook-edit.md';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';
import { planChange } from './plan-change.ts';

export interface NotebookEditInput {
  notebook_path: string;
  new_source?: string;
  cell_id?: string;
  cell_type?: 'code' | 'markdown';
  edit_mode?: 'replace' | 'insert' | 'delete';
}

export const notebookEditTool = defineTool<NotebookEditInput>({
  name: 'NotebookEdit',
  description: description.trim(),
  schema: objectOf(
    { notebook_path: STRING },
    {
      cell_id: STRING,
      new_source: STRING,
      cell_type: { enum: ['code', 'markdown'] },
      edit_mode: { enum: ['replace', 'insert', 'delete'] },
    },
  ),
  plan: (input, context) =>
    planChange(input.notebook_path, context, async () => (await import('./files/edit-notebook.ts')).cellEditor(input)),
});
