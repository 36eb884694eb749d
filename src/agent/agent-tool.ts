import say from '../../prompts/subagents.md';
import { findAgentType } from '../config/catalog.ts';
import { DEFAULT_AGENT_TYPE } from '../config/definitions.ts';
import type { JsonObject } from '../core/blocks.ts';
import { allowsBackground } from '../core/switches.ts';
import { defineTool, type Tool } from '../core/tool.ts';
import { BOOLEAN, enumOf, objectOf, type Schema, STRING, type TypeOf } from '../tools/parameters.ts';
import type { Agent } from './agent.ts';
import { runSubagent } from './subagent.ts';

const described = (description: string): Schema<string> => ({ ...STRING, description });
const schema = objectOf(
  { description: described('3-5 words'), prompt: described('All it will know: goal, context, what to report') },
  {
    subagent_type: STRING,
    model: described('haiku, sonnet or opus; default: yours'),
    run_in_background: BOOLEAN,
    isolation: { ...enumOf('worktree'), description: 'Work in a git worktree of HEAD' } as Schema<'worktree'>,
  },
);
const { run_in_background: _, ...inForeground } = schema.properties as JsonObject;
const foregroundSchema = { ...schema, properties: inForeground };
const description = say('tool');

export function agentTool(parent: Agent): Tool {
  return defineTool<TypeOf<typeof schema>>({
    name: 'Agent',
    description,
    schema: allowsBackground(parent.run.setup.childEnv) ? schema : foregroundSchema,
    plan({ subagent_type, run_in_background: background, description, prompt, model, isolation }, { callId, signal }) {
      if (!prompt.trim()) throw new Error('The prompt is empty. Say what the subagent should do.');
      const type = findAgentType(parent.run.setup.catalog, subagent_type || DEFAULT_AGENT_TYPE);
      return {
        title: type.name === DEFAULT_AGENT_TYPE ? description : `${type.name}: ${description}`,
        effects: [{ kind: 'invoke', name: type.name }],
        preview: () => ({ kind: 'text', text: prompt }),
        run: () => runSubagent(parent, { type, description, prompt, callId, model, background, isolation }, signal),
      };
    },
  });
}
