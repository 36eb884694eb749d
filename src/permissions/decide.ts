import { existsSync } from 'node:fs';
import type { Decision, GatedCall, Mode } from '../core/permission.ts';
import { shellQuoted } from '../core/text.ts';
import type { Effect } from '../core/tool.ts';
import { followLinks, isMemory, judgePath, type Policy } from './paths.ts';
import { coversCall, restricts, verdictOf } from './rules.ts';
import { judgeSecret } from './secret-reads.ts';
import { judgeWithSandbox } from './shell/confined.ts';
import { judgeCommand } from './shell/judge.ts';
import type { Unsupported } from './unsupported.ts';
import { type Judgement, joinGrants, ruleGrant, strongest, type Verdict } from './verdict.ts';

/** Hook, deny rules, ask rules, mode, allow rules: the first that speaks decides. */
export async function decide(policy: Policy, call: GatedCall, unsupported: Unsupported[]): Promise<Decision> {
  const { hook } = call;
  if (hook?.behavior === 'deny') return hook;
  const judgements = await Promise.all(call.effects.map((effect) => judgeEffect(policy, call.tool, effect)));
  const changes = new Set(judgements.map((judgement) => judgement.changes));
  const readOnly = judgements.every((judgement) => judgement.changes === 'nothing');
  const runs = call.effects.some(({ kind }) => kind === 'run');
  const covering = policy.rules.filter((rule) => coversCall(rule, call));

  const verdicts: Verdict[] = [
    ...covering.filter(restricts).map(verdictOf),
    ...judgements.flatMap((judgement) => judgement.verdicts),
    ...unsupported.filter(({ covers }) => runs || (covers === 'changes' && !readOnly)),
  ];
  if (hook?.behavior === 'ask') verdicts.push({ level: 'confirm', reason: hook.reason });
  if (policy.mode === 'plan') verdicts.push(...inPlanMode(changes, runs));
  const rule = covering.find((candidate) => !restricts(candidate));
  const decision = conclude(verdicts, policy.mode, rule ? verdictOf(rule) : hook);
  const confined = judgements.some((judgement) => judgement.confined) || undefined;
  const listed = (kind: 'shown' | 'held'): string[] => [
    ...new Set(verdicts.flatMap(({ files }) => files?.[kind] ?? [])),
  ];
  return {
    ...decision,
    readOnly,
    confined,
    ...(runs && { files: { shown: listed('shown'), held: listed('held'), targets: judgements[0]?.targets } }),
    ...(decision.behavior === 'ask' && { flag: flagFor(call, decision, verdicts) }),
  };
}

function flagFor(
  { tool, input: { command } }: GatedCall,
  { grant }: Decision,
  verdicts: Verdict[],
): string | undefined {
  const level = strongest(verdicts)?.level;
  if (level === 'confirm') return undefined;
  if (!grant && level === 'protected') return '--permission-mode bypassPermissions';
  const isShort = tool === 'Bash' && /^[^*\n]{1,200}$/.test(String(command));
  const rules = grant ? (grant.rules ?? []) : [isShort ? `Bash(${String(command).trim()})` : tool];
  const allowed = rules.map((rule) => `--allowedTools ${shellQuoted(rule)}`);
  return [...allowed, ...(grant?.mode ? [`--permission-mode ${grant.mode}`] : [])].join(' ');
}

function inPlanMode(changes: Set<Judgement['changes']>, runs: boolean): Verdict[] {
  if (changes.has('files') || (changes.has('unknown') && !runs))
    return [{ level: 'deny', reason: 'plan mode changes nothing' }];
  const reason = 'plan mode is on, and the command is not known to be read-only';
  return changes.has('unknown') ? [{ level: 'confirm', reason }] : [];
}

/** `approval` is a rule or hook that allows the whole call. */
function conclude(verdicts: Verdict[], mode: Mode, approval: { reason: string } | undefined): Decision {
  const { level, reason } = strongest(verdicts) ?? { level: 'allow', reason: 'it needs no permission' };
  if (level === 'allow' || level === 'deny') return { behavior: level, reason };
  if (level !== 'confirm' && mode === 'bypassPermissions')
    return { behavior: 'allow', reason: 'bypassPermissions mode' };
  if (level === 'confirm') return { behavior: 'ask', reason };
  return approval && level === 'unapproved'
    ? { behavior: 'allow', reason: approval.reason }
    : { behavior: 'ask', reason, grant: joinGrants(verdicts) };
}

async function judgeEffect(policy: Policy, tool: string, effect: Effect): Promise<Judgement> {
  const needs = (rule: string): Verdict[] => [
    { level: 'unapproved', reason: `no rule allows ${rule}`, grant: ruleGrant(rule) },
  ];
  switch (effect.kind) {
    case 'read':
      return {
        verdicts: [judgePath(policy, 'read', effect.path), ...(effect.masked ? [] : secretAt(policy, effect.path))],
        changes: 'nothing',
      };
    case 'write':
      return {
        // An edit's result, and its failure, show the file.
        verdicts: [judgePath(policy, 'write', effect.path), ...secretAt(policy, effect.path)],
        changes: isMemory(policy.config, followLinks(effect.path)) ? 'memory' : 'files',
      };
    case 'run':
      return policy.confines ? judgeWithSandbox(policy, effect) : judgeCommand(policy, effect.command, effect.cwd);
    case 'fetch':
      return { verdicts: needs(`WebFetch(domain:${effect.host})`), changes: 'nothing' };
    case 'external':
      return { verdicts: needs(tool), changes: effect.readOnly ? 'nothing' : 'unknown' };
    case 'invoke':
    case 'converse':
      return { verdicts: [], changes: 'nothing' };
  }
}

function secretAt(policy: Policy, path: string): Verdict[] {
  const verdict = judgeSecret(policy, path);
  return verdict && existsSync(path) ? [verdict] : [];
}
