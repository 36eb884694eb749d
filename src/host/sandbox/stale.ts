import {
  copyFileSync,
  cpSync,
  mkdtempSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { oneAtATime } from '../../core/one-at-a-time.ts';
import {
  childrenOf,
  foldersDownTo,
  isInside,
  isInsideAny,
  isPlainFile,
  readText,
  realPath,
  stampOf,
  statOf,
} from '../files.ts';
import { gitFolderOf, gitFoldersOf } from '../git-folders.ts';
import { shortHash } from '../hash.ts';
import { makePrivateFolder, replacePrivate } from '../private-files.ts';
import { gitIn, indexEntries, type NamedEntry, patternFor } from './git-index.ts';
import { folderOf, type Places } from './view.ts';

/** A file that git has changed in its index, but that the sandbox kept as it was. */
export interface Stale {
  path: string;
  /** Of its checkout. */
  root: string;
  /** Git's version, by mode and id, and where it is checked out. Absent where git has removed the file. */
  wanted?: { id: string; copy: string };
  /** Of the file, and of the index at the last look. */
  stamp: string;
  index: string;
}

/** What git has left behind. */
interface Signs {
  /** The files that git could not change. */
  blocked: string[];
  /** What has been moved away. */
  swept: string[];
  /** From before git ran. */
  index?: Buffer;
}

type Entry = NamedEntry & { path: string };

const NO_SIGNS: Signs = { blocked: [], swept: [] };

const indexOf = (root: string): string => join(gitFolderOf(root), 'index');

/** A command can put any name in an index, and a link on the way to any file. */
function isPlainlyIn(root: string, name: string): boolean {
  const folder = dirname(join(root, name));
  return !name.split('/').some((part) => /^(\.{0,2}|\.git)$/i.test(part)) && realPath(folder) === folder;
}

/** A link's target, or a file's bytes. */
export function bytesOf(path: string): Buffer | undefined {
  const stats = statOf(path);
  if (stats?.isSymbolicLink()) return readlinkSync(path, 'buffer');
  return stats?.isFile() ? attempt(() => readFileSync(path)) : undefined;
}

function isSameFile(one: string, other: string): boolean {
  const kindOf = (path: string): number => (statOf(path)?.mode ?? 0) & 0o170100;
  return kindOf(one) === kindOf(other) && Boolean(bytesOf(one)?.equals(bytesOf(other) ?? Buffer.alloc(0)));
}

/** Version 4 of the index does not spell names out, and so never has an entry here. */
function hasEntry(index: Buffer | undefined, id: string, name: string): boolean {
  const length = Buffer.byteLength(name).toString(16).padStart(4, '0');
  return Boolean(index?.includes(Buffer.concat([Buffer.from(id.slice(7) + length, 'hex'), Buffer.from(name)])));
}

/** Keeps stale files out of commits until they are brought up to date, in this run or a later one. */
export class StaleFiles {
  readonly #list: string;
  readonly #indexes = new Map<string, { stamp: string; index?: Buffer }>();
  readonly #inOrder = oneAtATime();

  constructor(readonly folder: string) {
    this.#list = join(folder, 'list.json');
  }

  /** As they are now. A file that somebody has changed since is theirs. */
  current(): Promise<Stale[]> {
    return this.#inOrder(async () => {
      const moved = this.#read().filter(
        (one) => stampOf(one.path) !== one.stamp || stampOf(indexOf(one.root)) !== one.index,
      );
      for (const root of new Set(moved.map((one) => one.root))) await this.#review(root, NO_SIGNS);
      return this.#read();
    });
  }

  /** Those that carry a mark in the index. */
  async marked(): Promise<string[]> {
    return (await this.current()).flatMap(({ path, wanted }) => (wanted ? path : []));
  }

  indexNow(root: string): Buffer | undefined {
    const [stamp, known] = [stampOf(indexOf(root)), this.#indexes.get(root)];
    const index = known?.stamp === stamp ? known.index : bytesOf(indexOf(root));
    this.#indexes.set(root, { stamp, index });
    return index;
  }

  /** Those that git has removed, and that nobody has changed since. */
  get removed(): Stale[] {
    return this.#read().filter(({ path, wanted, stamp }) => !wanted && stampOf(path) === stamp);
  }

  /** A `!` line in a `.gitignore` beats their exclusion, so that `git add` may have taken them in. */
  async unstageRemoved(): Promise<void> {
    for (const { root, path, index } of this.removed)
      if (stampOf(indexOf(root)) !== index && isPlainFile(indexOf(root)))
        await gitIn(root, ['reset', '-q', '--', `:(literal)${relative(root, path)}`]);
  }

  /** After git has run in a checkout. */
  add(root: string, signs: Signs): Promise<void> {
    return this.#inOrder(() => this.#review(root, signs));
  }

  /** Gives them git's version, unless they or that have changed since. `around` must call `write`. */
  finish(files: Stale[], around: (paths: string[], write: () => void) => void): Promise<void> {
    return this.#inOrder(async () => {
      const isAsShown = ({ path, wanted }: Stale): boolean =>
        files.some((one) => one.path === path && one.wanted?.id === wanted?.id && one.stamp === stampOf(path));
      const due = this.#read().filter((one) => isAsShown(one) && isPlainlyIn(one.root, relative(one.root, one.path)));
      around(
        due.map(({ path }) => path),
        () => due.forEach(update),
      );
      for (const root of new Set(due.map((one) => one.root))) await this.#review(root, NO_SIGNS);
    });
  }

  #read(): Stale[] {
    return (statOf(this.#list) && attempt(() => JSON.parse(readText(this.#list)) as Stale[])) || [];
  }

  async #review(root: string, { blocked, swept, index: before }: Signs): Promise<void> {
    const known = this.#read().filter((one) => one.root === root);
    const unchanged = known.filter(({ path, stamp }) => stampOf(path) === stamp).map(({ path }) => path);
    const isOurs = isPlainFile(indexOf(root));
    const paths = [...known.map(({ path }) => path), ...blocked, ...swept].filter((path) => isInside(root, path));
    const listed = await indexEntries(root, isOurs ? paths.map((path) => relative(root, path)) : []);
    if (!listed) return;
    const entries = listed
      .filter(({ name, isInConflict }) => !isInConflict && isPlainlyIn(root, name))
      .map((entry) => ({ ...entry, path: join(root, entry.name) }));
    // Where the entry is not new, what differs are the user's own changes.
    const candidates = entries.filter(
      ({ id, name, path, seconds }) =>
        unchanged.includes(path) ||
        (blocked.includes(path) && seconds === 0 && !hasEntry(before, id, name)) ||
        (isInsideAny(swept, path) && !statOf(path)),
    );
    const marked = entries.filter(({ path }) => known.some((one) => one.path === path));
    await mark(root, '--no-skip-worktree', marked);
    const differing = (await this.#checkOut(root, candidates, known)).filter(
      ({ path, wanted }) => bytesOf(wanted.copy) && !isSameFile(path, wanted.copy),
    );
    const removed = [...new Set([...unchanged, ...blocked])]
      .filter((path) => isOurs && isPlainlyIn(root, relative(root, path)) && bytesOf(path))
      .filter((path) => !listed.some(({ name }) => join(root, name) === path));

    const isStale = ({ path }: { path: string }): boolean => differing.some((one) => one.path === path);
    // `git commit .` ignores the first mark, and a sparse checkout drops the second.
    for (const flag of ['--assume-unchanged', '--skip-worktree']) await mark(root, flag, entries.filter(isStale));
    await mark(
      root,
      '--no-assume-unchanged',
      marked.filter((entry) => !isStale(entry)),
    );
    exclude(
      root,
      known.flatMap(({ path, wanted }) => (wanted ? [] : path)),
      removed,
    );
    const index = stampOf(indexOf(root));
    const stale = [...differing, ...removed.map((path) => ({ path }))].map(
      (one): Stale => ({ ...one, root, index, stamp: stampOf(one.path) }),
    );
    if (known.length + stale.length > 0)
      replacePrivate(this.#list, JSON.stringify([...this.#read().filter((one) => one.root !== root), ...stale]));
  }

  /** The index gets the copies' times and inodes. So git takes one for up to date where it is laid over the stale file. */
  async #checkOut(root: string, entries: Entry[], known: Stale[]): Promise<Required<Pick<Stale, 'path' | 'wanted'>>[]> {
    const holds = ({ path, wanted }: Stale, entry: Entry): boolean =>
      entry.path === path && entry.id === wanted?.id && entry.seconds > 0 && Boolean(statOf(wanted.copy));
    const kept = known.filter((one) => entries.some((entry) => holds(one, entry)));
    // A running command goes on seeing an outdated copy, and could commit it.
    for (const { path, wanted } of known.filter((one) => !kept.includes(one)))
      if (wanted && [path, wanted.copy].every(isPlainFile)) attempt(() => copyFileSync(path, wanted.copy));
    const folder = join(this.folder, shortHash(root));
    for (const old of childrenOf(folder))
      if (!kept.some(({ wanted }) => wanted && isInside(old, wanted.copy))) rmSync(old, { recursive: true });
    if (entries.length === 0) return [];
    makePrivateFolder(folder);
    const copies = mkdtempSync(`${folder}/`);
    const copyOf = ({ path }: Entry): string | undefined => kept.find((one) => one.path === path)?.wanted?.copy;
    const names = entries.flatMap((entry) => (copyOf(entry) ? [] : entry.name));
    if (names.length > 0) await gitIn(root, ['checkout-index', '--index', '--', ...names], copies);
    return entries.map((entry) => ({
      path: entry.path,
      wanted: { id: entry.id, copy: copyOf(entry) ?? join(copies, entry.name) },
    }));
  }
}

