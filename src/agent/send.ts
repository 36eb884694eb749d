import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../core/blocks.ts';
import type { Log } from '../core/entry.ts';
import type { ModelInfo } from '../core/models.ts';
import type { RequestBody } from '../core/request.ts';
import type { StreamOptions } from '../model/client.ts';
import { BodyEncoder } from '../model/encode.ts';
import { ModelError } from '../model/failure.ts';
import { type Agent, record, tuningOf } from './agent.ts';

/** How often in a row a server tool's paused work is resumed. */
export const MAX_PAUSES = 10;

const FIRST_DELAY_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_WAIT_MS = 60_000;
/** An endpoint that asks for a longer wait is not waited for. */
const HOPELESS_WAIT_MS = 600_000;
const RETRIES_BEFORE_FALLBACK = 2;

const encoders = new WeakMap<Log, BodyEncoder>();

export function nextFallback(agent: Agent): ModelInfo | undefined {
  const untried = agent.limits.fallbackModels.filter(({ id }) => id !== agent.tuning.model.id);
  return untried[untried.findLastIndex(({ id }) => id === tuningOf(agent).model.id) + 1];
}

/**
 * The one retry loop: sends a request until it has a complete reply, and counts its cost. `visible` is for the
 * conversation's own next step, which streams to the user and whose reply the caller logs.
 */
export async function send(agent: Agent, body: RequestBody, signal: AbortSignal, visible = false): Promise<Reply> {
  const client = await agent.client();
  const logged = visible && !agent.subagent;
  const options: StreamOptions = {
    onBroken(partial) {
      // What the user saw before an interrupt is part of the conversation.
      const keep = visible && signal.aborted && partial.content.length > 0;
      agent.meter.add(partial.model, partial.usage, keep && logged);
      if (keep) record(agent, { type: 'assistant', ...partial });
    },
  };
  if (visible) {
    options.onEvent = (event) => agent.emit({ type: 'stream', event });
    options.encoder = encoders.get(agent.log) ?? new BodyEncoder();
    encoders.set(agent.log, options.encoder);
  }
  for (let attempt = 1; ; attempt++) {
    try {
      if (visible) agent.emit({ type: 'request', model: body.model });
      const reply = await client.stream(body, signal, options);
      agent.meter.add(reply.model, reply.usage, logged);
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind !== 'transient') throw error;
      const { status, busy } = error.details;
      const { maxRetries } = agent.limits;
      const canFallBack = visible && busy && nextFallback(agent);
      const maxAttempts = canFallBack ? Math.min(maxRetries, RETRIES_BEFORE_FALLBACK) : maxRetries;
      if (attempt > maxAttempts) throw error;
      const delayMs = delayAfter(error, attempt);
      agent.emit({ type: 'retry', attempt, maxAttempts, delayMs, status, error: error.message });
      await sleep(delayMs, undefined, { signal });
    }
  }
}

function delayAfter({ message, details }: ModelError, attempt: number): number {
  const asked = details.retryAfterMs;
  if (asked === undefined) {
    // The jitter keeps agents that failed together from coming back together.
    return Math.round(Math.min(FIRST_DELAY_MS * 2 ** (attempt - 1), MAX_BACKOFF_MS) * (1 - Math.random() / 4));
  }
  if (asked <= HOPELESS_WAIT_MS) return Math.min(asked, MAX_WAIT_MS);
  throw new ModelError('fatal', `${message} Try again in ${Math.ceil(asked / 60_000)} minutes.`, details);
}
