import { dirname } from 'node:path';
import type { Confinement } from '../../core/sandbox.ts';
import { stampOf } from '../../host/files.ts';
import { bytesWritten, untilFileClockPasses } from '../../host/sandbox/activity.ts';
import type { Backend } from '../../host/sandbox/backend.ts';
import { type Findings, Watch } from '../../host/sandbox/watch.ts';
import type { Walls } from './walls.ts';

interface Host extends Findings {
  backend(): Backend | undefined;
  /** How many confined calls are under way. */
  calls(): number;
  /** As far as it is known without a search. */
  confinement(): Confinement;
  /** Running programs can still reach these. */
  onUncovered(paths: string[]): void;
}

/** A command that has been handed its way into the sandbox. */
export interface Program {
  /** One that a hook may start may never do so. */
  hasStarted(): boolean;
  opensGitConfig: boolean;
  /** What has been moved away since it started. */
  swept: string[];
}

/** How soon a new server answers in the browser, a planted file is gone, and a new one of the user's is covered. */
const POLL_MS = 250;

/** Follows confined programs for as long as any runs: their ports, what they plant, and the mounts that they lack. */
export class Monitor {
  readonly watch: Watch;
  readonly unfinished = new Set<Program>();
  readonly #host: Host;
  #timer: NodeJS.Timeout | undefined;
  #paused = 0;
  /** The latest command's, which older ones must have too. */
  #walls: Walls | undefined;
  /** Differs whenever a mount may be lacking. */
  #covered = '';
  #isCovering = false;

  constructor(folder: string, host: Host) {
    this.#host = host;
    this.watch = new Watch(folder, host, (folders) => {
      const proc = host.backend()?.proc;
      const started = [...this.unfinished].filter((program) => program.hasStarted());
      const bytes = proc ? bytesWritten(proc, started.length, folders) : undefined;
      // A start counts too, since a rename takes no write.
      return bytes === undefined ? undefined : bytes + started.length;
    });
  }

  /** Before a command that may change files. A subagent's `walls` are left out, since they hold for it alone. */
  start(walls?: Walls): void {
    this.#walls = walls ?? this.#walls;
    this.#covered = '';
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS).unref();
  }

  /** After this, what appears is not taken for the sandbox's unless something confined starts or writes. */
  async takeCount(): Promise<void> {
    this.watch.sweep();
    await untilFileClockPasses(this.watch.folder);
  }

  /** After such a command. `isWatched` while its call goes on, after which a checkpoint looks at the files. */
  async settle(isWatched: boolean): Promise<void> {
    const backend = this.#host.backend();
    this.watch.check();
    if (backend?.isBusy) await backend.ports?.publish();
    else if (this.#host.calls() <= Number(isWatched)) {
      this.stop(!isWatched);
      void backend?.ports?.publish();
    }
  }

  /** What appears until the returned function is called is the user's, although a confined server may be writing. */
  pause(): () => void {
    this.watch.sweep();
    this.#paused++;
    return () => {
      this.#paused--;
      this.watch.accept();
    };
  }

  stop(walks: boolean): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    if (this.watch.isLive) this.watch.rest(walks);
  }

  #poll(): void {
    const backend = this.#host.backend();
    void backend?.ports?.publish();
    if (this.#paused > 0) return;
    if (this.#host.calls() === 0 && !backend?.isBusy) return this.stop(true);
    this.watch.sweep();
    if (this.#isCovering || [...this.unfinished].some(({ opensGitConfig }) => opensGitConfig)) return;
    this.#isCovering = true;
    const tryAgain = (): void => {
      this.#covered = '';
    };
    void this.#cover()
      .catch(tryAgain)
      .finally(() => {
        this.#isCovering = false;
      });
  }

  /** What a rewind could not restore is left out: it is mostly a server's own log or database. */
  async #cover(): Promise<void> {
    const { confinement, unsaved } = this.#walls ?? { confinement: this.#host.confinement(), unsaved: [] as string[] };
    const { folders, readOnly: known, hidden, denied } = confinement;
    const readOnly = [...new Set([...known.filter((path) => !unsaved.includes(path)), ...this.watch.accepted])];
    const holders = new Set([...folders, ...[...readOnly, ...hidden, ...denied].map((path) => dirname(path))]);
    const now = this.#host.confinement();
    const state = JSON.stringify([readOnly, now.hidden, [...holders].map(stampOf)]);
    if (state === this.#covered) return;
    this.#covered = state;
    const closed = [...new Set([...hidden, ...denied, ...now.hidden, ...now.denied])];
    const added = await this.#host.backend()?.addMounts?.({ readOnly, closed });
    if (added?.isSure === false) this.#covered = '';
    if (added?.failed.length) this.#host.onUncovered(added.failed);
  }
}
