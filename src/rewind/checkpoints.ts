import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { causeOf } from '../core/errors.ts';
import { oneAtATime } from '../core/one-at-a-time.ts';
import { MB } from '../core/size.ts';
import type { Effect } from '../core/tool.ts';
import { realPath, statOf } from '../host/files.ts';
import { isGarbled } from '../host/raw-names.ts';
import { BUDGET_BYTES, trimStoreIfDue } from './budget.ts';
import { type Gap, saveOrList } from './gaps.ts';
import { Journal } from './journal.ts';
import type { Call } from './notes.ts';
import { mentionsIn } from './reach.ts';
import type { Site } from './site.ts';
import { type ChangeSummary, NO_CHANGES, summarize } from './summary.ts';
import { OpenTurn } from './turn.ts';

/** Subagents share their parent's. No promise here rejects. */
export interface Checkpoints {
  /**
   * Brackets a call, which must wait for `ready`. That is false if saving failed. What changes until `end` is the
   * turn's own doing. Without `effects` it brackets a hook, which is watched only where the turn's calls are.
   * `targets` are all that a command can write, if that is known.
   */
  watch(effects?: readonly Effect[], targets?: string[]): { ready: Promise<boolean>; end(): void };
  /**
   * Saves what it can afford at or under `paths`, for the rest of the turn. Resolves to what is left: all that could
   * not be had back and no build makes again. A tool's file needs nothing more, since `watch` saves it.
   */
  protect(paths: readonly string[], by?: 'tool'): Promise<Gap[]>;
  /** The same for the working folders, once a turn. */
  protectTurn(): Promise<Gap[]>;
  /** All that the turn's latest look has seen. Undefined when there has been none. */
  paths(): Promise<string[] | undefined>;
  /** With `followsJobs`, the files stay watched while a background command runs, until the next call or end. */
  endTurn(followsJobs?: boolean): Promise<void>;
  /** What this conversation has changed from a time on, such as a turn's start. */
  summarize(since: number): Promise<ChangeSummary>;
}

interface Host {
  site: Site;
  /** The project and the added folders. */
  folders(): readonly string[];
  /** Tells the files that must never be copied, by the rules as they are now. */
  secrets(): (path: string) => boolean;
  /** Whether a hook runs after a call or at the turn's end, as a formatter does. */
  hasLateHooks(): boolean;
  hasBackgroundCommand(): boolean;
  warn(text: string): void;
}

const BY_BACKGROUND = 'changed between calls, while a background command ran';
const UNWATCHED = { ready: Promise.resolve(true), end: () => {} };

function mayChangeAnything(effect: Effect): boolean {
  return effect.kind === 'run' || (effect.kind === 'external' && !effect.readOnly);
}

const unknownAt = (path: string): Gap => ({ path, why: 'unreadable' });

/** With the folders that a write would make on its way. */
function withMissingFolders(path: string): string[] {
  return statOf(dirname(path)) ? [path] : [path, ...withMissingFolders(dirname(path))];
}

/** Stores nothing until a call may change a file. */
export function createCheckpoints(host: Host): Checkpoints {
  return new TurnWatcher(host);
}

class TurnWatcher implements Checkpoints {
  #turn: OpenTurn | undefined;
  #protected: { turn: OpenTurn; folders: string; gaps: Gap[] } | undefined;
  /** When `#turn` ended, if only a background command keeps it open. */
  #endedAt: number | undefined;
  readonly #enqueue = oneAtATime();
  /** A background command was running at the last look. */
  #hadBackground = false;
  readonly #told = new Set<string>();

  constructor(readonly host: Host) {}