export function staleFilesOf(places: Places): StaleFiles {
  return new StaleFiles(join(folderOf(places), 'stale'));
}

async function mark(root: string, flag: string, entries: Entry[]): Promise<void> {
  if (entries.length > 0) await gitIn(root, ['update-index', flag, '--', ...entries.map(({ name }) => name)]);
}

function update({ path, root, wanted }: Stale): void {
  rmSync(path, { force: true });
  if (wanted) return cpSync(wanted.copy, path, { verbatimSymlinks: true });
  for (const folder of foldersDownTo(dirname(path)).reverse())
    if (folder !== root && isInside(root, folder)) attempt(() => rmdirSync(folder));
}

/** Git has no entry to mark for a file that it has removed. */
function exclude(root: string, before: string[], now: string[]): void {
  const file = join(gitFoldersOf(join(root, '.git'))?.common ?? gitFolderOf(root), 'info/exclude');
  if (before.join() === now.join() || realPath(file) !== file || statOf(file)?.isFile() === false) return;
  const linesFor = (paths: string[]): string[] => paths.map((path) => patternFor(relative(root, path)));
  const lines = attempt(() => readText(file).replace(/\n$/, '').split('\n')) ?? [];
  const kept = lines.filter((line) => !linesFor(before).includes(line));
  makePrivateFolder(dirname(file));
  writeFileSync(file, `${[...kept, ...linesFor(now)].join('\n')}\n`);
}
