import say from '../../../prompts/judge.md';
import { GOAL_TRACE, goalOf, setGoal } from '../../agent/goal.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import { command } from '../command.ts';

export const goalCommand = command(
  'goal [<condition> | clear]',
  'Keep working until a check finds the condition met',
  async ({ runtime: { agent }, args: condition, print }) => {
    const goal = goalOf(agent);
    const clears = /^(clear|stop|off|reset|none|cancel)$/i.test(condition);
    if (condition && !clears) {
      setGoal(agent, condition);
      return { parts: [textPart(GOAL_TRACE, asPlainText(say('goal', { condition })))] };
    }
    if (goal && clears) setGoal(agent, '');
    return print(
      goal ? `${clears ? 'Cleared the goal' : 'The goal'}: ${goal}` : 'No goal is set. Set one with /goal <condition>.',
    );
  },
);
