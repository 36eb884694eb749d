import { existsSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { attempt } from '../core/errors.ts';
import { MB } from '../core/size.ts';
import { childPath, entriesOf, isInside, stampFrom, statOf } from '../host/files.ts';
import { isIgnored, isRepositoryData, type Rules, rulesAbove, rulesIn } from '../host/ignore-files.ts';
import { exactNamesIn } from '../host/raw-names.ts';
import { ALWAYS_BUILT, isBuildFolder } from './build-folders.ts';
import { PackedFile } from './packed-file.ts';
import {
  ABSENT,
  clockGrainOf,
  folderFrom,
  hasContent,
  identityOf,
  isCurrent,
  isDirect,
  isFileOrLink,
  MAX_FILE_BYTES,
  type Omission,
  omitted,
  type PathState,
  readContent,
} from './version.ts';

/** By absolute path. A folder is in it only with all its children. */
export type Snapshot = Map<string, PathState>;

export const LIMITS = { seconds: 5, paths: 200_000, totalBytes: 512 * MB, fileBytes: 20 * MB };

/** A scan gives way to the screen this often. */
const YIELD_EVERY = { paths: 250, ms: 10 };
const UNSEEN: PathState = { kind: 'omitted', why: 'unreadable' };
const PENDING: PathState = { kind: 'omitted', why: 'limit' };
const COUNTED_IN_IGNORED = { folders: 100, names: 5000 };

interface Listing {
  /** Of the folder. Absent where a change to its names might leave that as it is. */
  stamp?: string;
  /** Only those that start with a dot, as all of git's do. */
  names: string[];
  paths: string[];
}

/** By a folder's entry in a snapshot. Listing and spelling out the paths again would be half of a scan's work. */
const listings = new WeakMap<PathState, Listing>();

export interface Root {
  path: string;
  /** Its ignored folders and large files are taken too. */
  whole?: boolean;
  /** What is too large even so. */
  except?: string[];
  /** It is, or lies in, a build folder. */
  isBuilt?: boolean;
}

export interface Scan {
  roots: Root[];
  home: string;
  stateDir: string;
  isSecret(path: string): boolean;
  /** This turn's last look. What it covers stays covered, and what it left out stays out. */
  earlier: Snapshot;
  /** Spares reading the files whose stamps have not changed since another turn. */
  cached?: Snapshot;
  /** Without it the scan only compares. */
  store?: { room: number; keep(hash: string, bytes: Buffer): Pick<PathState, 'span' | 'saved'> };
}

/** They belong to other conversations. */
const WORKTREES = /\/\.(claude|mini-agent)\/worktrees$/;
const SOURCE =
  /(\/[^./]+|\.([cm]?[jt]sx?|py|rb|go|rs|java|kts?|scala|swift|[ch](pp|c|h)?|cs|mm?|php|exs?|hs|lua|dart|zig|r|jl|sh|sql|vue|svelte|s?css|html|md|toml|ya?ml|tf|proto|env))$/i;
const MAX_SOURCE_BYTES = MB;

/** Undefined where the snapshot cannot tell, which differs from `absent`. */
export function lookUp(snapshot: Snapshot, path: string): PathState | undefined {
  const seen = snapshot.get(path);
  if (seen || dirname(path) === path) return seen;
  const above = lookUp(snapshot, dirname(path));
  return above && above.kind !== 'omitted' ? ABSENT : undefined;
}

/** Lists the roots level by level, then reads what is new or changed, source first. It follows no link. */
export async function scan(given: Scan): Promise<Snapshot> {
  const scanner = new Scanner(given);
  for (const root of given.roots) await scanner.walk(root);
  await scanner.readFiles();
  return scanner.snapshot;
}

/** `stats` are from `since` or later. File systems with coarse times often keep none for a folder. */
function listingOf(folder: string, stats: Stats, since: number): Listing | undefined {
  const names = attempt(() => exactNamesIn(folder));
  const isSettled = stats.ctimeMs % 1000 !== 0 && stats.ctimeMs < since - clockGrainOf(stats);
  if (!names) return undefined;
  return {
    stamp: isSettled ? stampFrom(stats) : undefined,
    names: names.filter((name) => name[0] === '.'),
    paths: names.map((name) => childPath(folder, name)),
  };
}

/** Counts an ignored folder's upper levels, so that a loss in it is noticed even where no command names it. */
function namesBelow(root: string): number {
  const folders = [root];
  let count = 0;
  for (const folder of folders) {
    const entries = count < COUNTED_IN_IGNORED.names ? entriesOf(folder) : [];
    count += entries.length;
    for (const entry of entries)
      if (entry.isDirectory() && folders.length < COUNTED_IN_IGNORED.folders && !WORKTREES.test(root))
        folders.push(join(folder, entry.name));
  }
  return count;
}

class Scanner {
  readonly snapshot: Snapshot = new Map();
  /** Without their stats, which would double a first scan's memory. */
  readonly #unread: { path: string; rank: number }[] = [];
  /** Cached files count too, since a change to one needs room for it in the journal. */
  readonly #budget: number;
  #bytesTaken = 0;
  #yieldedAt = Date.now();
  readonly #startedAt = Date.now();
  #deadline = Date.now() + LIMITS.seconds * 1000;
  #omittedByIdentity: Map<string | undefined, Omission> | undefined;

  constructor(readonly given: Scan) {
    this.#budget = Math.min(LIMITS.totalBytes, given.store?.room ?? Infinity);
  }

  async walk({ path: root, whole = false, except = [] }: Root): Promise<void> {
    const { snapshot } = this;
    if (snapshot.get(root)?.kind === 'folder') return;
    const stats = isDirect(root) ? statOf(root) : undefined;
    if (!stats) return void snapshot.set(root, ABSENT);
    if (!stats.isDirectory()) return this.#seeFile(root, stats, whole);
    this.#leaveOut(except);
    const queue: [string, Stats, Rules][] = [[root, stats, rulesAbove(root)]];
    for (const [folder, folderStats, outer] of queue) {
      if (folder !== root && this.#isPastLimits(folder)) continue;
      const { names, paths } = this.#list(folder, folderStats);
      const rules = rulesIn(folder, outer, (name) => names.includes(name));
      const mayHoldRepository = names.some(isRepositoryData);
      for (const path of paths) {
        if (this.#isYieldDue(snapshot.size)) await yieldToEventLoop();
        const inner = snapshot.has(path) ? undefined : this.#see(path, mayHoldRepository, rules, whole);
        if (inner) queue.push([path, inner, rules]);
      }
    }
  }

  async readFiles(): Promise<void> {
    this.#deadline = Date.now() + LIMITS.seconds * 1000;
    for (const [index, { path }] of this.#unread.sort((a, b) => a.rank - b.rank).entries()) {
      if (this.#isYieldDue(index)) await yieldToEventLoop();
      const stats = statOf(path);
      this.snapshot.set(path, stats && isFileOrLink(stats) ? this.#readIfAffordable(path, stats) : UNSEEN);
    }
  }

  #leaveOut(paths: string[]): void {
    for (const path of paths) {
      const stats = statOf(path);
      if (stats?.isDirectory())
        this.snapshot.set(path, Object.assign(omitted('ignored', stats), { entries: namesBelow(path) }));
      else if (stats) this.snapshot.set(path, omitted(this.given.isSecret(path) ? 'secret' : 'large', stats));
    }
  }

  #readIfAffordable(path: string, stats: Stats): PathState {
    const [known, fromCache] = [this.given.earlier.get(path), this.given.cached?.get(path)];
    const isCovered = hasContent(known);
    if (!isCovered && this.#bytesTaken + stats.size > this.#budget) return omitted('limit', stats);
    this.#bytesTaken += stats.size;
    if (isCurrent(fromCache, stats, true)) return fromCache;
    if (!isCovered && Date.now() >= this.#deadline) return omitted('limit', stats);
    return this.#read(path, stats, known ?? fromCache);
  }

  #isYieldDue(count: number): boolean {
    if (count % YIELD_EVERY.paths !== 0 || Date.now() < this.#yieldedAt + YIELD_EVERY.ms) return false;
    this.#yieldedAt = Date.now();
    return true;
  }

  #read(path: string, stats: Stats, known: PathState | undefined): PathState {
    const read = readContent(path, stats);
    if (!read) return omitted('unreadable', stats);
    const { content, bytes } = read;
    const isKept = hasContent(known) && known.hash === content.hash && (known.span ?? known.saved);
    const { span, saved } = (isKept ? known : this.given.store?.keep(content.hash, bytes)) ?? {};
    return PackedFile.from({ ...content, span, saved });
  }

  #list(folder: string, stats: Stats): Listing {
    const was = this.given.earlier.get(folder) ?? ABSENT;
    const known = listings.get(was);
    // A change of mode or owner changes the stamp too.
    if (known?.stamp === stampFrom(stats)) {
      this.snapshot.set(folder, was);
      return known;
    }
    const listing = listingOf(folder, stats, this.#startedAt);
    const state = listing ? folderFrom(stats) : omitted('unreadable', stats);
    this.snapshot.set(folder, state);
    if (listing) listings.set(state, listing);
    return listing ?? { names: [], paths: [] };
  }

  #isPastLimits(folder: string): boolean {
    if (this.given.earlier.get(folder)?.kind === 'folder') return false;
    return this.snapshot.size >= LIMITS.paths || Date.now() > this.#deadline;
  }

  /** Returns the stats of a folder to go on with. */
  #see(path: string, mayBeRepository: boolean, rules: Rules, whole: boolean): Stats | undefined {
    const stats = statOf(path);
    if (!stats) return void this.snapshot.set(path, UNSEEN);
    // Git touches its own folder even to read, so only its coming and going counts.
    const apart =
      path === this.given.stateDir ? 'special' : mayBeRepository && isRepositoryData(basename(path)) && 'repository';
    if (apart) return void this.snapshot.set(path, { ...omitted(apart, stats), stamp: 'there' });
    if (!stats.isDirectory()) {
      this.#seeFile(path, stats, whole);
      return undefined;
    }
    // What was covered is entered again whatever the limits, and its listing replaces this entry.
    const was = this.given.earlier.get(path);
    if (was?.kind === 'folder') {
      this.snapshot.set(path, was);
      return stats;
    }
    const why = this.#whyNotEnter(path, stats, rules, whole);
    const entries = why === 'ignored' ? namesBelow(path) : 0;
    this.snapshot.set(path, Object.assign(omitted(why ?? 'limit', stats), { entries }));
    return why ? undefined : stats;
  }

  /** Only folders are left out for being ignored: an ignored file such as `.env` is the hardest kind to get back. */
  #whyNotEnter(path: string, stats: Stats, rules: Rules, whole: boolean): Omission | undefined {
    const { home } = this.given;
    if (ALWAYS_BUILT.test(path)) return 'built';
    if (whole) return undefined;
    // Other programs write all over a home folder, and their changes are not the turn's to undo.
    if (isInside(dirname(path), home)) return 'home';
    const before = this.#omittedBefore(stats);
    if (before || WORKTREES.test(path)) return before ?? 'ignored';
    // Projects often ignore a repository that they work in side by side with their own.
    if (!isIgnored(`${path}/`, rules) || existsSync(join(path, '.git'))) return undefined;
    // A build folder that was small enough to be saved may get new folders.
    const isBuilt = this.given.roots.some((root) => root.isBuilt && isInside(root.path, path));
    return isBuilt || isBuildFolder(path) ? 'built' : 'ignored';
  }

  #seeFile(path: string, stats: Stats, whole: boolean): void {
    const { earlier, store, isSecret } = this.given;
    const known = earlier.get(path);
    if (isCurrent(known, stats, Boolean(store))) return void this.snapshot.set(path, known);
    let why: Omission | undefined;
    if (!isFileOrLink(stats)) why = 'special';
    else if (isSecret(path) || this.#omittedBefore(stats) === 'secret') why = 'secret';
    else if (stats.size > (whole || hasContent(earlier.get(path)) ? MAX_FILE_BYTES : LIMITS.fileBytes)) why = 'large';
    else if (!whole && known?.kind === 'omitted' && known.stamp === stampFrom(stats)) why = known.why;
    this.snapshot.set(path, why ? omitted(why, stats) : this.#takeOrQueue(path, stats));
  }

  /** Half of the budget waits for the ranking, so that cached data cannot crowd out new source. */
  #takeOrQueue(path: string, stats: Stats): PathState {
    const { size } = stats;
    const fromCache = this.given.cached?.get(path);
    if (this.#bytesTaken + size < this.#budget / 2 && isCurrent(fromCache, stats, true)) {
      this.#bytesTaken += size;
      return fromCache;
    }
    this.#unread.push({ path, rank: size <= MAX_SOURCE_BYTES && SOURCE.test(path) ? size : MAX_SOURCE_BYTES + size });
    return PENDING;
  }

  /** Also under another name. */
  #omittedBefore(stats: Stats): Omission | undefined {
    if (!this.#omittedByIdentity) {
      this.#omittedByIdentity = new Map();
      for (const seen of this.given.earlier.values())
        if (seen.kind === 'omitted') this.#omittedByIdentity.set(seen.identity, seen.why);
    }
    return this.#omittedByIdentity.get(identityOf(stats));
  }
}

/** The snapshot's entry for a path, or for the nearest folder above it that has one. */
export function nearestIn(snapshot: Snapshot, path: string): PathState | undefined {
  return snapshot.get(path) ?? (dirname(path) === path ? undefined : nearestIn(snapshot, dirname(path)));
}
