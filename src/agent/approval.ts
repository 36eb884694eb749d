import { isDeepStrictEqual } from 'node:util';
import say from '../../prompts/loop.md';
import type { JsonObject } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { Ending } from '../core/event.ts';
import type { HookOutcome } from '../core/hook.ts';
import { rounded } from '../core/integers.ts';
import type { Decision } from '../core/permission.ts';
import type { PermissionAnswer } from '../core/question.ts';
import { schemaProblem } from '../core/schema.ts';
import { clip } from '../core/text.ts';
import type { PlannedCall, Tool, ToolContext } from '../core/tool.ts';
import { UNREADABLE_INPUT } from '../model/failure.ts';
import { applyUpdate, suggestionsFor } from '../permissions/updates.ts';
import { findTool, respell } from '../tools/spellings.ts';
import type { Agent } from './agent.ts';

const PATH_FIELDS = ['file_path', 'notebook_path'];

/** A call on its way from the model to its tool. */
export interface Attempt {
  tool: Tool;
  input: JsonObject;
  planned: PlannedCall;
  context: ToolContext;
}

export interface Approved extends Attempt, Pick<Decision, 'confined' | 'files'> {
  readOnly: boolean;
  /** Nobody was asked, in a mode that counts on rewind. */
  needsCheckpoint?: boolean;
}

/** The call will not run. The message is its result, and `reason` the same for a person. */
export class Refusal extends Error {
  constructor(
    readonly reason: string,
    message = say('denied', { reason }),
    readonly ends?: Ending,
  ) {
    super(message);
  }
}

export const INSPECTING = 'the inspector changes nothing';

export async function planCall(
  agent: Agent,
  wanted: string | Tool,
  given: JsonObject,
  context: ToolContext,
): Promise<Attempt> {
  if (UNREADABLE_INPUT in given) throw new Error(say('unreadable-input'));
  const tools = agent.tools();
  const name = typeof wanted === 'string' ? wanted : wanted.name;
  const tool = typeof wanted === 'string' ? findTool(tools, name) : wanted;
  if (!tool) {
    const names = tools.flatMap((known) => (known.deferred ? [] : known.name)).join(', ');
    throw new Error(say('unknown-tool', { name, names }));
  }
  // Only the model asks by name. What a hook puts in its place is taken as it is.
  const input = tool === wanted ? given : respell(tool, given);
  const problem = schemaProblem(tool.schema, input, tool.checksInput);
  if (problem) throw new Error(say('bad-input', { name, problem }));
  const target = tool.redirect?.(input);
  if (target) return planCall(agent, target.name, target.input, context);
  return { tool, input, context, planned: await tool.plan(tool.origin ? input : rounded(input), context) };
}

export function hookFields({ tool, input, planned, context }: Attempt): JsonObject {
  // Scripts count on an absolute path, however the model spelled it.
  const field = PATH_FIELDS.find((name) => name in input);
  const file = planned.effects.find((effect) => 'path' in effect);
  const shown = field && file ? { ...input, [field]: file.path } : input;
  return { tool_name: tool.name, tool_input: shown, tool_use_id: context.callId };
}

/** Hooks, then rules and mode, then the user. Throws a Refusal unless the call may run. */
export async function approve(
  agent: Agent,
  original: Attempt,
  { approval, asks, ofSkill }: { approval?: Decision; asks?: boolean; ofSkill?: JsonObject },
): Promise<Approved> {
  const inspects = agent.run.setup.limits.inspectOnly;
  const decide = async (attempt: Attempt, hook?: Decision): Promise<Decision> => {
    const { tool, input, planned } = attempt;
    const decision = await agent.gate.decide({
      tool: tool.name,
      server: tool.server,
      input,
      effects: planned.effects,
      hook,
    });
    if (inspects && !decision.readOnly) throw new Refusal(INSPECTING);
    if (decision.behavior !== 'allow' && !asks) throw new Refusal(decision.reason);
    if (decision.behavior === 'deny') throw deny(agent, attempt, decision);
    return decision;
  };
  const before = await runHook(agent, 'PreToolUse', original, ofSkill);
  const attempt = await replan(agent, original, before.updatedInput);
  const decision = await decide(attempt, before.decision ?? approval);
  if (decision.behavior === 'allow') {
    const needsCheckpoint = /^(acceptEdits|auto)$/.test(agent.gate.mode);
    return { ...approved(attempt, decision), needsCheckpoint };
  }

  const request = await runHook(agent, 'PermissionRequest', attempt, {
    permission_suggestions: suggestionsFor(decision.grant),
  });
  if (request.decision?.behavior === 'deny') throw deny(agent, attempt, request.decision);
  // A guard that asked for a person, or that failed, is not answered by another script.
  const isSettled = request.decision?.behavior === 'allow' && before.decision?.behavior !== 'ask';
  const answer = isSettled ? request : await askUser(agent, attempt, decision);
  for (const update of answer.updatedPermissions ?? []) await changePermissions(agent, applyUpdate(agent.gate, update));
  const final = await replan(agent, attempt, answer.updatedInput);
  // An approval may change the input, but not into something that a rule denies.
  return approved(final, final === attempt ? decision : await decide(final));
}

