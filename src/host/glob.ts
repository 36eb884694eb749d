import { once } from 'node:events';
import { type Dirent, existsSync, readdir } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { FileSystemAdapter } from 'fast-glob';
import { findRepositoryRoot, statOf } from './files.ts';
import { readGit } from './git.ts';
import { isIgnored, isRepositoryData, type Rules, rulesAbove, rulesFrom, rulesIn } from './ignore-files.ts';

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

/**
 * The files under `root` that match and are not ignored. Past `limit` it stops, with at least one more than that.
 * Fast-glob reads no ignore files, and braces can start it in any folder, so each folder that it asks for is checked.
 */
export async function globFiles(
  root: string,
  patterns: string[],
  { env, signal, limit }: { env: Record<string, string>; signal: AbortSignal; limit: number },
): Promise<string[]> {
  const personal = await personalRules(findRepositoryRoot(root) ?? root, env);
  const rulesByFolder = new Map<string, Rules | undefined>();
  const found = new Set<string>();

  /** Undefined for a folder that is left out: ignored, outside the root, or behind a link. */
  function rulesOf(folder: string, has = (name: string) => existsSync(join(folder, name))): Rules | undefined {
    if (!rulesByFolder.has(folder)) {
      const outer = folder === root ? rulesAbove(root, IGNORE_FILES) : mayEnter(folder) && rulesOf(dirname(folder));
      rulesByFolder.set(folder, outer ? rulesIn(folder, outer, has, IGNORE_FILES) : undefined);
    }
    return rulesByFolder.get(folder);
  }

  /** Tells the names in a folder that are not left out. */
  function filterFor(folder: string): (name: string, suffix?: string) => boolean {
    const own = folder.length >= root.length && rulesOf(folder);
    const [rules, prefix] = [own && [...personal, ...own], join(folder, '/')];
    return (name, suffix = '') =>
      Boolean(rules && !isRepositoryData(name) && !isIgnored(prefix + name + suffix, rules));
  }

  const isSeen = (folder: string): boolean =>
    folder.length > root.length && filterFor(dirname(folder))(basename(folder), '/');
  const mayEnter = (folder: string): boolean => isSeen(folder) && statOf(folder)?.isDirectory() === true;

  function list(folder: string, _options: unknown, done: (error: Error | null, entries?: Dirent[]) => void): void {
    if (signal.aborted || found.size > limit || (folder !== root && !isSeen(folder))) return done(null, []);
    readdir(folder, { withFileTypes: true }, (error, entries) => {
      if (error) return done(error);
      done(null, rulesOf(folder, (wanted) => entries.some(({ name }) => name === wanted)) ? entries : []);
    });
  }

  const fs = { readdir: list } as unknown as FileSystemAdapter;
  const options = { cwd: root, dot: true, followSymbolicLinks: false, suppressErrors: true, unique: false, fs };
  const routes = loadFastGlob().stream(patterns, options);
  // A folder's files come one after another, so what follows from the folder is worked out once.
  let last: { route: string; prefix: string; has(name: string): boolean } | undefined;
  routes.on('data', (whole: string) => {
    const route = whole.slice(0, whole.lastIndexOf('/') + 1);
    if (route !== last?.route) {
      const folder = resolve(root, route);
      last = { route, prefix: join(folder, '/'), has: filterFor(folder) };
    }
    const name = whole.slice(route.length);
    if (last.has(name)) found.add(last.prefix + name);
  });
  await once(routes, 'end');
  return [...found];
}

/** The user's ignore file for all repositories. */
async function personalRules(root: string, env: Record<string, string>): Promise<Rules> {
  const usual = join(env.XDG_CONFIG_HOME || '~/.config', 'git/ignore');
  const path = (
    await readGit({ root, env }, ['config', '--global', '--path', '--default', usual, 'core.excludesFile'])
  )?.trim();
  return path ? [rulesFrom(root, path)] : [];
}
