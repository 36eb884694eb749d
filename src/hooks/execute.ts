import { randomUUID } from 'node:crypto';
import { unlessAborted } from '../core/abort.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import { type HookEvent, type HookScope, mainLogOf } from '../core/hook.ts';
import { exactJson } from '../core/integers.ts';
import { effortInForce } from '../core/models.ts';
import type { Launch } from '../core/sandbox.ts';
import { millisecondsIn } from '../core/switches.ts';
import { makePrivateFolder } from '../host/private-files.ts';
import { BASH_FLAGS, type ProcessExit, runProcess } from '../host/process.ts';
import { EVENTS } from './events.ts';
import { type CallTool, HANDLERS } from './handlers.ts';
import { type Hook, isAwaited } from './list.ts';
import { transcriptPath } from './transcript.ts';

/** One occurrence of an event. */
export interface HookRun {
  event: HookEvent;
  fields: JsonObject;
  scope: HookScope;
  signal?: AbortSignal;
  envFile?: string;
  callTool: CallTool;
}

export interface HookResult {
  hook: Hook;
  stdout: string;
  stderr: string;
  exitCode?: number;
  /** Why it gave no answer. */
  failure?: string;
}

type Output = Omit<HookResult, 'hook'>;

const DEFAULT_SECONDS = 600;

/** How node and python, which exit with 1, say that the script could not be loaded. */
const NOT_LOADED = /\b(ERR_)?MODULE_NOT_FOUND\b|^(ModuleNotFoundError|SyntaxError):/m;

/** Runs one hook between its two events. Never rejects. */
export async function execute(hook: Hook, hookRun: HookRun): Promise<HookResult> {
  const { event, scope, callTool } = hookRun;
  if (hook.off) return { hook, stdout: '', stderr: '', failure: `cannot run, since ${hook.off}` };
  const input = inputFor(hookRun);
  const subject = input[EVENTS[event].subject ?? ''];
  const about = { id: randomUUID(), name: typeof subject === 'string' ? `${event}:${subject}` : event, event };
  const { handler, callback } = hook;
  const { timeout = 0 } = handler;
  const type = HANDLERS[handler.type];
  const seconds = timeout > 0 ? timeout : (EVENTS[event].seconds ?? type?.seconds ?? DEFAULT_SECONDS);
  scope.emit({ type: 'hook-start', ...about, isAwaited: isAwaited(hook) });
  const answer = async (signal: AbortSignal): Promise<string | undefined> =>
    callback
      ? JSON.stringify((await callback.call(input, signal)) ?? {})
      : type?.answer?.({ handler, input, scope, signal, callTool, variables: hook.variables });
  const running =
    handler.type === 'command' ? runCommand(hook, input, seconds, hookRun) : inTime(answer, seconds, hookRun.signal);
  const output = await running.catch(
    (error: unknown): Output => ({ stdout: '', stderr: messageOf(error), failure: 'could not run' }),
  );
  scope.emit({ type: 'hook-end', ...about, stdout: output.stdout, stderr: output.stderr, exitCode: output.exitCode });
  return { hook, ...output };
}

function inputFor({ event, fields, scope }: HookRun): JsonObject {
  const { log, workspace, subagent, tuning } = scope;
  const level = effortInForce(tuning);
  return {
    session_id: log.id,
    transcript_path: transcriptPath({ log: mainLogOf(scope), workspace }),
    cwd: workspace.shellCwd,
    hook_event_name: event,
    permission_mode: scope.gate.mode,
    ...(EVENTS[event].namesModel && {
      model: tuning.model.id,
      effort: level && { level },
      context_window: { context_window_size: tuning.model.contextWindow },
    }),
    ...(subagent && { agent_id: subagent.id, agent_type: subagent.type }),
    ...(event === 'SubagentStop' && { agent_transcript_path: transcriptPath(scope) }),
    ...fields,
  };
}

async function runCommand(
  { handler, folder: cwd, variables: own }: Hook,
  input: JsonObject,
  seconds: number,
  { scope, signal, envFile }: HookRun,
): Promise<Output> {
  const variables: Record<string, string> = { CLAUDE_PROJECT_DIR: cwd, ...own };
  if (variables.CLAUDE_PLUGIN_DATA) makePrivateFolder(variables.CLAUDE_PLUGIN_DATA);
  const env = { ...scope.workspace.env, ...variables, CLAUDE_ENV_FILE: envFile };
  const run = { signal, timeoutMs: seconds * 1000, input: `${exactJson(input)}\n` };
  const { command = '', args } = handler;
  const expand = (text: string): string =>
    text.replace(/\$\{(\w+)\}/g, (all, name: string) => (Object.hasOwn(variables, name) && variables[name]) || all);
  // The shell expands these too, but not between single quotes. Only a plain value may be written into its text.
  const isPlain = Object.values(variables).every((value) => /^[\w./-]+$/.test(value));
  const launch = Array.isArray(args)
    ? { file: expand(command), args: args.map(String).map(expand), cwd, env }
    : { file: 'bash', args: [...BASH_FLAGS, isPlain ? expand(command) : command], cwd, env };
  const start = (given: Launch): Promise<ProcessExit> =>
    runProcess(given.file, given.args, { ...run, cwd: given.cwd, env: given.env });
  const { code, stdout, stderr, timedOut } = await scope.workspace.runHook(launch, start);
  if (timedOut) return { stdout, stderr, failure: `timed out after ${seconds} s` };
  const cannotStart = code === 126 || code === 127 || (code === 1 && NOT_LOADED.test(stderr));
  const wasKilled = code > 128 && code < 160;
  const failure = cannotStart ? 'could not start' : wasKilled ? 'was killed' : undefined;
  return { stdout, stderr, exitCode: code, failure };
}

async function inTime(
  answer: (signal: AbortSignal) => Promise<string | undefined>,
  seconds: number,
  outer?: AbortSignal,
): Promise<Output> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), millisecondsIn(seconds * 1000));
  const signal = AbortSignal.any(outer ? [deadline.signal, outer] : [deadline.signal]);
  try {
    return { stdout: (await unlessAborted(answer(signal), signal)) ?? '', stderr: '', exitCode: 0 };
  } catch (error) {
    if (!deadline.signal.aborted) throw error;
    return { stdout: '', stderr: '', failure: `timed out after ${seconds} s` };
  } finally {
    clearTimeout(timer);
  }
}
