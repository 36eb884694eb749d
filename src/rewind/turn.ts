import { appendFileSync, mkdirSync, readFileSync, rmSync, utimes, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { causeOf } from '../core/errors.ts';
import type { Effect } from '../core/tool.ts';
import { attempt, isInside, realPath } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { isRepositoryData } from '../host/ignore-files.ts';
import { type Activity, type Before, compare, type Period } from './compare.ts';
import { CHECKPOINT_FORMAT, Journal, requireKnownFormat } from './journal.ts';
import { Pack, readIndex, readSpan } from './pack.ts';
import { lookUp, type Snapshot, scan } from './scan.ts';
import type { Site } from './site.ts';
import { hasContent, lookAt, type PathState, stampFrom, statOf } from './version.ts';

/** One line of an open turn's notes. With the index and the pack, they let another process finish its checkpoint. */
interface Note {
  format?: number;
  time?: number;
  written?: [string, PathState];
  failure?: string;
}

const HEARTBEAT_MS = 200;
/** `..` as a step of a path, or git, which works on the whole repository. */
const LEAVES_FOLDER = /(^|[^.\w])\.\.([^.\w]|$)|\bgit\s/;

function turnFolderOf({ folder }: Site): string {
  return join(folder, 'turn');
}

function realFoldersOf({ home, stateDir }: Site): Pick<Site, 'home' | 'stateDir'> {
  return { home: realPath(home), stateDir: realPath(stateDir) };
}

/** A turn from its first change to its end. */
export class OpenTurn {
  readonly #before: Before = { time: Date.now(), written: new Map(), scanned: new Map(), roots: [], failures: [] };
  readonly #tried = new Set<string>();
  readonly #folder: string;
  readonly #heartbeat: NodeJS.Timeout;
  #pack: Pack | undefined;

  constructor(readonly site: Site) {
    this.#folder = turnFolderOf(site);
    const notes = join(this.#folder, 'notes');
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(notes, JSON.stringify({ format: CHECKPOINT_FORMAT, time: this.#before.time }), { mode: 0o600 });
    // After a kill, the notes' time tells the turn's changes from later ones.
    this.#heartbeat = setInterval(() => utimes(notes, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref();
  }

  /** Resolves to true when a limit kept part of a folder out. */
  async cover(effects: readonly Effect[], folders: readonly string[]): Promise<boolean> {
    let isPartial = false;
    try {
      for (const effect of effects) {
        if (effect.kind === 'write') this.#coverFile(realPath(effect.path));
        for (const root of this.#rootsFor(effect, folders)) if (await this.#coverFolder(root)) isPartial = true;
      }
      return isPartial;
    } catch (error) {
      this.#before.failures.push(causeOf(error));
      this.#note({ failure: causeOf(error) });
      throw error;
    }
  }

  async close(calls: readonly Period[]): Promise<void> {
    clearInterval(this.#heartbeat);
    this.#pack?.close();
    await finish(this.site, this.#before, { calls });
  }

  /** The rest of a monorepo is other people's work, so it is scanned only for a command that may reach it. */
  #rootsFor(effect: Effect, folders: readonly string[]): string[] {
    const { cwd } = this.site;
    if (effect.kind === 'external' && !effect.readOnly) return [cwd];
    if (effect.kind !== 'run') return [];
    const words = effect.command.replaceAll(`${cwd}/`, '');
    const mayLeave = LEAVES_FOLDER.test(words) || !isInside(cwd, effect.cwd);
    return [cwd, ...folders.filter((root) => mayLeave || words.includes(root)).map(realPath)];
  }

  /** A failure is not tried again: by then the files are no longer as the turn found them. */
  #isFirstTry(key: string): boolean {
    const isFirst = !this.#tried.has(key);
    this.#tried.add(key);
    return isFirst;
  }

  #coverFile(path: string): void {
    if (!this.#isFirstTry(`file ${path}`)) return;
    const scanned = lookUp(this.#before.scanned, path);
    const stats = statOf(path);
    let seen: PathState;
    if (path.split('/').some(isRepositoryData))
      seen = { kind: 'omitted', why: 'special', stamp: stats && stampFrom(stats) };
    else seen = scanned && scanned.kind !== 'omitted' ? scanned : lookAt(path, new Journal(this.site.folder).keep);
    this.#note({ written: [path, seen] });
    this.#before.written.set(path, seen);
    if (seen.kind === 'absent' && !statOf(dirname(path))) this.#coverFile(dirname(path));
  }

  async #coverFolder(root: string): Promise<boolean> {
    const before = this.#before;
    if (!this.#isFirstTry(`folder ${root}`) || before.scanned.get(root)?.kind === 'folder') return false;
    const pack = (this.#pack ??= new Pack(this.site.cache, this.#folder));
    const found = await scan({
      ...realFoldersOf(this.site),
      roots: [root],
      earlier: pack.cached,
      skip: before.scanned,
      keep: pack.add,
    });
    const scanned: Snapshot = before.scanned.size > 0 ? new Map([...before.scanned, ...found]) : found;
    pack.saveIndex([...before.roots, root], scanned);
    before.scanned = scanned;
    before.roots.push(root);
    return [...found.values()].some((seen) => seen.kind === 'omitted' && seen.why === 'limit');
  }

  #note(note: Note): void {
    appendFileSync(join(this.#folder, 'notes'), `\n${JSON.stringify(note)}`);
  }
}

/** Turns what a turn found at its start into a checkpoint of what has changed since. */
async function finish(site: Site, before: Before, activity: Activity): Promise<void> {
  const [journal, folder] = [new Journal(site.folder), turnFolderOf(site)];
  const after = await scan({ ...realFoldersOf(site), roots: before.roots, earlier: before.scanned });
  const checkpoint = compare(before, after, activity, (earlier) => {
    if (!earlier.span || !hasContent(earlier)) return true;
    const bytes = readSpan(folder, earlier.span);
    const isIntact = shortHash(bytes) === earlier.hash;
    if (isIntact) journal.keep(earlier.hash, bytes);
    else rmSync(site.cache, { recursive: true, force: true });
    return isIntact;
  });
  const { changes, missed, omitted = {}, failures } = checkpoint;
  if (changes.length || missed?.count || failures?.length || Object.keys(omitted).length) journal.save(checkpoint);
  rmSync(folder, { recursive: true, force: true });
}

/** Finishes the checkpoint of a turn whose process was killed, if there is one. */
export async function recoverTurn(site: Site): Promise<void> {
  const folder = turnFolderOf(site);
  const lastBeat = statOf(join(folder, 'notes'))?.mtimeMs;
  if (lastBeat === undefined) return rmSync(folder, { recursive: true, force: true });
  const lines = readFileSync(join(folder, 'notes'), 'utf8').split('\n');
  const notes = lines.map((line) => attempt(() => JSON.parse(line) as Note) ?? {});
  const { format, time } = notes[0] ?? {};
  requireKnownFormat(folder, format);
  if (!time || new Journal(site.folder).has(time)) return rmSync(folder, { recursive: true, force: true });
  const index = attempt(() => readIndex(folder));
  const isDamaged = !index && statOf(join(folder, 'index.json'));
  const before: Before = {
    time,
    written: new Map(notes.flatMap(({ written }) => (written ? [written] : []))),
    scanned: new Map(index?.paths),
    roots: index?.roots ?? [],
    failures: [...notes.flatMap(({ failure }) => failure ?? []), ...(isDamaged ? ['its index is damaged'] : [])],
  };
  await finish(site, before, { aliveUntil: lastBeat + 2 * HEARTBEAT_MS });
}
