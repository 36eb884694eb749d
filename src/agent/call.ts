import say from '../../prompts/loop.md';
import { unlessAborted } from '../core/abort.ts';
import { type JsonObject, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { Ending } from '../core/event.ts';
import { feedbackOf } from '../core/hook.ts';
import type { Decision } from '../core/permission.ts';
import type { Confine } from '../core/sandbox.ts';
import type { Effect, Tool, ToolContext } from '../core/tool.ts';
import { buildSideRequest } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { type Approved, type Attempt, approve, hookFields, planCall, Refusal } from './approval.ts';
import { logMoves, masked, maskFor, maskForCall } from './masking.ts';
import { type Finished, failure } from './results.ts';
import { consult } from './send.ts';
import { holdFiles } from './unconfined.ts';

interface Caller {
  /** PreToolUse hooks and the gate judge the call, and a rewind takes it back. */
  judged?: true;
  /** Spares a question, but beats no deny or ask rule. */
  approval?: Decision;
  /** The user is asked where need be, and a denial is reported. Otherwise what would ask is refused. */
  asks?: true;
  /** Front ends show it while it runs. */
  shown?: true;
  /** Its `cd` holds for the model's next command. */
  movesShell?: true;
}

/** How callers differ. All else is the same for each, PostToolUse hooks included. */
const CALLERS = {
  model: { judged: true, asks: true, shown: true, movesShell: true },
  skill: { judged: true, asks: true },
  /** The model can still ask for the file itself. */
  mention: { judged: true },
  typedMention: { judged: true, approval: { behavior: 'allow', reason: 'the user named it' } },
  /** A `!` line. */
  user: { shown: true, movesShell: true },
} satisfies Record<string, Caller>;

export interface Call {
  caller: keyof typeof CALLERS;
  id: string;
  /** The name of a tool on offer, or any tool. */
  tool: string | Tool;
  input: JsonObject;
  /** For a skill's shell line: what its hooks are told of the skill. */
  ofSkill?: JsonObject;
}

interface Started {
  /** Never rejects. */
  finished: Promise<Finished>;
  /** Set when its refusal ends the turn. */
  ends?: Ending;
}

/** After an interrupt, a tool has this long to stop and hand in what it has. */
const WIND_DOWN_MS = 500;

export async function runCall(agent: Agent, call: Call, signal: AbortSignal): Promise<Finished> {
  return (await startCall(agent, call, signal)).finished;
}

/**
 * The one way to run a call: validate, plan, hooks, gate, checkpoint, run, hooks. It resolves once the call runs or
 * is refused, and the caller logs the output. `waitFor` holds a planned call back behind others.
 */
export async function startCall(
  agent: Agent,
  call: Call,
  signal: AbortSignal,
  waitFor?: (effects: Effect[]) => Promise<void>,
): Promise<Started> {
  const caller: Caller = CALLERS[call.caller];
  let attempt: Attempt | undefined;
  try {
    attempt = await unlessAborted(planCall(agent, call.tool, call.input, contextFor(agent, call, signal)), signal);
    await waitFor?.(attempt.planned.effects);
    agent.run.refresh();
    const approved = caller.judged
      ? await unlessAborted(approve(agent, attempt, { ...caller, ofSkill: call.ofSkill }), signal)
      : { ...attempt, readOnly: true };
    return { finished: run(agent, approved, caller) };
  } catch (error) {
    const refusal = error instanceof Refusal ? error : undefined;
    // A preview that fails can quote its file.
    const mask = attempt && !refusal ? maskFor(agent, []) : undefined;
    const output = masked(failure(signal.aborted ? say('not-started') : messageOf(error)), mask);
    const view = attempt && { name: attempt.tool.name, title: attempt.planned.title };
    return { finished: Promise.resolve({ ...output, ...view, refusal: refusal?.reason }), ends: refusal?.ends };
  }
}

async function run(agent: Agent, approved: Approved, { shown, judged }: Caller): Promise<Finished> {
  const { tool, planned, context, readOnly } = approved;
  const { signal, callId } = context;
  const view = { name: tool.name, title: planned.title };
  if (shown) agent.emit({ type: 'tool-start', callId, ...view });
  const { confine, leave } = agent.run.sandbox.enter(agent, approved, !judged);
  const dropUnused = confine || readOnly ? undefined : planned.warmUp?.();
  const watch = agent.checkpoints.watch(readOnly ? [] : planned.effects, approved.files?.targets);
  try {
    const isSaved = await unlessAborted(watch.ready, signal).catch(() => false);
    const obstacle = signal.aborted ? 'not-started' : !isSaved && approved.needsCheckpoint && 'no-checkpoint';
    const output = obstacle ? failure(say(obstacle)) : await runWithHooks(agent, approved, judged, confine);
    return { ...output, ...view, acted: planned.effects.some(({ kind }) => kind !== 'read') };
  } finally {
    dropUnused?.();
    watch.end();
    leave();
  }
}

async function runWithHooks(agent: Agent, approved: Approved, judged?: true, confine?: Confine): Promise<Finished> {
  const { planned, context, readOnly, files } = approved;
  const { signal } = context;
  const startedAt = Date.now();
  const mask = judged && (await maskForCall(agent, approved));
  const finish = files && !confine && !readOnly ? holdFiles(agent, files.held) : undefined;
  const output = await unlessAborted(
    (async () => planned.run(confine, { mask, finish }))(),
    signal,
    WIND_DOWN_MS,
  ).catch((error: unknown) => failure(signal.aborted ? say('interrupted') : messageOf(error)));
  logMoves(agent, planned.effects);
  const text = textOf(output.content);
  const fields = { ...hookFields(approved), duration_ms: Date.now() - startedAt };
  const outcome = output.isError
    ? { error: text, is_interrupt: signal.aborted }
    : { tool_response: output.data ?? text };
  const hook = await agent.hook(
    output.isError ? 'PostToolUseFailure' : 'PostToolUse',
    { ...fields, ...outcome },
    signal,
    planned.effects,
  );
  agent.inbox.remind(...feedbackOf(hook));
  const finished: Finished = {
    ...output,
    ...(hook.updatedOutput !== undefined && { content: hook.updatedOutput, rewritten: true, seen: undefined }),
    ends: hook.stop === undefined ? undefined : { outcome: 'hook-stopped', error: hook.stop },
  };
  return masked(finished, mask);
}

function contextFor(agent: Agent, { id: callId, caller }: Call, signal: AbortSignal): ToolContext {
  const { workspace, log, gate, background } = agent;
  const { movesShell }: Caller = CALLERS[caller];
  return {
    callId,
    signal,
    workspace: movesShell ? workspace : { ...workspace, shellCwd: workspace.cwd, moveShell() {} },
    log,
    gate,
    background,
    contextWindow: agent.tuning.model.contextWindow,
    languageServers: agent.run.languageServers,
    ask: agent.run.ask,
    tools: () => agent.tools(),
    secretsIn: (text, path) => maskFor(agent, [path])?.secretsIn(text) ?? [],
    progress(text) {
      if (!signal.aborted) agent.emit({ type: 'tool-progress', callId, text });
    },
    remind: (piece) => agent.inbox.remind(piece),
    async vet(event, fields) {
      const { block, stop } = await agent.hook(event, fields, signal);
      signal.throwIfAborted();
      if (block ?? stop) throw new Error(block?.text ?? stop);
    },
    consult: (text, serverTools = []) => consult(agent, buildSideRequest(text, serverTools, agent.tuning), signal),
  };
}
