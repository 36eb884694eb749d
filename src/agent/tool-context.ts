import type { Reply } from '../core/blocks.ts';
import type { RequestBody } from '../core/request.ts';
import type { ToolContext } from '../core/tool.ts';
import { buildSideRequest } from '../prompt/request.ts';
import { type Agent, tuningOf } from './agent.ts';
import { MAX_PAUSES, send } from './send.ts';

export function toolContext(agent: Agent, callId: string, signal: AbortSignal): ToolContext {
  const { workspace, log, gate, background, ask } = agent;
  return {
    callId,
    signal,
    workspace,
    log,
    gate,
    background,
    ask,
    tools: () => agent.toolsFor(agent),
    progress(text) {
      if (!signal.aborted) agent.emit({ type: 'tool-progress', callId, text });
    },
    remind: (piece) => agent.inbox.remind(piece),
    consult: (text, serverTools = []) => consult(agent, buildSideRequest(text, serverTools, tuningOf(agent)), signal),
  };
}

/** A server tool may pause its work, and goes on when its reply so far is sent back. */
async function consult(agent: Agent, body: RequestBody, signal: AbortSignal): Promise<Reply> {
  let reply = await send(agent, body, signal);
  for (let pauses = 0; reply.stopReason === 'pause_turn' && pauses < MAX_PAUSES; pauses++) {
    const { content } = reply;
    const next = await send(agent, { ...body, messages: [...body.messages, { role: 'assistant', content }] }, signal);
    reply = { ...next, content: [...content, ...next.content] };
  }
  return reply;
}
