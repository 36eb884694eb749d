import description from '../../prompts/tools/glob.md';
import { defineTool } from '../core/tool.ts';
import { planSearch } from './search.ts';

export const globTool = defineTool<{ pattern: string; path?: string }>({
  name: 'Glob',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: { pattern: { type: 'string' }, path: { type: 'string' } },
    required: ['pattern'],
  },
  plan: ({ pattern, path = '.' }, context) => planSearch(pattern, path, ['--files', '--glob', pattern], context),
});
