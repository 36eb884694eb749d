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
] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

/** The agent that a hook fires in. */
export interface HookScope {
  log: Log;
  gate: Gate;
  workspace: Workspace;
  emit: Emit;
  subagent?: { id: string; type: string };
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
}

/** A hook that a controlling program answers. It takes and returns the JSON of a command hook. */
export interface HookCallback {
  event: HookEvent;
  matcher?: string;
  timeoutSeconds?: number;
  call(input: JsonObject, signal: AbortSignal): Promise<JsonObject>;
}

export interface Hooks {
  /** The variables that SessionStart hooks have exported for later commands. */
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
