import { dirname } from 'node:path';
import { findRepositoryRoot, realPath, stampOf, statOf } from '../host/files.ts';
import { readGit } from '../host/git.ts';
import type { Checkpoints } from './checkpoints.ts';
import type { Gap } from './gaps.ts';
import { NO_CHANGES } from './summary.ts';

export async function gitHolds(path: string, env: Record<string, string>): Promise<boolean> {
  const root = findRepositoryRoot(dirname(path));
  const id = root && (await readGit({ root, env }, ['hash-object', '--', path]));
  return Boolean(id && (await readGit({ root, env }, ['cat-file', '-t', id.trim()])));
}

/** For a conversation that is not stored. It saves nothing, so a tool may change only what git holds or the run wrote. */
export function withoutCheckpoints(env: Record<string, string>): Checkpoints {
  /** The stamps of the files that hold none of the user's work which git lacks. */
  const expendable = new Map<string, string>();
  const isExpendable = (path: string): boolean => !statOf(path) || expendable.get(path) === stampOf(path);
  return {
    watch(effects = []) {
      const paths = effects
        .flatMap((effect) => (effect.kind === 'write' ? realPath(effect.path) : []))
        .filter(isExpendable);
      return {
        ready: Promise.resolve(true),
        end: () => paths.forEach((path) => void expendable.set(path, stampOf(path))),
      };
    },
    async protect(paths, by) {
      const gaps: Gap[] = [];
      for (const path of paths.map(realPath).filter(statOf)) {
        const stamp = stampOf(path);
        if (by === 'tool' && (isExpendable(path) || (await gitHolds(path, env)))) expendable.set(path, stamp);
        else gaps.push({ path, why: 'unreadable' });
      }
      return gaps;
    },
    protectTurn: async () => [],
    paths: async () => undefined,
    endTurn: async () => {},
    summarize: async () => NO_CHANGES,
  };
}
