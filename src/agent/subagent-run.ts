import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { AgentType } from '../config/catalog.ts';
import { callsOf, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { TurnResult } from '../core/event.ts';
import { asPlainText, counted, textPart } from '../core/text.ts';
import type { ToolContext, ToolOutput } from '../core/tool.ts';
import type { Agent } from './agent.ts';
import { runTurn } from './loop.ts';
import { depthOf, type Errand, findAgentType, MAX_DEPTH, type Nursery, say } from './subagent.ts';
import { createChild } from './subagent-child.ts';
import type { Worktree } from './worktree.ts';

const MAX_IN_BACKGROUND = 20;
const WORDING = { section: 'conversation', origin: 'prompts/subagents.md' };

interface Run {
  parent: Agent;
  nursery: Nursery;
  errand: Errand;
  type: AgentType;
  id: string;
  callId: string;
  background: boolean;
}

/** Resolves to the report or, for a background subagent, to a receipt. */
export async function dispatch(
  parent: Agent,
  nursery: Nursery,
  errand: Errand,
  context: ToolContext,
): Promise<ToolOutput> {
  if (depthOf(parent) >= MAX_DEPTH) throw new Error(`Subagents nest ${MAX_DEPTH} deep at most. Do this yourself.`);
  const type = findAgentType(nursery, errand.type);
  const id = `${parent.subagent ? `${parent.subagent.id}-` : 'a'}${randomBytes(4).toString('hex')}`;
  // A subagent has one turn, so nothing could wake it for a late report.
  const background = Boolean(errand.background ?? type.background) && !parent.subagent;
  const run = { parent, nursery, errand, type, id, callId: context.callId, background };
  return background ? startInBackground(run, context) : work(run, context.signal);
}

function startInBackground(run: Run, { background, signal }: ToolContext): ToolOutput {
  const { parent, errand, type, id } = run;
  if (background.running().filter((job) => job.kind === 'agent').length >= MAX_IN_BACKGROUND) {
    throw new Error(`${MAX_IN_BACKGROUND} subagents already run in the background. Wait for a report first.`);
  }
  signal.throwIfAborted();
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const stop = (): void => controller.abort();
  signal.addEventListener('abort', stop);
  const done = work(run, controller.signal)
    .catch((error: unknown): ToolOutput => ({ content: say('unfinished', { cause: messageOf(error) }) }))
    .then(({ content, endsTurn }) => {
      signal.removeEventListener('abort', stop);
      const text = say('report', { id, description: errand.description, report: textOf(content) });
      const piece = { section: 'conversation', origin: `subagent ${type.name}`, text };
      // Work that was stopped on purpose starts no new turn.
      if (endsTurn || controller.signal.aborted) parent.inbox.remind(piece);
      else parent.inbox.wake(piece);
      parent.emit({ type: 'status' });
    });
  background.add({ id, kind: 'agent', title: errand.description, done, stop });
  return {
    content: say('started', { id }),
    summary: 'in the background',
    data: { status: 'async_launched', agentId: id },
  };
}

async function work(run: Run, signal: AbortSignal): Promise<ToolOutput> {
  const worktree = await isolate(run);
  const output = await converse(run, worktree, signal).catch(async (error: unknown) => {
    await worktree?.release();
    throw error;
  });
  const kept = await worktree?.release();
  if (!kept) return output;
  run.parent.emit({ type: 'notice', level: 'info', text: kept });
  return { ...output, content: `${textOf(output.content)}\n\n${kept}` };
}

async function isolate({ parent, errand, type, id }: Run): Promise<Worktree | undefined> {
  // Making a worktree is a change, and plan mode allows none.
  if (!(errand.isolation ?? type.isolation) || parent.gate.mode === 'plan') return undefined;
  const { openWorktree } = await import('./worktree.ts');
  return openWorktree(parent.workspace.cwd, `agent-${id}`, parent.workspace.env);
}

async function converse(run: Run, worktree: Worktree | undefined, signal: AbortSignal): Promise<ToolOutput> {
  const { parent, nursery, errand, type, id, callId, background } = run;
  const child = createChild(parent, nursery, { id, type, callId, model: errand.model, worktree });
  parent.emit({
    type: 'subagent-start',
    id,
    callId,
    agentType: type.name,
    description: errand.description,
    background,
  });
  try {
    const hook = await child.hooks.run('SubagentStart', { agent_id: id, agent_type: type.name }, child, signal);
    child.inbox.remind(...hook.context, { ...WORDING, text: say('errand') });
    if (worktree) child.inbox.remind({ ...WORDING, text: say('worktree', { path: worktree.root }) });
    preloadSkills(child, run);
    const words = textPart({ section: 'conversation', origin: 'parent agent' }, asPlainText(errand.prompt));
    const { parts = [], files } = errand.attached ?? {};
    child.inbox.prompts.push({ typed: errand.prompt, parts: [...parts, words], files });
    const result = await runTurn(child, signal);
    const output = reportOf(child, result);
    const ended = { id, callId, outcome: result.outcome, report: textOf(output.content), logPath: child.log.path };
    parent.emit({ type: 'subagent-end', ...ended });
    return output;
  } finally {
    await child.background.stopAll();
    child.log.close();
  }
}

function preloadSkills(child: Agent, { nursery, type }: Run): void {
  for (const name of type.skills ?? []) {
    const skill = nursery.catalog.skills().find((known) => known.name === name);
    if (skill) {
      const { origin, body } = skill;
      child.inbox.remind({ section: 'skill', origin, text: say('skill', { name, origin, body }) });
    } else child.emit({ type: 'notice', level: 'warning', text: `${type.origin} names an unknown skill, ${name}.` });
  }
}

function reportOf(child: Agent, { outcome, text, error, steps }: TurnResult): ToolOutput {
  const calls = child.log.chain.flatMap((entry) => (entry.type === 'assistant' ? callsOf(entry.content) : [])).length;
  const summary = counted(calls, 'tool call');
  const data = { status: outcome, agentId: child.subagent?.id, totalToolUseCount: calls };
  if (outcome === 'completed') return { content: text, summary, data };
  const cause = outcome === 'max-turns' ? `It reached its limit of ${counted(steps, 'turn')}.` : error;
  const content = `${say('unfinished', { cause: cause ?? 'It was stopped.' })}\n${text}`.trim();
  // A user who ends the subagent's turn from a permission dialog means the parent's too.
  return { content, summary, data, isError: true, endsTurn: outcome === 'interrupted' };
}
