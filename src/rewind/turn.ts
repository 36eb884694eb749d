import { rmSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { attempt, causeOf } from '../core/errors.ts';
import { realPath, statOf } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { isRepositoryData } from '../host/ignore-files.ts';
import { announce, otherCalls, type Period } from './authorship.ts';
import { roomIn } from './budget.ts';
import {
  checkpointOf,
  type Difference,
  differencesIn,
  differs,
  type Interval,
  identitiesIn,
  omissionsIn,
  updatesOf,
} from './compare.ts';
import { MIN_CHUNK_BYTES } from './contents.ts';
import { Journal } from './journal.ts';
import { NameWatcher } from './name-changes.ts';
import { type Call, Notes, type Remains } from './notes.ts';
import { Pack, readSpan } from './pack.ts';
import { addLosses } from './reach.ts';
import { Repositories } from './repositories.ts';
import { lookUp, nearestIn, type Root, type Scan, type Snapshot, scan } from './scan.ts';
import type { Site } from './site.ts';
import { readIndex } from './snapshot-index.ts';
import { hasContent, isCurrent, lookAt, omitted, type PathState } from './version.ts';

// The files are looked at just before and just after each call. What differs across a call is a checkpoint; what
// differs between calls is somebody else's, and only becomes the state that the next call starts from.
// A call waits for the disk only when somebody else's version is new to the turn. After a power cut, recovery compares
// the files with whatever did reach the disk.

type IsSecret = (path: string) => boolean;

interface Look extends Pick<Interval, 'doubt' | 'beforeKill'> {
  /** To be covered from now on. */
  roots?: Root[];
  scans?: boolean;
  files?: string[];
  copies?: boolean;
  time?: number;
}

const BY_POWER_CUT = 'changed while the turn was open, or after the machine went down';
/** From this size on, the scan that ends one call can serve to begin the next. */
const MANY_PATHS = 2000;

/** What a turn knows of the files, from its first call that may change one to its end. */
export class OpenTurn {
  scanned: Snapshot = new Map();
  /** The files that tools have named, wherever they are. These override `scanned`. */
  readonly #named: Snapshot = new Map();
  readonly #journal: Journal;
  readonly #folder: string;
  readonly #notes: Notes;
  readonly #repositories: Repositories;
  readonly #places: Pick<Scan, 'home' | 'stateDir'>;
  readonly #startedAt = Date.now();
  #roots: Root[] = [];
  #calls: Call[] = [];
  #pack: Pack | undefined;
  #nameWatcher: NameWatcher | undefined;
  /** `failure` is why it could not save a file. */
  #lastScan: { from: number; to: number; copies: boolean; failure?: Error } = { from: Infinity, to: 0, copies: false };

  constructor(
    readonly site: Site,
    readonly secrets: () => IsSecret,
  ) {
    this.#journal = new Journal(site.folder);
    this.#folder = join(site.folder, 'turn');
    this.#repositories = new Repositories(site.cwd, join(this.#folder, 'git'));
    this.#notes = new Notes(this.#folder);
    this.#places = { home: realPath(site.home), stateDir: realPath(site.stateDir) };
  }

  get folders(): string[] {
    return this.#roots.map(({ path }) => path);
  }

  get files(): string[] {
    return [...this.#named.keys()];
  }

  get isBusy(): boolean {
    return this.#calls.length > 0;
  }

  async open(): Promise<void> {
    await new OpenTurn(this.site, this.secrets).recover();
    this.#notes.start();
    for (const path of [this.#notes.path, this.#folder]) this.#journal.unsynced.add(path, 'made');
  }

  /** Makes sure that what the call may change has a copy. `doubt` is as in `Interval`. */
  async begin(call: Call, doubt?: string): Promise<void> {
    const isNew = (path: string): boolean => !this.folders.includes(path);
    const roots = call.folders.filter(isNew).map((path) => ({ path }));
    await this.look({ roots, scans: call.folders.length > 0, files: call.files, copies: true, doubt });
    call.from = Date.now();
    if (call.folders.length > 0) call.folders = this.folders;
    call.mentions = call.mentions.filter(({ path }) => this.#isAtRisk(path));
    this.#calls.push(call);
    this.#tell(call);
    this.#notes.startHeartbeat(() => this.#nameWatcher?.next());
    if (call.folders.length > 0 && this.#lastScan.failure) throw this.#lastScan.failure;
  }

  async end(call: Call): Promise<void> {
    if (!this.#calls.includes(call)) return;
    try {
      await this.#record({ copies: this.#calls.length > 1 || this.scanned.size >= MANY_PATHS, time: call.to });
    } finally {
      this.#calls = this.#calls.filter((other) => other !== call);
      if (!this.isBusy) this.#notes.stopHeartbeat();
      this.#tell(call);
    }
    await this.#journal.unsynced.sync();
  }

  /** Lets another process take the last look, although no call runs. */
  leaveOpen(doubt: string): void {
    this.#notes.add({ doubt });
  }

  async close(): Promise<void> {
    this.#notes.stopHeartbeat();
    this.#pack?.close();
    await this.#journal.unsynced.sync();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Looks at all that the running calls may have changed, and at what is asked for, and records what is theirs. */
  async look(asked: Look): Promise<void> {
    if (!(await this.#record(asked))) return;
    this.#journal.unsynced.add(this.#notes.path, 'extended');
    await this.#journal.unsynced.sync();
  }

  /** Resolves to whether it found anything new. */
  async #record(asked: Look): Promise<boolean> {
    const { roots = [], files = [], copies = false, time = Date.now() } = asked;
    const [earlier, since, isSecret] = [this.scanned, this.#lastScan.from, this.secrets()];
    const scans = asked.scans || this.#calls.some(({ folders }) => folders.length > 0);
    if (scans) await this.#scan(roots, copies, isSecret, asked.doubt);
    const updates = earlier.size > 0 ? updatesOf(earlier, this.scanned) : [];
    const unnamed = updates.filter(([path]) => !this.#named.has(path));
    const differences = differencesIn(unnamed, earlier, this.scanned);
    const isNew = files.some((path) => !this.#named.has(path) && !this.#isScanned(path));
    const named = this.#lookAtFiles(files, { scans, copies, isSecret, earlier }, differences);

    const checkpoint = checkpointOf(differences, this.#interval(earlier, differences, { ...asked, since }), time);
    if (scans) Object.assign(checkpoint, this.#repositories.look(this.scanned, this.#calls));
    addLosses(
      checkpoint,
      this.#calls.flatMap(({ mentions }) => mentions),
    );
    if (roots.length > 0) checkpoint.omitted = omissionsIn(this.scanned);
    if (roots.some(({ whole }) => whole)) checkpoint.added = roots.map(({ path }) => path);
    this.#journal.add(checkpoint);
    const scanned = roots.length > 0 ? this.#pack?.saveIndex(this.#roots, this.scanned) : updates;
    this.#notes.add({ time, git: this.#repositories.mark, scanned, named });
    this.#nameWatcher = new NameWatcher(this.scanned, this.#lastScan.from);
    return isNew || roots.length > 0 || differences.length > 0;
  }

  /** Records that some changes may have been missed. */
  fail(error: unknown): void {
    attempt(() => this.#journal.add({ time: Date.now(), changes: [], failures: [causeOf(error)] }));
  }

  /** Takes the last look for a turn whose process was killed, if there is one. */
  async recover(): Promise<void> {
    const left = this.#notes.read();
    if (!left) return this.close();
    const { wholeTurnFrom: from, lastLook: time, lastAlive, nameChanges: beforeKill } = left;
    const doubt = lastAlive < Date.now() - uptime() * 1000 ? BY_POWER_CUT : left.doubt;
    this.#takeOver(left);
    if (from !== undefined && !this.#journal.has(from))
      this.#calls = [{ id: '', from, files: this.files, folders: this.folders, mentions: [] }];
    for (const call of this.#calls) call.to ??= lastAlive;
    if (time && (doubt ?? this.isBusy)) await this.look({ time, doubt, scans: Boolean(doubt), beforeKill });
    await this.close();
  }

  #takeOver({ scanned, named, calls, git }: Remains): void {
    const indexPath = join(this.#folder, 'index.json');
    const index = attempt(() => readIndex(indexPath));
    if (!index && statOf(indexPath)) this.fail('its index is damaged');
    this.#roots = index?.roots ?? [];
    this.scanned = index?.snapshot ?? new Map();
    for (const [path, seen] of scanned) {
      if (seen) this.scanned.set(path, seen);
      else this.scanned.delete(path);
    }
    for (const [path, seen] of named) this.#named.set(path, { saved: true, ...seen });
    this.#calls = calls;
    this.#repositories.takeOver(git);
  }

  /** Any scan misses what is saved behind it, so one that has only just ended is as good as a new one. */
  #needsScan(added: Root[], doubt: string | undefined): boolean {
    const { from, to, copies, failure } = this.#lastScan;
    const isFresh = copies && !failure && this.scanned.size >= MANY_PATHS && Date.now() - to < (to - from) / 4;
    return !isFresh || this.isBusy || added.length > 0 || doubt !== undefined;
  }

  async #scan(added: Root[], copies: boolean, isSecret: IsSecret, doubt: string | undefined): Promise<void> {
    if (!this.#needsScan(added, doubt)) return;
    const from = Date.now();
    const roots = [...this.#roots, ...added];
    if (added.length > 0) this.#pack ??= new Pack(this.site.cache, this.#folder, isSecret, this.#journal.unsynced);
    const pack = this.#pack;
    let failure: Error | undefined;
    const room = copies ? roomIn(this.#folder) / 2 : 0;
    // The pack is quick. A large file that changes later goes into the journal, where its versions share chunks.
    const keep: NonNullable<Scan['store']>['keep'] = (hash, bytes) => {
      if (pack && added.length > 0) return { span: pack.add(bytes) };
      try {
        if (pack && bytes.length < Math.min(MIN_CHUNK_BYTES, room)) return { span: pack.add(bytes) };
        this.#journal.contents.keep(hash, bytes);
        return { saved: true };
      } catch (error) {
        failure ??= error as Error;
        return {};
      }
    };
    this.scanned = await scan({
      roots,
      isSecret,
      ...this.#places,
      earlier: this.scanned,
      cached: pack?.cached,
      store: copies ? { keep, room } : undefined,
    });
    this.#roots = roots;
    this.#lastScan = { from, to: Date.now(), copies, failure };
  }

  /** Returns the states that have changed, and adds to `differences`. A file that is asked for is looked at anew. */
  #lookAtFiles(
    asked: string[],
    { scans, copies, isSecret, earlier }: { scans: boolean; copies: boolean; isSecret: IsSecret; earlier: Snapshot },
    differences: Difference[],
  ): [string, PathState][] {
    const changed: [string, PathState][] = [];
    for (const path of new Set([...(scans ? this.files : this.#calls.flatMap((call) => call.files)), ...asked])) {
      const was = this.#named.get(path);
      const fromScan = this.scanned !== earlier && !asked.includes(path) ? this.scanned.get(path) : undefined;
      const now = this.#lookAtFile(path, copies, isSecret, fromScan);
      if (now === was) continue;
      this.#named.set(path, now);
      changed.push([path, now]);
      if (was && differs(was, now)) differences.push({ path, was, now });
    }
    return changed;
  }

  /** `fromScan` is what this look's scan has found there, which spares reading it again. */
  #lookAtFile(path: string, copies: boolean, isSecret: IsSecret, fromScan: PathState | undefined): PathState {
    const was = this.#named.get(path);
    const why = isSecret(path) ? 'secret' : path.split('/').some(isRepositoryData) && 'special';
    const stats = why && statOf(path);
    if (stats) return omitted(why, stats);
    if (hasContent(fromScan) && (fromScan.span ?? fromScan.saved)) return fromScan;
    // A tool's file goes into the journal now, while a full disk can still stop the call.
    return copies
      ? lookAt(path, this.#journal.contents.keep, was?.saved ? was : undefined)
      : lookAt(path, undefined, was);
  }

  #interval(
    earlier: Snapshot,
    differences: Difference[],
    { doubt, beforeKill, since }: Pick<Interval, 'doubt' | 'beforeKill' | 'since'>,
  ): Interval {
    const calls = this.#calls;
    let others: Period[] | undefined;
    let identities: Interval['wasCovered'] | undefined;
    return {
      calls,
      doubt,
      beforeKill,
      since,
      added: this.#roots.filter(({ whole }) => whole),
      namesUncovered: calls.some(({ mentions }) => mentions.length > 0),
      otherCalls: () => (others ??= otherCalls(this.site, Math.min(...calls.map(({ from }) => from)))),
      wasCovered: (identity) =>
        (identities ??= identitiesIn([...earlier.values(), ...differences.map(({ was }) => was)]))(identity),
      secure: (was) => attempt(() => this.#secure(was)) ?? false,
    };
  }

  #secure(was: PathState): boolean {
    if (!hasContent(was)) return true;
    if (!was.span) return this.#journal.contents.has(was.hash);
    const bytes = readSpan(this.#folder, was.span);
    const isIntact = shortHash(bytes) === was.hash;
    if (isIntact) this.#journal.contents.keep(was.hash, bytes);
    else rmSync(this.site.cache, { recursive: true, force: true });
    return isIntact;
  }

  #isScanned(path: string): boolean {
    const [seen, stats] = [lookUp(this.scanned, path), statOf(path)];
    return stats ? isCurrent(seen, stats, true) : seen?.kind === 'absent';
  }

  /** Older than the turn, without a copy, and not made by a build. */
  #isAtRisk(path: string): boolean {
    const [seen, stats] = [nearestIn(this.scanned, path), statOf(path)];
    if (!stats || stats.birthtimeMs > this.#startedAt || !(stats.isFile() || stats.isDirectory())) return false;
    return seen?.kind === 'omitted' ? seen.why !== 'built' && seen.why !== 'repository' : !seen;
  }

  #tell(call: Call): void {
    announce(this.site, call);
    this.#notes.add({ calls: this.#calls });
  }
}
