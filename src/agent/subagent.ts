import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import say from '../../prompts/subagents.md';
import { findSkill } from '../config/catalog.ts';
import type { AgentType } from '../config/definitions.ts';
import type { JobEnd } from '../core/background.ts';
import { callsOf, textOf } from '../core/blocks.ts';
import { messageOf } from '../core/errors.ts';
import type { TurnResult } from '../core/event.ts';
import { allowsBackground } from '../core/switches.ts';
import { asPlainText, counted, textPart } from '../core/text.ts';
import type { ToolOutput } from '../core/tool.ts';
import { openWorktree, UNTRUSTED_CHECKOUT, type Worktree } from '../host/worktree.ts';
import type { Agent } from './agent.ts';
import type { Prompt } from './inbox.ts';
import { runTurn } from './loop.ts';
import { startSkillHooks } from './own-hooks.ts';
import { requireTools } from './subagent-tools.ts';
import { worktreeFromHook } from './worktree-hooks.ts';

const MAX_DEPTH = 3;
const MAX_IN_BACKGROUND = 20;
const WORDING = { section: 'conversation', origin: 'prompts/subagents.md' };

export interface SubagentTask {
  type: AgentType;
  description: string;
  prompt: string;
  /** The parent's call. */
  callId: string;
  model?: string;
  /** Files that go before the prompt. */
  attached?: Omit<Prompt, 'typed'>;
  /** Absent: as the agent type says. */
  background?: boolean;
  isolation?: 'worktree';
}

type Started = SubagentTask & { id: string; background: boolean };

/** A subagent's id is its parent's, a dash and a part of its own. */
export function mayDelegate(agent: Agent): boolean {
  return (agent.subagent?.id.split('-').length ?? 0) < MAX_DEPTH;
}

/** For the Agent tool and for skills with `context: fork`. Resolves to the report or, in the background, to a receipt. */
export async function runSubagent(parent: Agent, task: SubagentTask, signal: AbortSignal): Promise<ToolOutput> {
  if (!mayDelegate(parent)) throw new Error(`Subagents nest ${MAX_DEPTH} deep at most. Do this yourself.`);
  requireTools(
    task.type,
    parent.tools().map(({ name }) => name),
  );
  const id = `${parent.subagent ? `${parent.subagent.id}-` : 'a'}${randomBytes(4).toString('hex')}`;
  // A subagent has one turn, so nothing could wake it for a late report.
  const mayGoOn = !parent.subagent && allowsBackground(parent.workspace.env);
  const background = mayGoOn && Boolean(task.background ?? task.type.background);
  const started = { ...task, id, background };
  if (!mayGoOn) return work(parent, started, signal);
  if (background && parent.background.running().filter((job) => job.kind === 'agent').length >= MAX_IN_BACKGROUND) {
    throw new Error(`${MAX_IN_BACKGROUND} subagents already run in the background. Wait for a report first.`);
  }
  signal.throwIfAborted();
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const stop = (): void => controller.abort();
  signal.addEventListener('abort', stop);
  const working = work(parent, started, controller.signal).finally(() => signal.removeEventListener('abort', stop));
  const keep = (): ToolOutput => keepInBackground(parent, started, working, controller);
  if (background) return keep();
  return new Promise((resolve, reject) => {
    const withdraw = parent.background.offer(() => {
      withdraw();
      resolve(keep());
    });
    void working.finally(withdraw).then(resolve, reject);
  });
}

function keepInBackground(
  parent: Agent,
  { id, type, description }: Started,
  working: Promise<ToolOutput>,
  controller: AbortController,
): ToolOutput {
  const done = working
    .catch((error: unknown): ToolOutput => ({ content: say('unfinished', { cause: messageOf(error) }), isError: true }))
    .then(({ content, endsTurn, isError }): JobEnd => {
      const text = say('report', { id, description, report: textOf(content) });
      const wasStopped = endsTurn || controller.signal.aborted;
      return {
        report: { section: 'conversation', origin: `subagent ${type.name}`, text },
        // Work that was stopped on purpose starts no new turn.
        wakes: !wasStopped,
        failure: wasStopped ? 'stopped' : isError ? 'unfinished' : undefined,
      };
    });
  const stop = (): void => controller.abort();
  parent.background.add({ id, kind: 'agent', title: description, done, stop, conversation: parent.log.id });
  return {
    content: say('started', { id }),
    summary: 'in the background',
    data: { status: 'async_launched', agentId: id },
  };
}

async function work(parent: Agent, task: Started, signal: AbortSignal): Promise<ToolOutput> {
  // Making a worktree is a change, and plan mode allows none.
  if (!(task.isolation ?? task.type.isolation) || parent.gate.mode === 'plan') return converse(parent, task, signal);
  const access = await parent.run.setup.gitAccess();
  const name = `agent-${task.id}`;
  const ofHook = await worktreeFromHook(parent, name, signal);
  const worktree = ofHook ?? (await openWorktree(parent.workspace.cwd, name, access));
  if (!ofHook && !access.trusted) parent.notify('warning', UNTRUSTED_CHECKOUT);
  const output = await converse(parent, task, signal, worktree).catch(async (error: unknown) => {
    await worktree.release();
    throw error;
  });
  const kept = await worktree.release();
  if (!kept) return output;
  parent.notify('info', kept);
  return { ...output, content: `${textOf(output.content)}\n\n${kept}` };
}

async function converse(parent: Agent, task: Started, signal: AbortSignal, worktree?: Worktree): Promise<ToolOutput> {
  const { id, type, callId, description, background, prompt, attached } = task;
  const child = parent.fork(id, type, { ...task, worktree });
  parent.emit({ type: 'subagent-start', id, callId, agentType: type.name, description, background });
  try {
    const hook = await child.hook('SubagentStart', { agent_id: id, agent_type: type.name }, signal);
    child.inbox.remind(...hook.context, { ...WORDING, text: say('task') });
    if (worktree) child.inbox.remind({ ...WORDING, text: say('worktree', { path: worktree.root }) });
    preloadSkills(child, type);
    const words = textPart({ section: 'conversation', origin: 'parent agent' }, asPlainText(prompt));
    child.inbox.lead({ typed: prompt, parts: [...(attached?.parts ?? []), words], files: attached?.files });
    const result = await runTurn(child, signal);
    const output = reportOf(child, result);
    parent.emit({
      type: 'subagent-end',
      id,
      callId,
      outcome: result.outcome,
      report: textOf(output.content),
      logPath: child.log.path,
    });
    return output;
  } finally {
    await child.background.stopAll();
    child.log.close();
  }
}

function preloadSkills(child: Agent, type: AgentType): void {
  for (const name of type.skills ?? []) {
    const skill = findSkill(child.run.setup.catalog.skills(), name);
    if (skill) {
      startSkillHooks(child, skill);
      child.inbox.remind({ section: 'skill', origin: skill.origin, text: say('skill', skill) });
    } else child.notify('warning', `${type.origin} names an unknown skill, ${name}.`);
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
