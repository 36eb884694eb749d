import type { Reply, TextBlock, ToolDefinition, Traced } from './blocks.ts';
import type { LayoutName } from './section.ts';
import type { ToolView } from './tool.ts';

/** What the model has been told: section, then item id, then its text, or null once it is gone. */
export type Seen = Record<string, Record<string, string | null>>;

/** Files whose content the model knows: absolute path, then the `stampOf` the file had then. */
export type FileStamps = Record<string, string>;

/** The first look at the sources, already placed as the request holds it. */
export interface Baseline {
  type: 'baseline';
  /** `start` and `compact` begin a new history; `change` keeps the messages and drops their thinking. */
  reason: 'start' | 'compact' | 'change';
  layout: LayoutName;
  /** What the user chose for the prefix. A different choice needs a new baseline. */
  choices: Record<string, string>;
  tools: Traced<ToolDefinition>[];
  system: Traced<TextBlock>[];
  /** Leads the first user message. */
  opening: Traced<TextBlock>[];
  /** The system message that follows the first user message. */
  systemMessage: Traced<TextBlock>[];
  seen: Seen;
}

export interface UserContent {
  type: 'user';
  /**
   * `prompt` starts a turn and `steer` is typed during one. `result` answers one tool call. `change` reports
   * a changed source, and `reminder` is anything else. A `summary` stands for the history before it, but only
   * once the `compact` baseline that follows it is logged.
   */
  kind: 'prompt' | 'steer' | 'result' | 'change' | 'summary' | 'reminder';
  parts: Traced[];
  /** The words as the user typed them. */
  typed?: string;
  view?: ToolView;
  seen?: Seen;
  files?: FileStamps;
}

export interface AssistantContent extends Reply {
  type: 'assistant';
}

/** Leaves earlier blocks that the API rejected out of later requests. They stay in the log. */
export interface SetAside {
  type: 'set-aside';
  what: 'thinking' | 'media';
  /** Positions in the rejected request, as message, block and inner block. Absent: every such block. */
  at?: number[][];
  /** Stands in for removed media. */
  note?: string;
}

/** Takes old tool results out of what the model reads. They stay in the log. */
export interface Prune {
  type: 'prune';
  /** The `server` is sent the results and told to clear them, which keeps thinking valid. */
  by: 'client' | 'server';
  /** For each call's id, the line that stands for its result. */
  notes: Record<string, string>;
  /** What it saves, by estimate. */
  tokens: number;
}

/** Kept with the conversation and never sent: the task list, the chosen model, a rewind. The last value holds. */
export interface State {
  type: 'state';
  key: string;
  value: unknown;
}

export type EntryContent = Baseline | UserContent | AssistantContent | SetAside | Prune | State;

/** One immutable line of a conversation's log. */
export type Entry = EntryContent & { uuid: string; parent: string | null; time: string };

/** The entries from the first to the newest on the current branch. It only grows; a rewind makes a new one. */
export type Chain = readonly Entry[];

export interface Log {
  readonly id: string;
  /** Absent when the conversation is not stored. */
  readonly path: string | undefined;
  readonly chain: Chain;
  /** From the first prompt on, the entry is on disk when this returns. */
  append(content: EntryContent): Entry;
  close(): void;
}
