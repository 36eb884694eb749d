import { join } from 'node:path';
import description from '../../prompts/tools/exit-plan-mode.md';
import { attempt } from '../core/errors.ts';
import type { Mode } from '../core/permission.ts';
import { defineTool, type ToolContext, type Workspace } from '../core/tool.ts';
import { readText } from '../host/files.ts';
import { writePrivate } from '../host/private-files.ts';
import { objectOf, STRING } from './parameters.ts';

const OPTIONS: { value: Mode; label: string }[] = [
  { value: 'default', label: 'Yes, and ask before each edit' },
  { value: 'acceptEdits', label: 'Yes, and accept edits' },
  { value: 'auto', label: 'Yes, and work alone in the sandbox' },
  { value: 'bypassPermissions', label: 'Yes, and bypass permissions' },
  { value: 'plan', label: 'No, keep planning' },
];
const DECLINED = 'The plan was not approved, and plan mode is still on.';
const EDIT = { key: 'ctrl+g', label: 'edits' };

/** Holds the conversation's latest plan. */
export function planPath({ outputDir }: Workspace): string {
  return join(outputDir, 'plan.md');
}

export const exitPlanModeTool = defineTool<{ plan: string }>({
  name: 'ExitPlanMode',
  description,
  schema: objectOf({ plan: STRING }),
  plan: (input, context) => ({
    title: '',
    effects: [{ kind: 'converse' }],
    async run() {
      const { gate } = context;
      if (gate.mode !== 'plan') throw new Error('Plan mode is not on, so there is nothing to approve.');
      const { answer, plan } = await review(input, context);
      const mode = OPTIONS.find(({ value }) => value === answer && gate.cycle.includes(value))?.value;
      const data = { plan, isAgent: false };
      const edit =
        plan.trim() === input.plan.trim() ? '' : `\nThe user edited it, and this text replaces yours:\n\n${plan}`;
      if (mode === 'plan') return { content: DECLINED + edit, summary: 'not approved', endsTurn: true, data };
      if (!mode)
        return { content: `${DECLINED} The user says: ${answer}${edit}`, summary: `not approved: ${answer}`, data };
      gate.setMode(mode);
      const content = `The user approved the plan, and plan mode is off. Carry it out.${edit}`;
      return { content, summary: edit ? 'approved, with your edit' : 'approved', data };
    },
  }),
});

/** Asks again after each edit. */
async function review(
  input: { plan: string },
  { ask, callId, gate, signal, workspace }: ToolContext,
): Promise<{ answer: string; plan: string }> {
  if (!ask) throw new Error('Nobody is there to approve it. Give the plan as your final answer.');
  const path = attempt(() => {
    writePrivate(planPath(workspace), input.plan);
    return planPath(workspace);
  });
  const question = {
    kind: 'choice' as const,
    title: 'Go ahead with this plan?',
    options: OPTIONS.filter(({ value }) => gate.cycle.includes(value)),
    freeText: true,
    keys: path ? [EDIT] : [],
    call: { id: callId, tool: 'ExitPlanMode', input },
  };
  for (let { plan } = input; ; ) {
    const [answer, key] = (await ask({ ...question, body: plan }, signal)) ?? [];
    if (!path || key !== EDIT.key) return { answer: answer || 'plan', plan };
    if (await ask({ kind: 'edit', path }, signal)) plan = readText(path);
  }
}
