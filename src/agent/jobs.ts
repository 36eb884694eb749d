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
    (job, { failure, report, wakes }) => {
      if (report) owner().inbox[wakes ? 'wake' : 'remind'](report);
      owner().emit({ type: 'job-end', job, failure });
    },
    (job) => logJobStart(owner().log, job),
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

/** For a conversation that is taken up again. A job that has ended meanwhile reported to another, and now does here. */
export function takeUpJobs({ log, background, inbox, workspace }: Agent): void {
  for (const job of background.running()) job.outputIn?.(workspace.outputDir);
  const ended = jobsIn(log.chain).filter(({ id }) => !background.find(id));
  const unheard = ended.flatMap(({ id }) => background.reportOf(id) ?? []);
  inbox.remind(...unheard.filter((report) => !inbox.reminders.includes(report)));
  const gone = ended.flatMap(({ id, title }) => (background.reportOf(id) ? [] : `${id} (${title})`));
  if (gone.length > 0) inbox.remind({ ...WORDING, text: say('gone', { jobs: gone.join(', ') }) });
}

/** Tells of the running jobs that another conversation has started, just before a request. */
export function adoptJobs({ log, background, inbox, workspace }: Agent): void {
  const unknown = background.running().filter((job) => !jobsIn(log.chain).some(({ id }) => id === job.id));
  const jobs = unknown.map((job) => {
    logJobStart(log, job);
    return `${job.id} (${oneLine(job.title, 80)}) ${job.outputIn?.(workspace.outputDir) ?? ''}`.trim();
  });
  if (jobs.length > 0) inbox.remind({ ...WORDING, text: say('adopted', { jobs: jobs.join('\n') }) });
}
