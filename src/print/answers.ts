import type { App } from '../app/handle.ts';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { CanUseTool, PermissionResult } from '../core/public.ts';
import type { Answer, ChoiceQuestion, Question } from '../core/question.ts';

/** One call may hold several questions, and the host answers them all at once. */
const verdicts = new WeakMap<JsonObject, PermissionResult>();

/** Lets a program answer the questions that a person would. */
export function answerWith(app: App, canUseTool: CanUseTool): void {
  const open = new Map<number, AbortController>();
  app.subscribe((event) => {
    if (event.type === 'question-closed') open.get(event.id)?.abort();
    if (event.type !== 'question') return;
    const controller = new AbortController();
    open.set(event.id, controller);
    void consult(event.question, canUseTool, controller.signal).then((answer) => {
      open.delete(event.id);
      app.answer(event.id, answer);
    });
  });
}

async function consult(question: Question, canUseTool: CanUseTool, signal: AbortSignal): Promise<Answer | undefined> {
  try {
    if (question.kind === 'choice') return await choose(question, canUseTool, signal);
    if (question.kind !== 'permission') return undefined;
    const context = { toolUseID: question.callId, decisionReason: question.reason, signal };
    // A copy, since the input is part of the logged reply.
    const result = await canUseTool(question.tool, structuredClone(question.input), context);
    return { ...result, behavior: result.behavior === 'allow' ? 'allow' : 'deny' };
  } catch (error) {
    const message = `The permission check failed: ${messageOf(error)}`;
    return question.kind === 'permission' ? { behavior: 'deny', message } : undefined;
  }
}

/** A tool's question goes out as its call. The host fills in `answers`, or its allow takes the first option. */
async function choose(
  { call, title, options }: ChoiceQuestion,
  canUseTool: CanUseTool,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  if (!call) return undefined;
  const result =
    verdicts.get(call.input) ??
    (await canUseTool(call.tool, structuredClone(call.input), { toolUseID: call.id, signal }));
  verdicts.set(call.input, result);
  if (result.behavior !== 'allow') return result.message && !result.interrupt ? [result.message] : undefined;
  if (!('questions' in call.input)) return options.slice(0, 1).map((option) => option.value);
  const answer = (result.updatedInput?.answers as Record<string, string | string[]> | undefined)?.[title];
  return answer === undefined ? undefined : [answer].flat();
}
