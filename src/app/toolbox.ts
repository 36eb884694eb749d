import type { Agent } from '../agent/agent.ts';
import { type Nursery, subagentTools } from '../agent/subagent.ts';
import { narrowTools, toolNameIn } from '../agent/subagent-tools.ts';
import type { AgentType } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import type { McpHub } from '../mcp/hub.ts';
import { deferralTools } from '../tools/deferral.ts';
import { builtInTools } from '../tools/index.ts';
import { skillTool } from './skills/tool.ts';

/** Joins the tools of every source, less those that `--tools`, `--agent` or a deny rule leaves out. */
export function createToolbox(
  config: Config,
  nursery: Nursery,
  mcp: McpHub | undefined,
  persona: AgentType | undefined,
): Agent['toolsFor'] {
  const { tools: listed = ['default'], customTools = [] } = config.options;
  const standard = builtInTools(config);
  // A rule would not restrict the tool here, so it names none.
  const chosen = listed.map((entry) => (entry.includes('(') ? entry : toolNameIn(entry)));
  const known = [...standard.map((tool) => tool.name), 'Skill', 'Agent'];
  const unknown = chosen.filter((name) => !['default', 'ToolSearch', ...known].includes(name));
  const isWanted = (name: string): boolean =>
    (chosen.includes('default') || chosen.includes(name)) && !customTools.some((custom) => custom.name === name);
  // What the run itself adds, such as the tool for --json-schema, is needed whatever the agent type lists.
  const personaTools = persona?.tools && [...persona.tools, ...customTools.map((tool) => tool.name)];
  return (agent) => {
    if (unknown.length > 0) {
      const text = `Left out of --tools: ${unknown.splice(0).join(', ')}. The built-in tools here are ${known.join(', ')}.`;
      agent.emit({ type: 'notice', level: 'warning', text });
    }
    const builtIn = [...standard, skillTool(agent, config, nursery), ...subagentTools(agent, nursery)].filter((tool) =>
      isWanted(tool.name),
    );
    const tools = [...builtIn, ...customTools, ...(mcp?.tools() ?? [])].filter((tool) => !agent.gate.hides(tool.name));
    const searches = mcp || tools.some((tool) => tool.deferred);
    return narrowTools(searches ? [...tools, ...deferralTools] : tools, personaTools);
  };
}
