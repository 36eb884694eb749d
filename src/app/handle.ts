import type { Block } from '../core/blocks.ts';
import type { Task } from '../core/chain.ts';
import type { Chain } from '../core/entry.ts';
import type { AgentEvent, Spend } from '../core/event.ts';
import type { Mode } from '../core/permission.ts';
import type { Answer } from '../core/question.ts';
import type { Runtime } from './runtime.ts';

export interface Status {
  sessionId: string;
  /** Absent when the conversation is not stored. */
  logPath: string | undefined;
  busy: boolean;
  model: string;
  effort: string | undefined;
  mode: Mode;
  contextTokens: number;
  contextWindow: number;
  spend: Spend;
  tasks: readonly Task[];
  /** What the user has sent and the model has not yet seen. */
  queued: string[];
  backgroundJobs: number;
}

export interface CommandInfo {
  name: string;
  aliases?: string[];
  description: string;
  argumentHint?: string;
}

/** What a front end holds. */
export interface App {
  /** For facts to show, such as the configuration and the tools. Front ends change nothing through it. */
  readonly runtime: Runtime;
  /**
   * Takes a prompt, a `/command` or, in the REPL, a `!` line. In the REPL a prompt sent during a turn joins
   * that turn; elsewhere it waits for its own. Resolves when it has been dealt with, and never rejects.
   */
  send(input: string | Block[]): Promise<void>;
  interrupt(): void;
  /** Undefined dismisses the question. */
  answer(id: number, answer: Answer | undefined): void;
  /** The first listener also gets the events from before it came. */
  subscribe(listener: (event: AgentEvent) => void): () => void;
  status(): Status;
  history(): Chain;
  commands(): Promise<CommandInfo[]>;
  setMode(mode: Mode): void;
  setModel(name: string): void;
  /** Resolves once no turn runs and no background subagent is left to start one. */
  settled(): Promise<void>;
  close(reason?: string): Promise<void>;
}

/** For /help, and for a `?` in the empty input box. */
export const KEY_HELP = `/ ! @         a command, a shell command, a file
\\ Enter       new line (also Ctrl+J, Alt+Enter)
Esc           interrupt; twice: clear or rewind
Shift+Tab     next permission mode
Ctrl+O        outputs in full
Ctrl+R        search the history
Ctrl+G        write in $EDITOR
Ctrl+C        interrupt or clear; twice: leave`;
