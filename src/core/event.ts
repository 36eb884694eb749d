import type { JobInfo } from './background.ts';
import type { JsonObject, StreamEvent, ToolResult, Usage } from './blocks.ts';
import type { Entry } from './entry.ts';
import type { Question } from './question.ts';
import type { ToolView } from './tool.ts';

export interface Denial {
  callId: string;
  tool: string;
  title: string;
  input: JsonObject;
  reason: string;
  /** The command-line flag that would have allowed it. */
  flag?: string;
}

export interface TurnResult {
  outcome: 'completed' | 'interrupted' | 'failed' | 'max-turns' | 'max-budget' | 'hook-stopped';
  /** The final answer; a reply that was cut and continued is joined. */
  text: string;
  /** For any outcome but `completed`: the cause and the remedy. */
  error?: string;
  /** It is `completed` only because a Stop hook has been overruled. */
  overruled?: true;
  apiStatus?: number;
  stopReason?: string;
  steps: number;
  apiMs: number;
}

export type Ending = Pick<TurnResult, 'outcome' | 'error' | 'overruled'>;

export interface Spend extends Usage {
  /** Undefined when a price is unknown. */
  dollars: number | undefined;
}

type Happening =
  /** A line that the user sent is now dealt with. One that joins a running turn shows as its entry instead. */
  | { type: 'input'; text: string }
  /** That line has been dealt with, and led to no turn. */
  | { type: 'input-end'; outcome: 'completed' | 'refused' | 'interrupted'; error?: string }
  | { type: 'turn-start' }
  | { type: 'turn-end'; result: TurnResult }
  /** A request leaves. Whatever streamed since the last reply was logged is void. */
  | { type: 'request'; model: string }
  | { type: 'stream'; event: StreamEvent }
  | { type: 'entry'; entry: Entry }
  | { type: 'tool-start'; callId: string; name: string; title: string }
  | { type: 'tool-progress'; callId: string; text: string }
  | { type: 'tool-end'; callId: string; view: ToolView; result: ToolResult; data?: unknown }
  | { type: 'subagent-start'; id: string; callId: string; agentType: string; description: string; background: boolean }
  | {
      type: 'subagent-end';
      id: string;
      callId: string;
      outcome: TurnResult['outcome'];
      report: string;
      logPath?: string;
    }
  | { type: 'job-end'; job: JobInfo; failure?: string }
  /** A hook has left word in the inbox that is worth a turn. */
  | { type: 'hook-wake' }
  /** It still objects, and has had all its turns. */
  | { type: 'hook-overruled' }
  | { type: 'denied'; denial: Denial }
  | { type: 'retry'; attempt: number; maxAttempts: number; delayMs: number; status?: number; error: string }
  | { type: 'compact-start' }
  | { type: 'compact-end'; trigger: 'manual' | 'auto'; tokensBefore: number; tokensAfter: number; summary: string }
  | { type: 'hook-start'; id: string; name: string; event: string; isAwaited: boolean }
  | { type: 'hook-end'; id: string; name: string; event: string; stdout: string; stderr: string; exitCode?: number }
  | { type: 'notice'; level: 'info' | 'warning' | 'error'; text: string }
  /** What a slash command prints. Plain text is wrapped to the window; `verbatim` is not. A `diff` is a unified one. */
  | { type: 'output'; text: string; format?: 'markdown' | 'diff' | 'verbatim' }
  /** Markdown for a panel that the user closes. A later event with the same id replaces the text. */
  | { type: 'aside'; id: string; title: string; text: string }
  | { type: 'question'; id: number; question: Question }
  | { type: 'question-closed'; id: number }
  /** Text for the input box: a rewound prompt, or queued words after an interrupt. */
  | { type: 'draft'; text: string }
  /** The conversation was replaced or rewound. */
  | { type: 'conversation'; cause: 'clear' | 'resume' | 'rewind' }
  /** Something in the handle's `status()` changed. */
  | { type: 'status' }
  | { type: 'copy'; text: string }
  | { type: 'exit' };

/** Plain JSON, from the loop to any front end. A subagent's events name the call that started it. */
export type AgentEvent = Happening & { parentCallId?: string };

export type Emit = (event: AgentEvent) => void;
