import type { Prompt } from '../agent/inbox.ts';
import type { AgentEvent } from '../core/event.ts';
import type { CommandInfo } from './handle.ts';
import type { Runtime } from './runtime.ts';

export interface Invocation {
  runtime: Runtime;
  args: string;
  signal: AbortSignal;
  print(text: string, format?: Extract<AgentEvent, { type: 'output' }>['format']): void;
}

export interface Command extends CommandInfo {
  /** Safe while a turn runs. Any other command waits for the turn's end. */
  instant?: boolean;
  /** Only makes a prompt and changes nothing, so the inspector may run it. */
  expands?: boolean;
  /** Returns the prompt to send, if it has one. What it throws is shown as an error. */
  run(invocation: Invocation): Promise<Omit<Prompt, 'typed'> | void> | void;
}
