import say from '../../prompts/subagents.md';
import type { FrontmatterHooks } from '../core/hook.ts';
import { singleSpaced } from '../core/text.ts';
import { type Fields, plainKey } from './fields.ts';
import type { Document } from './frontmatter.ts';

/** A skill or a command file. */
export interface Skill {
  name: string;
  /** Other names that it answers to where they are free. */
  aliases: string[];
  description: string;
  origin: string;
  body: string;
  argumentHint?: string;
  /** Names for the arguments, by position. */
  argumentNames: string[];
  modelInvocable: boolean;
  userInvocable: boolean;
  allowedTools: string[];
  disallowedTools: string[];
  model?: string;
  /** With `context: fork`, the agent type that runs it. */
  forkAgent?: string;
  /** A plugin's variables. */
  variables?: Record<string, string>;
  /** Its shell lines and `allowed-tools` wait for the user's trust. */
  untrusted?: boolean;
  /** A project's file that is a link, so the rules for reading decide whether the model may have it. */
  linked?: boolean;
  hooks?: FrontmatterHooks[];
  unusedFields?: string[];
}

export interface AgentType {
  name: string;
  description: string;
  origin: string;
  prompt: string;
  /** Absent: every tool. */
  tools?: string[];
  disallowedTools?: string[];
  profile?: string;
  model?: string;
  effort?: string;
  permissionMode?: string;
  maxTurns?: number;
  skills?: string[];
  background?: boolean;
  isolation?: 'worktree';
  omitClaudeMd?: boolean;
  hooks?: FrontmatterHooks[];
  unusedFields?: string[];
}

/** A project's files load before it is trusted, so they cannot pass for the commands that check, undo or leave it. */
export const RESERVED_COMMAND = /^(trust$|permissions$|rewind$|exit$|builtin:)/;

export const DEFAULT_AGENT_TYPE = 'general-purpose';
const READ_ONLY = { tools: ['Read', 'Glob', 'Grep', 'Bash', 'WebFetch', 'WebSearch'], permissionMode: 'plan' };

function builtIn(name: 'general-purpose' | 'Explore' | 'Plan', limits?: Partial<AgentType>): AgentType {
  return { name, description: say(`${name}-description`), origin: 'built-in', prompt: say(name), ...limits };
}

export const BUILT_IN_AGENTS = [
  builtIn(DEFAULT_AGENT_TYPE),
  builtIn('Explore', { ...READ_ONLY, omitClaudeMd: true }),
  builtIn('Plan', READ_ONLY),
];

/** Some files hold a literal \n. */
function asOneLine(text: string): string {
  return singleSpaced(text.replaceAll('\\n', ' '));
}

function firstParagraph(body: string): string {
  const [paragraph = ''] = body
    .trimStart()
    .slice(0, 2000)
    .split(/\n\s*\n/, 1);
  return paragraph.replace(/^#+\s*/, '');
}

/** Those of `keys` that are set. They change what Claude Code does, and nothing here. */
function unusedIn(fields: Fields, keys: string[]): string[] {
  return keys.flatMap((key) => (fields.get(plainKey(key)) === undefined ? [] : `the field ${key}`));
}

export function skillFrom(name: string, origin: string, { fields, body }: Document): Skill {
  return {
    name,
    aliases: [],
    origin,
    body: body.trim(),
    description: asOneLine(`${fields.text('description') ?? firstParagraph(body)} ${fields.text('whentouse') ?? ''}`),
    argumentHint: fields.text('argumenthint'),
    argumentNames: fields.list('arguments') ?? [],
    modelInvocable: !fields.flag('disablemodelinvocation'),
    userInvocable: fields.flag('userinvocable') ?? true,
    allowedTools: fields.list('allowedtools') ?? [],
    disallowedTools: fields.list('disallowedtools') ?? [],
    model: fields.text('model'),
    unusedFields: unusedIn(fields, ['paths', 'effort', 'shell']),
    forkAgent: fields.text('context') === 'fork' ? (fields.text('agent') ?? DEFAULT_AGENT_TYPE) : undefined,
  };
}

export function agentFrom(name: string, origin: string, { fields, body }: Document): AgentType {
  // Authors often carry `allowed-tools` over from skills, and mean it as a limit.
  const tools = fields.list('tools') ?? fields.list('allowedtools');
  const maxTurns = Number(fields.text('maxturns'));
  return {
    name,
    origin,
    prompt: body.trim(),
    description: asOneLine(fields.text('description') ?? firstParagraph(body)),
    tools: tools?.length === 1 && tools[0] === '*' ? undefined : tools,
    disallowedTools: fields.list('disallowedtools'),
    profile: fields.text('profile'),
    model: fields.text('model'),
    effort: fields.text('effort'),
    permissionMode: fields.text('permissionmode')?.replace(/^manual$/, 'default'),
    maxTurns: maxTurns >= 1 ? maxTurns : undefined,
    skills: fields.list('skills'),
    background: fields.flag('background'),
    isolation: fields.text('isolation') === 'worktree' ? 'worktree' : undefined,
    unusedFields: unusedIn(fields, ['memory', 'initialPrompt']),
    omitClaudeMd: fields.flag('omitclaudemd'),
  };
}

/** A code fence marked `!`, or a code span after a `!`. */
const SHELL_LINE = /^[ \t]*```![ \t]*\n([\s\S]*?)\n[ \t]*```|(?<=^|\s)!`([^`\n]+)`/gm;

/** A skill's body as text and commands in turn: the odd places hold the commands. */
export function splitShellLines(body: string): string[] {
  if (!body.includes('!`') && !body.includes('```!')) return [body];
  return body.split(SHELL_LINE).filter((piece) => piece !== undefined);
}
