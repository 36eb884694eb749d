import type { JsonObject } from './blocks.ts';
import type { Confinement, Found, Search } from './sandbox.ts';
import type { Effect, Workspace } from './tool.ts';

export const MODES = ['default', 'acceptEdits', 'auto', 'plan', 'dontAsk', 'bypassPermissions'] as const;
export type Mode = (typeof MODES)[number];

/** What "always allow" would save. The user sees its label first. */
export interface Grant {
  label: string;
  rules?: string[];
  mode?: Mode;
  directory?: string;
}

/** What the gate has learnt of a command's files. */
export interface CommandFiles {
  /** Secret files that a rule lets it print, or that the question was about. */
  shown: string[];
  /** Guarded files that git may replace with what it has yet to fetch. */
  held: string[];
  /** All that it can write, where every program in it is known. */
  targets?: string[];
}

export interface Decision {
  behavior: 'allow' | 'ask' | 'deny';
  /** The rule, mode or hook behind it. */
  reason: string;
  /** Known to change nothing, so no checkpoint is needed. */
  readOnly?: boolean;
  /** It was judged as a command in the sandbox, and must run nowhere else. */
  confined?: boolean;
  /** Given for a command. */
  files?: CommandFiles;
  grant?: Grant;
  /** The command-line flag that would spare the question, where one would. */
  flag?: string;
}

export interface RuleEntry {
  behavior: Decision['behavior'];
  text: string;
  /** The file, flag or skill. */
  origin: string;
}

export interface GatedCall {
  tool: string;
  /** As in `Tool`. */
  server?: string;
  input: JsonObject;
  effects: Effect[];
  /** What a PreToolUse hook said. Its allow spares a prompt, but beats no deny or ask rule. */
  hook?: Decision;
}

/** What a gate needs of the conversation whose calls it judges. */
export interface GatedConversation {
  workspace(): Pick<Workspace, 'env' | 'outputDir' | 'earlierOutputDirs'>;
  /** Has rewind save what it can at or under the paths, and resolves to what it still could not restore. */
  protect?(paths: string[], by?: 'tool'): Promise<{ path: string }[]>;
}

/** The one judge of what may be read, written, run and reached. */
export interface Gate {
  readonly mode: Mode;
  /** The modes that Shift+Tab cycles through. */
  readonly cycle: readonly Mode[];
  /** Every rule in force. */
  readonly rules: readonly RuleEntry[];
  /** The project and the added folders. */
  readonly directories: readonly string[];
  /** Whether the mode or the settings want commands in the sandbox. */
  readonly confines: boolean;
  /** Throws for a mode that this run may not use. */
  setMode(mode: Mode): void;
  decide(call: GatedCall): Promise<Decision>;
  /** The same policy, for programs. `paths` are those in the working folders, and `gaps` what a rewind cannot restore. */
  confinement(paths: readonly string[], gaps: readonly string[], found?: Partial<Found>): Confinement;
  search(): Search;
  /** False where questions are turned into denials. */
  readonly mayAsk: boolean;
  /** For a connection that a confined command opens. */
  judgeHost(host: string, port: number): Decision;
  /**
   * False when a deny or ask rule covers the file, or it usually holds secrets. For search results and imports,
   * where nobody is asked. `real` spares looking up where its links lead.
   */
  canRead(path: string, real?: string): boolean;
  /** The same for a file's name alone, which is no secret. */
  canList(path: string, real?: string): boolean;
  /** True for a `.env` file that is read without its values, in place of a question. */
  masks(path: string): boolean;
  /** True when a deny rule names the whole tool. */
  hides(tool: string, server?: string): boolean;
  /** Whether a rule may cover the call, for a hook's `if`. */
  matches(rule: string, call: GatedCall): Promise<boolean>;
  /** For this run only. */
  addRules(behavior: RuleEntry['behavior'], rules: string[]): void;
  /** Saves rules to the project's personal settings, and resolves to that file. They hold at once. */
  saveRules(behavior: RuleEntry['behavior'], rules: string[]): Promise<string>;
  /** Takes a rule out of its file too. */
  removeRule(rule: RuleEntry): Promise<void>;
  remember(grant: Omit<Grant, 'label'>): Promise<void>;
  /** A skill's `allowed-tools` and `disallowed-tools`, until `endTurn`. */
  addTurnRules(rules: { allow?: string[]; deny?: string[] }, origin: string): void;
  endTurn(): void;
  /** A subagent's gate, which never allows more than this one. `cwd` is its worktree. It stays with `conversation` when the user leaves that. */
  narrow(limits: { mode?: Mode; deny?: string[]; cwd?: string; conversation?: GatedConversation }): Gate;
}
