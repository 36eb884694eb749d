import type { Prompt } from '../agent/inbox.ts';
import type { AgentEvent } from '../core/event.ts';
import { type ChoiceQuestion } from '../core/question.ts';
import type { CommandInfo, Completion } from './handle.ts';
import type { Runtime } from './runtime.ts';

export interface Invocation {
  runtime: Runtime;
  args: string;
  signal: AbortSignal;
  inRepl: boolean;
  /** Resolves to no values when it is dismissed, or there is nobody to ask. */
  choose(question: Omit<ChoiceQuestion, 'kind'>): Promise<string[]>;
  print(text: string, format?: Extract<AgentEvent, { type: 'output' }>['format']): void;
}

export interface Command extends CommandInfo {
  /** Safe while a turn runs, and makes no prompt. Any other command waits for the turn's end. */
  instant?: boolean;
  /** Only makes a prompt and changes nothing, so the inspector may run it. */
  expands?: boolean;
  /** The arguments that suit what has been typed after its name, best first. */
  complete?(typed: string, runtime: Runtime): Completion[] | Promise<Completion[]>;
  /** Returns the prompt to send, if it has one. What it throws is shown as an error. */
  run(invocation: Invocation): Promise<Omit<Prompt, 'typed'> | void> | void;
}

/** `usage` is the name, any aliases after a `|`, and what it takes, as in `resume|continue [id or name]`. */
export function command(usage: string, description: string, run: Command['run']): Command {
  const [names = '', argumentHint] = usage.split(/ (.*)/);
  const [name = '', ...aliases] = names.split('|');
  return { name, aliases, description, argumentHint, run };
}

export function instant(...parts: Parameters<typeof command>): Command {
  return { ...command(...parts), instant: true };
}

/** A path may be typed in quotes. */
export function unquoted(args: string): string {
  return args.replace(/^(["'])(.*)\1$/, '$2');
}
