import type { ReactNode } from 'react';
import type { Task } from '../../core/chain.ts';
import { clip, counted } from '../../core/text.ts';
import { BYTES_PER_TOKEN } from '../../core/window.ts';
import type { Conversation } from '../conversation.ts';
import { type Activity, type Running, taskRow } from '../output/activity.ts';
import { beneath } from '../output/tool-call.ts';
import { useStore } from '../store.ts';
import { asRow, fit, hanging, outputLines, widthOf } from '../terminal/cells.ts';
import { dotted, duration, shortCount, style } from '../terminal/style.ts';
import { Lines, Stack, useScreen } from './screen.tsx';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const TAIL_LINES = 5;
const TAIL_LENGTH = 4000;
const MAX_ROWS_OF_A_KIND = 6;
const BACKGROUND_HINT_MS = 3000;
/** Unfinished prose must still fit when the window is narrowed to this, or its top would stay in the scrollback. */
const NARROWED = 78;
const OTHER_ROWS = 7;

/** What is going on right now. Its top rows give way when room is short. */
export function Progress({ conversation: { transcript, activity } }: { conversation: Conversation }): ReactNode {
  const { status, showsTasks, panel } = useStore();
  const { rows, columns } = useScreen();
  if (panel) return <Stack marginTop={1}>{status.busy && <Spinner activity={activity} />}</Stack>;
  const running = [...activity.running.values()];
  const tasks = showsTasks ? taskRows(status.tasks) : [];
  const queued = limited(status.queued.map((text) => style.dim(`❯ ${asRow(clip(text, 200))} (queued)`)));
  return (
    <Stack flexShrink={1} overflowY="hidden" justifyContent="flex-end">
      <Lines rows={transcript.pending().slice(-Math.max(3, (rows - OTHER_ROWS) * Math.min(1, NARROWED / columns)))} />
      {running.length > 0 && (
        <Stack marginTop={1}>
          {running.slice(1 - rows / 2).map((call) => (
            <RunningCall key={call.id} call={call} isAlone={running.length === 1} />
          ))}
        </Stack>
      )}
      {(status.busy || tasks.length > 0) && (
        <Stack marginTop={1}>
          {status.busy && <Spinner activity={activity} />}
          <Lines rows={tasks} />
        </Stack>
      )}
      {queued.length > 0 && <Lines rows={['', ...queued]} />}
    </Stack>
  );
}

function RunningCall({ call, isAlone }: { call: Running; isAlone: boolean }): ReactNode {
  const { name, title, since, tail, calls, detached, subagent } = call;
  const { columns } = useScreen();
  const elapsed = Date.now() - since;
  const time = detached ? 'in the background' : elapsed >= 1000 && duration(elapsed);
  const note = ` ${dotted(calls && counted(calls, 'call'), time)}`;
  const output = tail.trim()
    ? outputLines(tail.slice(-TAIL_LENGTH)).slice(detached || !isAlone ? -1 : -TAIL_LINES)
    : [];
  const canMove = name === 'Bash' || (subagent && !detached);
  const hint = canMove && elapsed >= BACKGROUND_HINT_MS ? ['ctrl+b moves it to the background'] : [];
  const head = fit(`${style.dim('●')} ${title}`, columns - widthOf(note)) + style.dim(note);
  return <Lines rows={[head, ...beneath([...output, ...hint].map((line) => style.dim(line)))]} />;
}

function Spinner({ activity: { since, doing, hook, retry, streamed } }: { activity: Activity }): ReactNode {
  const { app, status, frames } = useStore();
  const { columns } = useScreen();
  const now = Date.now();
  const isStill = app.facts().display.prefersReducedMotion;
  const mark = isStill ? '·' : SPINNER[frames % SPINNER.length];
  const task = status.tasks.find((it) => it.status === 'in_progress');
  const label = retry
    ? retryLabel(retry, now)
    : hook
      ? `Running ${hook} hook`
      : (doing ?? task?.activeForm ?? 'Working');
  const tokens = Math.round(streamed / BYTES_PER_TOKEN);
  const facts = dotted(
    !retry && duration(now - since),
    tokens && columns >= 60 && `~${shortCount(tokens)} tokens`,
    'esc interrupts',
  );
  const reason = retry ? hanging('', asRow(retry.error), columns - 4).slice(0, 3) : [];
  const head = `${style.cyan(`${mark} ${asRow(label)}…`)} ${style.dim(facts)}`;
  return <Lines rows={[head, ...beneath(reason.map((row) => style.yellow(row)))]} />;
}

function retryLabel({ at, attempt, maxAttempts }: NonNullable<Activity['retry']>, now: number): string {
  return `Retrying${at > now ? ` in ${duration(at - now + 999)}` : ''} (${attempt} of ${maxAttempts})`;
}

function taskRows(tasks: readonly Task[]): string[] {
  const firstOpen = tasks.findIndex(({ status }) => status !== 'completed');
  if (firstOpen < 0) return [];
  const first = Math.max(0, Math.min(firstOpen - 1, tasks.length - MAX_ROWS_OF_A_KIND));
  return limited(tasks.slice(first).map(taskRow));
}

function limited(rows: string[]): string[] {
  if (rows.length <= MAX_ROWS_OF_A_KIND) return rows;
  return [...rows.slice(0, MAX_ROWS_OF_A_KIND - 1), style.dim(`  … ${rows.length - MAX_ROWS_OF_A_KIND + 1} more`)];
}
