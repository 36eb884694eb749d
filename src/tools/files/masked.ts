import { mkdtempSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import say from '../../../prompts/tools/file-notes.md';
import type { Entry } from '../../core/entry.ts';
import { counted } from '../../core/text.ts';
import type { PlannedCall, ToolContext, ToolOutput } from '../../core/tool.ts';
import { displayPath, readText, stampOf } from '../../host/files.ts';
import { makePrivateFolder, writePrivate } from '../../host/private-files.ts';
import { MASK, withoutValues } from '../../host/secret-values.ts';
import { noteUnseen } from './known.ts';
import { applySplices, type Splice } from './line-ends.ts';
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

function showsMask(entry: Entry): boolean {
  const parts = entry.type === 'user' ? JSON.stringify(entry.parts) : '';
  return parts.includes(say('has-masks')) || parts.includes(say('masked'));
}

/** Throws for a change that would write the mask for a secret, or drop a secret that the model has not seen. */
export function requireSecretsKept(path: string, before: string, splices: Splice[], context: ToolContext): void {
  const hidden = context.secretsIn(before, path);
  const addsMask = splices.some(
    ({ start, end, text }) => text.split(MASK).length > before.slice(start, end).split(MASK).length,
  );
  if (addsMask && (hidden.length > 0 || context.log.chain.some(showsMask))) throw new Error(say('mask-written'));
  if (hidden.length === 0) return;
  const after = applySplices(before, splices);
  const isInner = (secret: string): boolean => !hidden.some((other) => other !== secret && secret.includes(other));
  // An edit quotes what it removes, so it may remove a secret that it names whole.
  const isQuoted = (secret: string): boolean =>
    splices.some(({ start, end }) => end - start < before.length && before.slice(start, end).includes(secret));
  const isLost = (secret: string): boolean => after.split(secret).length < before.split(secret).length;
  if (hidden.some((secret) => isInner(secret) && isLost(secret) && !isQuoted(secret)))
    throw new Error(say('mask-dropped', { path: displayPath(context.workspace.cwd, path) }));
}
