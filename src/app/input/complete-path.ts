import { existsSync, promises } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { MB } from '../../core/size.ts';
import type { Workspace } from '../../core/tool.ts';
import { runRipgrep } from '../../host/ripgrep.ts';
import { resolvePath } from '../../tools/parameters.ts';

/** The best matches for what follows an `@`, relative to the cwd. Folders end in a slash. */
export type CompletePath = (typed: string, limit: number) => Promise<string[]>;

interface Index {
  paths: string[];
  /** The same paths, as they are compared. */
  keys: string[];
}

const FRESH_MS = 5000;
const LISTING_LIMIT_MS = 3000;
const LISTING_LIMIT_BYTES = 32 * MB;
/** Paths between two chances for a keystroke to be handled. */
const SLICE = 10_000;

const keyOf = (path: string): string => path.normalize().toLowerCase();

export function createPathCompleter(workspace: Workspace): CompletePath {
  let index: Promise<Index> | undefined;
  let staleAt = 0;

  /** A stale list answers while the next one is made. */
  function currentIndex(): Promise<Index> {
    if (index && Date.now() < staleAt) return index;
    staleAt = Number.POSITIVE_INFINITY;
    const next = listProject(workspace);
    void next.then(() => {
      index = next;
      staleAt = Date.now() + FRESH_MS;
    });
    index ??= next;
    return index;
  }

  return async (typed, limit) => {
    const isOutside = /^(~|\.\.?)?\//.test(typed);
    const project = isOutside ? undefined : currentIndex();
    // The folder itself is read too, for files that are new or that git ignores.
    const here = await listFolder(workspace, typed, limit);
    if (!project || !typed || (typed.endsWith('/') && here.length > 0)) return here;
    return [...new Set([...here, ...(await search(await project, keyOf(typed), limit))])].slice(0, limit);
  };
}

export async function listFolder(workspace: Workspace, typed: string, limit: number): Promise<string[]> {
  const prefix = typed.slice(0, typed.lastIndexOf('/') + 1);
  const start = keyOf(typed.slice(prefix.length));
  const folder = resolvePath(workspace, prefix);
  const names = await promises.readdir(folder).catch(() => []);
  return names
    .filter((name) => name !== '.git' && keyOf(name).startsWith(start) && (start || !name.startsWith('.')))
    .slice(0, limit)
    .map((name) => `${prefix}${name}${existsSync(join(folder, name, '/')) ? '/' : ''}`);
}

async function listProject({ cwd, env }: Workspace): Promise<Index> {
  const run = { cwd, env, timeoutMs: LISTING_LIMIT_MS, keepBytes: LISTING_LIMIT_BYTES };
  const listing = await runRipgrep(['--files', '--null', '--hidden', '--no-require-git', '--glob', '!.git'], run).catch(
    () => undefined,
  );
  const index: Index = { paths: [], keys: [] };
  const folders = new Set<string>(['']);
  function add(path: string): void {
    index.paths.push(path);
    index.keys.push(keyOf(path));
    const folder = path.slice(0, path.lastIndexOf('/', path.length - 2) + 1);
    if (folders.has(folder)) return;
    folders.add(folder);
    add(folder);
  }
  for (const [count, path] of (listing?.stdout.split('\0').slice(0, -1) ?? []).entries()) {
    if (count % SLICE === 0) await yieldToEventLoop();
    add(path);
  }
  return index;
}

async function search({ paths, keys }: Index, wanted: string, limit: number): Promise<string[]> {
  const best: { path: string; cost: number }[] = [];
  for (let at = 0; at < keys.length; at++) {
    if (at % SLICE === SLICE - 1) await yieldToEventLoop();
    const cost = costOf(keys[at] as string, wanted);
    if (cost >= (best[limit - 1]?.cost ?? Number.POSITIVE_INFINITY)) continue;
    const place = best.findLastIndex((other) => other.cost <= cost) + 1;
    best.splice(place, 0, { path: paths[at] as string, cost });
    best.length = Math.min(best.length, limit);
  }
  return best.map(({ path }) => path);
}

/** Lower is better: the name starts with it, holds it, the path holds it, then its letters in order. Then the shorter. */
function costOf(key: string, wanted: string): number {
  // Matched from the end, so that letters land in the name where they can.
  let first = key.length;
  for (let letter = wanted.length - 1; letter >= 0; letter--) {
    first = first > 0 ? key.lastIndexOf(wanted[letter] as string, first - 1) : -1;
    if (first < 0) return Number.POSITIVE_INFINITY;
  }
  const name = key.lastIndexOf('/', key.length - 2) + 1;
  const whole = key.lastIndexOf(wanted);
  const rank = [key.startsWith(wanted, name), whole >= name, whole >= 0, first >= name, true].indexOf(true);
  return rank * 10_000 + key.length;
}
