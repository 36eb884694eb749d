import { resolve } from 'node:path';
import { clip } from '../core/text.ts';
import type { PlannedCall, ToolContext } from '../core/tool.ts';
import { ripgrepPath } from '../host/ripgrep.ts';

export function planSearch(
  title: string,
  given: string,
  args: string[],
  { workspace, signal }: ToolContext,
): PlannedCall {
  return {
    title,
    effects: [{ kind: 'read', path: resolve(workspace.cwd, given) }],
    async run() {
      const { execa } = await import('execa');
      const found = await execa(await ripgrepPath(), [...args, '--', given], {
        cwd: workspace.cwd,
        cancelSignal: signal,
        reject: false,
        stdin: 'ignore',
      });
      return { content: clip(found.stdout || found.stderr || 'No matches.', 30_000) };
    },
  };
}
