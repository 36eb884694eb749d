import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Confinement } from '../../core/sandbox.ts';
import { attempt, isInside, readText, realPath } from '../files.ts';
import type { GitFolders } from './repositories.ts';

/** `git add -A` fails on a file that it cannot open, unless that is ignored or looks unchanged. */
export function deniedForGit(denied: string[], repositories: GitFolders[]): Pick<Confinement, 'texts' | 'tracked'> {
  const [texts, tracked] = [new Map<string, string>(), [] as string[]];
  for (const { entry, own, common } of repositories) {
    const root = dirname(entry);
    const names = denied.filter((path) => isInside(root, path)).map((path) => relative(root, path));
    if (names.length === 0) continue;
    const index = attempt(() => readFileSync(join(own, 'index')));
    tracked.push(...names.filter((name) => index?.includes(`${name}\0`)).map((name) => join(root, name)));
    const file = join(common, 'info/exclude');
    // A command could have put a link there, to have a hidden file's text laid out for it.
    if (!existsSync(file) || realPath(file) !== file) continue;
    const patterns = names.map((name) => `/${name.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`);
    texts.set(file, [texts.get(file) ?? attempt(() => readText(file)), ...patterns].join('\n'));
  }
  return { texts, tracked };
}
