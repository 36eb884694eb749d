import { dirname } from 'node:path';
import type { Effect } from '../../core/tool.ts';
import { isInside } from '../../host/files.ts';
import { isTooLargeToMask } from '../../host/secret-values.ts';
import { followLinks, outsideBlock, type Policy } from '../paths.ts';
import { isRequired, type SandboxSettings } from '../sandbox-settings.ts';
import { inCredentialStore } from '../secret-files.ts';
import { type Judgement, strongest, type Verdict } from '../verdict.ts';
import { allows } from './allow.ts';
import { mayOpenGitConfig } from './git-config.ts';
import { judgeCommand } from './judge.ts';
import { type Part, pathOf, readScript, textsOf } from './script.ts';
import { spells } from './spellings.ts';

type Run = Extract<Effect, { kind: 'run' }>;

/** These cannot work without the user's credentials, so trying them inside would only cost a step and a question. */
const NEEDS_CREDENTIALS = ['git push *', 'gh *'];
/** With a read-only config, these would stop halfway. */
const RENAMES_BRANCH = ['git branch -m *', 'git branch -M *', 'git branch --move *'];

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
  const stillHolds = ({ level, isEnforced, files }: Verdict): boolean =>
    level === 'deny' ||
    (level === 'confirm' && !isEnforced) ||
    Boolean(files?.shown?.some((path) => isTooLargeToMask(path) && !inCredentialStore(config, path)));
  const shown = usual.verdicts.flatMap(({ files }) => files?.shown ?? []);
  return {
    ...usual,
    confined: true,
    changes: isPlain || usual.changes !== 'nothing' ? usual.changes : 'unknown',
    verdicts: [
      { level: 'allow', reason: 'it runs in the sandbox', files: { shown } },
      ...usual.verdicts.filter(stillHolds),
    ],
  };
}

function withoutSandbox(sandbox: SandboxSettings, problem: string): Verdict[] {
  if (isRequired(sandbox)) return [{ level: 'deny', reason: `the settings require the sandbox, and ${problem}` }];
  return sandbox.enabled
    ? [{ level: 'confirm', reason: 'it would run without the sandbox that the settings ask for' }]
    : [];
}

/** Why git would stop halfway inside, if it would. */
async function stopsGit(
  { config, directories }: Policy,
  { command, cwd }: Run,
  parts: Part[],
): Promise<string | undefined> {
  const has = (patterns: string[]): Part[] =>
    parts.filter((part) => patterns.some((one) => spells(one, part) === true));
  const checkouts = has(['git worktree add *']).flatMap(({ words, cwds }) => {
    const operands = words.filter(
      ({ text }, at) => !text.startsWith('-') && !/^(-[bBCc]|--reason)$/.test(words[at - 1]?.text ?? ''),
    );
    const path = operands[textsOf(operands).indexOf('add') + 1];
    return path && !path.dynamic ? cwds.map((from) => followLinks(pathOf(path, from, config.home))) : [];
  });
  const isInTemp = (path: string): boolean => dirname(path) === '/tmp';
  if (checkouts.some((path) => !isInTemp(path) && !directories.some((folder) => isInside(folder, path))))
    return 'it makes a checkout outside the working folders';
  // A repository that the same command makes has no read-only part yet.
  if (has(RENAMES_BRANCH).length === 0 || has(['git init *', 'git clone *']).length > 0) return undefined;
  if (await mayOpenGitConfig(command, cwd, config.home)) return undefined;
  return (await mayOpenGitConfig('git branch -m name', cwd, config.home))
    ? 'git branch -m alone would run unasked, but here other programs could change .git/config with it'
    : 'it changes .git/config and runs a git hook';
}

/** At the level `unapproved`, the usual rules decide. */
async function reasonToLeave(policy: Policy, effect: Run): Promise<Verdict | undefined> {
  const [{ sandbox, config }, { command, cwd, unconfined }] = [policy, effect];
  const mayLeave = sandbox.allowUnsandboxedCommands !== false;
  if (unconfined && mayLeave) return { level: 'confirm', reason: 'it would run outside the sandbox' };
  const { parts, doubt, hidden } = await readScript(command.trim(), [cwd], config.home);
  const isAll = (patterns: string[]): boolean =>
    !(doubt ?? hidden) && parts.length > 0 && parts.every((part) => patterns.some((pattern) => allows(pattern, part)));
  const excluded = (sandbox.excludedCommands ?? []).map((entry) => entry.replace(/^([\w.-]+)$|\s*:\*$/, '$1 *'));
  if (isAll(excluded)) return { level: 'unapproved', reason: 'sandbox.excludedCommands runs it outside the sandbox' };
  const guarded = mayLeave && (await stopsGit(policy, effect, parts));
  if (guarded) return { level: 'confirm', reason: `${guarded}, so it would run outside the sandbox` };
  const needsCredentials = (part: Part): boolean => NEEDS_CREDENTIALS.some((pattern) => spells(pattern, part) === true);
  if (!mayLeave || !parts.some(needsCredentials)) return undefined;
  const reason = 'it needs your credentials, so it would run outside the sandbox';
  return { level: isAll(NEEDS_CREDENTIALS) ? 'unapproved' : 'confirm', reason };
}
