import type { App } from '../app/handle.ts';
import type { JobInfo } from '../core/background.ts';
import type { Activity, Running } from './output/activity.ts';
import { LogView } from './output/log-view.ts';
import { Transcript } from './output/transcript.ts';
import { cut, outputLines } from './terminal/cells.ts';
import { style } from './terminal/style.ts';

/** A background job or a subagent. */
export interface Work extends JobInfo {
  /** A subagent that the turn waits for ends only with the turn. */
  canStop: boolean;
  lastLine(): string | undefined;
  /** A command's output, or a function for a subagent's rows as they are now. Both stay to be read after its end. */
  follow(): LogView | ((columns: number) => string[]);
}

export function workOf(app: App, activity: Activity): Work[] {
  const { jobs } = app.status();
  const subagents = [...activity.running.values()].flatMap((call): Work[] | Work => {
    if (!call.subagent) return [];
    const { id, description: title } = call.subagent;
    return {
      id,
      kind: 'agent',
      title,
      startedAt: call.since,
      canStop: jobs.some((job) => job.id === id),
      lastLine: () => outputLines(call.tail).at(-1),
      follow: () => followSubagent(call, app.facts().cwd),
    };
  });
  const commands = jobs
    .filter((job) => !subagents.some(({ id }) => id === job.id))
    .map((job) => ({
      ...job,
      canStop: true,
      lastLine: () => outputLines(app.jobOutput(job.id)).at(-1),
      follow: () => new LogView(app.jobLog(job.id) ?? '', () => app.jobOutput(job.id)),
    }));
  return [...commands, ...subagents];
}

function followSubagent({ entries, openCalls }: Running, cwd: string): (columns: number) => string[] {
  // Only its unfolded form is shown, which has its own width.
  const transcript = new Transcript(
    () => 80,
    () => cwd,
  );
  let shown = 0;
  return (columns) => {
    transcript.showLogged(entries.slice(shown));
    shown = entries.length;
    const running = [...openCalls.values()].flatMap((title) => ['', ...cut(`${style.dim('●')} ${title}`, columns)]);
    return [...transcript.unfolded(columns).flat(), ...running];
  };
}
