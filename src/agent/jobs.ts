import say from '../../prompts/jobs.md';
import type { JobInfo } from '../core/background.ts';
import type { Piece } from '../core/blocks.ts';
import { stateOf } from '../core/chain.ts';
import type { Chain, Log } from '../core/entry.ts';
import { clip, singleSpaced } from '../core/text.ts';

// The log holds the background jobs that the model takes to be running. None outlasts its process.

type Logged = Pick<JobInfo, 'id' | 'title'>;

const JOBS_KEY = 'jobs';

function jobsIn(chain: Chain): Logged[] {
  return stateOf<Logged[]>(chain, JOBS_KEY) ?? [];
}

export function logJobStart(log: Log, { id, title }: JobInfo): void {
  const value = [...jobsIn(log.chain), { id, title: clip(singleSpaced(title), 80) }];
  log.append({ type: 'state', key: JOBS_KEY, value });
}

/** Once the reminders that tell of the others' end are logged. */
export function logRunningJobs(log: Log, running: readonly JobInfo[]): void {
  const logged = jobsIn(log.chain);
  const value = logged.filter(({ id }) => running.some((job) => job.id === id));
  if (value.length < logged.length) log.append({ type: 'state', key: JOBS_KEY, value });
}

/** For a conversation that is taken up again. */
export function goneJobsIn(chain: Chain): Piece[] {
  const jobs = jobsIn(chain).map(({ id, title }) => `${id} (${title})`);
  if (jobs.length === 0) return [];
  return [{ section: 'conversation', origin: 'prompts/jobs.md', text: say('gone', { jobs: jobs.join(', ') }) }];
}
