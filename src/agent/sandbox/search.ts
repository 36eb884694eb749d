import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { oneAtATime } from '../../core/one-at-a-time.ts';
import type { Confinement, Found, Patterns, Search } from '../../core/sandbox.ts';
import { isDirectory, isInside, isInsideAny, realPath, statOf } from '../../host/files.ts';
import { type GitFolders } from '../../host/git-folders.ts';
import { findCovered, findLinkedOutside } from '../../host/sandbox/find.ts';
import { FolderTimes, HOLDS_PACKAGES } from '../../host/sandbox/folder-times.ts';
import { replaceWithCopies } from '../../host/sandbox/hard-links.ts';
import { guardedIn } from '../../host/sandbox/repositories.ts';
import { fewer } from '../../permissions/confinement.ts';
import { hasSecretName } from '../../permissions/secret-files.ts';

/** For one build folder. Past that, the folders that hold the files take their place. */
const MAX_MOUNTS = { shared: 16, matched: 100 };
/** For what no look at the folders shows. */
const MAX_AGE_MS = 30_000;
/** Where build tools write in `node_modules`. */
const TOOL_CACHES = ['.cache', '.tmp', '.vite', '.vite-temp'];

export const isInstalled = (path: string): boolean => /\/(node_modules|\.?venv)(\/|$)/.test(path);

const isToolCache = (path: string): boolean =>
  path.includes('/node_modules/.') && TOOL_CACHES.some((name) => path.endsWith(`/node_modules/${name}`));

/** Anything may lie in it. */
const isPackage = (path: string): boolean => HOLDS_PACKAGES.test(dirname(path)) && !isToolCache(path);

function isLinked(path: string): boolean {
  const stats = statOf(path);
  return Boolean(stats?.isFile() && stats.nlink > 1);
}

interface Remembered<Result> {
  result: Result;
  /** Whether the search would have found this new entry. */
  finds(this: void, path: string): boolean;
}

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
  readonly #known = new Map<string, Remembered<Promise<{ paths: string[]; inodes: string; at: number }>>>();
  /** Matches outside the working folders. A home folder is too large to search without a cause. */
  readonly #elsewhere = new Map<string, Remembered<string[]>>();
  #copiesPackages = false;
  #unconfined = 0;
  readonly #folders = new FolderTimes((path) => hasSecretName(path) && !isInstalled(path));
  /** By root. */
  readonly #lookedAt = new Map<string, number>();
  /** When the first of the hooks started whose changes have not been looked for. */
  #uncheckedFrom = Infinity;
  readonly #inOrder = oneAtATime();

  constructor(
    /** Links into it stay within the walls. */
    readonly caches: () => string,
    /** Whether a confined program runs. */
    readonly isBusy: () => boolean,
  ) {}

  endTurn(): void {
    this.#elsewhere.clear();
    this.#known.clear();
  }

  /**
   * Something runs outside the sandbox, so no search is remembered until the returned function is called. Only a link
   * to a file leaves no mark on its folder, so after what `makesNoLinks` the folders' times tell whether to search.
   */
  suspend(makesNoLinks = false): () => void {
    const from = Date.now();
    this.#unconfined++;
    return () => {
      this.#unconfined--;
      if (makesNoLinks) this.#uncheckedFrom = Math.min(this.#uncheckedFrom, from);
      else this.#known.clear();
    };
  }

  /** From the next search on, installed packages that are linked from a store become copies. False if they do already. */
  copyPackages(): boolean {
    if (this.#copiesPackages) return false;
    this.#copiesPackages = true;
    this.#known.clear();
    return true;
  }

  /** Before a command, forgets the searches that new files outdate. Resolves to the secret files that it has met. */
  refresh({ visible, unreadable, unwritable }: Search): Promise<string[]> {
    return this.#inOrder(async () => {
      const [hooksFrom, secrets] = [this.#uncheckedFrom, [] as string[][]];
      this.#uncheckedFrom = Infinity;
      for (const root of new Set([...visible, ...(unreadable?.outside ?? []), ...(unwritable?.outside ?? [])])) {
        const isWorking = visible.includes(root);
        const noted = await this.#look(root, isWorking ? hooksFrom : Infinity);
        if (isWorking) secrets.push(noted);
      }
      return secrets.flat();
    });
  }

  /** What rules with a pattern cover. A folder that cannot be searched may hold a match. */
  async matches({ visible, unreadable, unwritable }: Search, listed: Listed): Promise<Omit<Found, 'shared'>> {
    const find = async (rules: Patterns | undefined): Promise<string[]> => {
      if (!rules) return [];
      const outside = this.#elsewhere.get(rules.key)?.result ?? (await findCovered(rules.outside, rules, false));
      this.#elsewhere.set(rules.key, {
        result: outside,
        finds: (path) => rules.covers(path) && !isInsideAny(visible, path),
      });
      const inside = await this.#remembered([visible, rules.key], rules.covers, async () =>
        covering(await findCovered(visible, rules, true), listed, MAX_MOUNTS.matched),
      );
      return [...inside, ...outside.filter((path) => !isInsideAny(visible, path))];
    };
    return { unreadable: await find(unreadable), unwritable: await find(unwritable) };
  }

  /** What has a hard link outside the working folders, or in `gaps`. Git must write its own files, so they become copies. */
  shared({ folders }: Search, listed: Listed, gaps: string[], repositories: GitFolders[]): Promise<string[]> {
    const apart = repositories.flatMap(({ common }) => (isInsideAny(folders, common) ? [] : common));
    const roots = [...folders, ...new Set(apart)];
    return this.#remembered([roots, gaps], isLinked, async () => {
      const found = await findLinkedOutside(roots, [...repositories.flatMap(guardedIn), ...gaps], [this.caches()]);
      const isGits = (path: string): boolean => path.includes('/.git/') || isInsideAny(apart, path);
      let linked = found;
      for (const isCopied of [isGits, ...(this.#copiesPackages ? [isInstalled] : [])])
        if (!this.isBusy())
          linked = [...linked.filter((path) => !isCopied(path)), ...(await replaceWithCopies(linked.filter(isCopied)))];
      return covering(linked, listed, MAX_MOUNTS.shared);
    });
  }

  /** After a hook, the look is thorough. Resolves to the secret files. */
  async #look(root: string, hooksFrom: number): Promise<string[]> {
    const pace = hooksFrom < Infinity ? 'thorough' : 'quick';
    const since = Math.min(hooksFrom, this.#lookedAt.get(root) ?? Infinity);
    this.#lookedAt.set(root, Date.now());
    const { news, noted, isWhole } = await this.#folders.look(root, since, pace);
    if (news.some(isPackage) || (pace === 'thorough' && !isWhole)) this.#known.clear();
    for (const searches of [this.#known, this.#elsewhere])
      for (const [key, { finds }] of searches) if (news.some(finds)) searches.delete(key);
    return noted;
  }

  /** A command can move a folder above what was found, so it holds only while each path leads to the same file. */
  async #remembered(
    question: unknown,
    finds: (path: string) => boolean,
    search: () => Promise<string[]>,
  ): Promise<string[]> {
    const key = JSON.stringify(question);
    const inodesOf = (paths: string[]): string => paths.map((path) => statOf(path)?.ino).join();
    const known = await this.#known.get(key)?.result.catch(() => undefined);
    const isFresh = known && this.#unconfined === 0 && Date.now() - known.at < MAX_AGE_MS;
    if (isFresh && known.inodes === inodesOf(known.paths)) return known.paths;
    const found = search().then((paths) => ({ paths, inodes: inodesOf(paths), at: Date.now() }));
    this.#known.set(key, { result: found, finds });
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
