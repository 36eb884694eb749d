import initPrompt from '../../../prompts/init.md';
import say from '../../../prompts/judge.md';
import { GOAL_TRACE, goalOf, setGoal } from '../../agent/goal.ts';
import type { Prompt } from '../../agent/inbox.ts';
import type { Trace } from '../../core/blocks.ts';
import { attempt } from '../../core/errors.ts';
import { asPlainText, textPart } from '../../core/text.ts';
import { readText } from '../../host/files.ts';
import { planPath } from '../../tools/exit-plan-mode.ts';
import type { Invocation } from '../command.ts';
import { attachMentions } from '../input/attach.ts';

// The built-in commands that set the model to work on the words after them.

type Work = Promise<Omit<Prompt, 'typed'> | void>;

export async function startPlanning(invocation: Invocation): Work {
  const { runtime, args, print } = invocation;
  const { agent } = runtime;
  const path = planPath(agent.workspace);
  const plan = args ? undefined : attempt(() => readText(path));
  if (plan) print(`${plan}\n\nThe plan is in \`${path}\`.`, 'markdown');
  runtime.setMode('plan');
  if (!args) return print('Plan mode is on: nothing is changed until you approve a plan.');
  return promptOf(invocation, { section: 'conversation', origin: 'user' }, args);
}

export async function pursueGoal(invocation: Invocation): Work {
  const { runtime, args: condition, print } = invocation;
  const { agent } = runtime;
  const goal = goalOf(agent);
  const clears = /^(clear|stop|off|reset|none|cancel)$/i.test(condition);
  if (condition && !clears) {
    setGoal(agent, condition);
    return promptOf(invocation, GOAL_TRACE, say('goal', { condition }));
  }
  if (goal && clears) setGoal(agent, '');
  return print(
    goal ? `${clears ? 'Cleared the goal' : 'The goal'}: ${goal}` : 'No goal is set. Set one with /goal <condition>.',
  );
}

export function writeInstructions(invocation: Invocation): Work {
  return promptOf(
    invocation,
    { section: 'conversation', origin: '/init' },
    `${initPrompt}\n\n${invocation.args}`.trim(),
  );
}

/** The files that the arguments mention are attached, as those of any prompt are. */
async function promptOf({ runtime, args, signal, inRepl }: Invocation, trace: Trace, text: string): Work {
  const { parts, files } = await attachMentions(runtime.agent, args, signal, inRepl);
  return { files, parts: [...parts, textPart(trace, asPlainText(text))] };
}
