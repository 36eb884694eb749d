import say from '../../prompts/loop.md';
import { callsOf, type Reply, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { Ending, TurnResult } from '../core/event.ts';
import { feedbackOf } from '../core/hook.ts';
import { counted, reminderPart } from '../core/text.ts';
import { ModelError } from '../model/failure.ts';
import type { Agent } from './agent.ts';
import { explainCacheMiss } from './cache-miss.ts';
import { runCalls } from './executor.ts';
import { checkGoal } from './goal.ts';
import { nextReply, type WindowState } from './next-reply.ts';
import { Progress, Repeats } from './repeats.ts';
import { closeOpenCalls, note, recordReply } from './results.ts';
import { MAX_PAUSES } from './send.ts';
import { stage } from './stage.ts';

interface Turn extends Omit<TurnResult, keyof Ending>, WindowState {
  /** Replies in a row that were cut, empty or paused. */
  unfinished: number;
  /** The next reply's text continues `text`. */
  continued: boolean;
  /** How often a Stop hook has objected since the last tool call. */
  stopHookRounds: number;
  stopHookActive?: true;
  repeats: Repeats;
  progress: Progress;
}

const MAX_NUDGES = 3;
const MAX_STOP_HOOK_ROUNDS = 8;
/** Replies whose content must be thrown away. */
const UNUSABLE = ['refusal', 'schema_enforcement_failed'];

/** The one loop: answers what waits in the inbox, step by step, until the model is done. It never rejects. */
export async function runTurn(agent: Agent, signal: AbortSignal): Promise<TurnResult> {
  const turn: Turn = {
    text: '',
    steps: 0,
    apiMs: 0,
    unfinished: 0,
    continued: false,
    stopHookRounds: 0,
    repeats: new Repeats(),
    progress: new Progress(),
    windowFull: false,
    compactionFailed: false,
  };
  const entriesBefore = agent.log.chain.length;
  let ending: Ending | undefined;
  try {
    while (!ending) ending = limitReached(agent, turn) ?? (await step(agent, turn, signal));
  } catch (error) {
    if (error instanceof ModelError) turn.apiStatus = error.details.status;
    ending = signal.aborted ? { outcome: 'interrupted' } : failed(messageOf(error));
  }
  try {
    if (ending.outcome === 'interrupted' && agent.log.chain.length > entriesBefore) {
      agent.record({ type: 'user', kind: 'reminder', parts: [reminderPart(note(say('interrupted-turn')))] });
    }
    if (!agent.subagent) agent.run.meter.store(agent.log);
  } catch (error) {
    ending = failed(messageOf(error));
  }

  const { text, steps, apiMs, apiStatus, stopReason } = turn;
  return { text, steps, apiMs, apiStatus, stopReason, ...ending };
}

async function step(agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  signal.throwIfAborted();
  agent.run.refresh();
  // Nothing may follow a paused reply.
  if (turn.stopReason !== 'pause_turn') await stage(agent, turn.steps === 0, signal);
  const startedAt = Date.now();
  const reply = await nextReply(agent, turn, signal);
  if (UNUSABLE.includes(reply.stopReason)) reply.content = [];
  turn.apiMs += Date.now() - startedAt;
  turn.steps++;
  turn.text = (turn.continued ? turn.text : '') + textOf(reply.content);
  turn.continued = false;
  turn.stopReason = reply.stopReason;
  turn.windowFull = reply.stopReason === 'model_context_window_exceeded';
  const cacheMiss = explainCacheMiss(agent.log.chain, reply, startedAt);
  recordReply(agent, reply);
  if (cacheMiss && agent.tuning.caching) agent.notify('info', cacheMiss);
  return actOn(reply, agent, turn, signal);
}

async function actOn(reply: Reply, agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  const calls = callsOf(reply.content);
  switch (reply.stopReason) {
    // Some compatible endpoints say end_turn for a reply that holds calls.
    case 'tool_use':
    case 'end_turn':
    case 'stop_sequence':
      if (calls.length === 0 && !turn.text) {
        return goOn(agent, turn, 'empty-reply', 'The replies keep coming back empty. Try again, or another model.');
      }
      turn.unfinished = 0;
      if (calls.length > 0) turn.stopHookRounds = 0;
      return calls.length > 0 ? runCalls(agent, calls, signal, turn) : finish(agent, turn, signal);
    case 'pause_turn':
      turn.continued = true;
      return ++turn.unfinished > MAX_PAUSES ? failed(`The model paused ${turn.unfinished} times in a row.`) : undefined;
    case 'max_tokens':
    case 'model_context_window_exceeded':
      closeOpenCalls(agent, 'cut-call');
      turn.continued = calls.length === 0;
      return goOn(
        agent,
        turn,
        nudgeAfterCut(reply),
        'The replies keep hitting the output limit. Ask for less at a time.',
      );
    case 'refusal': {
      const category = reply.stopDetails?.category;
      const cause = typeof category === 'string' ? ` (${category})` : '';
      return failed(`The model refused to answer${cause}. Take the request back with /rewind, or try another model.`);
    }
    default:
      closeOpenCalls(agent, 'not-started');
      return failed(`The model stopped without a usable answer (${reply.stopReason}). Try again.`);
  }
}

type Nudge = 'empty-reply' | 'cut-reply' | 'cut-thinking' | undefined;

/** A cut call has its own result. */
function nudgeAfterCut({ content }: Reply): Nudge {
  if (callsOf(content).length > 0) return undefined;
  return textOf(content) ? 'cut-reply' : 'cut-thinking';
}

function goOn(agent: Agent, turn: Turn, nudge: Nudge, givingUp: string): Ending | undefined {
  if (++turn.unfinished > MAX_NUDGES) return failed(givingUp);
  if (nudge) agent.inbox.remind(note(say(nudge)));
  return undefined;
}

async function finish(agent: Agent, turn: Turn, signal: AbortSignal): Promise<Ending | undefined> {
  if (agent.inbox.wakes || (await agent.inbox.peek(signal))) return undefined;
  const background_tasks = agent.background.running().map(({ id, kind, title: description }) => ({
    id,
    type: kind === 'agent' ? 'subagent' : 'shell',
    status: 'running',
    description,
  }));
  const fields = {
    stop_hook_active: turn.stopHookActive ?? false,
    last_assistant_message: turn.text,
    background_tasks,
  };
  // What such a hook changes, as a formatter does, belongs to the turn.
  const watch = agent.checkpoints.watch();
  await watch.ready;
  let hook = await agent.hook(agent.subagent ? 'SubagentStop' : 'Stop', fields, signal);
  watch.end();
  if (hook.stop === undefined && feedbackOf(hook).length === 0) hook = await checkGoal(agent, signal);
  if (hook.stop !== undefined) return { outcome: 'hook-stopped', error: hook.stop };
  const reasons = feedbackOf(hook);
  if (reasons.length === 0) return { outcome: 'completed' };
  if (++turn.stopHookRounds > MAX_STOP_HOOK_ROUNDS) return { outcome: 'completed', overruled: hook.block && true };
  turn.stopHookActive = true;
  agent.inbox.remind(...reasons);
  return undefined;
}

function limitReached(agent: Agent, turn: Turn): Ending | undefined {
  if (turn.steps >= agent.maxTurns) {
    return { outcome: 'max-turns', error: `Stopped after ${counted(turn.steps, 'turn')}. Raise --max-turns to go on.` };
  }
  const { models } = agent.run.setup;
  const fallbacks = models.fallbacks.map((name) => models.describe(models.pick(name, agent.choice)));
  const error = agent.run.meter.objection(agent.tuning.model, ...fallbacks);
  return error === undefined ? turn.progress.stalled(agent) : { outcome: 'max-budget', error };
}

function failed(error: string): Ending {
  return { outcome: 'failed', error };
}
