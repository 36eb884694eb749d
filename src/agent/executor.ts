import say from '../../prompts/loop.md';
import { type JsonObject, type ToolCall, textOf } from '../core/blocks.ts';
import type { Ending } from '../core/event.ts';
import { objectionOf } from '../core/hook.ts';
import type { Effect } from '../core/tool.ts';
import type { Agent } from './agent.ts';
import { startCall } from './call.ts';
import type { Progress, Repeats } from './repeats.ts';
import { resultLimiter } from './result-room.ts';
import { recordResult } from './results.ts';

const MAX_PARALLEL_CALLS = 20;

function runsInParallel(effect: Effect): boolean {
  return effect.kind === 'external' ? effect.readOnly : ['read', 'fetch', 'invoke'].includes(effect.kind);
}

/**
 * Gives each of a reply's calls exactly one result, in order. Neighbours that only read run side by side; any other
 * call runs alone. Resolves to an ending when the turn must not go on.
 */
export async function runCalls(
  agent: Agent,
  calls: ToolCall[],
  signal: AbortSignal,
  { repeats, progress }: { repeats: Repeats; progress: Progress },
): Promise<Ending | undefined> {
  let ending: Ending | undefined;
  let finalAnswer = false;
  const tool_calls: JsonObject[] = [];
  const recorded: Promise<void>[] = [];
  const withinRoom = resultLimiter(agent);
  for (const call of calls) {
    let alone = false;
    const request = { caller: 'model' as const, id: call.id, tool: call.name, input: call.input as JsonObject };
    const { finished, ends } = await startCall(agent, request, signal, async (effects) => {
      alone = !effects.every(runsInParallel);
      await recorded.at(alone ? -1 : -MAX_PARALLEL_CALLS);
      if (ending || signal.aborted) throw new Error(say('not-started'));
    });
    ending ??= ends;
    const recording = Promise.all([finished, recorded.at(-1)]).then(([whole]) => {
      const output = withinRoom(whole);
      // As when the user ends a subagent's turn from a permission dialog.
      ending ??= output.endsTurn && output.isError ? { outcome: 'interrupted' } : output.ends;
      finalAnswer ||= output.endsTurn ?? false;
      recordResult(agent, call, output);
      const tool_response = textOf(output.content);
      tool_calls.push({
        tool_name: output.name ?? call.name,
        tool_input: call.input,
        tool_use_id: call.id,
        tool_response,
      });
      progress.noteResult(agent, call, tool_response);
      if (output.isError) repeats.failed(call, tool_response);
      else if (output.acted) repeats.reset();
    });
    // A failure to log surfaces at the next await of this chain, not as an unhandled rejection.
    recording.catch(() => {});
    recorded.push(recording);
    if (alone) await recording;
  }
  await recorded.at(-1);
  if (signal.aborted) return { outcome: 'interrupted' };
  ending ??= await afterBatch(agent, tool_calls, signal);
  return ending ?? (finalAnswer ? { outcome: 'completed' } : repeats.endRound(agent));
}

async function afterBatch(agent: Agent, tool_calls: JsonObject[], signal: AbortSignal): Promise<Ending | undefined> {
  const hook = await agent.hook('PostToolBatch', { tool_calls }, signal);
  agent.inbox.remind(...hook.context);
  const error = objectionOf(hook);
  return error === undefined ? undefined : { outcome: 'hook-stopped', error };
}
