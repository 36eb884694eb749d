import description from '../../prompts/tools/write.md';
import { defineTool } from '../core/tool.ts';
import { planChange } from './files/change.ts';
import { textWriter } from './files/replace.ts';
import { objectOf, STRING } from './parameters.ts';

export const writeTool = defineTool<{ file_path: string; content: string }>({
  name: 'Write',
  description,
  schema: objectOf({ file_path: STRING, content: STRING }),
  plan: (input, context) => planChange(input.file_path, context, textWriter(input.content)),
});
