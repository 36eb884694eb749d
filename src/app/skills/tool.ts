import say from '../../../prompts/skills.md';
import type { Agent } from '../../agent/agent.ts';
import { findSkill } from '../../config/catalog.ts';
import type { Skill } from '../../config/definitions.ts';
import { defineTool, type Tool } from '../../core/tool.ts';
import { objectOf, STRING } from '../../tools/parameters.ts';
import { expandSkill, runForked } from './invoke.ts';

const DESCRIPTION = say('tool');
const SCHEMA = objectOf({ skill: STRING }, { args: STRING });

function invocableSkill(skills: readonly Skill[], name: string): Skill {
  const skill = findSkill(skills, name);
  if (skill?.modelInvocable) return skill;
  if (skill) throw new Error(`Only the user can start /${name}.`);
  const similar = skills.filter((known) => known.modelInvocable && known.name.includes(name.toLowerCase()));
  const names = similar.slice(0, 20).map((known) => known.name);
  throw new Error(`There is no skill named ${name}.${names.length > 0 ? ` Similar: ${names.join(', ')}.` : ''}`);
}

export function skillTool(agent: Agent): Tool {
  return defineTool<{ skill: string; args?: string }>({
    name: 'Skill',
    description: DESCRIPTION,
    schema: SCHEMA,
    plan({ skill: name, args = '' }, { callId, signal }) {
      const skill = invocableSkill(agent.run.setup.catalog.skills(), name.trim().replace(/^\//, ''));
      return {
        title: `${skill.name} ${args}`.trim(),
        effects: [{ kind: 'invoke', name: skill.name }],
        async run() {
          const use = { agent, skill, args: args.trim(), invokedBy: 'claude', callId, signal } as const;
          const expansion = await expandSkill(use);
          if (skill.forkAgent) return runForked(use, skill.forkAgent, expansion);
          const { text, attached } = expansion;
          const files = attached.parts.flatMap(({ block }) =>
            block.type === 'text' || block.type === 'image' || block.type === 'document' ? [block] : [],
          );
          return {
            content: [{ type: 'text', text }, ...files],
            files: attached.files,
            summary: 'loaded',
            trace: { section: 'skill', origin: skill.origin },
          };
        },
      };
    },
  });
}
