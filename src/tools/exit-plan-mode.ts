import description from '../../prompts/tools/exit-plan-mode.md';
import type { Mode } from '../core/permission.ts';
import { defineTool } from '../core/tool.ts';
import { objectOf, STRING } from './parameters.ts';

const OPTIONS: { value: Mode; label: string }[] = [
  { value: 'default', label: 'Yes, and ask before each edit' },
  { value: 'acceptEdits', label: 'Yes, and accept edits' },
  { value: 'bypassPermissions', label: 'Yes, and bypass permissions' },
  { value: 'plan', label: 'No, keep planning' },
];
const DECLINED = 'The plan was not approved, and plan mode is still on.';

export const exitPlanModeTool = defineTool<{ plan: string }>({
  name: 'ExitPlanMode',
  description,
  schema: objectOf({ plan: STRING }),
  plan: (input, { ask, callId, gate, signal }) => ({
    title: '',
    effects: [{ kind: 'converse' }],
    async run() {
      if (gate.mode !== 'plan') throw new Error('Plan mode is not on, so there is nothing to approve.');
      if (!ask) throw new Error('Nobody is there to approve it. Give the plan as your final answer.');
      const call = { id: callId, tool: 'ExitPlanMode', input };
      const title = 'Go ahead with this plan?';
      const options = OPTIONS.filter(({ value }) => gate.cycle.includes(value));
      const chosen = await ask({ kind: 'choice', title, body: input.plan, options, freeText: true, call }, signal);
      const answer = chosen?.[0] || 'plan';
      const mode = options.find(({ value }) => value === answer)?.value;
      const data = { plan: input.plan, isAgent: false };
      if (mode === 'plan') return { content: DECLINED, summary: 'not approved', endsTurn: true, data };
      if (!mode) return { content: `${DECLINED} The user says: ${answer}`, summary: `not approved: ${answer}`, data };
      gate.setMode(mode);
      return { content: 'The user approved the plan, and plan mode is off. Carry it out.', summary: 'approved', data };
    },
  }),
});
