import type { HookEvent } from '../core/hook.ts';

/** How an event's hooks differ from the usual. */
interface Traits {
  /** The input field that a matcher looks at. */
  subject?: string;
  /** A hook can block it, and this is who is told why. The `GUARD_EVENTS` decide about a call instead. */
  blocks?: 'model' | 'user';
  /** The input names the model, its effort and its window. */
  namesModel?: true;
  /** Plain stdout goes to the model. */
  printsContext?: true;
  /** It first waits for what is held, and then passes on what an async hook has said since. */
  delivers?: true;
  /** Nothing waits for its hooks. */
  detached?: true;
  /** Its hooks get CLAUDE_ENV_FILE. */
  exports?: true;
  /** The time limit of a hook that sets none. */
  seconds?: number;
}

export const CLOSING_SECONDS = 1.5;
const CALL = { subject: 'tool_name', namesModel: true } as const;

export const EVENTS: Record<HookEvent, Traits> = {
  SessionStart: { subject: 'source', printsContext: true, exports: true },
  SessionEnd: { subject: 'reason', seconds: CLOSING_SECONDS },
  UserPromptSubmit: { blocks: 'user', printsContext: true, delivers: true, seconds: 30 },
  UserPromptExpansion: { subject: 'command_name', blocks: 'user', printsContext: true },
  PreToolUse: { ...CALL, delivers: true },
  PreSkillShellCommand: { subject: 'tool_name' },
  PermissionRequest: CALL,
  PostToolUse: { ...CALL, blocks: 'model', delivers: true },
  PostToolUseFailure: { ...CALL, blocks: 'model', delivers: true },
  PostToolBatch: { blocks: 'user', namesModel: true },
  Stop: { blocks: 'model', namesModel: true },
  StopFailure: { subject: 'error' },
  SubagentStart: { subject: 'agent_type' },
  SubagentStop: { subject: 'agent_type', blocks: 'model', namesModel: true },
  PreCompact: { subject: 'trigger', blocks: 'user' },
  PostCompact: { subject: 'trigger' },
  TaskCreated: { blocks: 'model' },
  TaskCompleted: { blocks: 'model' },
  Notification: { subject: 'notification_type', detached: true },
  InstructionsLoaded: { subject: 'load_reason', detached: true },
  Interrupt: { subject: 'source', detached: true },
  DirectoryAdded: { subject: 'source', detached: true },
  CwdChanged: { exports: true },
  FileChanged: { exports: true },
  Elicitation: { subject: 'mcp_server_name', blocks: 'user' },
  ElicitationResult: { subject: 'mcp_server_name', blocks: 'user' },
  WorktreeCreate: {},
  WorktreeRemove: {},
  ConfigChange: { subject: 'source', blocks: 'user' },
  PreModelSwitch: { subject: 'to_model', blocks: 'user' },
  PostModelSwitch: { subject: 'to_model', detached: true },
};

/** `event` is any name that a file gives. */
export function isAboutCall(event: string): boolean {
  return EVENTS[event as HookEvent]?.subject === 'tool_name';
}
