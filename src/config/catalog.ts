import type { Skipped } from '../core/section.ts';
import type { Config } from './config.ts';
import type { AgentType, Skill } from './definitions.ts';
import { surveyMcpServers } from './mcp-servers.ts';
import { oncePer } from './once-per.ts';

export type { AgentType, Skill } from './definitions.ts';

/** Cheap enough for every step. The skills and agent types are the same array until a file behind them changes. */
export interface Catalog {
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  skipped(): Skipped[];
}

export function createCatalog(config: Config, builtInAgents: readonly AgentType[]): Catalog {
  const { discovery } = config;
  const servers = surveyMcpServers(config).skipped.map(({ path, reason }) => ({ path, reason }));
  const withBuiltIn = oncePer((found: AgentType[]) => [
    ...builtInAgents.filter(({ name }) => !found.some((type) => type.name === name)),
    ...found,
  ]);
  return {
    skills: () => discovery.skills().found,
    agentTypes: () => withBuiltIn(discovery.agentTypes().found),
    skipped: () => [...discovery.skills().skipped, ...discovery.agentTypes().skipped, ...servers],
  };
}
