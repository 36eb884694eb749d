import { mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import say from '../../../prompts/tools/file-notes.md';
import { counted } from '../../core/text.ts';
import type { PlannedCall, ToolContext, ToolOutput } from '../../core/tool.ts';
import { readText, stampOf } from '../../host/files.ts';
import { makePrivateFolder, writePrivate } from '../../host/private-files.ts';
import { withoutValues } from '../../host/secret-values.ts';
import { noteUnseen } from './known.ts';
import { numbered } from './page.ts';

type Run = PlannedCall['run'];

/** A call that reads `path` through `run`, or through `masked` if it is a `.env` file of which only names may show. */
export function planReading(
  path: string,
  context: ToolContext,
  run: Run,
  masked: Run = () => showMasked(path, context),
): Omit<PlannedCall, 'title'> {
  if (!context.gate.masks(path)) return { effects: [{ kind: 'read', path }], run };
  return { effects: [{ kind: 'read', path, masked: true }], run: masked };
}

/** Searches a masked copy, since a match in the file itself would tell something of a value. */
export async function searchMasked(
  path: string,
  { workspace: { outputDir } }: ToolContext,
  search: (copy: string) => Promise<ToolOutput>,
): Promise<ToolOutput> {
  makePrivateFolder(outputDir);
  const folder = mkdtempSync(join(outputDir, 'masked-'));
  try {
    const copy = join(folder, basename(path));
    writePrivate(copy, withoutValues(readText(path)));
    const output = await search(copy);
    return { ...output, content: `${output.content as string}\n${say('masked')}` };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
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
