import { basename, dirname } from 'node:path';
import type { Agent } from '../../agent/agent.ts';
import { approve, planCall, Refusal } from '../../agent/approval.ts';
import type { Prompt } from '../../agent/inbox.ts';
import { type Nursery, runSubagent } from '../../agent/subagent.ts';
import { chooseModel } from '../../agent/subagent-child.ts';
import type { Config } from '../../config/config.ts';
import { type Skill, splitShellLines } from '../../config/definitions.ts';
import { textOf } from '../../core/blocks.ts';
import { messageOf } from '../../core/errors.ts';
import type { ToolContext, ToolOutput } from '../../core/tool.ts';
import { attachMentions } from '../input/attachments.ts';
import { fillCommand, fillRule, fillText, type Values } from './arguments.ts';
import { say } from './tool.ts';

interface Use {
  agent: Agent;
  config: Config;
  nursery: Nursery;
  skill: Skill;
  args: string;
  context: ToolContext;
}

interface Expansion {
  text: string;
  attached: Omit<Prompt, 'typed'>;
}

/** Exit code 1 is an answer from these, not a failure. */
const MAY_EXIT_WITH_1 = /(?:^|[|;&\n] ?)(?:git )?(?:[ef]?grep|rg|diff|test)\s/;

/** Puts a skill's rules and model in force for this turn, and makes its text. */
export async function expandSkill(use: Use): Promise<Expansion> {
  const { agent, config, nursery, skill, args, context } = use;
  if (skill.linked && !agent.gate.canRead(skill.origin)) {
    throw new Error(`/${skill.name} is a link to a file that a permission rule covers.`);
  }
  const folder = dirname(skill.origin);
  const variables = {
    ...skill.variables,
    CLAUDE_SKILL_DIR: folder,
    CLAUDE_PROJECT_DIR: agent.workspace.projectRoot,
    CLAUDE_SESSION_ID: agent.log.id,
    CLAUDE_EFFORT: agent.tuning.effort ?? '',
  };
  const values: Values = { args, names: skill.argumentNames, variables };
  const allow = skill.allowedTools.flatMap((rule) => fillRule(rule, variables));
  agent.gate.addTurnRules({ allow, deny: skill.disallowedTools }, skill.origin);
  if (skill.untrusted) {
    const text = `/${skill.name} runs without its shell lines and allowed-tools until you trust them (/trust, or \`mini-agent trust\`).`;
    agent.emit({ type: 'notice', level: 'warning', text });
  }

  const shellOff = config.settings.disableSkillShellExecution
    ? 'disableSkillShellExecution is set'
    : skill.untrusted && 'the project is not trusted';
  const prose: string[] = [];
  let body = '';
  for (const [index, piece] of splitShellLines(skill.body).entries()) {
    if (index % 2 === 0) {
      prose.push(fillText(piece, values));
      body += prose.at(-1);
    } else if (shellOff) body += say('not-run', { reason: shellOff, command: piece });
    else body += await runShellLine(use, fillCommand(piece, values));
  }
  const hasFolder = /^skill\.md$/i.test(basename(skill.origin));
  const trailer = args && !/(?<!\\)\$\{?ARGUMENTS(?![[\w])/.test(skill.body) ? say('arguments', { args }) : '';
  // A command's output is data: the files that it names are not attached.
  const attached = await attachMentions(agent, [...prose, trailer].join('\n'), context.signal);
  if (skill.model && !skill.forkAgent)
    agent.turnModel = chooseModel(nursery, skill.model, agent.turnModel ?? agent.tuning.model);
  return { text: [hasFolder && say('folder', { folder }), body, trailer].filter(Boolean).join('\n\n'), attached };
}

/** Hooks, rules and the user judge it like any other Bash call. */
async function runShellLine({ agent, skill, context }: Use, command: string): Promise<string> {
  try {
    if (!agent.toolsFor(agent).some(({ name }) => name === 'Bash')) throw new Error('The Bash tool is turned off.');
    // Its `cd` must not move the model's shell.
    const workspace = { ...agent.workspace, shellCwd: agent.workspace.cwd };
    const attempt = await planCall(
      agent,
      'Bash',
      { command, description: `For /${skill.name}` },
      { ...context, workspace },
    );
    const { planned, readOnly } = await approve(agent, attempt);
    const watch = agent.checkpoints.watch(readOnly ? [] : planned.effects);
    const { content, isError, data } = await watch.ready.then(() => planned.run()).finally(watch.end);
    const foundNothing = MAY_EXIT_WITH_1.test(command) && textOf(content).endsWith('Exit code 1');
    if (isError && !foundNothing) throw new Error(textOf(content));
    return (data as { stdout?: string } | undefined)?.stdout ?? textOf(content);
  } catch (error) {
    const cause =
      error instanceof Refusal ? 'It was not allowed. A rule in its allowed-tools can allow it.' : messageOf(error);
    throw new Error(`/${skill.name} stopped at its shell line \`${command}\`. ${cause}`);
  }
}

/** `context: fork`: a subagent follows the skill, and only its report joins the conversation. */
export function runForked(
  { agent, nursery, skill, context }: Use,
  type: string,
  { text, attached }: Expansion,
): Promise<ToolOutput> {
  const errand = { type, description: `/${skill.name}`, prompt: text, attached, model: skill.model, background: false };
  return runSubagent(agent, nursery, errand, context);
}
