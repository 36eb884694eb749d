import type { Reply } from '../core/blocks.ts';
import { ModelError } from '../model/failure.ts';
import { buildRequest } from '../prompt/request.ts';
import type { Agent } from './agent.ts';
import { makeRoom } from './compact/compact.ts';
import { isNearlyFull } from './context-size.ts';
import { pruneIfDue } from './prune.ts';
import { recover } from './recover.ts';
import { send } from './send.ts';
import { stage } from './stage.ts';
import { fitted, requireFit, requireUncut } from './window.ts';

/** What a turn remembers about the room in its window. */
export interface WindowState {
  /** The last reply ran into the window's end. */
  windowFull: boolean;
  /** A compaction was refused or gave no summary, so this turn tries none until it must. */
  compactionFailed: boolean;
  stopReason?: string;
}

const MAX_RECOVERIES = 10;

/** Gets the reply to what is logged, making room first and mending what the endpoint rejects. */
export async function nextReply(agent: Agent, room: WindowState, signal: AbortSignal): Promise<Reply> {
  let overflow = room.windowFull ? new ModelError('too-long', 'The context window is full.') : undefined;
  let compacted = false;
  for (let recoveries = 0; ; recoveries++) {
    // Nothing may follow a paused reply, and a prune may add a reminder.
    if (room.stopReason !== 'pause_turn') pruneIfDue(agent);
    const { autoCompact, compactAt } = agent.run.setup.limits;
    const isDue = autoCompact && !room.compactionFailed && isNearlyFull(agent.log.chain, agent.tuning.model, compactAt);
    if (overflow || isDue) {
      room.compactionFailed = !(await makeRoom(agent, signal, overflow, compacted));
      compacted ||= overflow !== undefined;
      overflow = undefined;
      await stage(agent, false, signal);
    }
    const { body } = buildRequest(agent.log.chain, fitted(agent.tuning, agent.log.chain));
    try {
      requireFit(agent.log.chain, agent.tuning.model);
      const reply = await send(agent, body, signal, true);
      requireUncut(reply, agent.log.chain, agent.tuning.model);
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError) || recoveries >= MAX_RECOVERIES) throw error;

      if (recover(agent, error, body)) await stage(agent, false, signal);
      else if (error.kind === 'too-long' || error.kind === 'too-large') overflow = error;
      else throw error;
    }
  }
}
