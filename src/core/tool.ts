import type { Background } from './background.ts';
import type { JsonObject, MediaBlock, Piece, Reply, TextBlock, ToolDefinition, Trace } from './blocks.ts';
import type { FileStamps, Log, Seen } from './entry.ts';
import type { Gate } from './permission.ts';
import type { Ask } from './question.ts';
import type { Confine, Confined, Launch } from './sandbox.ts';
import { isNear } from './text.ts';

/** What a call would do. Permissions, plan mode, checkpoints and parallelism look at nothing else. */
export type Effect =
  /** With `masked`, only the names in a `.env` file are shown. */
  | { kind: 'read'; path: string; masked?: boolean }
  | { kind: 'write'; path: string }
  | { kind: 'run'; command: string; cwd: string; unconfined?: boolean }
  | { kind: 'fetch'; host: string }
  /** Code that cannot be seen into: an MCP server, the caller's own tool, a web search. */
  | { kind: 'external'; readOnly: boolean }
  /** Starts a named skill or subagent, whose own calls are judged one by one. */
  | { kind: 'invoke'; name: string }
  /** Waits for the user. */
  | { kind: 'converse' };

export interface DiffHunk {
  oldStart: number;
  newStart: number;
  /** Each starts with a space, `-` or `+`. */
  lines: string[];
}

export type Preview =
  | { kind: 'diff'; path: string; hunks: DiffHunk[] }
  | { kind: 'command'; command: string; description?: string }
  | { kind: 'text'; text: string };

/** How a front end shows a finished call. It is logged, so a resumed conversation looks the same. */
export interface ToolView {
  name: string;
  title: string;
  /** One line that stands for the output, such as "42 lines". */
  summary?: string;
  hunks?: DiffHunk[];
}

export interface ToolOutput extends Pick<ToolView, 'summary' | 'hunks'> {
  content: string | (TextBlock | MediaBlock)[];
  isError?: boolean;
  files?: FileStamps;
  /** What the result tells the model of a section, which then needs no reminder. */
  seen?: Seen;
  /** The structured result, for hooks and stream-json. */
  data?: unknown;
  /** Overrides the result's origin. The section `skill` is carried over a compaction. */
  trace?: Trace;
  /** Ends the turn once this round's calls have their results. */
  endsTurn?: boolean;
}

/** Hides the values of secret files from one call's result. */
export interface Mask {
  text(this: void, text: string): string;
  /** Takes a command's output piece by piece, and then nothing for what it has held back. */
  stream(chunk?: Buffer): Buffer;
  secretsIn(text: string): string[];
  /** Whether it has hidden anything. */
  isUsed(): boolean;
}

/** What a command's output and end pass through. */
export interface Safeguards {
  mask?: Mask;
  /** For a command outside the sandbox. */
  finish?: Confined['finish'];
}

export interface PlannedCall {
  /** The file, pattern or command. */
  title: string;
  effects: Effect[];
  /** For the permission dialog. It may throw, which spares the user a question about a call that would fail. */
  preview?(): Preview | Promise<Preview>;
  /** Lets `run`'s process start, idle, during the checkpoint. Returns the way to end one that `run` has not used. */
  warmUp?(): () => void;
  /** A command must be started through `confine`, where that is given. */
  run(confine?: Confine, safeguards?: Safeguards): ToolOutput | Promise<ToolOutput>;
}

export interface Workspace {
  /** Where the agent started. */
  readonly cwd: string;
  /** The repository's root, or else `cwd`. */
  readonly projectRoot: string;
  /** Where the next shell command starts. It is kept in the log. */
  readonly shellCwd: string;
  moveShell(folder: string): void;
  /** For child processes: free of the agent's credential and of a host agent's variables. */
  readonly env: Record<string, string>;
  /** For long and background output. Made on first use; the model may read it freely. */
  readonly outputDir: string;
  /** Those of the conversations that this is a copy of, which its history points to. */
  readonly earlierOutputDirs?: readonly string[];
  /** Where the file is that commands see at a path. It differs for the sandbox's /tmp. */
  locate?(this: void, path: string): string;
  /** Has `run` start a hook's program: in the sandbox, if it would be a way round it. */
  runHook<Result>(launch: Launch, run: (launch: Launch) => Promise<Result>): Promise<Result>;
}

export interface TextChange {
  path: string;
  /** Empty for a new file. */
  before: string;
  after: string;
}

export interface LanguageServers {
  /** The errors that a saved change has brought in, as text. What a server is too slow for comes as a reminder. */
  check(change: TextChange, context: ToolContext): Promise<string | undefined>;
  /** Sends one request to the server for that file, which first learns of all changes on disk. */
  request<Result>(path: string, method: string, params: JsonObject): Promise<Result | null>;
}

export interface ToolContext {
  callId: string;
  signal: AbortSignal;
  workspace: Workspace;
  log: Log;
  gate: Gate;
  background: Background;
  languageServers: LanguageServers;
  /** The model's, in tokens. Pages and listings are sized by it. */
  contextWindow: number;
  /** Absent when there is nobody to ask. */
  ask: Ask | undefined;
  tools(): readonly Tool[];
  /** The values that the model is not shown in this text of the file at `path`. */
  secretsIn(text: string, path: string): string[];
  /** Shows the user the tail of a running call's output. */
  progress(text: string): void;
  /** Tells the model something at its next step. */
  remind(piece: Piece): void;
  /** Runs an event's hooks, and throws their objection. */
  vet(event: 'TaskCreated' | 'TaskCompleted', fields: JsonObject): Promise<void>;
  /** One request outside the conversation, counted in its cost. */
  consult(text: string, serverTools?: ToolDefinition[]): Promise<Reply>;
}

export interface Tool<Input = JsonObject> {
  name: string;
  description: string;
  /** JSON Schema. The executor checks the input against it before `plan`. */
  schema: JsonObject;
  /** The input is checked again where it is sent, as by an MCP server. */
  checksInput?: boolean;
  /** Absent for a built-in tool. */
  origin?: string;
  /** `mcp__` and its server's name, which the tool's own name does not tell where either holds a `__`. */
  server?: string;
  /** Left out of the request until the model finds it with ToolSearch. */
  deferred?: boolean;
  /** Makes this call stand for another, so that rules and hooks see the real tool. */
  redirect?(input: Input): { name: string; input: JsonObject };
  /** Changes nothing and reads no file's content. What it or `run` throws reaches the model as an error result. */
  plan(input: Input, context: ToolContext): PlannedCall | Promise<PlannedCall>;
}

/** Ties a tool's input type to its schema, which the executor enforces. */
export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool as Tool;
}

/** The tools by whose names a guard speaks of a kind of effect. */
const GUARDED_TOOLS = Object.entries<Effect['kind']>({
  Bash: 'run',
  Read: 'read',
  Grep: 'read',
  Glob: 'read',
  Edit: 'write',
  Write: 'write',
  MultiEdit: 'write',
  NotebookEdit: 'write',
  WebFetch: 'fetch',
  Agent: 'invoke',
  Skill: 'invoke',
});

export function effectNamedBy(tool: string): Effect['kind'] | undefined {
  return GUARDED_TOOLS.find(([known]) => known.toLowerCase() === tool.toLowerCase())?.[1];
}

/** The tool that a guard means by a name with a slip in it. */
export function toolMeantBy(name: string): string | undefined {
  return GUARDED_TOOLS.find(([known]) => isNear(known.toLowerCase(), name.toLowerCase()))?.[0];
}
