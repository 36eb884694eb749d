import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import type { StreamOptions } from '../model/client.ts';
import { ModelError } from '../model/failure.ts';
import type { Agent } from './agent.ts';
import type { Target } from './models.ts';

/** How often in a row a server tool's paused work is resumed. */
export const MAX_PAUSES = 10;

const FIRST_DELAY_MS = 500;
const MAX_BACKOFF_MS = 30_000;
const MAX_WAIT_MS = 60_000;
/** An endpoint that asks for a longer wait is not waited for. */
const HOPELESS_WAIT_MS = 600_000;
const RETRIES_BEFORE_FALLBACK = 2;
const LONG_CONTEXT_BETA = 'context-1m-2025-08-07';
const CLEARING_BETA = 'context-management-2025-06-27';

/** The name of the model or profile to try next. */
export function nextFallback(agent: Agent): string | undefined {
  const { models } = agent.run.setup;
  const leadsTo = (target: Target) => (name: string) => {
    const [one, other] = [models.describe(models.pick(name, agent.choice)), models.describe(target)];
    return one.id === other.id && one.profile === other.profile;
  };
  const untried = models.fallbacks.filter((name) => !leadsTo(agent.choice)(name));
  return untried[untried.findLastIndex(leadsTo(agent.target)) + 1];
}

/**
 * The one retry loop: sends a request until it has a complete reply, and counts its cost. `visible` is for the
 * conversation's own next step, which streams to the user and whose reply the caller logs.
 */
export async function send(
  agent: Agent,
  body: RequestBody,
  signal: AbortSignal,
  visible = false,
  onEvent?: StreamOptions['onEvent'],
): Promise<Reply> {
  const { target, tuning } = agent;
  const client = await agent.run.setup.client(tuning.model.profile);
  const logged = visible && !agent.subagent;
  const options: StreamOptions = {
    betas: [tuning.model.longContext && LONG_CONTEXT_BETA, body.context_management && CLEARING_BETA].flatMap(
      (beta) => beta || [],
    ),
    onEvent,
    onBroken(partial) {
      // What the user saw before an interrupt is part of the conversation.
      const keep = visible && signal.aborted && partial.content.length > 0;
      agent.run.meter.add(partial.model, partial.usage, keep && logged);
      if (keep) agent.record({ type: 'assistant', ...partial });
    },
  };
  if (visible) options.onEvent = (event) => agent.emit({ type: 'stream', event });
  for (let attempt = 1; ; attempt++) {
    try {
      if (visible) agent.emit({ type: 'request', model: body.model });
      const reply = await client.stream(body, signal, options);
      agent.run.meter.askedFor.set(reply.model, target);
      agent.run.meter.add(reply.model, reply.usage, logged);
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError) || error.kind !== 'transient') throw error;
      const { status, busy } = error.details;
      const { maxRetries } = agent.run.setup.limits;
      const canFallBack = visible && busy && nextFallback(agent);
      const maxAttempts = canFallBack ? Math.min(maxRetries, RETRIES_BEFORE_FALLBACK) : maxRetries;
      if (attempt > maxAttempts) throw error;
      const delayMs = delayAfter(error, attempt);
      agent.emit({ type: 'retry', attempt, maxAttempts, delayMs, status, error: error.message });
      await sleep(delayMs, undefined, { signal });
    }
  }
}

/** A question outside the conversation. A server tool may pause its work, and goes on when its reply so far is sent back. */
export async function consult(agent: Agent, body: RequestBody, signal: AbortSignal): Promise<Reply> {
  let reply = await send(agent, body, signal);
  for (let pauses = 0; reply.stopReason === 'pause_turn' && pauses < MAX_PAUSES; pauses++) {
    const { content } = reply;
    const next = await send(agent, { ...body, messages: [...body.messages, { role: 'assistant', content }] }, signal);
    reply = { ...next, content: [...content, ...next.content] };
  }
  return reply;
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
