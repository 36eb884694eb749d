import type { ToolContext } from '../core/tool.ts';
import { buildSideRequest } from '../prompt/request.ts';
import { type Agent, tuningOf } from './agent.ts';
import { send } from './send.ts';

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
    progress: (text) => agent.emit({ type: 'tool-progress', callId, text }),
    remind: (piece) => agent.inbox.remind(piece),
    consult: (text, serverTools = []) => send(agent, buildSideRequest(text, serverTools, tuningOf(agent)), signal),
  };
}
