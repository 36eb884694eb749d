import { join, resolve } from 'node:path';
import { entriesOf, isDirectory, realPath, stampOf } from '../host/files.ts';
import type { Worktree } from '../host/worktree.ts';
import type { Agent } from './agent.ts';

const STORES = ['.git', '.hg', '.jj', '.svn', 'node_modules'];

/** The worktree that a WorktreeCreate hook makes in git's place. Undefined when there is no such hook. */
export async function worktreeFromHook(
  agent: Agent,
  name: string,
  signal?: AbortSignal,
): Promise<Worktree | undefined> {
  const { block, specific } = await agent.hook('WorktreeCreate', { name }, signal);
  if (block) throw new Error(`The worktree could not be made: ${block.text}`);
  if (typeof specific?.worktreePath !== 'string') return undefined;
  const root = realPath(resolve(agent.workspace.projectRoot, specific.worktreePath));
  if (!specific.worktreePath || !isDirectory(root)) {
    throw new Error(
      `A WorktreeCreate hook must print the new folder's path last, and printed "${specific.worktreePath}".`,
    );
  }
  const before = stampsUnder(root).join();
  async function release(): Promise<string | undefined> {
    // It may belong to any version control, so only its files can tell whether it holds work.
    if (stampsUnder(root).join() !== before) return `The worktree ${root} is kept, since its files have changed.`;
    await agent.hook('WorktreeRemove', { worktree_path: root });
    return isDirectory(root) ? `The worktree ${root} is kept, since no WorktreeRemove hook removed it.` : undefined;
  }
  return { root, path: root, release };
}

function stampsUnder(folder: string): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (STORES.includes(entry.name)) return [];
    return entry.isDirectory() ? stampsUnder(path) : `${path} ${stampOf(path)}`;
  });
}
