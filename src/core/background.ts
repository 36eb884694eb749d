/** Work that goes on between steps: a shell command or a subagent. */
export interface Job {
  id: string;
  kind: 'command' | 'agent';
  title: string;
  /** Never rejects. */
  done: Promise<unknown>;
  stop(): void;
}

export class Background {
  readonly #jobs = new Map<string, Job>();

  add(job: Job): void {
    this.#jobs.set(job.id, job);
    void job.done.then(() => this.#jobs.delete(job.id));
  }

  running(): Job[] {
    return [...this.#jobs.values()];
  }

  async stopAll(): Promise<void> {
    const jobs = this.running();
    for (const job of jobs) job.stop();
    await Promise.all(jobs.map((job) => job.done));
  }
}
