import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Places } from '../config/places.ts';
import { attempt } from '../core/errors.ts';
import { displayPath, isInside, statOf } from '../host/files.ts';
import { isTooLargeToMask } from '../host/secret-values.ts';
import { followLinks, type Policy } from './paths.ts';
import { patternFor } from './patterns.ts';
import { type Rule, restricts } from './rules.ts';
import { holdsSecrets, inCredentialStore, mayHoldSecrets } from './secret-files.ts';
import { ruleGrant, type Verdict } from './verdict.ts';

/** The question before a file that usually holds secrets is shown to the model. `path` is absolute. */
export function judgeSecret(
  { config, rules, mode }: Policy,
  path: string,
  real = followLinks(path),
): Verdict | undefined {
  const { home, cwd } = config;
  const names = [resolve(path), real];
  const isStore = names.some((name) => inCredentialStore(config, name));
  if (mode === 'bypassPermissions' || !(isStore || names.some(holdsSecrets))) return undefined;
  // A virtual environment is often called `.env`.
  if (!isStore && attempt(() => statSync(real).isDirectory())) return undefined;
  if (rules.some((rule) => namesSecret(rule, config) && names.some((name) => rule.path?.matches(name))))
    return undefined;
  return {
    level: 'protected',
    reason: `${displayPath(cwd, resolve(path))} usually holds secrets`,
    grant: ruleGrant(`Read(${patternFor(real, home)})`),
  };
}

/** In `auto`, programs read the project's `.env` anyway, and its names are what the model needs. */
export function isMasked(policy: Policy, path: string): boolean {
  if (policy.mode !== 'auto') return false;
  const real = followLinks(path);
  const stats = /\.env([._-][^/]+)?$/i.test(real) ? statOf(real) : undefined;
  if (!stats?.isFile() || isTooLargeToMask(real) || inCredentialStore(policy.config, real)) return false;
  return policy.directories.some((folder) => isInside(folder, real)) && Boolean(judgeSecret(policy, path, real));
}

/** `Read(.env*)` and `Read(~/.aws/**)` do, but `Read(./**)` does not. */
function namesSecret(rule: Rule, config: Places): boolean {
  if (restricts(rule) || !rule.path) return false;
  const samples = ['', 'x'].map((filler) => (rule.pattern ?? '').replaceAll('*', filler));
  return samples.some(mayHoldSecrets) || rule.path.bases.some((base) => inCredentialStore(config, base));
}
