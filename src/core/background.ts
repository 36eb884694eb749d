import type { Piece } from './blocks.ts';
import { UsageError } from './errors.ts';

/** Work that goes on between steps: a shell command or a subagent. */
export interface JobInfo {
  id: string;
  kind: 'command' | 'agent';
  title: string;
  /** In milliseconds since 1970. */
  startedAt: number;
}

export interface JobEnd {
  /** In a few words for the user, unless it went well. */
  failure?: string;
  /** For the conversation that has the job by then. */
  report?: Piece;
  /** The report is worth a turn of its own. */
  wakes?: boolean;
}

export interface Job extends JobInfo {
  /** Never rejects. */
  done: Promise<JobEnd | void>;
  stop(): void;
  /** For a subagent: the id of the conversation that keeps its log and checkpoints. */
  conversation?: string;
  /** The end of its output so far. */
  tail?(): string;
  /** Makes its output readable in another conversation's folder, and returns the file. */
  outputIn?(folder: string): string;
}

export function infoOf({ id, kind, title, startedAt }: Job): JobInfo {
  return { id, kind, title, startedAt };
}

export class Background {
  readonly #jobs = new Map<string, Job>();
  readonly #reports = new Map<string, Piece>();
  readonly #movers = new Set<() => void>();

  constructor(
    private readonly onEnd: (job: JobInfo, end: JobEnd) => void,
    private readonly onStart?: (job: JobInfo) => void,
  ) {}

  add(given: Omit<Job, 'startedAt'> & { startedAt?: number }): void {
    const job = { startedAt: Date.now(), ...given };
    this.#jobs.set(job.id, job);
    void job.done.then((given) => {
      const end = given ?? {};
      this.#jobs.delete(job.id);
      if (end.report) this.#reports.set(job.id, end.report);
      this.onEnd(infoOf(job), end);
    });
    this.onStart?.(infoOf(job));
  }

  /** A running call says how it can be moved here. It takes the offer back with the function returned. */
  offer(move: () => void): () => void {
    this.#movers.add(move);
    return () => this.#movers.delete(move);
  }

  /** Moves here what the turn is waiting for. False when there is nothing that can move. */
  takeOver(): boolean {
    const movers = [...this.#movers];
    for (const move of movers) move();
    return movers.length > 0;
  }

  find(id: string): Job | undefined {
    return this.#jobs.get(id);
  }

  /** Of a job that has ended in this run. */
  reportOf(id: string): Piece | undefined {
    return this.#reports.get(id);
  }

  running(): Job[] {
    return [...this.#jobs.values()];
  }

  /** Throws when no such job runs. */
  async stop(id: string): Promise<Job> {
    const job = this.#jobs.get(id);
    if (!job)
      throw new UsageError(`No task "${id}" is running. Running: ${[...this.#jobs.keys()].join(', ') || 'none'}.`);
    job.stop();
    await job.done;
    return job;
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.running().map(({ id }) => this.stop(id)));
  }
}
