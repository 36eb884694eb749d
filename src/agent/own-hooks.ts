import { findSkill } from '../config/catalog.ts';
import type { AgentType, Skill } from '../config/definitions.ts';
import { stateOf } from '../core/chain.ts';
import type { FrontmatterHooks } from '../core/hook.ts';
import { oncePer } from '../core/once-per.ts';
import type { Agent } from './agent.ts';

const SKILLS_KEY = 'skills with hooks';

const inSubagent = oncePer(({ events: { Stop = [], SubagentStop = [], ...rest }, ...source }: FrontmatterHooks) => ({
  ...source,
  events: { ...rest, SubagentStop: [...Stop, ...SubagentStop] },
}));
const inherited = oncePer((source: FrontmatterHooks) => ({
  ...source,
  events: { ...source.events, SubagentStop: [] },
}));

/** A skill's hooks hold for the rest of the conversation, also after a resume. */
export function startSkillHooks({ log }: Agent, { name, hooks }: Skill): void {
  const names = stateOf<string[]>(log.chain, SKILLS_KEY) ?? [];
  if (hooks?.length && !names.includes(name)) log.append({ type: 'state', key: SKILLS_KEY, value: [...names, name] });
}

/** Those of its type and its skills, and its parent's, so that delegating gets round no guard. */
export function frontmatterHooksOf(agent: Agent, subagent?: { type: AgentType; parent: Agent }): FrontmatterHooks[] {
  const names = stateOf<string[]>(agent.log.chain, SKILLS_KEY) ?? [];
  const ofSkills = names.flatMap((name) => findSkill(agent.run.setup.catalog.skills(), name)?.hooks ?? []);
  if (!subagent) return ofSkills;
  const { type, parent } = subagent;
  const above = parent.subagent ? parent.frontmatter.map(inherited) : parent.frontmatter;
  return [...above, ...[...(type.hooks ?? []), ...ofSkills].map(inSubagent)];
}
