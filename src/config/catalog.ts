import type { Skipped } from '../core/section.ts';
import type { Config } from './config.ts';

/** A skill or a command file. */
export interface Skill {
  name: string;
  description: string;
  origin: string;
  body: string;
  argumentHint?: string;
  modelInvocable: boolean;
  userInvocable: boolean;
  allowedTools: string[];
  model?: string;
  /** With `context: fork`, the agent type that runs it. */
  forkAgent?: string;
}

export interface AgentType {
  name: string;
  description: string;
  origin: string;
  prompt: string;
  /** Absent: every tool. */
  tools?: string[];
  disallowedTools?: string[];
  model?: string;
  effort?: string;
  permissionMode?: string;
  maxTurns?: number;
  skills?: string[];
  background?: boolean;
  isolation?: 'worktree';
  omitClaudeMd?: boolean;
}

/** Each method returns the same array until a file behind it changes, and is cheap enough for every step. */
export interface Catalog {
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  skipped(): readonly Skipped[];
}

export function createCatalog(_config: Config, builtInAgents: readonly AgentType[]): Catalog {
  const none: never[] = [];
  return { skills: () => none, agentTypes: () => builtInAgents, skipped: () => none };
}
