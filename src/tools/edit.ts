import description from '../../prompts/tools/edit.md';
import { defineTool } from '../core/tool.ts';
import { planChange } from './change-file.ts';

export const editTool = defineTool<{
  file_path: string;
  old_string: string;
  new_string: string;
  replace_all?: boolean;
}>({
  name: 'Edit',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: {
      file_path: { type: 'string' },
      old_string: { type: 'string' },
      new_string: { type: 'string' },
      replace_all: { type: 'boolean' },
    },
    required: ['file_path', 'old_string', 'new_string'],
  },
  plan: (input, context) =>
    planChange(input.file_path, context, (before) => {
      const pieces = before.split(input.old_string);
      if (pieces.length === 1) throw new Error('old_string is not in the file.');
      if (pieces.length > 2 && !input.replace_all) throw new Error(`old_string occurs ${pieces.length - 1} times.`);
      return pieces.join(input.new_string);
    }),
});
