import type { JsonObject, Piece } from './blocks.ts';
import type { Log } from './entry.ts';
import type { Emit } from './event.ts';
import type { Decision, Gate } from './permission.ts';
import type { Effect, Workspace } from './tool.ts';

export const HOOK_EVENTS = [
  'SessionStart',
  'SessionEnd',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'PostToolUseFailure',
  'Stop',
  'SubagentStart',
  'SubagentStop',
  'PreCompact',
  'Notification',
  'InstructionsLoaded',
  'UserPromptExpansion',
  'PreSkillShellCommand',
  'PostToolBatch',
  'CwdChanged',
  'FileChanged',
  'TaskCreated',
  'TaskCompleted',
  'PostCompact',
  'StopFailure',
  'Interrupt',
  'Elicitation',
  'ElicitationResult',
  'WorktreeCreate',
  'WorktreeRemove',
  'DirectoryAdded',
  'ConfigChange',
  'PreModelSwitch',
  'PostModelSwitch',
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** Their hooks decide about a call, so one that cannot run leaves the call to a person. */
export const GUARD_EVENTS: readonly string[] = ['PreToolUse', 'PreSkillShellCommand', 'PermissionRequest'];

/** The hooks of one skill or agent type. */
export interface FrontmatterHooks {
  origin: string;
  events: Record<string, { matcher?: string; hooks: (JsonObject & { type: string })[] }[]>;
  variables?: Record<string, string>;
  untrusted: boolean;
}

/** A question for a model, from a `prompt` or `agent` hook or a goal. */
export interface Check {
  prompt: string;
  model?: string;
  /** It decides whether the turn ends, so it is given the conversation. */
  atStop: boolean;
  withTools?: boolean;
}

export interface Verdict {
  ok: boolean;
  reason: string;
  impossible?: boolean;
}

/** The agent that a hook fires in. */
export interface HookScope {
  log: Log;
  gate: Gate;
  workspace: Workspace;
  emit: Emit;
  /** A `checker` works for an `agent` hook. */
  subagent?: { id: string; type: string; mainLog: Log; checker: boolean };
  readonly tuning: { model: { id: string; contextWindow: number; usualEffort?: string }; effort: string | undefined };
  readonly frontmatter: readonly FrontmatterHooks[];
  tools(): readonly { name: string; server?: string }[];
  judge(check: Check, signal: AbortSignal): Promise<Verdict>;
}

/** What all the hooks of one event said together. */
export interface HookOutcome {
  /** For the model, as reminders. */
  context: Piece[];
  /** Exit 2 or `decision: "block"`: the prompt is discarded, the turn goes on, the compaction is refused. */
  block?: Piece;
  /** `continue: false`, with its reason: the turn ends. */
  stop?: string;
  /** From PreToolUse and PermissionRequest, a block included. */
  decision?: Decision;
  updatedInput?: JsonObject;
  /** From PermissionRequest: rules, a mode or folders to add. */
  updatedPermissions?: unknown[];
  updatedOutput?: string;
  /** `hookSpecificOutput`, for the events that have answers of their own. */
  specific?: JsonObject;
}

/** Why what was about to happen must not. */
export function objectionOf({ stop, block }: HookOutcome): string | undefined {
  return stop ?? block?.text;
}

/** All that the hooks have for the model, where their objection is meant for it too. */
export function feedbackOf({ context, block }: HookOutcome): Piece[] {
  return block ? [...context, block] : context;
}

/** A hook that a controlling program answers. It takes and returns the JSON of a command hook. */
export interface HookCallback {
  event: HookEvent;
  matcher?: string;
  timeoutSeconds?: number;
  call(input: JsonObject, signal: AbortSignal): Promise<JsonObject>;
}

export interface Hooks {
  /** The variables that hooks have exported for later commands. */
  readonly exported: Readonly<Record<string, string>>;
  /** `fields` are the event's own stdin fields, such as `tool_name`; `effects` are its tool call's. Never rejects. */
  run(
    event: HookEvent,
    fields: JsonObject,
    scope: HookScope,
    signal?: AbortSignal,
    effects?: Effect[],
  ): Promise<HookOutcome>;
}

/** The conversation's log, also for a subagent of any depth. */
export function mainLogOf({ subagent, log }: Pick<HookScope, 'subagent' | 'log'>): Log {
  return subagent?.mainLog ?? log;
}
