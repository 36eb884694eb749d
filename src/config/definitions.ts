import type { JsonObject } from '../core/blocks.ts';
import { splitList } from '../core/lists.ts';
import { plainKey } from './frontmatter.ts';
import { isObject } from './json-file.ts';

/** A skill or a command file. */
export interface Skill {
  name: string;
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
}

export interface AgentType {
  name: string;
  description: string;
  origin: string;
  prompt: string;
  /** Absent: every tool. */
  tools?: string[];
  disallowedTools?: string[];
  model?: string;
  effort?: string;
  permissionMode?: string;
  maxTurns?: number;
  skills?: string[];
  background?: boolean;
  isolation?: 'worktree';
  omitClaudeMd?: boolean;
}

/** Reads fields in whichever way they were spelled. Keys are given as `plainKey` makes them. */
export class Fields {
  readonly #values: Map<string, unknown>;

  constructor(fields: JsonObject) {
    this.#values = new Map(Object.entries(fields).map(([key, value]) => [plainKey(key), value]));
  }

  has(key: string): boolean {
    return this.#values.get(key) !== undefined;
  }

  text(key: string): string | undefined {
    const value = this.#values.get(key);
    // YAML reads the hint [file] as a list.
    return (Array.isArray(value) ? `[${value.map(scalar).join(', ')}]` : scalar(value).trim()) || undefined;
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key);
    return text === undefined ? undefined : !/^(false|no|off|0)$/i.test(text);
  }

  list(key: string): string[] | undefined {
    const value = this.#values.get(key);
    if (value === undefined) return undefined;
    const items = isObject(value)
      ? Object.keys(value).filter((name) => scalar(value[name]) === 'true')
      : [value].flat();
    return items
      .flatMap((item) => splitList(scalar(item).replace(/[，、]/g, ',')))
      .map((item) => item.replace(/^[-["']+|["'\]]+$/g, ''))
      .filter(Boolean);
  }
}

function scalar(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean' ? String(value) : '';
}

/** Some files hold a literal \n. */
function oneLine(text: string): string {
  return text.replace(/(?:\s|\\n)+/g, ' ').trim();
}

function firstParagraph(body: string): string {
  return (
    body
      .trimStart()
      .slice(0, 2000)
      .split(/\n\s*\n/, 1)[0] ?? ''
  ).replace(/^#+\s*/, '');
}

export function skillFrom(name: string, origin: string, fields: Fields, body: string): Skill {
  return {
    name,
    origin,
    body: body.trim(),
    description: oneLine(`${fields.text('description') ?? firstParagraph(body)} ${fields.text('whentouse') ?? ''}`),
    argumentHint: fields.text('argumenthint'),
    argumentNames: fields.list('arguments') ?? [],
    modelInvocable: !fields.flag('disablemodelinvocation'),
    userInvocable: fields.flag('userinvocable') ?? true,
    allowedTools: fields.list('allowedtools') ?? [],
    disallowedTools: fields.list('disallowedtools') ?? [],
    model: fields.text('model'),
    forkAgent: fields.text('context') === 'fork' ? (fields.text('agent') ?? 'general-purpose') : undefined,
  };
}

export function agentFrom(name: string, origin: string, fields: Fields, body: string): AgentType {
  // Authors often carry `allowed-tools` over from skills, and mean it as a limit.
  const tools = fields.list('tools') ?? fields.list('allowedtools');
  const maxTurns = Number(fields.text('maxturns'));
  return {
    name,
    origin,
    prompt: body.trim(),
    description: oneLine(fields.text('description') ?? firstParagraph(body)),
    tools: tools?.length === 1 && tools[0] === '*' ? undefined : tools,
    disallowedTools: fields.list('disallowedtools'),
    model: fields.text('model'),
    effort: fields.text('effort'),
    permissionMode: fields.text('permissionmode')?.replace(/^manual$/, 'default'),
    maxTurns: maxTurns >= 1 ? maxTurns : undefined,
    skills: fields.list('skills'),
    background: fields.flag('background'),
    isolation: fields.text('isolation') === 'worktree' ? 'worktree' : undefined,
    omitClaudeMd: fields.flag('omitclaudemd'),
  };
}

const SHELL_LINE = /^[ \t]*```![ \t]*\n([\s\S]*?)\n[ \t]*```|(?<=^|\s)!`([^`\n]+)`/gm;

/** A skill's body as text and commands in turn: the odd places hold the commands. */
export function splitShellLines(body: string): string[] {
  if (!body.includes('!`') && !body.includes('```!')) return [body];
  return body.split(SHELL_LINE).filter((piece) => piece !== undefined);
}
