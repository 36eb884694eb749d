import type { Agent } from '../../agent/agent.ts';
import type { Prompt } from '../../agent/inbox.ts';

const MAY_MENTION = /@|\.(png|jpe?g|gif|webp)/i;

/**
 * The files and MCP resources behind a text's `@` mentions, under the permission rules. When a person has just
 * `typed` the text, dropped image paths count too, and naming a file stands for approving its read.
 */
export async function attachMentions(
  agent: Agent,
  text: string,
  signal: AbortSignal,
  typed = false,
): Promise<Omit<Prompt, 'typed'>> {
  if (!MAY_MENTION.test(text)) return { parts: [] };
  return (await import('./attach.ts')).attachAll(agent, text, signal, typed);
}
