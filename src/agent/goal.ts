import say from '../../prompts/judge.md';
import type { Piece } from '../core/blocks.ts';
import { stateOf } from '../core/chain.ts';
import { messageOf } from '../core/errors.ts';
import type { HookOutcome } from '../core/hook.ts';
import type { Agent } from './agent.ts';

const GOAL_KEY = 'goal';
export const GOAL_TRACE = { section: 'hook', origin: '/goal' };

export function goalOf({ log }: Agent): string | undefined {
  return stateOf<string>(log.chain, GOAL_KEY) || undefined;
}

/** An empty condition clears it. */
export function setGoal({ log }: Agent, condition: string): void {
  log.append({ type: 'state', key: GOAL_KEY, value: condition });
}

/** The goal's prompt hook at Stop. Unlike another hook, it fails the turn when it cannot say that the goal is met. */
export async function checkGoal(agent: Agent, signal: AbortSignal): Promise<HookOutcome> {
  const condition = goalOf(agent);
  // A background subagent's report starts another turn, whose end is checked.
  if (!condition || agent.background.running().some(({ kind }) => kind === 'agent')) return { context: [] };
  try {
    const { ok, reason, impossible } = await agent.judge(
      { prompt: say('goal-check', { condition }), atStop: true },
      signal,
    );
    if (ok || impossible) setGoal(agent, '');
    if (!ok && impossible) return { context: [], stop: `The goal cannot be met. ${reason}` };
    agent.notify('info', `${ok ? 'The goal is met.' : 'The goal is not met yet.'} ${reason}`.trim());
    const block: Piece = { ...GOAL_TRACE, text: say('goal-unmet', { reason, condition }) };
    return { context: [], block: ok ? undefined : block };
  } catch (error) {
    signal.throwIfAborted();
    return { context: [], stop: `The goal could not be checked, and stays set. ${messageOf(error)}` };
  }
}
