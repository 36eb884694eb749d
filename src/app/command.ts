import type { Prompt } from '../agent/inbox.ts';
import { resolveTyped } from '../config/places.ts';
import type { AgentEvent } from '../core/event.ts';
import type { ChoiceQuestion } from '../core/question.ts';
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

/** The arguments that suit what has been typed after a command's name, best first. */
export type Complete = (typed: string, runtime: Runtime) => Completion[] | Promise<Completion[]>;

/** Typed during a turn, a command waits for the turn's end, and so does all that is typed after it. */
export interface Command extends CommandInfo {
  /** It does not wait: it is safe while a turn runs, and makes no prompt. */
  instant?: boolean;
  /** Without arguments it changes nothing, so a prompt typed after it does not wait. */
  readOnly?: boolean;
  /** Only makes a prompt and changes nothing, so the inspector may run it. */
  expands?: boolean;
  /** What UserPromptExpansion hooks are told it is. They do not hear of a built-in one. */
  expansionType?: 'slash_command' | 'mcp_prompt';
  complete?: Complete;
  /** Returns the prompt to send, if it has one. What it throws is shown as an error. */
  run(invocation: Invocation): Promise<Omit<Prompt, 'typed'> | void> | void;
}

/** A path may be typed in quotes. */
export function unquoted(args: string): string {
  return args.replace(/^(["'])(.*)\1$/, '$2');
}

/** The absolute path that a command's argument names. Without one, the current folder. */
export function pathNamed({ runtime: { config }, args }: Invocation): string {
  return resolveTyped(config.cwd, config.home, unquoted(args));
}
