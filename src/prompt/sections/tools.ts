import say from '../../../prompts/tool-guidance.md';
import type { Item, Section } from '../../core/section.ts';
import type { Tool } from '../../core/tool.ts';
import { firstLines, offers } from '../listing.ts';

const DEFERRED = 'deferred tools';
const BYTES_PER_SERVER = 1500;

interface ToolsSources {
  mcpInstructions(): Item[];
  /** False under a system prompt of the user's own, which leaves only what tools cannot work without. */
  guides: boolean;
  /** An agent type may lack a server's tools, and then has no use for its instructions. */
  isAgentType: boolean;
}

export function toolsSection({ mcpInstructions, guides, isAgentType }: ToolsSources): Section {
  return {
    name: 'tools',
    look({ tools, undeclared }) {
      const advice = [
        tools.length > 0 && say('parallel'),
        offers(tools, 'Bash') && offers(tools, 'Edit') && say('prefer-file-tools'),
      ];
      return {
        items: [
          { id: 'guidance', origin: 'prompts/tool-guidance.md', text: guides ? advice.filter(Boolean).join(' ') : '' },
          ...(offers(tools, 'ToolSearch') ? deferredItems(undeclared) : []),
          ...mcpInstructions().filter(({ origin }) => !isAgentType || tools.some((tool) => tool.origin === origin)),
        ],
      };
    },
    arrange(items) {
      const lines = items.filter(({ origin }) => origin === DEFERRED).map(({ text }) => text);
      const others = items.filter(({ origin }) => origin !== DEFERRED);
      return lines.length ? [...others, { origin: DEFERRED, text: [say('deferred'), ...lines].join('\n') }] : others;
    },
  };
}

/** One item a server, so that a late one is announced alone. */
function deferredItems(tools: readonly Tool[]): Item[] {
  const servers = new Map<string, string[]>();
  for (const { name } of tools) {
    const prefix = /^mcp__.+?__/.exec(name)?.[0] ?? '';
    const names = servers.get(prefix) ?? [];
    names.push(name.slice(prefix.length));
    servers.set(prefix, names);
  }
  return [...servers].map(([prefix, names]) => {
    const list = firstLines(names, BYTES_PER_SERVER).replaceAll('\n', ', ');
    return { id: `the tools ${prefix}*`, origin: DEFERRED, text: prefix ? `${prefix}{${list}}` : list };
  });
}
