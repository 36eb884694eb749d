import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Effect } from '../../core/tool.ts';
import { findRepositoryRoot } from '../../host/files.ts';
import { gitFoldersOf } from '../../host/sandbox/repositories.ts';
import { outsideBlock, type Policy } from '../paths.ts';
import { isRequired, type SandboxSettings } from '../sandbox-settings.ts';
import { type Judgement, strongest, type Verdict } from '../verdict.ts';
import { allows } from './allow.ts';
import { judgeCommand } from './judge.ts';
import { type Part, readScript } from './script.ts';
import { spells } from './spellings.ts';

type Run = Extract<Effect, { kind: 'run' }>;

/** These cannot work without the user's credentials, so trying them inside would only cost a step and a question. */
const NEEDS_CREDENTIALS = ['git push *', 'gh *'];
/** Inside, these would stop halfway, at the read-only part of `.git` that each is listed with. */
const CHANGES_GIT = [
  ['git branch -m *', 'config'],
  ['git branch -M *', 'config'],
  ['git branch --move *', 'config'],
  ['git worktree add *', 'worktrees'],
] as const;

/** Where the sandbox is in force: whether the command runs in it, and what still speaks against it there. */
export async function judgeWithSandbox(policy: Policy, effect: Run): Promise<Judgement> {
  const { sandbox, mode } = policy;
  const problem = await policy.sandboxProblem();
  const leaving = problem ? undefined : await reasonToLeave(policy, effect);
  const rules = leaving ? policy.rules.filter((rule) => !sandbox.rules.includes(rule)) : policy.rules;
  // What a command changes outside the sandbox, or without one, `auto` does not vouch for.
  const usual = await judgeCommand(
    { ...policy, rules, mode: mode === 'auto' ? 'default' : mode },
    effect.command,
    effect.cwd,
  );
  if (problem) return { ...usual, verdicts: [...withoutSandbox(sandbox, problem), ...usual.verdicts] };
  if (leaving?.level === 'confirm') return { ...usual, verdicts: [leaving, ...usual.verdicts] };
  if (leaving) {
    const explained = (verdict: Verdict): Verdict =>
      verdict.level === 'unapproved' ? { ...verdict, reason: leaving.reason } : verdict;
    return { ...usual, verdicts: usual.verdicts.map(explained) };
  }
  return judgeInside(policy, usual);
}

function judgeInside({ sandbox, mode, config }: Policy, usual: Judgement): Judgement {
  const isVouchedFor = mode === 'auto' || (sandbox.autoAllowBashIfSandboxed && mode !== 'plan');
  // Programs need to read outside the working folders, so the sandbox cannot hold that guard.
  if (!isVouchedFor || outsideBlock(config, 'read')) return { ...usual, confined: true };
  const isPlain = (strongest(usual.verdicts)?.level ?? 'allow') === 'allow';
  return {
    confined: true,
    changes: isPlain || usual.changes !== 'nothing' ? usual.changes : 'unknown',
    verdicts: [
      { level: 'allow', reason: 'it runs in the sandbox' },
      ...usual.verdicts.filter(({ level, isEnforced }) => level === 'deny' || (level === 'confirm' && !isEnforced)),
    ],
  };
}

function withoutSandbox(sandbox: SandboxSettings, problem: string): Verdict[] {
  if (isRequired(sandbox)) return [{ level: 'deny', reason: `the settings require the sandbox, and ${problem}` }];
  return sandbox.enabled
    ? [{ level: 'confirm', reason: 'it would run without the sandbox that the settings ask for' }]
    : [];
}

/** A repository that the same command makes has no read-only part yet. */
function guardedByGit(parts: Part[]): string | undefined {
  if (parts.some((part) => ['git init *', 'git clone *'].some((pattern) => spells(pattern, part)))) return undefined;
  const has = (cwd: string, name: string): boolean => {
    const git = gitFoldersOf(join(findRepositoryRoot(cwd) ?? cwd, '.git'));
    return Boolean(git && existsSync(join(git.common, name)));
  };
  return CHANGES_GIT.find(([pattern, name]) =>
    parts.some((part) => spells(pattern, part) === true && part.cwds.some((cwd) => has(cwd, name))),
  )?.[1];
}

/** At the level `unapproved`, the usual rules decide. */
async function reasonToLeave(
  { sandbox, config }: Policy,
  { command, cwd, unconfined }: Run,
): Promise<Verdict | undefined> {
  const mayLeave = sandbox.allowUnsandboxedCommands !== false;
  if (unconfined && mayLeave) return { level: 'confirm', reason: 'it would run outside the sandbox' };
  const { parts, doubt, hidden } = await readScript(command.trim(), [cwd], config.home);
  const isAll = (patterns: string[]): boolean =>
    !(doubt ?? hidden) && parts.length > 0 && parts.every((part) => patterns.some((pattern) => allows(pattern, part)));
  const excluded = (sandbox.excludedCommands ?? []).map((entry) => entry.replace(/^([\w.-]+)$|\s*:\*$/, '$1 *'));
  if (isAll(excluded)) return { level: 'unapproved', reason: 'sandbox.excludedCommands runs it outside the sandbox' };
  const guarded = mayLeave && guardedByGit(parts);
  if (guarded) return { level: 'confirm', reason: `it changes .git/${guarded}, so it would run outside the sandbox` };
  const needsCredentials = (part: Part): boolean => NEEDS_CREDENTIALS.some((pattern) => spells(pattern, part) === true);
  if (!mayLeave || !parts.some(needsCredentials)) return undefined;
  const reason = 'it needs your credentials, so it would run outside the sandbox';
  return { level: isAll(NEEDS_CREDENTIALS) ? 'unapproved' : 'confirm', reason };
}
