import type { Skipped } from '../core/section.ts';
import type { Config } from './config.ts';
import type { AgentType, Skill } from './definitions.ts';

export type { AgentType, Skill } from './definitions.ts';

/** Each method returns the same array until a file behind it changes, and is cheap enough for every step. */
export interface Catalog {
  skills(): readonly Skill[];
  agentTypes(): readonly AgentType[];
  skipped(): readonly Skipped[];
}

export function createCatalog({ discovery }: Config, builtInAgents: readonly AgentType[]): Catalog {
  const withBuiltIn = remembering((found: AgentType[]) => [
    ...builtInAgents.filter(({ name }) => !found.some((type) => type.name === name)),
    ...found,
  ]);
  const joined = remembering((...lists: Skipped[][]) => lists.flat());
  return {
    skills: () => discovery.skills().found,
    agentTypes: () => withBuiltIn(discovery.agentTypes().found),
    skipped: () => joined(discovery.skills().skipped, discovery.agentTypes().skipped),
  };
}

function remembering<Inputs extends unknown[], Output>(
  make: (...inputs: Inputs) => Output,
): (...inputs: Inputs) => Output {
  let last: { inputs: Inputs; output: Output } | undefined;
  return (...inputs) => {
    if (!last?.inputs.every((input, index) => input === inputs[index])) last = { inputs, output: make(...inputs) };
    return last.output;
  };
}