  watch(effects?: readonly Effect[], targets?: string[]): ReturnType<Checkpoints['watch']> {
    const { host } = this;
    const writes = effects?.flatMap((effect) => (effect.kind === 'write' ? realPath(effect.path) : [])) ?? [];
    const isWide = effects?.some(mayChangeAnything);
    if (effects ? !isWide && writes.length === 0 : !this.#current || !host.hasLateHooks()) return UNWATCHED;
    const call: Call = { id: randomUUID(), from: Date.now(), files: [], folders: [], mentions: [] };
    const ready = this.#inOrder(false, async () => {
      const turn = await this.#open();
      call.files = [...writes.flatMap(withMissingFolders), ...(effects ? [] : turn.files)];
      call.folders = isWide ? this.#folders() : host.hasLateHooks() ? turn.folders : [];
      const commands = effects?.filter((effect) => effect.kind === 'run') ?? [];
      call.mentions = commands.flatMap(({ command, cwd }) => mentionsIn(command, cwd, host.site.home));
      call.command = commands.map(({ command }) => command).join('\n');
      if (!host.hasLateHooks()) call.targets = targets;
      const isFirstScan = turn.scanned.size === 0;
      await turn.begin(call, this.#doubt());
      if (isFirstScan && [...turn.scanned.values()].some((seen) => seen.kind === 'omitted' && seen.why === 'limit'))
        this.#warnOnce(
          'This folder is too large, or the disk too full, to snapshot it whole. A rewind may miss what commands change in parts of it.',
        );
      return true;
    });
    const end = (): void => {
      call.to = Date.now();
      this.#hadBackground ||= host.hasBackgroundCommand();
      void this.#inOrder(undefined, async () => this.#turn?.end(call));
    };
    return { ready, end };
  }

  async protect(paths: readonly string[], by?: 'tool'): Promise<Gap[]> {
    if (by === 'tool') return [];
    const real = paths.map(realPath).filter(statOf);
    const gaps = await this.#inOrder(real.map(unknownAt), async () =>
      real.length > 0 ? saveOrList(await this.#open(), this.#folders(), real, this.#doubt()) : [],
    );
    return [...gaps, ...paths.filter(isGarbled).map(unknownAt)];
  }

  protectTurn(): Promise<Gap[]> {
    const folders = this.#folders();
    return this.#inOrder(folders.map(unknownAt), async () => {
      const turn = await this.#open();
      if (this.#protected?.turn !== turn || this.#protected.folders !== folders.join()) {
        const gaps = await saveOrList(turn, folders, folders, this.#doubt());
        this.#protected = { turn, folders: folders.join(), gaps };
      }
      return this.#protected.gaps;
    });
  }

  paths(): Promise<string[] | undefined> {
    return this.#inOrder(undefined, async () =>
      this.#current?.scanned.size ? [...this.#current.scanned.keys()] : undefined,
    );
  }

  endTurn(followsJobs = false): Promise<void> {
    return this.#inOrder(undefined, async () => {
      if (!followsJobs || !this.host.hasBackgroundCommand()) return this.#close();
      if (this.#endedAt) return;
      this.#hadBackground = true;
      const turn = await this.#open();
      await turn.look({ scans: true, copies: true, doubt: this.#doubt() });
      if (turn.isBusy) return;
      this.#endedAt = Date.now();
      turn.leaveOpen(BY_BACKGROUND);
    });
  }

  summarize(since: number): Promise<ChangeSummary> {
    return this.#inOrder(NO_CHANGES, async () => summarize(new Journal(this.host.site.folder), since));
  }

  get #current(): OpenTurn | undefined {
    return this.#endedAt ? undefined : this.#turn;
  }

  #folders(): string[] {
    return [...new Set([this.host.site.cwd, ...this.host.folders()].map(realPath))];
  }

  #doubt(): string | undefined {
    const had = this.#hadBackground;
    this.#hadBackground = this.host.hasBackgroundCommand();
    return had ? BY_BACKGROUND : undefined;
  }

  async #open(): Promise<OpenTurn> {
    if (this.#endedAt) await this.#close();
    if (this.#turn) return this.#turn;
    const turn = new OpenTurn(this.host.site, this.host.secrets);
    await turn.open();
    this.#turn = turn;
    if (this.host.hasBackgroundCommand())
      await turn.look({ roots: this.#folders().map((path) => ({ path })), scans: true, copies: true });
    return turn;
  }

  /** A background subagent's call may outlast the turn, and then keeps it open. */
  async #close(): Promise<void> {
    // What has changed since a turn's end goes with that turn, and not with the next.
    const [turn, time, doubt] = [this.#turn, this.#endedAt, this.#doubt()];
    if (!turn) return;
    this.#endedAt = undefined;
    if (doubt ?? turn.isBusy) await turn.look({ scans: true, copies: turn.isBusy, doubt, time });
    if (turn.isBusy) return;
    this.#turn = undefined;
    await turn.close();
    const dropped = trimStoreIfDue(this.host.site);
    if (dropped)
      this.host.warn(
        `Checkpoints have reached their ${BUDGET_BYTES / 1024 / MB} GB, so the files saved up to ${new Date(dropped).toLocaleString()} can no longer be restored. The conversations are kept.`,
      );
  }

  /** Subagents call side by side, and only one look at the files can be under way. */
  #inOrder<Result>(onFailure: Result, work: () => Promise<Result>): Promise<Result> {
    return this.#enqueue(() =>
      work().catch((error: unknown) => {
        this.#turn?.fail(error);
        this.#warnOnce(`A checkpoint failed (${causeOf(error)}), so a rewind may miss some changes.`);
        return onFailure;
      }),
    );
  }

  #warnOnce(text: string): void {
    if (!this.#told.has(text)) this.host.warn(text);
    this.#told.add(text);
  }
}
