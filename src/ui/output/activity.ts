import type { Status } from '../../app/handle.ts';
import type { StreamEvent } from '../../core/blocks.ts';
import type { Task } from '../../core/chain.ts';
import type { Entry } from '../../core/entry.ts';
import type { AgentEvent } from '../../core/event.ts';
import { asRow, outputLines } from '../terminal/cells.ts';
import { style } from '../terminal/style.ts';
import { callTitle } from './tool-call.ts';

export interface Running {
  id: string;
  name: string;
  title: string;
  since: number;
  /** A command's newest output, or a subagent's newest calls. */
  tail: string;
  calls: number;
  subagent?: { id: string; description: string };
  /** A subagent's log, and the titles of its calls that have not ended. */
  entries: Entry[];
  openCalls: Map<string, string>;
  /** A subagent that works on after its call has ended. */
  detached?: boolean;
}

const TAIL_LENGTH = 16_000;

/** What is going on right now: running calls, subagents, hooks and retries. */
export class Activity {
  readonly running = new Map<string, Running>();
  readonly #hooks = new Map<string, string>();
  #since: number | undefined;
  doing: string | undefined;
  /** In characters. */
  streamed = 0;
  retry: { at: number; attempt: number; maxAttempts: number; error: string } | undefined;

  get since(): number {
    return (this.#since ??= Date.now());
  }

  /** The event whose hook is being waited for. */
  get hook(): string | undefined {
    return this.#hooks.values().next().value;
  }

  handle(event: AgentEvent): void {
    if (event.parentCallId) return this.#fromSubagent(event, event.parentCallId);
    switch (event.type) {
      case 'turn-start':
        this.#since = Date.now();
        this.streamed = 0;
        return;
      case 'request':
      case 'compact-start':
      case 'compact-end':
        this.doing = event.type === 'compact-start' ? 'Compacting' : undefined;
        this.retry = undefined;
        return;
      case 'notice':
        if (this.doing === 'Compacting') this.doing = undefined;
        return;
      case 'stream':
        return this.#stream(event.event);
      case 'retry':
        this.retry = { ...event, at: Date.now() + event.delayMs };
        return;
      default:
        return this.#followWork(event);
    }
  }

  #followWork(event: AgentEvent): void {
    switch (event.type) {
      case 'tool-start':
        return void this.#call(event.callId, event.name, event.title);
      case 'tool-progress':
        this.#call(event.callId, 'Running', '').tail = event.text;
        return;
      case 'tool-end': {
        const call = this.running.get(event.callId);
        if (call?.subagent && !event.result.is_error) call.detached = true;
        else this.running.delete(event.callId);
        return;
      }
      case 'subagent-start':
        return void Object.assign(this.#call(event.callId, 'Agent', event.description), {
          subagent: event,
          detached: event.background,
        });
      case 'subagent-end':
        return void this.running.delete(event.callId);
      case 'hook-start':
        if (event.isAwaited) this.#hooks.set(event.id, event.event);
        return;
      case 'hook-end':
        return void this.#hooks.delete(event.id);
    }
  }

  /** Forgets the turn, once it is over. */
  rest({ jobs }: Status): void {
    for (const { id, subagent } of this.running.values())
      if (!jobs.some((job) => job.id === subagent?.id)) this.running.delete(id);
    this.#since = this.doing = this.retry = undefined;
    this.streamed = 0;
  }

  /** The title and the newest output of each running call. */
  outputs(): string[][] {
    return [...this.running.values()].map(({ title, tail }) => [`${style.dim('●')} ${title}`, ...outputLines(tail)]);
  }

  /** The running call with this id, which is added if it is new. */
  #call(id: string, name: string, title: string): Running {
    const running = this.running.get(id) ?? {
      id,
      name,
      title: callTitle({ name, title }),
      since: Date.now(),
      tail: '',
      calls: 0,
      entries: [],
      openCalls: new Map(),
    };
    this.running.set(id, running);
    return running;
  }

  #fromSubagent(event: AgentEvent, parentCallId: string): void {
    const parent = this.running.get(parentCallId);
    if (event.type === 'entry') parent?.entries.push(event.entry);
    if (event.type === 'tool-end') parent?.openCalls.delete(event.callId);
    if (!parent || event.type !== 'tool-start') return;
    parent.openCalls.set(event.callId, callTitle(event));
    parent.calls++;
    parent.tail = `${parent.tail}\n${callTitle(event)}`.trimStart().slice(-TAIL_LENGTH);
  }

  #stream(event: StreamEvent): void {
    if (event.type === 'content_block_start') {
      const block = event.content_block;
      this.doing =
        block.type === 'tool_use' ? `Preparing ${block.name}` : block.type === 'text' ? 'Writing' : 'Thinking';
    }
    if (event.type === 'message_stop') this.doing = undefined;
    if (event.type !== 'content_block_delta') return;
    const { text, thinking, partial_json } = event.delta as { text?: string; thinking?: string; partial_json?: string };
    this.streamed += (text ?? thinking ?? partial_json ?? '').length;
  }
}

export function taskRow({ status, subject }: Task): string {
  if (status === 'completed') return `  ${style.green('✓')} ${style.dim(asRow(subject))}`;
  return status === 'pending' ? `  □ ${asRow(subject)}` : style.bold(`  ■ ${asRow(subject)}`);
}
