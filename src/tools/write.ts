import description from '../../prompts/tools/write.md';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';
import { planChange } from './plan-change.ts';

export const writeTool = defineTool<{ file_path: string; content: string }>({
  name: 'Write',
  description: description.trim(),
  schema: objectOf({ file_path: STRING, content: STRING }),
  plan: (input, context) =>
    planChange(input.file_path, context, async () => (await import('./files/replace.ts')).textWriter(input.content)),
});
