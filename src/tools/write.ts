import description from '../../prompts/tools/write.md';
import { defineTool } from '../core/tool.ts';
import { planChange } from './change-file.ts';

export const writeTool = defineTool<{ file_path: string; content: string }>({
  name: 'Write',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: { file_path: { type: 'string' }, content: { type: 'string' } },
    required: ['file_path', 'content'],
  },
  plan: (input, context) => planChange(input.file_path, context, () => input.content),
});
