import type { Agent } from '../../agent/agent.ts';
import type { Nursery } from '../../agent/subagent.ts';
import type { Config } from '../../config/config.ts';
import { defineTool, type Tool } from '../../core/tool.ts';

export function skillTool(_agent: Agent, _config: Config, { catalog }: Nursery): Tool {
  return defineTool<{ skill: string; args?: string }>({
    name: 'Skill',
    description: 'Loads a listed skill.',
    schema: {
      type: 'object',
      properties: { skill: { type: 'string' }, args: { type: 'string' } },
      required: ['skill'],
    },
    plan: ({ skill: name }) => ({
      title: name,
      effects: [{ kind: 'invoke', name }],
      run: () => ({
        content: catalog.skills().find((skill) => skill.name === name)?.body ?? `There is no skill named ${name}.`,
      }),
    }),
  });
}
