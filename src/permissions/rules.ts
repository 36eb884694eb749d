import type { Places } from '../config/places.ts';
import { UsageError } from '../core/errors.ts';
import type { GatedCall, RuleEntry } from '../core/permission.ts';
import { type Effect, effectNamedBy, toolMeantBy } from '../core/tool.ts';
import { type Anchors, matchesCommand, matchesHost, matchesWildcards, PathPattern } from './patterns.ts';
import type { Verdict } from './verdict.ts';

export interface Rule extends RuleEntry {
  tool: string;
  /** What the parentheses hold. Absent when the rule names the whole tool. */
  pattern?: string;
  /** The kind of effect that the pattern is about. */
  kind?: Effect['kind'];
  path?: PathPattern;
  /** Folders that it does not cover after all. */
  spares?: string[];
  /** Why it is not understood. Such a deny or ask rule makes all that it might have meant ask. */
  flaw?: string;
}

/** Claude Code has or had these tools. No call here can match a rule for one, so it is no mistake. */
const ABSENT_TOOL = /^\s*(PowerShell|Monitor|Cd|Workflow|LS|NotebookRead|SlashCommand|BashOutput|KillShell)\s*\(/i;

export const BEHAVIORS = ['deny', 'ask', 'allow'] as const;
const FILE_NAME = /^(?!mcp__).*\./;
const PARAMETER = /^(\w+):(.*)$/s;

export function parseRule(entry: RuleEntry, anchors: Anchors): Rule {
  const [, name = '', rest = ''] = /^([\w*.:-]*)(.*)$/s.exec(entry.text.trim()) ?? [];
  const tool = name === 'Task' ? 'Agent' : name;
  const kind = effectNamedBy(tool);
  return (!kind && mistakenName(entry, tool)) || withRest({ ...entry, tool, kind }, rest, anchors);
}

function withRest(rule: Rule, rest: string, anchors: Anchors): Rule {
  const { tool, kind } = rule;
  const given = /^\s*\((.*)\)$/s.exec(rest)?.[1]?.trim();
  const isProse = rest && given === undefined && !kind && !rest.startsWith('(');
  if (!tool || isProse)
    return { ...rule, tool: '', flaw: 'write it as Tool or Tool(pattern), such as Bash(git push *)' };
  if (rest && !given) return { ...rule, flaw: 'it needs a pattern between two parentheses' };
  return withPattern(rule, given ?? '*', anchors);
}

/** The rule, with its flaw, if it starts with a file's name or a misspelt tool. */
function mistakenName(entry: RuleEntry, name: string): Rule | undefined {
  const { text } = entry;
  if (FILE_NAME.test(name)) return { ...entry, tool: '', flaw: `write it as Read(${text}) or Edit(${text})` };
  const tool = toolMeantBy(name);
  if (tool && !name.includes('*')) return { ...entry, tool, flaw: `there is no tool ${name}, but there is ${tool}` };
  return undefined;
}

function withPattern(rule: Rule, pattern: string, anchors: Anchors): Rule {
  const { tool, kind } = rule;
  const wide = restricts(rule);
  if (!wide && /^(?!mcp__[^*]+__).*\*/.test(tool)) return { ...rule, flaw: 'an allow rule must name its tool' };
  if (pattern === '*') return { ...rule, kind: undefined };
  if (kind === 'read' || kind === 'write') return { ...rule, pattern, path: new PathPattern(pattern, anchors, wide) };
  // A rule copied from a web page may hold no-break spaces.
  if (kind === 'run' || kind === 'invoke') return { ...rule, pattern: pattern.replaceAll('\u00a0', ' ') };
  if (kind === 'fetch' && /^domain:\s*([^\s/:]+|\[[\da-f:]+\])$/i.test(pattern)) return { ...rule, pattern };
  if (wide && PARAMETER.test(pattern) && !/^(domain|https?):/.test(pattern))
    return { ...rule, kind: undefined, pattern };
  return { ...rule, flaw: kind ? 'write it as WebFetch(domain:example.com)' : `${tool} takes no such pattern` };
}

/** One source's list. Throws for a deny or ask rule that names no tool, since nothing could stand in for it. */
export function parseRules(
  texts: readonly string[] | undefined,
  source: Omit<RuleEntry, 'text'>,
  anchors: Anchors,
): Rule[] {
  const rules: Rule[] = [];
  for (const text of texts ?? []) {
    if (ABSENT_TOOL.test(text)) continue;
    const rule = parseRule({ ...source, text }, anchors);
    if (!rule.tool && rule.behavior !== 'allow') throw new UsageError(describeFlaw(rule));
    if (rule.path && rule.pattern?.startsWith('!')) {
      for (const earlier of rules.filter(({ kind }) => kind === rule.kind)) earlier.path?.except(rule.pattern.slice(1));
    } else {
      rules.push(rule);
    }
  }
  return rules;
}

export function anchorsOf({ home, cwd, projectRoot }: Places, root = cwd): Anchors {
  return { home, cwd, projectRoot, root };
}

export function describeRule({ behavior, text, origin }: RuleEntry): string {
  return `the ${behavior} rule ${text} in ${origin}`;
}

export function describeFlaw(rule: Rule): string {
  return `T${describeRule(rule).slice(1)} is not understood: ${rule.flaw}.`;
}

export function verdictOf(rule: Rule): Verdict {
  if (rule.flaw) return { level: 'confirm', reason: `${describeRule(rule)} is not understood` };
  return { level: rule.behavior === 'ask' ? 'confirm' : rule.behavior, reason: describeRule(rule) };
}

export function restricts(rule: Rule): boolean {
  return rule.behavior !== 'allow';
}

/** `mcp__db` and `mcp__db__*` are about the server db, and not about db__admin. */
export function namesOtherServer(pattern: string, server: string | undefined): boolean {
  return Boolean(server) && /^mcp__[^*]+(__|$)/.test(pattern) && !`${pattern}__`.startsWith(`${server}__`);
}

export function namesTool(rule: Rule, tool: string, server?: string): boolean {
  const fold = (name: string): string => (restricts(rule) ? name.toLowerCase() : name);
  const [pattern, owner] = [fold(rule.tool), server && fold(server)];
  if (namesOtherServer(pattern, owner)) return false;
  if (/^TodoWrite$/i.test(pattern)) return /^Task(Create|Update|Get|List)$/.test(tool);
  const isServer = pattern === owner || /^mcp__(?!.*__)/.test(pattern);
  return matchesWildcards(pattern, fold(tool)) || (isServer && matchesWildcards(`${pattern}__*`, fold(tool)));
}

/** The older `:*` means the same as ` *`. */
export function commandPattern({ pattern = '*' }: Rule): string {
  return pattern.replace(/\s*:\*$/, ' *');
}

/** Whether the rule covers the call by its tool, a parameter, a host or a name. Paths and commands are judged apart. */
export function coversCall(rule: Rule, { tool, server, input, effects }: GatedCall): boolean {
  const { pattern } = rule;
  if (!namesTool(rule, tool, server)) return false;
  if (pattern === undefined) return true;
  const [, parameter = '', wanted = ''] = PARAMETER.exec(pattern) ?? [];
  const value = input[parameter];
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  if (restricts(rule) && isScalar && matchesWildcards(wanted.trim(), String(value))) return true;
  return effects.some((effect) => {
    if (effect.kind !== rule.kind) return false;
    if (effect.kind === 'fetch') return matchesHost(wanted.trim(), effect.host);
    if (effect.kind !== 'invoke') return false;
    const lines = typeof input.args === 'string' ? [effect.name, `${effect.name} ${input.args}`] : [effect.name];
    return lines.some((line) =>
      [pattern, commandPattern(rule)].some((form) => matchesCommand(form.toLowerCase(), line.toLowerCase())),
    );
  });
}
