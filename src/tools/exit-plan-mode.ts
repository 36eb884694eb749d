import description from '../../prompts/tools/exit-plan-mode.md';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';

const OPTIONS = [
  { value: 'default', label: 'Yes, and ask before each edit' },
  { value: 'acceptEdits', label: 'Yes, and accept edits' },
  { value: 'plan', label: 'No, keep planning' },
];

export const exitPlanModeTool = defineTool<{ plan: string }>({
  name: 'ExitPlanMode',
  description: description.trim(),
  schema: objectOf({ plan: STRING }),
  plan: (input, { ask, callId, gate, signal }) => ({
    title: '',
    effects: [{ kind: 'converse' }],
    async run() {
      if (gate.mode !== 'plan') throw new Error('Plan mode is not on, so there is nothing to approve.');
      if (!ask) throw new Error('Nobody is there to approve it. Give the plan as your final answer.');
      const call = { id: callId, tool: 'ExitPlanMode', input };
      const title = 'Go ahead with this plan?';
      const chosen = await ask(
        { kind: 'choice', title, body: input.plan, options: OPTIONS, freeText: true, call },
        signal,
      );
      const answer = chosen?.[0] || 'plan';
      const data = { plan: input.plan, isAgent: false };
      if (answer === 'default' || answer === 'acceptEdits') {
        gate.mode = answer;
        return {
          content: 'The user approved the plan, and plan mode is off. Carry it out.',
          summary: 'approved',
          data,
        };
      }
      const hasFeedback = answer !== 'plan';
      return {
        content: `The plan was not approved, and plan mode is still on.${hasFeedback ? ` The user says: ${answer}` : ''}`,
        summary: hasFeedback ? `not approved: ${answer}` : 'not approved',
        endsTurn: !hasFeedback,
        data,
      };
    },
  }),
});
