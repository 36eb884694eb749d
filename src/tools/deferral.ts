import say from '../../prompts/tools/deferral.md';
import type { JsonObject } from '../core/blocks.ts';
import { baselineOf, declaredIn } from '../core/chain.ts';
import { clip, counted } from '../core/text.ts';
import { defineTool, type Tool, type ToolContext, type ToolOutput } from '../core/tool.ts';

// Both are plain tools and a schema arrives as a result, so `tools` never changes and any endpoint will do.

const KEYWORD_MATCHES = 5;
const MAX_MATCHES = 20;
const MAX_OTHER_NAMES = 50;

const toolSearch = defineTool<{ query: string }>({
  name: 'ToolSearch',
  description: say('ToolSearch'),
  schema: { type: 'object', properties: { query: { type: 'string' } }, required: ['query'] },
  plan: ({ query }, context) => ({ title: query, effects: [], run: () => search(query, context) }),
});

const useTool = defineTool<{ name: string; input?: JsonObject }>({
  name: 'UseTool',
  description: say('UseTool'),
  schema: { type: 'object', properties: { name: { type: 'string' }, input: { type: 'object' } }, required: ['name'] },
  redirect: ({ name, input = {} }) => ({ name, input }),
  plan({ name }) {
    throw new Error(`The call was not redirected to ${name}.`);
  },
});

/** ToolSearch and its companion, which reach the tools that the request does not declare. */
export const deferralTools: Tool[] = [toolSearch, useTool];

function search(query: string, { tools, log }: ToolContext): ToolOutput {
  const terms = query.replace(/^select:/, '').split(/[\s,]+/);
  const declared = declaredIn(baselineOf(log.chain));
  const undeclared = tools().filter(({ name }) => !declared.has(name));
  // A declared tool can be named too: its server may have changed its parameters since.
  const named = terms.flatMap((term) => tools().filter(({ name }) => name === term));
  const byName = named.length === terms.filter(Boolean).length && named.length > 0;
  const matches = [...new Set([...named, ...(byName ? [] : rank(undeclared, query))])];
  if (matches.length === 0) return { content: `No tool matches "${clip(query, 200)}".`, summary: 'no match' };
  const shown = matches.splice(0, Math.min(Math.max(named.length, KEYWORD_MATCHES), MAX_MATCHES));
  const others = matches.slice(0, MAX_OTHER_NAMES).map(({ name }) => name);
  const lines = [
    say('found'),
    ...shown.map(({ name, description, schema }) => JSON.stringify({ name, description, input_schema: schema })),
    ...(others.length > 0 ? [say('more', { names: others.join(', ') })] : []),
  ];
  return { content: lines.join('\n'), summary: counted(shown.length, 'tool') };
}

/** Best first. A word counts more in a name than in a description, and more the fewer tools have it. */
function rank(tools: readonly Tool[], query: string): Tool[] {
  const entries = tools.map((tool) => ({
    tool,
    name: tool.name.toLowerCase(),
    text: `${tool.name} ${tool.description}`.toLowerCase(),
    score: 0,
  }));
  for (const word of new Set(query.toLowerCase().match(/[\p{L}\p{N}]+/gu))) {
    const stem = word.replace(/(?<=...)s$/, '');
    const holders = entries.filter(({ text }) => text.includes(stem));
    const weight = Math.log(1 + entries.length / holders.length);
    for (const entry of holders) entry.score += entry.name.includes(stem) ? 3 * weight : weight;
  }
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.name.length - b.name.length)
    .map(({ tool }) => tool);
}
