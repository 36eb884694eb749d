import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { knownFilesOf } from '../core/chain.ts';
import type { DiffHunk, PlannedCall, ToolContext } from '../core/tool.ts';
import { displayPath, stampOf } from '../host/files.ts';

export function planChange(
  given: string,
  { workspace, log }: ToolContext,
  change: (before: string) => string,
): PlannedCall {
  const path = resolve(workspace.cwd, given);
  const title = displayPath(workspace.cwd, path);
  async function prepare(): Promise<{ after: string; hunks: DiffHunk[] }> {
    const { structuredPatch } = await import('diff');
    if (existsSync(path) && knownFilesOf(log.chain).get(path) !== stampOf(path))
      throw new Error(`Read ${title} first.`);
    const before = existsSync(path) ? readFileSync(path, 'utf8') : '';
    const after = change(before);
    return { after, hunks: structuredPatch('', '', before, after, '', '', { context: 3 }).hunks };
  }
  return {
    title,
    effects: [{ kind: 'write', path }],
    preview: async () => ({ kind: 'diff', path: title, hunks: (await prepare()).hunks }),
    async run() {
      const { writeFileSync } = await import('atomically');
      const { after, hunks } = await prepare();
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, after);
      return { content: `Saved ${title}.`, hunks, files: { [path]: stampOf(path) } };
    },
  };
}
