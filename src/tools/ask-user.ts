import description from '../../prompts/tools/ask-user-question.md';
import { defineTool } from '../core/tool.ts';
import { BOOLEAN, objectOf, STRING } from './parameters.ts';

type AskInput = {
  questions: {
    question: string;
    header?: string;
    multiSelect?: boolean;
    options: { label: string; description?: string }[];
  }[];
  /** Filled in by a hook that answers for the user. */
  answers?: Record<string, string>;
};

const listOf = (items: object, minItems: number): object => ({ type: 'array', items, minItems, maxItems: 4 });
const options = listOf(objectOf({ label: STRING }, { description: STRING }), 2);

export const askUserTool = defineTool<AskInput>({
  name: 'AskUserQuestion',
  description: description.trim(),
  schema: objectOf({
    questions: listOf(objectOf({ question: STRING, options }, { header: STRING, multiSelect: BOOLEAN }), 1),
  }),
  plan: (input, { ask, callId, signal }) => ({
    title: input.questions.map(({ header, question }) => header ?? question).join(', '),
    effects: [{ kind: 'converse' }],
    async run() {
      const answers = new Map(Object.entries(input.answers ?? {}));
      const unanswered = input.questions.filter(({ question }) => !answers.has(question));
      for (const { question, options, multiSelect } of unanswered) {
        if (!ask) throw new Error('Nobody is there to answer. Choose the safest option yourself, and say so.');
        const chosen = await ask(
          {
            kind: 'choice',
            title: question,
            options: options.map(({ label, description }) => ({ value: label, label, description })),
            multiple: multiSelect,
            freeText: true,
            call: { id: callId, tool: 'AskUserQuestion', input },
          },
          signal,
        );
        if (!chosen) break;
        answers.set(question, chosen.join(', ') || '(none of these)');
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
