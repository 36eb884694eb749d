import type { PlannedCall, ToolContext } from '../core/tool.ts';
import { displayPath } from '../host/files.ts';
import type { Changer } from './files/change.ts';
import { resolvePath } from './parameters.ts';

/** The plan of a tool that changes one file. The file is read for the preview, and again for the write. */
export function planChange(given: string, context: ToolContext, loadChanger: () => Promise<Changer>): PlannedCall {
  if (given.endsWith('/')) throw new Error(`${given} names a folder. Give the path of a file.`);
  const path = resolvePath(context.workspace, given);
  const title = displayPath(context.workspace.cwd, path);
  return {
    title,
    effects: [{ kind: 'write', path }],
    async preview() {
      const { hunks } = (await import('./files/change.ts')).prepareChange(path, await loadChanger(), context);
      return { kind: 'diff', path: title, hunks };
    },
    run: async () => (await import('./files/change.ts')).applyChange(path, await loadChanger(), context),
  };
}
