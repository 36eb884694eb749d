import type { Background } from '../core/background.ts';
import type { Entry, EntryContent } from '../core/entry.ts';
import type { HookScope, Hooks } from '../core/hook.ts';
import type { ModelInfo } from '../core/models.ts';
import type { Ask } from '../core/question.ts';
import type { Tool } from '../core/tool.ts';
import type { ModelClient } from '../model/client.ts';
import type { Situation } from '../prompt/look.ts';
import type { Pipeline } from '../prompt/pipeline.ts';
import type { Tuning } from '../prompt/request.ts';
import type { Checkpoints } from '../session/checkpoints.ts';
import type { Inbox } from './inbox.ts';
import type { Meter } from './meter.ts';

export interface Limits {
  maxTurns: number | undefined;
  maxRetries: number;
  autoCompact: boolean;
  fallbackModels: ModelInfo[];
}

/** Everything that the loop works on. A subagent is another one of these. */
export interface Agent extends HookScope {
  pipeline: Pipeline;
  tuning: Tuning;
  /** A skill's model or a fallback, until the turn ends. */
  turnModel?: ModelInfo;
  limits: Limits;
  client(): Promise<ModelClient>;
  /** The tools for `agent`, which is this one or a subagent. */
  toolsFor(agent: Agent): readonly Tool[];
  /** The body that a skill's file has now. */
  skillAt(origin: string): string | undefined;
  checkpoints: Checkpoints;
  background: Background;
  inbox: Inbox;
  meter: Meter;
  ask: Ask | undefined;
  hooks: Hooks;
}

export function record(agent: Agent, content: EntryContent): Entry {
  const entry = agent.log.append(content);
  agent.emit({ type: 'entry', entry });
  return entry;
}

export function tuningOf(agent: Agent): Tuning {
  return agent.turnModel ? { ...agent.tuning, model: agent.turnModel } : agent.tuning;
}

/** Corrects the model in use by what its endpoint has said about it. */
export function amendModel(agent: Agent, facts: Partial<ModelInfo>): void {
  if (agent.turnModel) agent.turnModel = { ...agent.turnModel, ...facts };
  else agent.tuning = { ...agent.tuning, model: { ...agent.tuning.model, ...facts } };
}

export function warn(agent: Agent, text: string): void {
  agent.emit({ type: 'notice', level: 'warning', text });
}

export function situationOf(agent: Agent, newTurn: boolean): Situation {
  return {
    newTurn,
    chain: agent.log.chain,
    workspace: agent.workspace,
    model: tuningOf(agent).model,
    mode: agent.gate.mode,
    tools: agent.toolsFor(agent),
    canRead: (path) => agent.gate.canRead(path),
  };
}
