import { unlessAborted } from '../../core/abort.ts';
import { MB } from '../../core/size.ts';
import type { TextChange, ToolContext } from '../../core/tool.ts';
import { newSyntaxErrors } from '../syntax/check.ts';

/** What a saved change has newly broken, a line each. The change stands whatever happens here. */
export async function newErrors(change: TextChange, context: ToolContext): Promise<string[]> {
  if (change.after.length > MB || change.after === change.before) return [];
  const checks = Promise.all([
    context.languageServers.check(change, context),
    newSyntaxErrors(change, context.workspace.env).catch(() => []),
  ]);
  const [fromServer, syntax] = await unlessAborted(checks, context.signal).catch(() => []);
  // A server knows the language better, and would name the same slip again.
  return fromServer ? [fromServer] : (syntax ?? []);
}
