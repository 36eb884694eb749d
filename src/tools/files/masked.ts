import say from '../../../prompts/tools/file-notes.md';
import { counted } from '../../core/text.ts';
import type { PlannedCall, ToolContext, ToolOutput } from '../../core/tool.ts';
import { readText, stampOf } from '../../host/files.ts';
import { withoutValues } from '../../host/sandbox/mask.ts';
import { noteUnseen } from './known.ts';
import { numbered } from './page.ts';

/** A call that reads `path` through `run`, or that shows only its names if it is a `.env` file to be masked. */
export function planReading(path: string, context: ToolContext, run: PlannedCall['run']): Omit<PlannedCall, 'title'> {
  if (!context.gate.masks(path)) return { effects: [{ kind: 'read', path }], run };
  return { effects: [{ kind: 'read', path, masked: true }], run: () => showMasked(path, context) };
}

/** Write must not replace a file whose values the model has not seen. */
function showMasked(path: string, { log }: ToolContext): ToolOutput {
  const stamp = stampOf(path);
  const lines = withoutValues(readText(path)).replace(/\n$/, '').split('\n');
  noteUnseen(path, log);
  return {
    content: [...lines.map((line, index) => numbered(index + 1, line)), say('masked')].join('\n'),
    summary: `${counted(lines.length, 'line')}, masked`,
    files: { [path]: stamp },
  };
}
