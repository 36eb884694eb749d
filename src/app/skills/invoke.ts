import { basename, dirname } from 'node:path';
import say from '../../../prompts/skills.md';
import type { Agent } from '../../agent/agent.ts';
import { INSPECTING } from '../../agent/approval.ts';
import { runCall } from '../../agent/call.ts';
import type { Prompt } from '../../agent/inbox.ts';
import { startSkillHooks } from '../../agent/own-hooks.ts';
import { runSubagent } from '../../agent/subagent.ts';
import { findAgentType } from '../../config/catalog.ts';
import { type Skill, splitShellLines } from '../../config/definitions.ts';
import { textOf } from '../../core/blocks.ts';
import { effortInForce } from '../../core/models.ts';
import type { ToolOutput } from '../../core/tool.ts';
import { offers } from '../../prompt/listing.ts';
import { attachMentions } from '../input/attach.ts';
import { fillCommand, fillRule, fillText, type Values } from './arguments.ts';

interface Use {
  agent: Agent;

  skill: Skill;
  args: string;
  /** As hooks are told it. */
  invokedBy: 'user' | 'claude';
  callId: string;
  signal: AbortSignal;
}

interface Expansion {
  text: string;
  attached: Omit<Prompt, 'typed'>;
}

/** Exit code 1 is an answer from these, not a failure. */
const MAY_EXIT_WITH_1 = /(?:^|[|;&\n] ?)(?:git )?(?:[ef]?grep|rg|diff|test)\s/;

/** Puts a skill's rules and model in force for this turn, and makes its text. */
export async function expandSkill(use: Use): Promise<Expansion> {
  const { agent, skill, args, signal } = use;
  const { models } = agent.run.setup;
  if (skill.linked && !agent.gate.canRead(skill.origin)) {
    throw new Error(`/${skill.name} is a link to a file that a permission rule covers.`);
  }
  const folder = dirname(skill.origin);
  const variables = {
    ...skill.variables,
    CLAUDE_SKILL_DIR: folder,
    CLAUDE_PROJECT_DIR: agent.workspace.projectRoot,
    CLAUDE_SESSION_ID: agent.log.id,
    CLAUDE_EFFORT: effortInForce(agent.tuning) ?? '',
  };
  const values: Values = { args, names: skill.argumentNames, variables };
  const allow = skill.allowedTools.flatMap((rule) => fillRule(rule, variables));
  agent.gate.addTurnRules({ allow, deny: skill.disallowedTools }, skill.origin);
  if (skill.untrusted) {
    const text = `/${skill.name} runs without its shell lines and allowed-tools until you trust them (/trust, or \`mini-agent trust\`).`;
    agent.notify('warning', text);
  }

  const prose: string[] = [];
  let body = '';
  for (const [index, piece] of splitShellLines(skill.body).entries()) {
    if (index % 2 === 0) {
      prose.push(fillText(piece, values));
      body += prose.at(-1);
    } else body += await runShellLine(use, piece, values);
  }
  const hasFolder = /^skill\.md$/i.test(basename(skill.origin));
  const trailer = args && !/(?<!\\)\$\{?ARGUMENTS(?![[\w])/.test(skill.body) ? say('arguments', { args }) : '';
  // A command's output is data: the files that it names are not attached.
  const attached = await attachMentions(agent, [...prose, trailer].join('\n'), signal);
  if (!skill.forkAgent) startSkillHooks(agent, skill);
  if (!skill.forkAgent) agent.useForTurn(models.requested(skill.model, agent.tuning.model));
  return { text: [hasFolder && say('folder', { folder }), body, trailer].filter(Boolean).join('\n\n'), attached };
}

/** Resolves to what stands in its place in the skill's text. */
async function runShellLine(
  { agent, skill, invokedBy, callId, signal }: Use,
  line: string,
  values: Values,
): Promise<string> {
  const notRun = (reason: string): string => say('not-run', { reason, command: line });
  if (!agent.run.setup.skillsRunShell) return notRun('disableSkillShellExecution is set');
  if (skill.untrusted) return notRun('the project is not trusted');
  const command = fillCommand(line, values);
  const stopped = (cause: string): Error =>
    new Error(`/${skill.name} stopped at its shell line \`${command}\`. ${cause}`);
  if (!offers(agent.tools(), 'Bash')) throw stopped('The Bash tool is turned off.');
  const input = { command, description: `For /${skill.name}` };
  const { content, isError, data, refusal, rewritten } = await runCall(
    agent,
    {
      caller: 'skill',
      id: callId,
      tool: 'Bash',
      input,
      ofSkill: { command_name: skill.name, invoked_by: invokedBy },
    },
    signal,
  );
  if (refusal === INSPECTING) return notRun(refusal);
  if (refusal !== undefined) throw stopped('It was not allowed. A rule in its allowed-tools can allow it.');
  const text = textOf(content);
  if (isError && !(MAY_EXIT_WITH_1.test(command) && text.endsWith('Exit code 1'))) throw stopped(text);
  return rewritten ? text : (data as { stdout: string }).stdout;
}

/** `context: fork`: a subagent follows the skill, and only its report joins the conversation. */
export function runForked(
  { agent, skill, callId, signal }: Use,
  typeName: string,
  { text, attached }: Expansion,
): Promise<ToolOutput> {
  const type = findAgentType(agent.run.setup.catalog, typeName);
  const task = {
    type: skill.hooks?.length ? { ...type, hooks: [...(type.hooks ?? []), ...skill.hooks] } : type,
    description: `/${skill.name}`,
    prompt: text,
    callId,
    attached,
    model: skill.model,
    background: false,
  };
  return runSubagent(agent, task, signal);
}
