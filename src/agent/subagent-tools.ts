import type { AgentType } from '../config/definitions.ts';
import { UsageError } from '../core/errors.ts';
import type { Tool } from '../core/tool.ts';
import { namesOtherServer } from '../permissions/rules.ts';
import { deferralTools } from '../tools/deferral.ts';

const TASK_TOOLS = ['TaskCreate', 'TaskUpdate', 'TaskGet', 'TaskList'];
const RENAMED = new Map([
  ['task', ['Agent']],
  ['multiedit', ['Edit']],
  ['todowrite', TASK_TOOLS],
  ['todoread', ['TaskGet', 'TaskList']],
  ['killshell', ['TaskStop']],
  ['killbash', ['TaskStop']],
  ['slashcommand', ['Skill']],
  ['ls', ['Glob']],
  ['notebookread', ['Read']],
]);

/** The tools that an entry of a tool list names. It may use any case or an earlier name, or be a rule: `Bash(git *)`. */
export function toolsNamedBy(entry: string, known: readonly string[]): string[] {
  const given = entry.replace(/\(.*/s, '').trim().toLowerCase();
  const covers = (tool: string): boolean =>
    given.endsWith('*') ? tool.startsWith(given.slice(0, -1)) : tool === given || tool.startsWith(`${given}__`);
  return known.filter((tool) => covers(tool.toLowerCase()) || RENAMED.get(given)?.includes(tool));
}

/** Throws when a type lists tools and not one of them is on offer, since it could then do nothing. */
export function requireTools({ name, origin, tools = [] }: AgentType, offered: readonly string[]): void {
  if (tools.length === 0 || tools.some((entry) => /^mcp__/i.test(entry) || toolsNamedBy(entry, offered).length > 0))
    return;
  throw new UsageError(
    `The agent type ${name} cannot start: none of its tools (${tools.join(', ')}) is available here. Correct "tools" in ${origin}.`,
  );
}

/** What an agent type's `tools:` leaves on offer. An entry is a tool, a whole MCP server, or a prefix and `*`. */
export function narrowTools(offered: readonly Tool[], entries: string[] | undefined): readonly Tool[] {
  if (!entries) return offered;
  const isListed = ({ name, server }: Tool): boolean =>
    entries.some(
      (entry) =>
        !namesOtherServer(entry.trim().toLowerCase(), server?.toLowerCase()) && toolsNamedBy(entry, [name]).length > 0,
    );
  const kept = offered.filter((tool) => !deferralTools.includes(tool) && isListed(tool));
  // A server may connect later, and only a search reaches its tools then.
  const searches = kept.some((tool) => tool.deferred) || entries.some((entry) => /^(\*$|mcp__)/i.test(entry));
  return searches ? [...kept, ...offered.filter((tool) => deferralTools.includes(tool))] : kept;
}
