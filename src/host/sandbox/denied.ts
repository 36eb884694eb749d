import { readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attempt } from '../../core/errors.ts';
import type { Confinement, IndexEntry } from '../../core/sandbox.ts';
import { isInside, isPlainFile, readText, stampOf, statOf } from '../files.ts';
import { type GitFolders } from '../git-folders.ts';
import { gitIn, indexEntries, patternFor } from './git-index.ts';

/** By index file, as last read. */
const known = new Map<string, { key: string; entries: Map<string, IndexEntry> }>();

/** `git add -A` fails on a file that it cannot open, unless that is ignored or looks unchanged. */
export async function deniedForGit(
  denied: string[],
  repositories: GitFolders[],
): Promise<Pick<Confinement, 'texts' | 'tracked'>> {
  const [texts, tracked] = [new Map<string, string>(), new Map<string, IndexEntry>()];
  for (const { entry, own, common } of repositories) {
    const root = dirname(entry);
    const names = denied.filter((path) => isInside(root, path)).map((path) => relative(root, path));
    if (names.length === 0) continue;
    for (const [name, stats] of await inIndex(root, join(own, 'index'), names)) tracked.set(join(root, name), stats);
    const file = join(common, 'info/exclude');
    // A command could have put a link there, to have a hidden file's text laid out for it.
    if (!isPlainFile(file)) continue;
    texts.set(file, [texts.get(file) ?? attempt(() => readText(file)), ...names.map(patternFor)].join('\n'));
  }
  return { texts, tracked };
}

async function inIndex(root: string, index: string, names: string[]): Promise<Map<string, IndexEntry>> {
  const keyOf = (): string => JSON.stringify([stampOf(index), names]);
  const last = known.get(index);
  if (last?.key === keyOf()) return last.entries;
  const list = async (): Promise<Map<string, IndexEntry>> => {
    const found = (await indexEntries(root, names)) ?? [];
    return new Map(found.filter(({ name }) => names.includes(name)).map((entry) => [entry.name, entry]));
  };
  let entries = mayList(index, names) ? await list() : new Map<string, IndexEntry>();
  // Git opens a file that is as new as its index, whatever it looks like. So the index is written again, a second later.
  const newest = Math.max(...[...entries.values()].map(({ seconds }) => (seconds + 1) * 1000));
  if (newest > (statOf(index)?.mtimeMs ?? 0) && newest < Date.now() + 1000) {
    await sleep(Math.max(0, newest + 20 - Date.now()));
    await gitIn(root, ['update-index', '-q', '--ignore-submodules', '--refresh', '--force-write-index']);
    entries = await list();
  }
  known.set(index, { key: keyOf(), entries });
  return entries;
}

/** Most denied files are not tracked, which spares a process. Version 4 does not spell names out. */
function mayList(index: string, names: string[]): boolean {
  const bytes = attempt(() => readFileSync(index));
  return Boolean(bytes && (bytes[7] === 4 || names.some((name) => bytes.includes(`${name}\0`))));
}
