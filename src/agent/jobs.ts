import say from '../../prompts/jobs.md';
import { Background, type JobInfo } from '../core/background.ts';
import { stateOf } from '../core/chain.ts';
import type { Chain, Log } from '../core/entry.ts';
import { oneLine } from '../core/text.ts';
import type { Agent } from './agent.ts';

// The log holds the background jobs that the model takes to be running. None outlasts its process.

type Logged = Pick<JobInfo, 'id' | 'title'>;

const JOBS_KEY = 'jobs';
const WORDING = { section: 'conversation', origin: 'prompts/jobs.md' };

function jobsIn(chain: Chain): Logged[] {
  return stateOf<Logged[]>(chain, JOBS_KEY) ?? [];
}

/** Jobs that report to whichever agent `owner` gives at the time. */
export function createBackground(owner: () => Agent): Background {
  return new Background(
    (job) => owner().emit({ type: 'job-end', job }),
    (job) => logJobStart(owner().log, job),
    (news, wakes) => (wakes ? owner().inbox.wake(news) : owner().inbox.remind(news)),
  );
}

function logJobStart(log: Log, { id, title }: JobInfo): void {
  const value = [...jobsIn(log.chain).filter((job) => job.id !== id), { id, title: oneLine(title, 80) }];
  log.append({ type: 'state', key: JOBS_KEY, value });
}

/** Once the reminders that tell of the others' end are logged. */
export function logRunningJobs(log: Log, running: readonly JobInfo[]): void {
  const logged = jobsIn(log.chain);
  const value = logged.filter(({ id }) => running.some((job) => job.id === id));
  if (value.length < logged.length) log.append({ type: 'state', key: JOBS_KEY, value });
}

/** For a conversation that is taken up again. */
export function tellOfGoneJobs({ log, background, inbox }: Agent): void {
  const jobs = jobsIn(log.chain).flatMap(({ id, title }) => (background.find(id) ? [] : `${id} (${title})`));
  if (jobs.length > 0) inbox.remind({ ...WORDING, text: say('gone', { jobs: jobs.join(', ') }) });
}

/** For a conversation that takes over the jobs of another. */
export function adoptJobs({ log, background, inbox, workspace }: Agent): void {
  const jobs = background.running().map((job) => {
    logJobStart(log, job);
    return `${job.id} (${oneLine(job.title, 80)}) ${job.outputIn?.(workspace.outputDir) ?? ''}`.trim();
  });
  if (jobs.length > 0) inbox.remind({ ...WORDING, text: say('adopted', { jobs: jobs.join('\n') }) });
}
