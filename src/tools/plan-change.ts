import type { PlannedCall, ToolContext } from '../core/tool.ts';
import { displayPath } from '../host/files.ts';
import type { ChangeRequest } from './files/change.ts';
import { resolvePath } from './parameters.ts';

/** The plan of a tool that changes one file. The file is read for the preview, and again for the write. */
export function planChange(
  given: string,
  context: ToolContext,
  mayCreate: boolean,
  loadChange: () => Promise<ChangeRequest['change']>,
): PlannedCall {
  const path = resolvePath(context.workspace, given);
  const title = displayPath(context.workspace.cwd, path);
  const load = (): Promise<[typeof import('./files/change.ts'), ChangeRequest['change']]> =>
    Promise.all([import('./files/change.ts'), loadChange()]);
  return {
    title,
    effects: [{ kind: 'write', path }],
    async preview() {
      const [{ previewChange }, change] = await load();
      return { kind: 'diff', path: title, hunks: previewChange({ path, mayCreate, change }, context) };
    },
    async run() {
      const [{ applyChange }, change] = await load();
      return applyChange({ path, mayCreate, change }, context);
    },
  };
}
