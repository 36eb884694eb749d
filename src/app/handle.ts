import type { Keybinding } from '../config/keybindings.ts';
import type { Places } from '../config/places.ts';
import type { Settings } from '../config/settings.ts';
import type { JobInfo } from '../core/background.ts';
import type { Block, Trace } from '../core/blocks.ts';
import type { Task } from '../core/chain.ts';
import type { Chain } from '../core/entry.ts';
import type { AgentEvent, Spend } from '../core/event.ts';
import type { ModelInfo } from '../core/models.ts';
import type { Mode } from '../core/permission.ts';
import type { Answer } from '../core/question.ts';
import type { McpStatus } from '../mcp/hub.ts';
import type { Inspection } from '../prompt/report.ts';
import type { CompletePath } from './input/complete-path.ts';

export interface Status {
  sessionId: string;
  /** Absent when the conversation is not stored. */
  logPath: string | undefined;
  busy: boolean;
  model: string;
  effort: string | undefined;
  mode: Mode;
  /** The modes that Shift+Tab cycles through. */
  modes: readonly Mode[];
  shellCwd: string;
  contextTokens: number;
  contextWindow: number;
  spend: Spend;
  tasks: readonly Task[];
  /** What the user has sent and the model has not yet seen. */
  queued: string[];
  jobs: JobInfo[];
}

/** Where the run is and how it is set up. It follows the settings. */
export interface Facts extends Pick<Places, 'cwd' | 'projectRoot' | 'home' | 'stateDir'> {
  stores: boolean;
  /** Absent for Anthropic's own endpoint. */
  endpointHost: string | undefined;
  /** The flags that chose the endpoint and the worktree, which a resume must repeat. */
  resumeFlags: string[];
  credentialSource: string | undefined;
  /** How to get a key, where one is needed and there is none. */
  keyAdvice: string | undefined;
  /** For a program that a front end starts, such as an editor. */
  env: Record<string, string>;
  /** Where the `statusLine` command starts. */
  statusLineCwd: string;
  display: Pick<Settings, 'statusLine' | 'preferredNotifChannel' | 'editorMode' | 'prefersReducedMotion'>;
}

export interface Loaded {
  tools: string[];
  skills: string[];
  agentTypes: { name: string; description: string }[];
  outputStyle: string;
  outputStyles: string[];
  plugins: { name: string; path: string }[];
  mcpServers: McpStatus[];
  settingsFiles: { origin: string; hasHooks: boolean }[];
}

/** Blocks are checked when their turn comes. */
export type Content = string | Block[];

export interface CommandInfo {
  name: string;
  /** A built-in command's own name, which a file may have taken. */
  builtIn?: string;
  aliases?: string[];
  description: string;
  argumentHint?: string;
}

export const BUILT_IN = 'builtin:';

/** The command that `/wanted` starts. A name beats an alias. */
export function commandNamed<Known extends CommandInfo>(commands: Known[], wanted: string): Known | undefined {
  const found =
    commands.find(({ name }) => name === wanted) ?? commands.find(({ aliases }) => aliases?.includes(wanted));
  return found ?? (wanted.startsWith(BUILT_IN) ? commandNamed(commands, wanted.slice(BUILT_IN.length)) : undefined);
}

export interface Completion {
  /** Replaces all that was typed after the command's name. */
  value: string;
  description?: string;
}

/** All that a front end holds. Only plain data goes in and out. */
export interface App {
  /**
   * Takes a prompt, a `/command` or, in the REPL, a `!` line. In the REPL a prompt sent during a turn joins
   * that turn; elsewhere it waits for its own. Resolves when it has been dealt with, and never rejects.
   */
  send(content: Content): Promise<void>;
  interrupt(queuedToo?: boolean): void;
  /** Takes what is queued out of the queue, and gives it back in a `draft` event. */
  takeBack(): void;
  /** Interrupts the turn, so that what is queued starts its own. */
  sendQueuedNow(): void;
  /** Undefined dismisses the question. */
  answer(id: number, answer: Answer | undefined): void;
  /** The first listener also gets the events from before it came. */
  subscribe(listener: (event: AgentEvent) => void): () => void;
  status(): Status;
  facts(): Facts;
  loaded(): Loaded;
  /** The user's own, weakest first. */
  keybindings(): Keybinding[];
  /** Each skill, agent type (as section `agents`), memory and instruction file that the model is given. */
  sources(): Promise<Trace[]>;
  /** This run's spending on each model that has answered. */
  spending(): { model: ModelInfo; spend: Spend }[];
  history(): Chain;
  /** Writes the conversation out for a script to parse. Empty when it is not stored. */
  transcriptPath(): string;
  commands(): CommandInfo[];
  /** The request that `content` would lead to. It calls no model. */
  inspect(content?: Content): Promise<Inspection>;
  completePath: CompletePath;
  /** What may follow `/name `, given what has been typed there. */
  completeArgument(name: string, typed: string): Promise<Completion[]>;
  stopJob(id: string): Promise<void>;
  /** The end of a running job's output, which may hold control characters. Empty for a subagent. */
  jobOutput(id: string): string;
  /** The file with all of it. */
  jobLog(id: string): string | undefined;
  /** Lets the turn go on while its running command does. False when no command is being waited for. */
  sendToBackground(): boolean;
  /** Loads what the first request needs, which then leaves sooner. It sends nothing. */
  warmUp(): void;
  /** Tells the Notification hooks that the user has been away for a while. */
  reportIdle(): void;
  setMode(mode: Mode): void;
  /** Rejects when a hook or the settings rule it out. */
  setModel(name: string): Promise<void>;
  setEffort(level: string): void;
  /** What to offer for those two. No effort is offered for a model that takes none. */
  choices(): { models: string[]; efforts: readonly string[] };
  /** Resolves once no turn runs and no background work is left to start one. */
  settled(): Promise<void>;
  close(reason?: string): Promise<void>;
}

/** For /help, and for a `?` in the empty input box. */
export const KEY_HELP = `/ ! @         a command, a shell command, a file
\\ Enter       new line (also Ctrl+J, Alt+Enter)
Esc           interrupt; twice: clear or rewind
Shift+Tab     next permission mode
Ctrl+O        the transcript in full
Ctrl+B        move a command or subagent to the background
↑ ↓           history; the queue; background work
Ctrl+S        put the draft aside
Ctrl+V        paste an image
Ctrl+T        show or hide the tasks
Alt+P         change the model
Ctrl+R        search the history
Ctrl+G        write in $EDITOR
Ctrl+C        interrupt or clear; twice: leave`;
