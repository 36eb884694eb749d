import texts from '../../prompts/subagents.md';
import type { AgentType, Catalog } from '../config/catalog.ts';
import { UsageError } from '../core/errors.ts';
import { MODELS, type ModelInfo } from '../core/models.ts';
import type { Item } from '../core/section.ts';
import { defineTool, type Tool, type ToolContext, type ToolOutput } from '../core/tool.ts';
import { phrases } from '../core/wording.ts';
import type { Pipeline } from '../prompt/pipeline.ts';
import type { Agent } from './agent.ts';
import type { Prompt } from './inbox.ts';

export const say = phrases(texts);

export const MAX_DEPTH = 3;
const DEFAULT_TYPE = 'general-purpose';

const READ_ONLY: Partial<AgentType> = {
  tools: ['Read', 'Glob', 'Grep', 'Bash', 'WebFetch', 'WebSearch'],
  permissionMode: 'plan',
  omitClaudeMd: true,
};

function builtIn(name: string, limits?: Partial<AgentType>): AgentType {
  return { name, description: say(`${name}-description`), origin: 'built-in', prompt: say(name), ...limits };
}

export const BUILT_IN_AGENTS: readonly AgentType[] = [
  builtIn(DEFAULT_TYPE),
  builtIn('Explore', READ_ONLY),
  // A plan has to follow the project's rules.
  builtIn('Plan', { ...READ_ONLY, omitClaudeMd: false }),
];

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
  /** Files that go before the prompt. */
  attached?: Omit<Prompt, 'typed'>;
  /** Absent: as the agent type says. */
  background?: boolean;
  isolation?: 'worktree';
}

/** Runs a subagent, for the Agent tool and for skills with `context: fork`. */
export async function runSubagent(
  parent: Agent,
  nursery: Nursery,
  errand: Errand,
  context: ToolContext,
): Promise<ToolOutput> {
  return (await import('./subagent-run.ts')).dispatch(parent, nursery, errand, context);
}

/** A subagent's id is its parent's, a dash and a part of its own. */
export function depthOf(agent: Agent): number {
  return agent.subagent?.id.split('-').length ?? 0;
}

export function findAgentType({ catalog }: { catalog: Catalog }, name: string): AgentType {
  const types = catalog.agentTypes();
  const type =
    types.find((known) => known.name === name) ??
    types.find((known) => known.name.toLowerCase() === name.toLowerCase());
  if (type) return type;
  throw new UsageError(`There is no agent type "${name}". Use one of: ${types.map((known) => known.name).join(', ')}.`);
}

/** The alias or id that an agent file means, which may hold a display name such as "Claude Sonnet 4.5". */
export function aliasIn(name = ''): string | undefined {
  const words = name.toLowerCase().split(' ');
  const alias = MODELS.find((model) => model.alias && words.includes(model.alias))?.alias;
  return alias ?? (name && name !== 'inherit' && words.length === 1 ? name : undefined);
}

interface AgentInput extends Pick<Errand, 'description' | 'prompt' | 'model' | 'isolation'> {
  subagent_type?: string;
  run_in_background?: boolean;
}

const DESCRIPTION = say('tool');
const SCHEMA = {
  type: 'object',
  properties: {
    description: { type: 'string', description: '3-5 words' },
    prompt: { type: 'string', description: 'All it will know: goal, context, what to report' },
    subagent_type: { type: 'string' },
    model: { type: 'string', description: 'haiku, sonnet or opus; default: yours' },
    run_in_background: { type: 'boolean' },
    isolation: { enum: ['worktree'], description: 'Work in a git worktree of HEAD' },
  },
  required: ['description', 'prompt'],
};

/** The Agent tool, or nothing at the depth limit. */
export function subagentTools(parent: Agent, nursery: Nursery): Tool[] {
  if (depthOf(parent) >= MAX_DEPTH) return [];
  return [
    defineTool<AgentInput>({
      name: 'Agent',
      description: DESCRIPTION,
      schema: SCHEMA,
      plan({ subagent_type, run_in_background: background, description, prompt, model, isolation }, context) {
        if (!prompt.trim()) throw new Error('The prompt is empty. Say what the subagent should do.');
        const type = findAgentType(nursery, subagent_type || DEFAULT_TYPE).name;
        const errand = { type, description, prompt, model, background, isolation };
        return {
          title: type === DEFAULT_TYPE ? description : `${type}: ${description}`,
          effects: [{ kind: 'invoke', name: type }],
          preview: () => ({ kind: 'text', text: prompt }),
          run: () => runSubagent(parent, nursery, errand, context),
        };
      },
    }),
  ];
}
