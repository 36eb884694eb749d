import { unlessAborted } from '../core/abort.ts';
import { type JsonObject, type ToolCall, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { TurnResult } from '../core/event.ts';
import type { Effect } from '../core/tool.ts';
import { UNREADABLE_INPUT } from '../model/failure.ts';
import type { Agent } from './agent.ts';
import { type Approved, type Attempt, approve, hookFields, planCall, Refusal } from './approval.ts';
import type { Repeats } from './repeats.ts';
import { type Finished, failure, recordResult, say } from './results.ts';
import { toolContext } from './tool-context.ts';

export type Ending = Pick<TurnResult, 'outcome' | 'error'>;

const MAX_PARALLEL_CALLS = 20;
/** After an interrupt, a tool has this long to stop and hand in what it has. */
const WIND_DOWN_MS = 500;

function runsInParallel(effect: Effect): boolean {
  return effect.kind === 'external' ? effect.readOnly : ['read', 'fetch', 'invoke'].includes(effect.kind);
}

/**
 * Gives every call exactly one result, in order. Neighbours that only read run side by side; any other call
 * runs alone. Resolves to an ending when the turn must not go on.
 */
export async function runCalls(
  agent: Agent,
  calls: ToolCall[],
  signal: AbortSignal,
  repeats: Repeats,
): Promise<Ending | undefined> {
  let ending: Ending | undefined;
  let finalAnswer = false;
  const recorded: Promise<void>[] = [];
  const acting = new Set<ToolCall>();
  const stop = (reason: Ending | undefined): void => {
    ending ??= reason;
  };

  async function start(call: ToolCall): Promise<{ finished: Promise<Finished> | Finished; alone?: boolean }> {
    let attempt: Attempt | undefined;
    try {
      const input = call.input as JsonObject;
      if (UNREADABLE_INPUT in input) throw new Refusal(say('unreadable-input'));
      attempt = await unlessAborted(planCall(agent, call.name, input, toolContext(agent, call.id, signal)), signal);
      const alone = !attempt.planned.effects.every(runsInParallel);
      await recorded.at(alone ? -1 : -MAX_PARALLEL_CALLS);
      if (ending || signal.aborted) throw new Refusal(say('not-started'));
      const approved = await unlessAborted(approve(agent, attempt), signal);
      if (approved.planned.effects.some(({ kind }) => kind !== 'read')) acting.add(call);
      return { finished: run(agent, approved, stop), alone };
    } catch (error) {
      if (error instanceof Refusal) stop(error.ends);
      const text = signal.aborted ? say('not-started') : messageOf(error);
      return { finished: { ...failure(text), name: attempt?.tool.name, title: attempt?.planned.title } };
    }
  }

  for (const call of calls) {
    const { finished, alone } = await start(call);
    const recording = Promise.all([finished, recorded.at(-1)]).then(([output]) => {
      // As when the user ends a subagent's turn from a permission dialog.
      if (output.endsTurn && output.isError) stop({ outcome: 'interrupted' });
      finalAnswer ||= output.endsTurn ?? false;
      recordResult(agent, call, output);
      if (output.isError) repeats.failed(call, textOf(output.content));
      else if (acting.has(call)) repeats.reset();
    });
    // A failure to log surfaces at the next await of this chain, not as an unhandled rejection.
    recording.catch(() => {});
    recorded.push(recording);
    if (alone) await recording;
  }
  await recorded.at(-1);
  if (signal.aborted) return { outcome: 'interrupted' };
  return ending ?? (finalAnswer ? { outcome: 'completed' } : repeats.endRound(agent));
}

async function run(agent: Agent, approved: Approved, stop: (ending: Ending) => void): Promise<Finished> {
  const { tool, planned, context, readOnly } = approved;
  const { signal, callId } = context;
  const view = { name: tool.name, title: planned.title };
  agent.emit({ type: 'tool-start', callId, ...view });
  const watch = agent.checkpoints.watch(readOnly ? [] : planned.effects);
  try {
    await unlessAborted(watch.ready, signal).catch(() => {});
    const output = signal.aborted ? failure(say('not-started')) : await runWithHooks(agent, approved, stop);
    return { ...output, ...view };
  } finally {
    watch.end();
  }
}

async function runWithHooks(agent: Agent, approved: Approved, stop: (ending: Ending) => void): Promise<Finished> {
  const { planned, context } = approved;
  const { signal } = context;
  const startedAt = Date.now();
  const output = await unlessAborted((async () => planned.run())(), signal, WIND_DOWN_MS).catch((error: unknown) =>
    failure(signal.aborted ? say('interrupted') : messageOf(error)),
  );
  const text = textOf(output.content);
  const fields = { ...hookFields(approved), duration_ms: Date.now() - startedAt };
  const outcome = output.isError
    ? { error: text, is_interrupt: signal.aborted }
    : { tool_response: output.data ?? text };
  const event = output.isError ? 'PostToolUseFailure' : 'PostToolUse';
  const hook = await agent.hooks.run(event, { ...fields, ...outcome }, agent, signal, planned.effects);
  agent.inbox.remind(...hook.context, ...(hook.block ? [hook.block] : []));
  if (hook.stop !== undefined) stop({ outcome: 'hook-stopped', error: hook.stop });
  return { ...output, content: hook.updatedOutput ?? output.content };
}
