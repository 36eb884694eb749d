import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply, StreamEvent } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import { ModelError } from '../model/failure.ts';
import type { Agent } from './agent.ts';

/** Sends a request until it has a complete reply, and counts its cost. `visible` streams it to the user. */
export async function send(agent: Agent, body: RequestBody, signal: AbortSignal, visible = false): Promise<Reply> {
  const client = await agent.client();
  const onEvent = (event: StreamEvent): void => agent.emit({ type: 'stream', event });
  for (let attempt = 1; ; attempt++) {
    try {
      if (visible) agent.emit({ type: 'request', model: body.model });
      const reply = await client.stream(body, signal, visible ? onEvent : undefined);
      agent.meter.add(body.model, reply.usage);
      return reply;
    } catch (error) {
      const maxAttempts = agent.limits.maxRetries;
      if (!(error instanceof ModelError) || error.kind !== 'transient' || attempt > maxAttempts) throw error;
      const delayMs = error.details.retryAfterMs ?? Math.min(500 * 2 ** (attempt - 1), 30_000);
      agent.emit({ type: 'retry', attempt, maxAttempts, delayMs, status: error.details.status, error: error.message });
      await sleep(delayMs, undefined, { signal });
    }
  }
}
