import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Confinement, Found, Search } from '../core/sandbox.ts';
import { attempt, isDirectory, isInside, realPath, statOf } from '../host/files.ts';
import { findLinkedOutside, findPaths } from '../host/sandbox/find.ts';
import { fewer } from '../permissions/confinement.ts';

/** For one build folder. Past that, the folders that hold the files take their place. */
const MAX_MOUNTS = { shared: 16, matched: 100 };
/** Where build tools write in `node_modules`. */
const TOOL_CACHES = ['.cache', '.tmp', '.vite', '.vite-temp'];

const isToolCache = (path: string): boolean =>
  path.includes('/node_modules/.') && TOOL_CACHES.some((name) => path.endsWith(`/node_modules/${name}`));

/** All that a listing of the working folders has, which leaves out what is in build folders and unsaved ones. */
type Listed = () => Promise<readonly string[]>;

/** Few paths that cover `found`, and none above the listed one that holds it. */
async function covering(found: string[], listed: Listed, limit: number): Promise<string[]> {
  if (found.length <= limit) return found;
  const [known, groups] = [new Set(await listed()), new Map<string, string[]>()];
  const rootOf = (path: string): string | undefined =>
    known.has(path) || isToolCache(path) ? path : path === '/' ? undefined : rootOf(dirname(path));
  for (const path of found) {
    const root = rootOf(path) ?? path;
    if (!groups.get(root)?.push(path)) groups.set(root, [path]);
  }
  return [...groups].flatMap(([root, paths]) => fewer(paths, [root], limit));
}

/** Finds what the walls must cover where no listing looks, and remembers it. */
export class Searches {
  readonly #known = new Map<string, Promise<{ paths: string[]; inodes: string }>>();

  /** For when something outside the sandbox may have changed the files. */
  forget(): void {
    this.#known.clear();
  }

  /** What rules with a pattern cover. */
  async matches({ visible, unreadable, unwritable }: Search, listed: Listed): Promise<Omit<Found, 'shared'>> {
    let all: Promise<string[]> | undefined;
    const find = async (kind: string, rules: Search['unreadable']): Promise<string[]> =>
      rules
        ? this.#remembered([kind, visible, rules.key], async () =>
            covering((await (all ??= findPaths(visible))).filter(rules.covers), listed, MAX_MOUNTS.matched),
          )
        : [];
    return { unreadable: await find('read', unreadable), unwritable: await find('write', unwritable) };
  }

  /** What has a hard link outside the working folders, or in `gaps`. */
  shared({ folders }: Search, listed: Listed, gaps: string[], caches: string): Promise<string[]> {
    return this.#remembered(['shared', folders, gaps], async () =>
      covering(await findLinkedOutside(folders, gaps, [caches]), listed, MAX_MOUNTS.shared),
    );
  }

  /** A command can move a folder above what was found, so it holds only while each path leads to the same file. */
  async #remembered(question: unknown, search: () => Promise<string[]>): Promise<string[]> {
    const key = JSON.stringify(question);
    const inodesOf = (paths: string[]): string => paths.map((path) => statOf(path)?.ino).join();
    const known = await this.#known.get(key)?.catch(() => undefined);
    if (known && known.inodes === inodesOf(known.paths)) return known.paths;
    const found = search().then((paths) => ({ paths, inodes: inodesOf(paths) }));
    this.#known.set(key, found);
    return (await found).paths;
  }
}

/** Where all of a `node_modules` is read-only for its hard links, its caches stay open. A mount needs them to exist. */
export function withToolCaches(confinement: Confinement, { shared, unwritable }: Found, search: Search): Confinement {
  const { readOnly, writable } = confinement;
  const caches = shared
    .filter((path) => path.endsWith('/node_modules') && readOnly.includes(path) && !unwritable.includes(path))
    .flatMap((path) => TOOL_CACHES.map((name) => join(path, name)))
    .filter((path) => !confinement.isGuarded(path) && !search.unreadable?.covers(path))
    .filter((path) => ![...shared, ...unwritable].some((one) => isInside(path, one)));
  for (const path of caches) attempt(() => mkdirSync(path));
  return {
    ...confinement,
    writable: [...writable, ...caches.filter((one) => isDirectory(one) && realPath(one) === one)],
  };
}
