import type { Agent } from '../agent/agent.ts';
import { type Nursery, offersTool, subagentTools } from '../agent/subagent.ts';
import type { AgentType } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Tool } from '../core/tool.ts';
import type { McpHub } from '../mcp/hub.ts';
import { builtInTools, deferralTools } from '../tools/index.ts';
import { skillTool } from './skills/tool.ts';

/** Joins the tools of every source, less those that `--tools`, `--agent` or a deny rule leaves out. */
export function createToolbox(
  config: Config,
  nursery: Nursery,
  mcp: McpHub | undefined,
  persona: AgentType | undefined,
): Agent['toolsFor'] {
  const { tools: chosen, customTools = [] } = config.options;
  const standard = builtInTools(config);
  const isChosen = (tool: Tool): boolean => !chosen || chosen.includes('default') || chosen.includes(tool.name);
  // A tool that the user names is wanted now, so it is not left to a search.
  const declareIfNamed = (tool: Tool): Tool =>
    tool.deferred && chosen?.includes(tool.name) ? { ...tool, deferred: false } : tool;
  return (agent) => {
    const builtIn = [...standard, skillTool(agent, config, nursery), ...subagentTools(agent, nursery)]
      .filter((tool) => isChosen(tool) && !customTools.some((custom) => custom.name === tool.name))
      .map(declareIfNamed);
    const tools = [...builtIn, ...customTools, ...(mcp?.tools() ?? [])].filter(
      (tool) => (!persona || offersTool(persona, tool.name)) && !agent.gate.hides(tool.name),
    );
    return mcp || tools.some((tool) => tool.deferred) ? [...tools, ...deferralTools] : tools;
  };
}
