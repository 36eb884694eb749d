import type { Workspace } from '../../core/tool.ts';

/** The best matches for what follows an `@`, relative to the cwd. Folders end in a slash. */
export type CompletePath = (typed: string, limit: number) => Promise<string[]>;

export function createPathCompleter(_workspace: Workspace): CompletePath {
  return async () => [];
}
