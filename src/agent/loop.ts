import { callsOf, type Reply, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { TurnResult } from '../core/event.ts';
import { counted } from '../core/text.ts';
import { ModelError } from '../model/failure.ts';
import { buildRequest } from '../prompt/request.ts';
import { type Agent, record, tuningOf } from './agent.ts';
import { type Ending, runCalls } from './executor.ts';
import { closeOpenCalls, say } from './results.ts';
import { send } from './send.ts';
import { stage } from './stage.ts';

interface Turn extends Omit<TurnResult, keyof Ending> {
  /** Replies in a row that were cut or empty. */
  nudges: number;
  stopHookRounds: number;
}

const MAX_NUDGES = 3;
const MAX_STOP_HOOK_ROUNDS = 8;

/** The one loop: answers what waits in the inbox, step by step, until the model is done. It never rejects. */
export async function runTurn(agent: Agent, signal: AbortSignal): Promise<TurnResult> {
  const turn: Turn = { text: '', steps: 0, apiMs: 0, nudges: 0, stopHookRounds: 0 };
  let ending: Ending | undefined;
  try {
    while (!ending) ending = limitReached(agent, turn) ?? (await step(agent, turn, signal));
  } catch (error) {
    if (error instanceof ModelError) turn.apiStatus = error.details.status;
    ending = signal.aborted ? { outcome: 'interrupted' } : { outcome: 'failed', error: messageOf(error) };
  }
  agent.turnModel = undefined;
  agent.gate.endTurn();
  const { text, steps, apiMs, apiStatus, stopReason } = turn;
  return { text, steps, apiMs, apiStatus, stopReason, ...ending };
}

async function step(agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  signal.throwIfAborted();
  if (turn.stopReason !== 'pause_turn') await stage(agent, turn.steps === 0);
  const startedAt = Date.now();
  const reply = await send(agent, buildRequest(agent.log.chain, tuningOf(agent)).body, signal, true);
  turn.apiMs += Date.now() - startedAt;
  turn.steps++;
  turn.text = (turn.stopReason === 'max_tokens' ? turn.text : '') + textOf(reply.content);
  turn.stopReason = reply.stopReason;
  if (reply.stopReason === 'refusal' || reply.stopReason === 'schema_enforcement_failed') {
    return { outcome: 'failed', error: `The model gave no usable answer (${reply.stopReason}). Rephrase the request.` };
  }
  record(agent, { type: 'assistant', ...reply });
  return actOn(reply, agent, turn, signal);
}

async function actOn(reply: Reply, agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  const calls = callsOf(reply.content);
  switch (reply.stopReason) {
    // Some compatible endpoints say end_turn for a reply that holds calls.
    case 'tool_use':
    case 'end_turn':
    case 'stop_sequence':
      if (calls.length === 0)
        return reply.content.length ? finish(agent, turn, signal) : nudge(agent, turn, 'empty-reply');
      turn.nudges = 0;
      return runCalls(agent, calls, signal);
    case 'pause_turn':
      return undefined;
    case 'max_tokens':
      closeOpenCalls(agent, 'cut-call');
      return nudge(agent, turn, 'cut-reply');
    default:
      closeOpenCalls(agent, 'not-started');
      return { outcome: 'failed', error: `The model stopped early (${reply.stopReason}).` };
  }
}

function nudge(agent: Agent, turn: Turn, phrase: string): Ending | undefined {
  if (++turn.nudges > MAX_NUDGES)
    return { outcome: 'failed', error: 'The replies keep coming back empty or cut short.' };
  agent.inbox.remind({ section: 'conversation', origin: 'prompts/loop.md', text: say(phrase) });
  return undefined;
}

async function finish(agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  if (agent.inbox.needsAnswer()) return undefined;
  const fields = { stop_hook_active: turn.stopHookRounds > 0, last_assistant_message: turn.text };
  const hook = await agent.hooks.run(agent.subagent ? 'SubagentStop' : 'Stop', fields, agent, signal);
  if (hook.stop !== undefined) return { outcome: 'hook-stopped', error: hook.stop };
  const reasons = [...hook.context, ...(hook.block ? [hook.block] : [])];
  if (reasons.length === 0 || ++turn.stopHookRounds > MAX_STOP_HOOK_ROUNDS) return { outcome: 'completed' };
  agent.inbox.remind(...reasons);
  return undefined;
}

function limitReached({ limits, meter }: Agent, turn: Turn): Ending | undefined {
  if (limits.maxTurns !== undefined && turn.steps >= limits.maxTurns) {
    return { outcome: 'max-turns', error: `Stopped after ${counted(turn.steps, 'turn')}. Raise --max-turns to go on.` };
  }
  if (!meter.overBudget()) return undefined;
  return {
    outcome: 'max-budget',
    error: `The budget of $${meter.budgetDollars} is spent. Raise --max-budget-usd to go on.`,
  };
}
