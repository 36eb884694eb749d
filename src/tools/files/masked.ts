import say from '../../../prompts/tools/file-notes.md';
import { counted } from '../../core/text.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';
import { readText, stampOf } from '../../host/files.ts';
import { withoutValues } from '../../host/sandbox/mask.ts';
import { noteUnseen } from './known.ts';
import { numbered } from './page.ts';

/** A `.env` file's names. Write must not replace a file whose values the model has not seen. */
export function showMasked(path: string, { log }: ToolContext): ToolOutput {
  const stamp = stampOf(path);
  const lines = withoutValues(readText(path)).replace(/\n$/, '').split('\n');
  noteUnseen(path, log);
  return {
    content: [...lines.map((line, index) => numbered(index + 1, line)), say('masked')].join('\n'),
    summary: `${counted(lines.length, 'line')}, masked`,
    files: { [path]: stamp },
  };
}
