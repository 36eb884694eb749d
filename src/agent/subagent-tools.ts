import type { Tool } from '../core/tool.ts';
import { deferralTools } from '../tools/deferral.ts';

const RENAMED: Record<string, string> = { Task: 'Agent', MultiEdit: 'Edit' };

/** The tool that an entry of a tool list names. The entry may use an earlier name, or be a rule: `Bash(git *)`. */
export function toolNameIn(entry: string): string {
  const name = entry.replace(/\(.*/s, '');
  return RENAMED[name] ?? name;
}

/** What an agent type's `tools:` leaves on offer. An entry is a tool, a whole MCP server, or a prefix and `*`. */
export function narrowTools(offered: readonly Tool[], entries: string[] | undefined): readonly Tool[] {
  if (!entries) return offered;
  const names = entries.map(toolNameIn);
  const covers = (name: string, tool: string): boolean =>
    name.endsWith('*') ? tool.startsWith(name.slice(0, -1)) : tool === name || tool.startsWith(`${name}__`);
  const kept = offered.filter((tool) => !deferralTools.includes(tool) && names.some((name) => covers(name, tool.name)));
  // A server may connect later, and only a search reaches its tools then.
  const searches = kept.some((tool) => tool.deferred) || names.some((name) => name === '*' || name.startsWith('mcp__'));
  return searches ? [...kept, ...offered.filter((tool) => deferralTools.includes(tool))] : kept;
}
