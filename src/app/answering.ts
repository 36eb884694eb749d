import type { Emit } from '../core/event.ts';
import type { Answer, Question } from '../core/question.ts';
import type { App } from './handle.ts';

/** `signal` aborts when the question is withdrawn. Undefined or a rejection dismisses it. */
type AnswerTo = (question: Question, signal: AbortSignal, id: number) => Promise<Answer | undefined>;

/** A listener for a front end that passes each question on to another program. */
export function answering(app: Pick<App, 'answer'>, answerTo: AnswerTo): Emit {
  const open = new Map<number, AbortController>();

  async function answer(id: number, question: Question): Promise<void> {
    const controller = new AbortController();
    open.set(id, controller);
    const given = await answerTo(question, controller.signal, id).catch(() => undefined);
    open.delete(id);
    app.answer(id, given);
  }

  return (event) => {
    if (event.type === 'question') void answer(event.id, event.question);
    if (event.type === 'question-closed') open.get(event.id)?.abort();
  };
}
