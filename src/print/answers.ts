import { answering } from '../app/answering.ts';
import type { App } from '../app/handle.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { CanUseTool, PermissionResult, PermissionUpdate } from '../core/public.ts';
import type { Answer, ChoiceQuestion, PermissionQuestion } from '../core/question.ts';
import { suggestionsFor } from '../permissions/updates.ts';

/** Lets a program answer the questions that a person would. */
export function answerWith(app: App, canUseTool: CanUseTool, onNotice: (text: string) => void): void {
  /** One call may hold several questions, and the program answers them all at once. */
  const verdicts = new WeakMap<JsonObject, PermissionResult>();

  /** Anything but a clear allow is a denial. */
  const consult: CanUseTool = async (tool, input, context) => {
    try {
      // A copy, since the input is part of the logged reply.
      const result: PermissionResult | undefined = await canUseTool(tool, structuredClone(input), context);
      if (result?.behavior === 'allow' || result?.behavior === 'deny') return result;
      throw new Error('Its answer needs a behavior, "allow" or "deny".');
    } catch (error) {
      return { behavior: 'deny', message: `The permission check failed: ${messageOf(error)}` };
    }
  };

  async function permit(
    { tool, input, callId, reason, grant }: PermissionQuestion,
    signal: AbortSignal,
  ): Promise<Answer> {
    const suggestions = suggestionsFor(grant) as PermissionUpdate[];
    return consult(tool, input, { toolUseID: callId, decisionReason: reason, suggestions, signal });
  }

  /** A tool's question goes out as its call. The program fills in `answers`, or its allow approves a plan. */
  async function choose({ call, title, options }: ChoiceQuestion, signal: AbortSignal): Promise<Answer | undefined> {
    if (!call) {
      onNotice(`"${title}" went unanswered, since only the REPL or an editor can ask that.`);
      return undefined;
    }
    const context = { toolUseID: call.id, suggestions: [], signal };
    const verdict = verdicts.get(call.input) ?? (await consult(call.tool, call.input, context));
    verdicts.set(call.input, verdict);
    if (verdict.behavior === 'deny') {
      if (verdict.interrupt) app.interrupt();
      // With the prefix, no reason can pass for one of the options.
      return [`Declined. ${verdict.message ?? ''}`.trim()];
    }
    if ('questions' in call.input) {
      const answers = verdict.updatedInput?.answers as Record<string, string | string[]> | undefined;
      return [answers?.[title] ?? 'No answer was given.'].flat();
    }
    // The program may have chosen the next mode while it was being asked.
    const updates = [verdict.updatedPermissions].flat();
    const mode = updates.findLast((update) => update?.type === 'setMode')?.mode ?? app.status().mode;
    return [modeAfterPlan(mode, options)];
  }

  app.subscribe(
    answering(app, async (question, signal) => {
      if (question.kind === 'permission') return permit(question, signal);
      return question.kind === 'choice' ? choose(question, signal) : undefined;
    }),
  );
}

function modeAfterPlan(wanted: string, options: ChoiceQuestion['options']): string {
  if (wanted === 'auto' && options.some(({ value }) => value === wanted)) return wanted;
  return wanted === 'acceptEdits' || wanted === 'bypassPermissions' ? 'acceptEdits' : 'default';
}
