import type { AgentType } from '../config/catalog.ts';
import { Background } from '../core/background.ts';
import { EFFORTS, MODELS, type ModelInfo } from '../core/models.ts';
import { MODES } from '../core/permission.ts';
import { openSubagentLog } from '../session/open.ts';
import { type Agent, tuningOf } from './agent.ts';
import { Inbox } from './inbox.ts';
import { aliasIn, type Nursery } from './subagent.ts';
import { narrowTools } from './subagent-tools.ts';
import type { Worktree } from './worktree.ts';

interface Birth {
  id: string;
  type: AgentType;
  /** The parent's call, which the child's events name. */
  callId: string;
  model: string | undefined;
  worktree: Worktree | undefined;
}

/** Only the main agent talks with the user, leaves plan mode and gives the final answer. */
const MAIN_ONLY = new Set(['AskUserQuestion', 'ExitPlanMode', 'StructuredOutput']);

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
    toolsFor: (agent) =>
      narrowTools(
        parent.toolsFor(agent).filter(({ name }) => !MAIN_ONLY.has(name)),
        type.tools,
      ),
    log: openSubagentLog(parent.log, id),
    background: new Background(),
    inbox: new Inbox(),
    emit: (event) => parent.emit({ parentCallId: callId, ...event }),
  };
}

export function chooseModel(nursery: Nursery, given: string | undefined, inherited: ModelInfo): ModelInfo {
  const name = aliasIn(given);
  // An endpoint that serves another maker's model has no "haiku".
  const isUnserved = !inherited.id.includes('claude') && MODELS.some(({ alias }) => alias === name);
  return name && !isUnserved ? nursery.modelNamed(name) : inherited;
}
