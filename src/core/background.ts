import { UsageError } from './errors.ts';

/** Work that goes on between steps: a shell command or a subagent. */
export interface JobInfo {
  id: string;
  kind: 'command' | 'agent';
  title: string;
}

export interface Job extends JobInfo {
  /** Never rejects. */
  done: Promise<unknown>;
  stop(): void;
}

export class Background {
  readonly #jobs = new Map<string, Job>();

  constructor(private readonly onEnd: (job: JobInfo) => void) {}

  add(job: Job): void {
    const { id, kind, title } = job;
    this.#jobs.set(id, job);
    void job.done.then(() => {
      this.#jobs.delete(id);
      this.onEnd({ id, kind, title });
    });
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
