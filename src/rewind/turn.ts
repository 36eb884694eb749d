import { appendFileSync, readFileSync, rmSync, utimes } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf } from '../core/errors.ts';
import { attempt, realPath, statOf, succeeds } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { isRepositoryData } from '../host/ignore-files.ts';
import { writePrivate } from '../host/private-files.ts';
import { announce, otherCalls, type Period } from './authorship.ts';
import { roomIn } from './budget.ts';
import {
  checkpointOf,
  type Difference,
  differencesOf,
  differs,
  type Interval,
  identitiesIn,
  omissionsIn,
  updatesOf,
} from './compare.ts';
import { commitsSince, type GitMark, gitChangeSince, markGit } from './history.ts';
import { addTo, CHECKPOINT_FORMAT, type Checkpoint, Journal, requireKnownFormat } from './journal.ts';
import { Pack, readIndex, readSpan } from './pack.ts';
import { hasShrunk, type Mention } from './reach.ts';
import { nearestIn, type Root, type Scan, type Snapshot, scan } from './scan.ts';
import type { Site } from './site.ts';
import { hasContent, isCurrent, lookAt, omitted, type PathState } from './version.ts';

// The files are looked at just before and just after each call. What differs across a call is a checkpoint; what
// differs between calls is somebody else's, and only becomes the state that the next call starts from.

export interface Call extends Period {
  mentions: Mention[];
}

/** One line of an open turn's notes. With the index and the pack, they let another process take its last look. */
interface Note {
  format?: number;
  time?: number;
  /** Since the index was written. Null for a path that is gone. */
  scanned?: [string, PathState | null][];
  named?: [string, PathState][];
  calls?: Call[];
  git?: GitMark;
  /** Format 1's `named`. */
  written?: [string, PathState];
}

type IsSecret = (path: string) => boolean;

const HEARTBEAT_MS = 50;
/** From this size on, the scan that ends one call can serve to begin the next. */
const MANY_PATHS = 2000;

/** What a turn knows of the files, from its first call that may change one to its end. */
export class OpenTurn {
  scanned: Snapshot = new Map();
  /** The files that tools have named, wherever they are. These override `scanned`. */
  readonly #named: Snapshot = new Map();
  /** What the notes hold of them. */
  #noted: Snapshot = new Map();
  readonly #journal: Journal;
  readonly #folder: string;
  readonly #startedAt = Date.now();
  #roots: Root[] = [];
  #calls: Call[] = [];
  #git: GitMark | undefined;
  /** The size of each repository's log at the last scan. */
  #logBytes = new Map<string, number>();
  #heartbeat: NodeJS.Timeout | undefined;
  #pack: Pack | undefined;
  #lastScan = { from: Infinity, to: 0, copies: false };

