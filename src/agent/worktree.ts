import { UsageError } from '../core/errors.ts';

export interface Worktree {
  path: string;
  /** Removes it unless it holds work. Resolves to what the user should know about a kept one. */
  release(): Promise<string | undefined>;
}

export async function openWorktree(
  _cwd: string,
  _name: string | undefined,
  _env: Record<string, string | undefined>,
): Promise<Worktree> {
  throw new UsageError('Worktrees are not available yet.');
}
