import type { Setup } from '../agent/agent.ts';
import { agentTool } from '../agent/agent-tool.ts';
import { type Learned, Models } from '../agent/models.ts';
import { mayDelegate } from '../agent/subagent.ts';
import { narrowTools, requireTools, toolsNamedBy } from '../agent/subagent-tools.ts';
import { findAgentType } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Connection } from '../config/connection.ts';
import type { AgentType } from '../config/definitions.ts';
import type { FrontmatterHooks } from '../core/hook.ts';
import { oncePer } from '../core/once-per.ts';
import { countIn, isOn } from '../core/switches.ts';
import type { Tool } from '../core/tool.ts';
import { type Hook, hookNotices, listFrontmatterHooks, listHooks } from '../hooks/list.ts';
import { definitionsIn } from '../lsp/hub.ts';
import type { McpHub } from '../mcp/hub.ts';
import { type Permissions, readPermissions } from '../permissions/configured.ts';
import { trustsRepository } from '../permissions/shell/repository.ts';
import { createPipeline } from '../prompt/pipeline.ts';
import { deferralTools } from '../tools/deferral.ts';
import { builtInToolNames, builtInTools } from '../tools/index.ts';
import { lspTool } from '../tools/lsp.ts';
import { shellNotices } from '../tools/shell/launch.ts';
import { skillTool } from './skills/tool.ts';

/** The agent's `Setup`, and what the rest of the run takes from the same settings. */
export interface RunSetup extends Setup {
  config: Config;
  permissions: Permissions;
  hooks: Hook[];
  hooksIn(this: void, source: FrontmatterHooks): Hook[];
  notices: string[];
}

/** Works out all that follows from one configuration. It starts nothing, and throws for what cannot be used. */
export function deriveSetup(config: Config, mcp: McpHub, learned: Map<string, Learned>): RunSetup {
  const { options, settings, catalog, childEnv, env } = config;
  const typeName = options.agent ?? settings.agent;
  const agentType = typeName ? findAgentType(catalog, typeName) : undefined;
  const permissions = readPermissions(config, options, agentType);
  const hooksIn = oncePer((source: FrontmatterHooks) => listFrontmatterHooks(config, source));
  const hooks = [...listHooks(config), ...(agentType?.hooks ?? []).flatMap(hooksIn)];
  const toolbox = createToolbox(config, mcp, agentType);
  const mainPipeline = createPipeline(config, mcp.instructions, agentType);
  const subagentPipeline = oncePer((type: AgentType) => createPipeline(config, mcp.instructions, type, true));
  const maxRetries = Number.parseInt(env.CLAUDE_CODE_MAX_RETRIES ?? '', 10);
  const clientFor = oncePer(async (connection: Connection) =>
    (await import('../model/client.ts')).createModelClient(connection, env),
  );
  return {
    config,
    catalog,
    childEnv,
    permissions,
    hooks,
    hooksIn,
    models: new Models(config, learned, agentType),
    limits: {
      ...options,
      maxTurns: options.maxTurns ?? countIn(env.CLAUDE_CODE_MAX_TURNS),
      maxRetries: maxRetries >= 0 ? maxRetries : 10,
      compactAt: {
        window: settings.autoCompactWindow || (isOn(env.CLAUDE_CODE_DISABLE_1M_CONTEXT) ? 200_000 : undefined),
        percent: settings.autoCompactPercent,
      },
      autoCompact: settings.autoCompactEnabled ?? true,
      autoPrune: settings.autoPruneEnabled ?? true,
    },
    subagentModel: settings.subagentModel,
    skillsRunShell: !settings.disableSkillShellExecution,
    notices: [
      ...permissions.notices,
      ...hookNotices(hooks),
      ...config.notices,
      ...toolbox.notices,
      ...shellNotices(env),
    ],
    client: (profile = '') => clientFor(config.connections.get(profile)),
    pipelineFor: (type) => (type ? subagentPipeline(type) : mainPipeline),
    toolsFor: toolbox.toolsFor,
    hasResources: mcp.hasResources,
    gitAccess: async () => ({ env: childEnv, trusted: await trustsRepository(config) }),
  };
}

/** Joins the tools of every source, less those that `--tools`, `--agent` or a deny rule leaves out. */
function createToolbox(
  { options, env, layers }: Config,
  mcp: McpHub,
  agentType?: AgentType,
): Pick<RunSetup, 'toolsFor' | 'notices'> {
  const { tools: listed = ['default'], customTools = [] } = options;
  const known = builtInToolNames();
  // A rule would not restrict the tool here, so it names none.
  const namedBy = (entry: string): string[] =>
    entry.includes('(') ? [] : toolsNamedBy(entry, ['default', 'ToolSearch', ...known]);
  const chosen = listed.flatMap(namedBy);
  const unknown = listed.filter((entry) => namedBy(entry).length === 0);
  const standardAt = oncePer(({ firstParty }: Connection) =>
    builtInTools({ ...options, tools: chosen }, firstParty, env),
  );
  const codeTools = definitionsIn(layers).length > 0 ? [lspTool] : [];
  if (agentType) requireTools(agentType, [...known, ...customTools.map(({ name }) => name)]);
  const isWanted = ({ name }: Tool): boolean =>
    (chosen.includes('default') || chosen.includes(name)) && !customTools.some((custom) => custom.name === name);
  // What the run itself adds, such as the tool for --json-schema, is needed whatever the agent type lists.
  const typeTools = agentType?.tools && [...agentType.tools, ...customTools.map((tool) => tool.name)];
  return {
    notices:
      unknown.length > 0
        ? [`Left out of --tools: ${unknown.join(', ')}. The built-in tools here are ${known.join(', ')}.`]
        : [],
    toolsFor(agent) {
      const builtIn = [
        ...standardAt(agent.connection),
        ...codeTools,
        skillTool(agent),
        ...(mayDelegate(agent) ? [agentTool(agent)] : []),
      ].filter(isWanted);
      const tools = [...builtIn, ...customTools, ...mcp.tools()].filter(
        (tool) => !agent.gate.hides(tool.name, tool.server),
      );
      const searches = mcp.hasServers() || tools.some((tool) => tool.deferred);
      return narrowTools(searches ? [...tools, ...deferralTools] : tools, typeTools);
    },
  };
}