  constructor(
    readonly site: Site,
    readonly secrets: () => IsSecret,
  ) {
    this.#journal = new Journal(site.folder);
    this.#folder = join(site.folder, 'turn');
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
    writePrivate(join(this.#folder, 'notes'), JSON.stringify({ format: CHECKPOINT_FORMAT }));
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
    // After a kill, the notes' time tells the call's changes from later ones.
    const beat = (): void => utimes(join(this.#folder, 'notes'), new Date(), new Date(), () => {});
    this.#heartbeat ??= setInterval(beat, HEARTBEAT_MS).unref();
  }

  async end(call: Call): Promise<void> {
    if (!this.#calls.includes(call)) return;
    try {
      await this.look({ copies: this.#calls.length > 1 || this.scanned.size >= MANY_PATHS, time: call.to });
    } finally {
      this.#calls = this.#calls.filter((other) => other !== call);
      if (!this.isBusy) this.#stopHeartbeat();
      this.#tell(call);
    }
  }

  close(): void {
    this.#stopHeartbeat();
    this.#pack?.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** Looks at all that the running calls may have changed, and at what is asked for, and records what is theirs. */
  async look(
    asked: { roots?: Root[]; scans?: boolean; files?: string[]; copies?: boolean; time?: number } & Pick<
      Interval,
      'doubt' | 'wasKilled'
    >,
  ): Promise<void> {
    const { roots = [], files = [], copies = false, time = Date.now() } = asked;
    const [earlier, since, isSecret] = [this.scanned, this.#lastScan.from, this.secrets()];
    const scans = asked.scans || this.#calls.some(({ folders }) => folders.length > 0);
    if (scans) await this.#scan(roots, copies, isSecret, asked.doubt);
    const differences = scans ? this.#differencesFrom(earlier, asked.doubt) : [];
    const named = new Set([...(scans ? this.files : this.#calls.flatMap((call) => call.files)), ...files]);
    for (const path of named) differences.push(...this.#lookAtFile(path, copies, isSecret, earlier));

    const checkpoint = checkpointOf(differences, this.#interval(earlier, differences, { ...asked, since }), time);
    this.#addSideEffects(checkpoint);
    if (roots.length > 0) checkpoint.omitted = omissionsIn(this.scanned);
    checkpoint.commits = this.#otherCommits(earlier);
    this.#journal.add(checkpoint);
    if (scans) this.#git = markGit(this.site.cwd);
    if (roots.length > 0) this.#pack?.saveIndex(this.#roots, this.scanned);
    this.#note({
      time,
      git: this.#git,
      scanned: roots.length > 0 ? undefined : updatesOf(earlier, this.scanned),
      named: [...this.#named].filter(([path, seen]) => this.#noted.get(path) !== seen),
    });
    this.#noted = new Map(this.#named);
  }

  /** Records that some changes may have been missed. */
  fail(error: unknown): void {
    attempt(() => this.#journal.add({ time: Date.now(), changes: [], failures: [causeOf(error)] }));
  }

  /** Takes the last look for a turn whose process was killed, if there is one. */
  async recover(): Promise<void> {
    const lastBeat = statOf(join(this.#folder, 'notes'))?.mtimeMs;
    const time = lastBeat === undefined ? undefined : this.#load();
    if (time && lastBeat && this.isBusy) {
      for (const call of this.#calls) call.to ??= lastBeat + HEARTBEAT_MS;
      await this.look({ time, wasKilled: true });
    }
    this.close();
  }

  /** Returns the time of the last look. */
  #load(): number | undefined {
    const lines = readFileSync(join(this.#folder, 'notes'), 'utf8').split('\n');
    const notes = lines.map((line) => attempt(() => JSON.parse(line) as Note) ?? {});
    const { format, time: start = 0 } = notes[0] ?? {};
    requireKnownFormat(this.#folder, format);
    const index = attempt(() => readIndex(this.#folder));
    if (!index && statOf(join(this.#folder, 'index.json'))) this.fail('its index is damaged');
    this.#roots = index?.roots.map((root) => (typeof root === 'string' ? { path: root } : root)) ?? [];
    this.scanned = new Map(index?.paths);
    this.#replay(notes);
    // Format 1 took one look for the whole turn.
    if (format === 1 && !this.#journal.has(start))
      this.#calls = [{ id: '', from: start, files: this.files, folders: this.folders, mentions: [] }];
    return notes.findLast(({ time }) => time)?.time;
  }

  #replay(notes: Note[]): void {
    const lastIndex = notes.findLastIndex(({ named, scanned }) => named && !scanned);
    for (const [path, seen] of notes.slice(lastIndex + 1).flatMap(({ scanned }) => scanned ?? [])) {
      if (seen) this.scanned.set(path, seen);
      else this.scanned.delete(path);
    }
    for (const { named, written } of notes)
      for (const [path, seen] of named ?? (written ? [written] : [])) this.#named.set(path, { saved: true, ...seen });
    this.#calls = notes.findLast(({ calls }) => calls)?.calls ?? [];
    this.#git = notes.findLast(({ git }) => git)?.git;
  }

  /** Any scan misses what is saved behind it, so one that has only just ended is as good as a new one. */
  #needsScan(added: Root[], doubt: string | undefined): boolean {
    const { from, to, copies } = this.#lastScan;
    const isFresh = copies && this.scanned.size >= MANY_PATHS && Date.now() - to < (to - from) / 4;
    return !isFresh || this.isBusy || added.length > 0 || doubt !== undefined;
  }

  async #scan(added: Root[], copies: boolean, isSecret: IsSecret, doubt: string | undefined): Promise<void> {
    if (!this.#needsScan(added, doubt)) return;
    const from = Date.now();
    const { home, stateDir, cache } = this.site;
    const roots = [...this.#roots, ...added];
    if (added.length > 0) this.#pack ??= new Pack(cache, this.#folder, isSecret);
    const pack = this.#pack;
    // A whole folder goes into the pack, which is quick. What changes later goes into the journal, which is small.
    const keep: NonNullable<Scan['store']>['keep'] = (hash, bytes) => {
      if (pack && added.length > 0) return { span: pack.add(bytes) };
      return { saved: succeeds(() => this.#journal.contents.keep(hash, bytes)) || undefined };
    };
    this.scanned = await scan({
      roots,
      isSecret,
      home: realPath(home),
      stateDir: realPath(stateDir),
      earlier: this.scanned,
      cached: pack?.cached,
      store: copies ? { keep, room: roomIn(this.#folder) / 2 } : undefined,
    });
    this.#roots = roots;
    this.#lastScan = { from, to: Date.now(), copies };
  }

  #differencesFrom(earlier: Snapshot, doubt: string | undefined): Difference[] {
    if (!this.isBusy && !doubt) return [];
    return differencesOf(earlier, this.scanned).filter(({ path }) => !this.#named.has(path));
  }

  #lookAtFile(path: string, copies: boolean, isSecret: IsSecret, earlier: Snapshot): Difference[] {
    const [was, stats] = [this.#named.get(path), statOf(path)];
    const why = isSecret(path) ? 'secret' : path.split('/').some(isRepositoryData) && 'special';
    // A scan follows no link, so the one that has just run has checked the way to each of its folders.
    const isReached = this.scanned !== earlier && this.scanned.get(dirname(path))?.kind === 'folder';
    if (stats && !why && isReached && isCurrent(was, stats, copies)) return [];
    const keep = copies ? this.#journal.contents.keep : undefined;
    const now = stats && why ? omitted(why, stats) : lookAt(path, keep, was);
    this.#named.set(path, now);
    return was && differs(was, now) ? [{ path, was, now }] : [];
  }

  #interval(
    earlier: Snapshot,
    differences: Difference[],
    { doubt, wasKilled, since }: Pick<Interval, 'doubt' | 'wasKilled' | 'since'>,
  ): Interval {
    const calls = this.#calls;
    let others: Period[] | undefined;
    let identities: Interval['wasCovered'] | undefined;
    return {
      calls,
      doubt,
      wasKilled,
      since,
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

  /** What the running commands did where no snapshot looks. */
  #addSideEffects(checkpoint: Checkpoint): void {
    const commands = this.#calls.filter(({ folders }) => folders.length > 0);
    if (commands.length > 0 && this.#git) checkpoint.git = gitChangeSince(this.#git);
    for (const { path, identity } of commands.flatMap(({ mentions }) => mentions.filter(hasShrunk))) {
      const wasMovedIn = checkpoint.changes.some(({ after }) => hasContent(after) && after.identity === identity);
      if (wasMovedIn || checkpoint.moves?.some((move) => move.identity === identity)) continue;
      addTo((checkpoint.missed ??= { paths: [], count: 0 }), path);
      (checkpoint.lost ??= []).push(path);
    }
  }

  /** Those that the running commands made outside the repository that `#git` marks. */
  #otherCommits(lastScanned: Snapshot): Checkpoint['commits'] {
    if (lastScanned === this.scanned) return undefined;
    const earlier = this.#logBytes;
    this.#logBytes = new Map();
    for (const [path, seen] of this.scanned)
      if (seen.kind === 'omitted' && seen.why === 'repository')
        this.#logBytes.set(dirname(path), markGit(dirname(path))?.logBytes ?? 0);
    const from = Math.min(...this.#calls.map((call) => call.from));
    const counts = [...this.#logBytes.keys()]
      .filter((root) => this.isBusy && root !== this.#git?.root)
      .map((root) => [root, commitsSince(root, earlier.get(root) ?? 0, from)] as const)
      .filter(([, count]) => count > 0);
    return counts.length > 0 ? Object.fromEntries(counts) : undefined;
  }

  /** Older than the turn, without a copy, and not made by a build. */
  #isAtRisk(path: string): boolean {
    const [seen, stats] = [nearestIn(this.scanned, path), statOf(path)];
    if (!stats || stats.birthtimeMs > this.#startedAt || !(stats.isFile() || stats.isDirectory())) return false;
    return seen?.kind === 'omitted' ? seen.why !== 'built' && seen.why !== 'repository' : !seen;
  }

  #tell(call: Call): void {
    announce(this.site, call);
    this.#note({ calls: this.#calls });
  }

  #stopHeartbeat(): void {
    clearInterval(this.#heartbeat);
    this.#heartbeat = undefined;
  }

  #note(note: Note): void {
    appendFileSync(join(this.#folder, 'notes'), `\n${JSON.stringify(note)}`);
  }
}
