import { type Dirent, existsSync, readdir } from 'node:fs';
import { dirname, join } from 'node:path';
import type { FileSystemAdapter } from 'fast-glob';
import ignore from 'ignore';
import { findRepositoryRoot, readText } from './files.ts';
import { readGit } from './git.ts';
import { isIgnored, isRepositoryData, type Rules, rulesAbove, rulesIn } from './ignore-files.ts';

/** The ones that ripgrep reads, so that Glob and Grep see the same files. */
const IGNORE_FILES = ['.gitignore', '.ignore', '.rgignore'];

/** A run that globs nothing does not load the library. */
export function loadFastGlob(): typeof import('fast-glob') {
  return require('fast-glob');
}

/** Tests paths against globs, with the library that fast-glob uses for that. */
export function globMatcher(globs: string | string[]): (path: string) => boolean {
  const test = (require('picomatch') as typeof import('picomatch'))(globs, { dot: true });
  return (path) => test(path);
}

/** The files under `root` that match and are not ignored. Fast-glob reads no ignore files, so its listings are filtered. */
export async function globFiles(
  root: string,
  patterns: string[],
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<string[]> {
  const personal = await personalRules(findRepositoryRoot(root) ?? root, env);
  const above = rulesAbove(root, IGNORE_FILES);
  const rulesByFolder = new Map<string, Rules>();
  const isLeftOut = (path: string): boolean =>
    isIgnored(path, [...personal, ...(rulesByFolder.get(dirname(path)) ?? above)]);

  function list(folder: string, _options: unknown, done: (error: Error | null, entries?: Dirent[]) => void): void {
    if (signal.aborted) return done(null, []);
    readdir(folder, { withFileTypes: true }, (error, entries) => {
      if (error) return done(error);
      const has = (wanted: string): boolean => entries.some(({ name }) => name === wanted);
      rulesByFolder.set(folder, rulesIn(folder, rulesByFolder.get(dirname(folder)) ?? above, has, IGNORE_FILES));
      done(
        null,
        entries.filter(
          (entry) =>
            !isRepositoryData(entry.name) && !(entry.isDirectory() && isLeftOut(join(folder, entry.name, '/'))),
        ),
      );
    });
  }

  const fs = { readdir: list } as unknown as FileSystemAdapter;
  const names = await loadFastGlob()(patterns, {
    cwd: root,
    dot: true,
    followSymbolicLinks: false,
    suppressErrors: true,
    fs,
  });
  return names.map((name) => join(root, name)).filter((path) => !isLeftOut(path));
}

/** The user's ignore file for all repositories. */
async function personalRules(root: string, env: Record<string, string>): Promise<Rules> {
  const usual = join(env.XDG_CONFIG_HOME || '~/.config', 'git/ignore');
  const path = (
    await readGit({ root, env }, ['config', '--global', '--path', '--default', usual, 'core.excludesFile'])
  )?.trim();
  return path && existsSync(path) ? [{ folder: root, matcher: ignore({ ignorecase: false }).add(readText(path)) }] : [];
}
