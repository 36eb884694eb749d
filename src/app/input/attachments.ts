import type { Agent } from '../../agent/agent.ts';
import type { Prompt } from '../../agent/inbox.ts';

/** The files behind a text's `@` mentions and dropped image paths, under the path policy. */
export async function attachMentions(
  _agent: Agent,
  _text: string,
  _signal: AbortSignal,
): Promise<Omit<Prompt, 'typed'>> {
  return { parts: [] };
}
