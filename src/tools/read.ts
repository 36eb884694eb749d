import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import description from '../../prompts/tools/read.md';
import { clip, counted } from '../core/text.ts';
import { defineTool } from '../core/tool.ts';
import { displayPath, stampOf } from '../host/files.ts';

export const readTool = defineTool<{ file_path: string; offset?: number; limit?: number }>({
  name: 'Read',
  description: description.trim(),
  schema: {
    type: 'object',
    properties: { file_path: { type: 'string' }, offset: { type: 'integer' }, limit: { type: 'integer' } },
    required: ['file_path'],
  },
  plan({ file_path, offset = 1, limit = 2000 }, { workspace }) {
    const path = resolve(workspace.cwd, file_path);
    return {
      title: displayPath(workspace.cwd, path),
      effects: [{ kind: 'read', path }],
      run() {
        const lines = readFileSync(path, 'utf8')
          .split('\n')
          .slice(offset - 1, offset - 1 + limit);
        const content = lines.map((line, index) => `${offset + index}→${clip(line, 2000)}`).join('\n');
        return { content, summary: counted(lines.length, 'line'), files: { [path]: stampOf(path) } };
      },
    };
  },
});
