import type { Prompt } from '../../agent/inbox.ts';
import type { Runtime } from '../runtime.ts';

/** Runs the user's own `!` command and shows its output. Resolves to a prompt if the model should answer it. */
export async function runShellLine(
  _runtime: Runtime,
  _command: string,
  _signal: AbortSignal,
): Promise<Prompt | undefined> {
  return undefined;
}
