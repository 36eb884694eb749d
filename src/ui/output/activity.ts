import type { Status } from '../../app/handle.ts';
import type { StreamEvent } from '../../core/blocks.ts';
import type { Task } from '../../core/chain.ts';
import type { AgentEvent } from '../../core/event.ts';
import { clip, counted } from '../../core/text.ts';
import { fit, hanging, oneLine, outputLines, widthOf } from '../terminal/cells.ts';
import { dotted, duration, shortCount, style } from '../terminal/style.ts';
import { beneath, callTitle, type FullOutput } from './tool-call.ts';

interface Running {
  title: string;
  since: number;
  /** A command's newest output, or a subagent's newest calls. */
  tail: string;
  calls: number;
  /** A subagent that works on after its call has ended. */
  detached?: boolean;
}

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPINNER_STEP_MS = 100;
const TAIL_LINES = 5;
const TAIL_LENGTH = 4000;
const MAX_ROWS_OF_A_KIND = 6;
const CHARACTERS_PER_TOKEN = 4;

/** What is going on right now: running calls, subagents, retries, tasks and queued messages. */
export class Activity {
  readonly #running = new Map<string, Running>();
  readonly #hooks = new Map<string, string>();
  #since: number | undefined;
  #doing: string | undefined;
  #streamed = 0;
  #retry: { at: number; attempt: number; maxAttempts: number; error: string } | undefined;

  handle(event: AgentEvent): void {
    if (event.parentCallId) return this.#fromSubagent(event, event.parentCallId);
    switch (event.type) {
      case 'turn-start':
        this.#since = Date.now();
        this.#streamed = 0;
        return;
      case 'request':
      case 'compact-start':
      case 'compact-end':
        this.#doing = event.type === 'compact-start' ? 'Compacting' : undefined;
        this.#retry = undefined;
        return;
      case 'notice':
        if (this.#doing === 'Compacting') this.#doing = undefined;
        return;
      case 'stream':
        return this.#stream(event.event);
      case 'retry':
        this.#retry = { ...event, at: Date.now() + event.delayMs };
        return;
      default:
        return this.#followWork(event);
    }
  }

  #followWork(event: AgentEvent): void {
    switch (event.type) {
      case 'tool-start':
        return void this.#call(event.callId, callTitle(event));
      case 'tool-progress':
        this.#call(event.callId, 'Running').tail = event.text;
        return;
      case 'tool-end':
        if (!this.#running.get(event.callId)?.detached) this.#running.delete(event.callId);
        return;
      case 'subagent-start':
        this.#call(event.callId, callTitle({ name: 'Agent', title: event.description })).detached = event.background;
        return;
      case 'subagent-end':
        return void this.#running.delete(event.callId);
      case 'hook-start':
        return void this.#hooks.set(event.id, event.event);
      case 'hook-end':
        return void this.#hooks.delete(event.id);
    }
  }

  /** Forgets the turn, once it is over. */
  rest({ jobs }: Status): void {
    if (jobs.length === 0) this.#running.clear();
    this.#since = this.#doing = this.#retry = undefined;
    this.#streamed = 0;
  }

  rows({ busy, tasks, queued }: Status, columns: number): string[] {
    const waiting = queued.map((text) => style.dim(`❯ ${oneLine(clip(text, 200))} (queued)`));
    const paragraphs = [
      this.#runningRows(columns),
      [...(busy ? this.#spinnerRows(tasks, columns) : []), ...taskRows(tasks)],
      limited(waiting),
    ];
    return paragraphs.flatMap((rows) => (rows.length > 0 ? ['', ...rows] : []));
  }

  /** The newest output of each running call, for Ctrl+O. */
  outputs(): FullOutput[] {
    return [...this.#running.values()]
      .filter(({ tail }) => tail)
      .map((running) => ({ title: running.title, live: true, lines: () => outputLines(running.tail) }));
  }

  /** The running call with this id, which is added if it is new. */
  #call(callId: string, title: string): Running {
    const running = this.#running.get(callId) ?? { title, since: Date.now(), tail: '', calls: 0 };
    this.#running.set(callId, running);
    return running;
  }

  #fromSubagent(event: AgentEvent, parentCallId: string): void {
    const parent = this.#running.get(parentCallId);
    if (!parent || event.type !== 'tool-start') return;
    parent.calls++;
    parent.tail = `${parent.tail}\n${callTitle(event)}`.trimStart().slice(-TAIL_LENGTH);
  }

  #stream(event: StreamEvent): void {
    if (event.type === 'content_block_start') {
      const block = event.content_block;
      this.#doing =
        block.type === 'tool_use' ? `Preparing ${block.name}` : block.type === 'text' ? 'Writing' : 'Thinking';
    }
    if (event.type === 'message_stop') this.#doing = undefined;
    if (event.type !== 'content_block_delta') return;
    const { text, thinking, partial_json } = event.delta as { text?: string; thinking?: string; partial_json?: string };
    this.#streamed += (text ?? thinking ?? partial_json ?? '').length;
  }

  #runningRows(columns: number): string[] {
    return [...this.#running.values()].flatMap(({ title, since, tail, calls, detached }) => {
      const elapsed = Date.now() - since;
      const time = detached ? 'in the background' : elapsed >= 1000 && duration(elapsed);
      const note = ` ${dotted(calls && counted(calls, 'call'), time)}`;
      const tailLines = detached || this.#running.size > 1 ? 1 : TAIL_LINES;
      const output = tail.trim() ? outputLines(tail.slice(-TAIL_LENGTH)).slice(-tailLines) : [];
      return [
        fit(`${style.dim('●')} ${title}`, columns - widthOf(note)) + style.dim(note),
        ...beneath(output.map((line) => style.dim(line))),
      ];
    });
  }

  #spinnerRows(tasks: readonly Task[], columns: number): string[] {
    const now = Date.now();
    this.#since ??= now;
    const spinner = SPINNER[Math.floor(now / SPINNER_STEP_MS) % SPINNER.length];
    const [hook] = this.#hooks.values();
    const task = tasks.find(({ status }) => status === 'in_progress');
    const retry = this.#retry;
    const wait = retry && retry.at > now ? ` in ${duration(retry.at - now + 999)}` : '';
    const doing = retry
      ? `Retrying${wait} (${retry.attempt} of ${retry.maxAttempts})…`
      : `${hook ? `Running ${hook} hook` : (this.#doing ?? task?.activeForm ?? 'Working')}…`;
    const tokens = Math.round(this.#streamed / CHARACTERS_PER_TOKEN);
    const facts = dotted(
      !retry && duration(now - this.#since),
      tokens && columns >= 60 && `~${shortCount(tokens)} tokens`,
      'esc interrupts',
    );
    const reason = retry ? hanging('', oneLine(retry.error), columns - 4).slice(0, 3) : [];
    return [
      `${style.cyan(`${spinner} ${oneLine(doing)}`)} ${style.dim(facts)}`,
      ...beneath(reason.map((row) => style.yellow(row))),
    ];
  }
}

export function taskRow({ status, subject }: Task): string {
  if (status === 'completed') return `  ${style.green('✓')} ${style.dim(oneLine(subject))}`;
  return status === 'pending' ? `  □ ${oneLine(subject)}` : style.bold(`  ■ ${oneLine(subject)}`);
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
