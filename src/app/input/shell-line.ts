import { randomUUID } from 'node:crypto';
import texts from '../../../prompts/input.md';
import { toolContext } from '../../agent/tool-context.ts';
import { textOf } from '../../core/blocks.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { phrases } from '../../core/wording.ts';
import { bashTool } from '../../tools/bash.ts';
import type { Runtime } from '../runtime.ts';

const say = phrases(texts);

/** Runs the user's own `!` command, which needs no permission, and shows its output. The model sees both with the next prompt. */
export async function runShellLine({ agent }: Runtime, command: string, signal: AbortSignal): Promise<undefined> {
  if (!command) throw new UsageError('Put a shell command after the !, as in: !git status');
  const callId = `shell_${randomUUID()}`;
  // The user watches it and can press Esc, so it gets the longest time that the tool allows.
  const planned = await bashTool.plan(
    { command, timeout: Number.MAX_SAFE_INTEGER },
    toolContext(agent, callId, signal),
  );
  const view = { name: bashTool.name, title: planned.title };
  agent.emit({ type: 'tool-start', callId, ...view });
  const { content, isError } = await (async () => planned.run())().catch((error: unknown) => ({
    content: messageOf(error),
    isError: true,
  }));
  const output = textOf(content);
  const result = { type: 'tool_result' as const, tool_use_id: callId, content: output, is_error: isError };
  agent.emit({ type: 'tool-end', callId, view, result });
  agent.inbox.remind({
    section: 'conversation',
    origin: `! ${clip(command, 60)}`,
    text: say('shell', { command, output }),
  });
  return undefined;
}
