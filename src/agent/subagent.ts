import type { AgentType, Catalog } from '../config/catalog.ts';
import type { ModelInfo } from '../core/models.ts';
import type { Item } from '../core/section.ts';
import type { Tool, ToolContext, ToolOutput } from '../core/tool.ts';
import type { Pipeline } from '../prompt/pipeline.ts';
import type { Agent } from './agent.ts';

export const BUILT_IN_AGENTS: readonly AgentType[] = [];

/** What subagents are made from. */
export interface Nursery {
  catalog: Catalog;
  pipelineFor(persona: Item, omit: string[]): Pipeline;
  modelNamed(name: string): ModelInfo;
}

export interface Errand {
  type: string;
  description: string;
  prompt: string;
  model?: string;
}

/** Runs a subagent to its end, for the Agent tool and for skills with `context: fork`. */
export async function runSubagent(
  _parent: Agent,
  _nursery: Nursery,
  _errand: Errand,
  _context: ToolContext,
): Promise<ToolOutput> {
  throw new Error('Subagents are not available yet.');
}

/** The Agent tool, or nothing at the depth limit. */
export function subagentTools(_parent: Agent, _nursery: Nursery): Tool[] {
  return [];
}
