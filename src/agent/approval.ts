import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { HookOutcome } from '../core/hook.ts';
import type { Decision } from '../core/permission.ts';
import { schemaProblem } from '../core/schema.ts';
import type { PlannedCall, Tool, ToolContext } from '../core/tool.ts';
import type { Agent } from './agent.ts';
import { say } from './results.ts';

/** A call on its way from the model to its tool. */
export interface Attempt {
  tool: Tool;
  input: JsonObject;
  planned: PlannedCall;
  context: ToolContext;
}

export interface Approved extends Attempt {
  readOnly: boolean;
}

/** The call will not run. The message is its result. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly ends?: { outcome: 'interrupted' | 'hook-stopped'; error?: string },
  ) {
    super(message);
  }
}

export async function planCall(agent: Agent, name: string, input: JsonObject, context: ToolContext): Promise<Attempt> {
  const tools = agent.toolsFor(agent);
  const tool = tools.find((known) => known.name === name);
  if (!tool) {
    const names = tools.flatMap((known) => (known.deferred ? [] : known.name)).join(', ');
    throw new Refusal(say('unknown-tool', { name, names }));
  }
  const problem = schemaProblem(tool.schema, input, tool.checksInput);
  if (problem) throw new Refusal(say('bad-input', { name, problem }));
  const target = tool.redirect?.(input);
  if (target) return planCall(agent, target.name, target.input, context);
  return { tool, input, context, planned: await tool.plan(input, context) };
}

export function hookFields({ tool, input, context }: Attempt): JsonObject {
  return { tool_name: tool.name, tool_input: input, tool_use_id: context.callId };
}

/** Hooks, then rules and mode, then the user. Throws a Refusal unless the call may run. */
export async function approve(agent: Agent, original: Attempt): Promise<Approved> {
  const before = await runHook(agent, 'PreToolUse', original);
  const attempt = await replan(agent, original, before.updatedInput);
  const decision = await decide(agent, attempt, before.decision);
  if (decision.behavior === 'allow') return { ...attempt, readOnly: decision.readOnly ?? false };

  const request = await runHook(agent, 'PermissionRequest', attempt, suggestionsFor(decision));
  if (request.decision?.behavior === 'deny') throw deny(agent, attempt, request.decision.reason);
  // A guard that asked for a person, or that failed, is not answered by another script.
  const isSettled = request.decision?.behavior === 'allow' && before.decision?.behavior !== 'ask';
  const updatedInput = isSettled ? request.updatedInput : await askUser(agent, attempt, decision);
  const final = await replan(agent, attempt, updatedInput);
  // An approval may change the input, but not into something that a rule denies.
  const { readOnly = false } = final === attempt ? decision : await decide(agent, final);
  return { ...final, readOnly };
}

function suggestionsFor({ grant }: Decision): JsonObject {
  const rules = (grant?.rules ?? []).map((rule) => {
    const [, toolName, ruleContent] = /^([^(]*)(?:\((.*)\))?$/s.exec(rule) ?? [];
    return { toolName, ruleContent };
  });
  const suggestions = [
    ...(rules.length > 0 ? [{ type: 'addRules', rules, behavior: 'allow', destination: 'localSettings' }] : []),
    ...(grant?.mode ? [{ type: 'setMode', mode: grant.mode, destination: 'session' }] : []),
  ];
  return { permission_suggestions: suggestions };
}

async function runHook(
  agent: Agent,
  event: 'PreToolUse' | 'PermissionRequest',
  attempt: Attempt,
  more?: JsonObject,
): Promise<HookOutcome> {
  const { signal } = attempt.context;
  const outcome = await agent.hooks.run(
    event,
    { ...hookFields(attempt), ...more },
    agent,
    signal,
    attempt.planned.effects,
  );
  // An interrupted guard has approved nothing.
  if (signal.aborted) throw new Refusal(say('not-started'));
  agent.inbox.remind(...outcome.context);
  if (outcome.stop === undefined) return outcome;
  throw new Refusal(say('not-started'), { outcome: 'hook-stopped', error: outcome.stop });
}

async function replan(agent: Agent, attempt: Attempt, input: JsonObject | undefined): Promise<Attempt> {
  return input ? planCall(agent, attempt.tool.name, input, attempt.context) : attempt;
}

async function decide(agent: Agent, attempt: Attempt, hook?: Decision): Promise<Decision> {
  const { tool, input, planned } = attempt;
  const decision = await agent.gate.decide({ tool: tool.name, input, effects: planned.effects, hook });
  if (decision.behavior === 'deny') throw deny(agent, attempt, decision.reason);
  return decision;
}

/** Resolves to the input that the approver put in the model's place, if any. */
async function askUser(agent: Agent, attempt: Attempt, { reason, grant }: Decision): Promise<JsonObject | undefined> {
  const { tool, input, planned, context } = attempt;
  if (!agent.ask) throw deny(agent, attempt, reason, new Refusal(say('nobody-to-ask', { reason })));
  const preview = await planned.preview?.();
  const message = `mini-agent needs your permission to use ${tool.name}`;
  void agent.hooks.run('Notification', { message, notification_type: 'permission_prompt' }, agent);
  const answer = await agent.ask(
    {
      kind: 'permission',
      callId: context.callId,
      tool: tool.name,
      title: planned.title,
      input,
      reason,
      preview,
      grant,
    },
    context.signal,
  );
  if (answer?.behavior !== 'allow') {
    const text = answer?.message ? say('refused-because', { message: answer.message }) : say('refused');
    const ends = !answer || answer.interrupt ? { outcome: 'interrupted' as const } : undefined;
    throw deny(agent, attempt, answer?.message ?? 'the user refused it', new Refusal(text, ends));
  }
  if (answer.always && grant) {
    await agent.gate.remember(grant).catch((error: unknown) => {
      agent.emit({ type: 'notice', level: 'warning', text: `The rule was not saved. ${messageOf(error)}` });
    });
    agent.emit({ type: 'status' });
  }
  return answer.updatedInput;
}

function deny(
  agent: Agent,
  attempt: Attempt,
  reason: string,
  refusal = new Refusal(say('denied', { reason })),
): Refusal {
  const { tool, input, planned, context } = attempt;
  agent.emit({
    type: 'denied',
    denial: { callId: context.callId, tool: tool.name, title: planned.title, input, reason },
  });
  return refusal;
}
