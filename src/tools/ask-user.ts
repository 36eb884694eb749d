import description from '../../prompts/tools/ask-user-question.md';
import type { ChoiceQuestion } from '../core/question.ts';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, listOf, objectOf, STRING, type TypeOf } from './parameters.ts';

const OPTIONS = listOf(objectOf({ label: STRING }, { description: STRING }), { minItems: 2, maxItems: 4 });
const QUESTION = objectOf({ question: STRING, options: OPTIONS }, { header: STRING, multiSelect: BOOLEAN });
const schema = objectOf({ questions: listOf(QUESTION, { minItems: 1, maxItems: 4 }) });
/** A hook that answers for the user fills in `answers`. */
type AskInput = TypeOf<typeof schema> & { answers?: Record<string, string> };

export const askUserTool = defineTool<AskInput>({
  name: 'AskUserQuestion',
  description,
  schema,
  plan: (input, { ask, callId, signal }) => ({
    title: input.questions.map(({ header, question }) => header ?? question).join(', '),
    effects: [{ kind: 'converse' }],
    async run() {
      const answers = new Map(Object.entries(input.answers ?? {}));
      const unanswered = input.questions.filter(({ question }) => !answers.has(question));
      const questions = unanswered.map(
        ({ question, header, options, multiSelect }): ChoiceQuestion => ({
          kind: 'choice',
          title: question,
          topic: header,
          options: options.map(({ label, description }) => ({ value: label, label, description })),
          multiple: multiSelect,
          freeText: true,
          call: { id: callId, tool: 'AskUserQuestion', input },
        }),
      );
      for (const [index, question] of questions.entries()) {
        if (!ask) throw new Error('Nobody is there to answer. Choose the safest option yourself, and say so.');
        const chosen = await ask({ ...question, following: questions.slice(index + 1) }, signal);
        if (!chosen) break;
        answers.set(question.title, chosen.join(', ') || '(none of these)');
      }
      const dismissed = input.questions.some(({ question }) => !answers.has(question));
      const lines = input.questions.map(
        ({ question }) => `${question}\n→ ${answers.get(question) ?? '(not answered)'}`,
      );
      return {
        content: lines.join('\n'),
        summary: [...answers.values()].join('; ') || 'not answered',
        endsTurn: dismissed,
        data: { questions: input.questions, answers: Object.fromEntries(answers) },
      };
    },
  }),
});