function approved(attempt: Attempt, { readOnly = false, confined, files }: Decision): Approved {
  return { ...attempt, readOnly, confined, files };
}

async function runHook(
  agent: Agent,
  event: 'PreToolUse' | 'PermissionRequest',
  attempt: Attempt,
  more?: JsonObject,
): Promise<HookOutcome> {
  const { signal } = attempt.context;
  const outcome = await agent.hook(event, { ...hookFields(attempt), ...more }, signal, attempt.planned.effects);
  // An interrupted guard has approved nothing.
  signal.throwIfAborted();
  agent.inbox.remind(...outcome.context);
  if (outcome.stop === undefined) return outcome;
  throw new Refusal(outcome.stop, say('not-started'), { outcome: 'hook-stopped', error: outcome.stop });
}

async function replan(agent: Agent, attempt: Attempt, input: JsonObject | undefined): Promise<Attempt> {
  // A hook or host that hands the input back unchanged may have rounded its integers.
  const isSame = !input || isDeepStrictEqual(input, rounded(attempt.input));
  return isSame ? attempt : planCall(agent, attempt.tool, input, attempt.context);
}

/** Throws a Refusal unless the answer is yes. */
async function askUser(agent: Agent, attempt: Attempt, { reason, grant, flag }: Decision): Promise<PermissionAnswer> {
  const { tool, input, planned, context } = attempt;
  const { ask } = agent.run;
  if (!ask) throw deny(agent, attempt, { reason, flag }, say('nobody-to-ask', { reason }));
  const preview = await planned.preview?.();
  agent.announceQuestion(`mini-agent needs your permission to use ${tool.name}`);
  const call = { callId: context.callId, tool: tool.name, title: planned.title, input };
  const answer = await ask(
    { kind: 'permission', ...call, reason, preview, grant, subagent: agent.subagent?.type },
    context.signal,
  );
  if (answer?.behavior !== 'allow') {
    const text = answer?.message ? say('refused-because', { message: answer.message }) : say('refused');
    const ends = !answer || answer.interrupt ? { outcome: 'interrupted' as const } : undefined;
    throw deny(agent, attempt, { reason: answer?.message ?? 'the user refused it' }, text, ends);
  }
  if (answer.note) {
    const text = say('approved-with', { call: `${tool.name}(${clip(planned.title, 80)})`, note: answer.note });
    agent.inbox.remind({ section: 'conversation', origin: 'user', text });
  }
  if (answer.always && grant) await changePermissions(agent, agent.gate.remember(grant));
  return answer;
}

/** The call was approved, so it runs even when the change fails. */
async function changePermissions(agent: Agent, change: Promise<void>): Promise<void> {
  await change.catch((error: unknown) => agent.notify('warning', `The permission was not saved. ${messageOf(error)}`));
  agent.emit({ type: 'status' });
}

function deny(
  agent: Agent,
  { tool, input, planned, context }: Attempt,
  { reason, flag }: Pick<Decision, 'reason' | 'flag'>,
  message?: string,
  ends?: Ending,
): Refusal {
  agent.emit({
    type: 'denied',
    denial: { callId: context.callId, tool: tool.name, title: planned.title, input, reason, flag },
  });
  return new Refusal(reason, message, ends);
}
