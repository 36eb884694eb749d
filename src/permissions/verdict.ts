import type { CommandFiles, Grant } from '../core/permission.ts';

/**
 * Weakest first. Three kinds ask, and differ in what spares the question: for `unapproved`, a rule for the whole
 * tool, a hook's allow or bypassPermissions; for `protected`, only bypassPermissions; for `confirm`, nothing.
 */
const LEVELS = ['allow', 'unapproved', 'protected', 'confirm', 'deny'] as const;

/** The judgement of one effect, or of one part of a command. */
export interface Verdict {
  level: (typeof LEVELS)[number];
  reason: string;
  /** What would allow it from now on. */
  grant?: Grant;
  /** The sandbox keeps the command from what this asks about. */
  isEnforced?: boolean;
  files?: Partial<CommandFiles>;
}

export interface Judgement {
  verdicts: Verdict[];
  /** `unknown`: code that may or may not change something. `memory`: it changes the agent's own notes only. */
  changes: 'nothing' | 'memory' | 'unknown' | 'files';
  /** The verdicts hold only if the command runs in the sandbox. */
  confined?: boolean;
  targets?: CommandFiles['targets'];
}

export function strongest(verdicts: readonly Verdict[]): Verdict | undefined {
  return verdicts.reduce<Verdict | undefined>(
    (best, next) => (!best || LEVELS.indexOf(next.level) > LEVELS.indexOf(best.level) ? next : best),
    undefined,
  );
}

const MAX_GRANTED_RULES = 5;

export function ruleGrant(...rules: string[]): Grant {
  return { label: rules.join(', '), rules };
}

/** One grant that answers every open question, if there is a short one. */
export function joinGrants(verdicts: readonly Verdict[]): Grant | undefined {
  const grants = verdicts.filter(({ level }) => level !== 'allow').map(({ grant }) => grant);
  const rules = [...new Set(grants.flatMap((grant) => grant?.rules ?? []))];
  if (grants.includes(undefined) || rules.length > MAX_GRANTED_RULES) return undefined;
  const modeGrant = grants.find((grant) => grant?.mode);
  if (!modeGrant) return ruleGrant(...rules);
  return rules.length > 0 ? { ...modeGrant, rules, label: [...rules, modeGrant.label].join(', ') } : modeGrant;
}
