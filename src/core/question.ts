import type { JsonObject } from './blocks.ts';
import type { Grant } from './permission.ts';
import type { Preview } from './tool.ts';

export interface PermissionQuestion {
  kind: 'permission';
  callId: string;
  tool: string;
  title: string;
  input: JsonObject;
  reason: string;
  preview?: Preview;
  grant?: Grant;
  /** The type of the subagent that asks. */
  subagent?: string;
}

export interface PermissionAnswer {
  behavior: 'allow' | 'deny';
  always?: boolean;
  /** The user's reason for a no, which the model is given. */
  message?: string;
  /** The user's words with a yes, which the model reads after the call's result. */
  note?: string;
  /** Ends the turn. */
  interrupt?: boolean;
  updatedInput?: JsonObject;
  /** A program's form of `always`: rules, a mode or folders to add. */
  updatedPermissions?: unknown[];
}

export interface ChoiceOption {
  value: string;
  label: string;
  description?: string;
  /** Markdown, shown while the option is selected. */
  preview?: string;
  /** Searched along with the label and the description, but not shown. */
  searchText?: string;
}

export interface ChoiceQuestion {
  kind: 'choice';
  title: string;
  /** Markdown shown above the options: a plan, a preview, what is to be trusted. */
  body?: string;
  /** A unified diff, drawn under the body like an edit. */
  patch?: string;
  options: ChoiceOption[];
  /** The value in use. The list opens on it, and ticks it. */
  current?: string;
  /** The value that the list opens on, with no tick: for a question that is asked again after a change. */
  selected?: string;
  /** Keys that answer too, such as `{ key: 'ctrl+r', label: 'renames' }`, with `[the selected value, key]`. */
  keys?: { key: string; label: string }[];
  /** A second value, which Left and Right change. It follows the chosen value in the answer. */
  scale?: { label: string; values: string[]; current: string };
  /** The call's next questions. A front end may show them all at once, and answer each when it is asked. */
  following?: ChoiceQuestion[];
  /** A word or two that name it among those. */
  topic?: string;
  multiple?: boolean;
  searchable?: boolean;
  /** The user may type an answer of their own. With no options, that is all there is to do. */
  freeText?: boolean;
  /** The tool call that asks, for a program that answers in the user's place. */
  call?: { id: string; tool: string; input: JsonObject };
}

/** Opens a file in the user's editor. */
export interface EditQuestion {
  kind: 'edit';
  path: string;
}

/** A `!` line needs the terminal, or has done with it. It is answered once the terminal has changed hands. */
export interface TerminalQuestion {
  kind: 'terminal';
  isWanted: boolean;
}

export type Question = PermissionQuestion | ChoiceQuestion | EditQuestion | TerminalQuestion;

export interface Answers {
  permission: PermissionAnswer;
  /** The chosen values, or the typed text. */
  choice: string[];
  edit: true;
  terminal: true;
}

export type Answer = Answers[Question['kind']];

/** Resolves to undefined when the question is dismissed or `signal` aborts. */
export type Ask = <Asked extends Question>(
  question: Asked,
  signal?: AbortSignal,
) => Promise<Answers[Asked['kind']] | undefined>;
