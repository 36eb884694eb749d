import { randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { causeOf } from '../core/errors.ts';
import type { Effect } from '../core/tool.ts';
import { realPath, statOf } from '../host/files.ts';
import { BUDGET_BYTES, trimStoreIfDue } from './budget.ts';
import { type Gap, saveOrList } from './gaps.ts';
import { Journal } from './journal.ts';
import type { Call } from './notes.ts';
import { mentionsIn } from './reach.ts';
import type { Site } from './site.ts';
import { type ChangeSummary, NO_CHANGES, summarize } from './summary.ts';
import { OpenTurn } from './turn.ts';
import { MEGABYTE } from './version.ts';

/** Subagents share their parent's. No promise here rejects. */
export interface Checkpoints {
  /**
   * Brackets a call, which must wait for `ready`. That is false if saving failed. What changes until `end` is the
   * turn's own doing. Without `effects` it brackets a hook, which is watched only where the turn's calls are.
   */
  watch(effects?: readonly Effect[]): { ready: Promise<boolean>; end(): void };
  /**
   * Saves what it can afford at or under `paths`, for the rest of the turn. Resolves to what is left: all that could
   * not be had back and no build makes again. A tool's file needs nothing more, since `watch` saves it.
   */
  protect(paths: readonly string[], by?: 'tool'): Promise<Gap[]>;
  /** The same for the working folders, once a turn. */
  protectTurn(): Promise<Gap[]>;
  /** All that the turn's latest look has seen. Undefined when there has been none. */
  paths(): Promise<string[] | undefined>;
  endTurn(): Promise<void>;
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

const UNWATCHED = { ready: Promise.resolve(true), end: () => {} };

function mayChangeAnything(effect: Effect): boolean {
  return effect.kind === 'run' || (effect.kind === 'external' && !effect.readOnly);
}

/** With the folders that a write would make on its way. */
function withMissingFolders(path: string): string[] {
  return statOf(dirname(path)) ? [path] : [path, ...withMissingFolders(dirname(path))];
}

/** Stores nothing until a call may change a file. */
export function createCheckpoints(host: Host): Checkpoints {
  return new TurnWatcher(host, host.site);
}

class TurnWatcher implements Checkpoints {
  #turn: OpenTurn | undefined;
  #protected: { turn: OpenTurn; folders: string; gaps: Gap[] } | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** A background command was running at the last look. */
  #hadBackground = false;
  readonly #told = new Set<string>();

  constructor(
    readonly host: Host,
    readonly site: Site,
  ) {}

  watch(effects?: readonly Effect[]): ReturnType<Checkpoints['watch']> {
    const { host, site } = this;
    const writes = effects?.flatMap((effect) => (effect.kind === 'write' ? realPath(effect.path) : [])) ?? [];
    const isWide = effects?.some(mayChangeAnything);
    if (effects ? !isWide && writes.length === 0 : !this.#turn || !host.hasLateHooks()) return UNWATCHED;
    const call: Call = { id: randomUUID(), from: Date.now(), files: [], folders: [], mentions: [] };
    const ready = this.#inOrder(false, async () => {
      const turn = await this.#open();
      call.files = [...writes.flatMap(withMissingFolders), ...(effects ? [] : turn.files)];
      call.folders = isWide ? this.#folders() : host.hasLateHooks() ? turn.folders : [];
      const commands = effects?.filter((effect) => effect.kind === 'run') ?? [];
      call.mentions = commands.flatMap(({ command, cwd }) => mentionsIn(command, cwd, site.home));
      call.command = commands.map(({ command }) => command).join('\n');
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
    const unknown = real.map((path): Gap => ({ path, why: 'unreadable' }));
    return this.#inOrder(unknown, async () =>
      real.length > 0 ? saveOrList(await this.#open(), this.#folders(), real, this.#doubt()) : [],
    );
  }

  protectTurn(): Promise<Gap[]> {
    const folders = this.#folders();
    const unknown = folders.map((path): Gap => ({ path, why: 'unreadable' }));
    return this.#inOrder(unknown, async () => {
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
      this.#turn?.scanned.size ? [...this.#turn.scanned.keys()] : undefined,
    );
  }

  /** A background subagent's call may outlast the turn, and then keeps it open. */
  endTurn(): Promise<void> {
    return this.#inOrder(undefined, async () => {
      const [turn, doubt] = [this.#turn, this.#doubt()];
      if (!turn) return;
      if (doubt ?? turn.isBusy) await turn.look({ scans: true, copies: turn.isBusy, doubt });
      if (turn.isBusy) return;
      this.#turn = undefined;
      await turn.close();
      const dropped = trimStoreIfDue(this.site);
      if (dropped)
        this.host.warn(
          `Checkpoints have reached their ${BUDGET_BYTES / 1024 / MEGABYTE} GB, so the files saved up to ${new Date(dropped).toLocaleString()} can no longer be restored. The conversations are kept.`,
        );
    });
  }

  summarize(since: number): Promise<ChangeSummary> {
    return this.#inOrder(NO_CHANGES, async () => summarize(new Journal(this.site.folder), since));
  }

  #folders(): string[] {
    return [...new Set([this.site.cwd, ...this.host.folders()].map(realPath))];
  }

  #doubt(): string | undefined {
    const had = this.#hadBackground;
    this.#hadBackground = this.host.hasBackgroundCommand();
    return had ? 'changed between calls, while a background command ran' : undefined;
  }

  async #open(): Promise<OpenTurn> {
    if (this.#turn) return this.#turn;
    const turn = new OpenTurn(this.site, this.host.secrets);
    await turn.open();
    return (this.#turn = turn);
  }

  /** Subagents call side by side, and only one look at the files can be under way. */
  #inOrder<Result>(onFailure: Result, work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work).catch((error: unknown) => {
      this.#turn?.fail(error);
      this.#warnOnce(`A checkpoint failed (${causeOf(error)}), so a rewind may miss some changes.`);
      return onFailure;
    });
    this.#queue = result;
    return result;
  }

  #warnOnce(text: string): void {
    if (!this.#told.has(text)) this.host.warn(text);
    this.#told.add(text);
  }
}
