import { cpSync, readFileSync, readlinkSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { attempt } from '../../core/errors.ts';
import { oneAtATime } from '../../core/one-at-a-time.ts';
import { foldersDownTo, isInside, readText, realPath, stampOf, statOf } from '../files.ts';
import { commonFolderOf, gitFolderOf, readGit } from '../git.ts';
import { shortHash } from '../hash.ts';
import { makePrivateFolder, replacePrivate } from '../private-files.ts';
import { patternFor } from './denied.ts';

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

/** What a command in which git ran has left behind. */
interface Signs {
  /** The files that git could not change. */
  blocked: string[];
  /** What has been moved away. */
  swept: string[];
  /** From before the command. */
  index?: Buffer;
}

const NO_SIGNS: Signs = { blocked: [], swept: [] };
const ENTRY = /(\d{6} \w+) 0\t([^\0]+)\0.*\n\s*mtime: (\d+)/g;

const indexOf = (root: string): string => join(gitFolderOf(root), 'index');
const git = (root: string, args: string[], workTree?: string): Promise<string | undefined> =>
  readGit({ root, workTree, env: { PATH: process.env.PATH } }, args);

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

  /** A checkout's index and stale files, before a command. */
  before(root: string): { index?: Buffer; stale: string[] } {
    const [stamp, known] = [stampOf(indexOf(root)), this.#indexes.get(root)];
    const index = known?.stamp === stamp ? known.index : bytesOf(indexOf(root));
    this.#indexes.set(root, { stamp, index });
    return { index, stale: this.#read().map(({ path }) => path) };
  }

  /** Resolves to all that are stale in the checkout. */
  add(root: string, signs: Signs): Promise<Stale[]> {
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

  async #review(root: string, { blocked, swept, index: before }: Signs): Promise<Stale[]> {
    const known = this.#read().filter((one) => one.root === root);
    const unchanged = known.filter(({ path, stamp }) => stampOf(path) === stamp).map(({ path }) => path);
    const isOurs = realPath(indexOf(root)) === indexOf(root) && statOf(indexOf(root));
    const paths = [...known.map(({ path }) => path), ...blocked, ...swept].filter((path) => isInside(root, path));
    const specs = paths.map((path) => `:(literal)${relative(root, path)}`);
    const listed =
      isOurs && paths.length > 0 ? await git(root, ['ls-files', '--stage', '--debug', '-z', '--', ...specs]) : '';
    if (listed === undefined) return known;
    const entries = [...listed.matchAll(ENTRY)]
      .map(([, id = '', name = '', seconds]) => ({ id, name, path: join(root, name), isUnwritten: seconds === '0' }))
      .filter(({ name }) => isPlainlyIn(root, name));
    // Where the entry is not new, what differs are the user's own changes.
    const candidates = entries.filter(
      ({ id, name, path, isUnwritten }) =>
        unchanged.includes(path) ||
        (blocked.includes(path) && isUnwritten && !hasEntry(before, id, name)) ||
        (swept.some((one) => isInside(one, path)) && !statOf(path)),
    );
    const copies = await this.#checkOut(root, candidates);
    const differing = candidates
      .map(({ id, name, path }) => ({ path, wanted: { id, copy: join(copies, name) } }))
      .filter(({ path, wanted }) => bytesOf(wanted.copy) && !isSameFile(path, wanted.copy));
    const removed = [...new Set([...unchanged, ...blocked])]
      .filter((path) => isOurs && isPlainlyIn(root, relative(root, path)) && bytesOf(path))
      .filter((path) => !listed.includes(`\t${relative(root, path)}\0`));

    const isStale = (path: string): boolean => differing.some((one) => one.path === path);
    const wasStale = (path: string): boolean => known.some((one) => one.path === path);
    for (const [flag, marked] of [
      ['--assume-unchanged', entries.filter(({ path }) => isStale(path))],
      ['--no-assume-unchanged', entries.filter(({ path }) => wasStale(path) && !isStale(path))],
    ] as const)
      if (marked.length > 0) await git(root, ['update-index', flag, '--', ...marked.map(({ name }) => name)]);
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
    return stale;
  }

  /** The index gets the copies' times and inodes. So git takes one for up to date where it is laid over the stale file. */
  async #checkOut(root: string, entries: { name: string }[]): Promise<string> {
    const copies = join(this.folder, shortHash(root));
    rmSync(copies, { recursive: true, force: true });
    if (entries.length === 0) return copies;
    makePrivateFolder(copies);
    await git(root, ['checkout-index', '--index', '--', ...entries.map(({ name }) => name)], copies);
    return copies;
  }
}

function update({ path, root, wanted }: Stale): void {
  rmSync(path, { force: true });
  if (wanted) return cpSync(wanted.copy, path, { verbatimSymlinks: true });
  for (const folder of foldersDownTo(dirname(path)).reverse())
    if (folder !== root && isInside(root, folder)) attempt(() => rmdirSync(folder));
}

/** Git has no entry to mark for a file that it has removed. */
function exclude(root: string, before: string[], now: string[]): void {
  const file = join(commonFolderOf(root), 'info/exclude');
  if (before.join() === now.join() || realPath(file) !== file || statOf(file)?.isFile() === false) return;
  const linesFor = (paths: string[]): string[] => paths.map((path) => patternFor(relative(root, path)));
  const lines = attempt(() => readText(file).replace(/\n$/, '').split('\n')) ?? [];
  const kept = lines.filter((line) => !linesFor(before).includes(line));
  makePrivateFolder(dirname(file));
  writeFileSync(file, `${[...kept, ...linesFor(now)].join('\n')}\n`);
}
