import description from '../../prompts/tools/grep.md';
import { defineTool } from '../core/tool.ts';
import { planSearch } from './search.ts';

export const grepTool = defineTool<{ pattern: string; path?: string }>({
  name: 'Grep',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: { pattern: { type: 'string' }, path: { type: 'string' } },
    required: ['pattern'],
  },
  plan: ({ pattern, path = '.' }, context) => planSearch(pattern, path, ['-n', '-e', pattern], context),
});
