import type { AgentType } from '../config/catalog.ts';
import { Background } from '../core/background.ts';
import { EFFORTS, MODELS, type ModelInfo } from '../core/models.ts';
import { MODES } from '../core/permission.ts';
import type { Tool } from '../core/tool.ts';
import { openSubagentLog } from '../session/open.ts';
import { deferralTools } from '../tools/deferral.ts';
import { type Agent, tuningOf } from './agent.ts';
import { Inbox } from './inbox.ts';
import { type Nursery, offersTool } from './subagent.ts';
import type { Worktree } from './worktree.ts';

export interface Birth {
  id: string;
  type: AgentType;
  /** The parent's call, which the child's events name. */
  callId: string;
  model: string | undefined;
  worktree: Worktree | undefined;
}

/** Only the main agent talks with the user and leaves plan mode. */
const MAIN_ONLY = new Set(['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode']);

/** An agent with its own history and no power that its parent lacks. It shares the meter, hooks and connection. */
export function createChild(parent: Agent, nursery: Nursery, { id, type, callId, model, worktree }: Birth): Agent {
  const tuning = tuningOf(parent);
  const persona = { id: type.name, origin: type.origin, text: type.prompt };
  const pipeline = nursery.pipelineFor(persona, type.omitClaudeMd ? ['memory', 'instructions'] : ['memory']);
  return {
    ...parent,
    subagent: { id, type: type.name },
    // The parent may have learned that the endpoint takes only one layout.
    pipeline: { ...pipeline, layout: parent.pipeline.layout },
    tuning: {
      ...tuning,
      model: chooseModel(nursery, model || type.model, tuning.model),
      effort: EFFORTS.find((effort) => effort === type.effort) ?? tuning.effort,
    },
    turnModel: undefined,
    limits: { ...parent.limits, maxTurns: type.maxTurns ?? parent.limits.maxTurns },
    gate: parent.gate.narrow({
      mode: MODES.find((mode) => mode === type.permissionMode),
      deny: type.disallowedTools,
      cwd: worktree?.root,
    }),
    workspace: {
      ...parent.workspace,
      shellCwd: parent.workspace.cwd,
      ...(worktree && { cwd: worktree.path, shellCwd: worktree.path, projectRoot: worktree.root }),
    },
    toolsFor: (agent) => toolsOfType(type, parent.toolsFor(agent)),
    log: openSubagentLog(parent.log, id),
    background: new Background(),
    inbox: new Inbox(),
    emit: (event) => parent.emit({ parentCallId: callId, ...event }),
  };
}

export function chooseModel(nursery: Nursery, name: string | undefined, inherited: ModelInfo): ModelInfo {
  if (!name || name === 'inherit') return inherited;
  // Agent files also hold display names, such as "Claude Sonnet 4.5".
  const isDisplayName = name.includes(' ');
  const words = name.toLowerCase().split(' ');
  const alias = MODELS.find((model) => model.alias && words.includes(model.alias))?.alias;
  if (!alias) return isDisplayName ? inherited : nursery.modelNamed(name);
  // An endpoint that serves another maker's model has no "haiku".
  return inherited.id.includes('claude') ? nursery.modelNamed(alias) : inherited;
}

function toolsOfType(type: AgentType, offered: readonly Tool[]): Tool[] {
  const tools = offered.filter(({ name }) => !MAIN_ONLY.has(name));
  if (!type.tools) return tools;
  const kept = tools
    .filter((tool) => !deferralTools.includes(tool) && offersTool(type, tool.name))
    // A built-in tool that the type names is wanted now, so it is not left to a search.
    .map((tool) => (tool.deferred && !tool.origin ? { ...tool, deferred: false } : tool));
  return kept.some((tool) => tool.origin) ? [...kept, ...tools.filter((tool) => deferralTools.includes(tool))] : kept;
}
