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
}

export interface PermissionAnswer {
  behavior: 'allow' | 'deny';
  always?: boolean;
  /** The user's reason for a no, which the model is given. */
  message?: string;
  /** Ends the turn. */
  interrupt?: boolean;
  updatedInput?: JsonObject;
  /** A program's form of `always`: rules, a mode or folders to add. */
  updatedPermissions?: unknown[];
}

export interface ChoiceQuestion {
  kind: 'choice';
  title: string;
  /** Markdown shown above the options: a plan, a preview, what is to be trusted. */
  body?: string;
  options: { value: string; label: string; description?: string }[];
  multiple?: boolean;
  searchable?: boolean;
  /** The user may type an answer of their own. */
  freeText?: boolean;
  /** The tool call that asks, for a program that answers in the user's place. */
  call?: { id: string; tool: string; input: JsonObject };
}

/** Opens a file in the user's editor. */
export interface EditQuestion {
  kind: 'edit';
  path: string;
}

export type Question = PermissionQuestion | ChoiceQuestion | EditQuestion;

export interface Answers {
  permission: PermissionAnswer;
  /** The chosen values, or the typed text. */
  choice: string[];
  edit: true;
}

export type Answer = Answers[Question['kind']];

/** Resolves to undefined when the question is dismissed or `signal` aborts. */
export type Ask = <Asked extends Question>(
  question: Asked,
  signal?: AbortSignal,
) => Promise<Answers[Asked['kind']] | undefined>;
