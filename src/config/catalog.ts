import type { Skipped } from '../core/section.ts';
import type { Config } from './config.ts';
import type { AgentType, Skill } from './definitions.ts';
import { surveyMcpServers } from './mcp-servers.ts';
import { oncePer } from './text-files.ts';

export type { AgentType, Skill } from './definitions.ts';

/** Each method returns the same array until a file behind it changes, and is cheap enough for every step. */
export interface Catalog {
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  skipped(): readonly Skipped[];
}

export function createCatalog(config: Config, builtInAgents: readonly AgentType[]): Catalog {
  const { discovery } = config;
  const servers = surveyMcpServers(config).skipped.map(({ path, reason }) => ({ path, reason }));
  const withBuiltIn = oncePer((found: AgentType[]) => [
    ...builtInAgents.filter(({ name }) => !found.some((type) => type.name === name)),
    ...found,
  ]);
  const joined = oncePer((first: Skipped[]) => oncePer((second: Skipped[]) => [...first, ...second, ...servers]));
  return {
    skills: () => discovery.skills().found,
    agentTypes: () => withBuiltIn(discovery.agentTypes().found),
    skipped: () => joined(discovery.skills().skipped)(discovery.agentTypes().skipped),
  };
}
