import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { displayPath, entriesOf, findRepositoryRoot, isDirectory, isInside } from '../../host/files.ts';
import type { GateConfig } from '../configured.ts';
import { type Access, followLinks, judgePath, type Policy, pathRules, restriction } from '../paths.ts';
import type { Verdict } from '../verdict.ts';
import { redirectTouches, touchesOf, usageTouches } from './files.ts';
import { changesListing, type GitCall } from './git.ts';
import { type Usage, usageOf } from './programs.ts';
import { listFiles } from './repository.ts';
import { type Part, pathOf, programOf, type Word } from './script.ts';

export const MAX_TREE_ENTRIES = 100_000;
/** With the variable empty, this is the root folder or all that it holds. */
const VARIABLE_THEN_ROOT = /^\$(\w+|\{\w+\})\/+\*?$/;

/** What speaks against the files that a command touches, whichever rule allows the command itself. */
export async function fileRestrictions(policy: Policy, part: Part): Promise<Verdict[]> {
  const { config } = policy;
  const args = part.words.slice(1);
  const usage = usageOf(programOf(part.words), args);
  const verdicts = [criticalRemoval(config, part)];
  for (const { access, path } of [...redirectTouches(config, part), ...usageTouches(config, part.cwds, usage)]) {
    if (!path) continue;
    verdicts.push(judgePath(policy, access, path));
    const below = usage?.descends && restrictedBelow(policy, access, path, usage.descends);
    const hasAskRule = pathRules(policy, access).some(({ behavior }) => behavior === 'ask');
    const isEnforced = !hasAskRule && policy.directories.some((folder) => isInside(folder, followLinks(path)));
    verdicts.push(below && { ...below, isEnforced: isEnforced && access === 'read' });
  }
  if (pathRules(policy, 'read').length > 0) {
    if (!usage?.known) verdicts.push(restrictedAmong(policy, 'read', filesNamedBy(config, part)));
    const { git, reads } = usage ?? {};
    if (git?.shows) {
      const shown = await Promise.all(part.cwds.map((cwd) => filesGitMayShow(config, cwd, git, reads)));
      verdicts.push(restrictedAmong(policy, 'read', shown.flat()));
    }
  }
  return verdicts
    .filter((verdict) => verdict !== undefined)
    .filter(({ level }) => level !== 'allow' && level !== 'unapproved');
}

/** Any program may read a file that it is given, also as `--flag=file` or `@file`. */
export function filesNamedBy(config: GateConfig, { words, cwds }: Part): string[] {
  const named = words.slice(1).map((word) => ({ ...word, text: word.text.replace(/^([\w-]+=)?@?/, '') }));
  return touchesOf(config, cwds, 'read', named).flatMap(({ path }) =>
    path && existsSync(path) ? [resolve(path), followLinks(path)] : [],
  );
}

export async function filesGitMayShow(
  config: GateConfig,
  cwd: string,
  git: GitCall,
  reads: Word[] = [],
): Promise<string[]> {
  const folder = followLinks(pathOf(git.folder, cwd, config.home));
  const root = findRepositoryRoot(folder);
  if (!root) return [];
  // What stands before `--` is a revision, even where a folder has its name.
  const end = git.args.findIndex(({ text }) => text === '--');
  const named =
    end < 0 ? reads.filter((word) => word !== git.folder) : reads.slice(reads.length + end + 1 - git.args.length);
  const isPlain = named.every(({ text, dynamic }) => !dynamic && !/^:|[*?[]/.test(text));
  const limits = isPlain ? named.map((word) => pathOf(word, cwd, config.home)).filter((path) => existsSync(path)) : [];
  // So a tracked `.env.example` does not make every diff ask.
  const listing = changesListing(git, folder);
  const changed = listing && (await listFiles(config, root, [...listing, '--', ...limits]));
  return changed ?? (await listFiles(config, root, ['ls-files', '-z', '--', ...limits])) ?? [];
}

/** A question, when a deny or ask rule covers one of the files that a command would come across. */
function restrictedAmong(policy: Policy, access: Access, files: Iterable<string>): Verdict | undefined {
  const rules = pathRules(policy, access);
  let count = 0;
  for (const file of files) {
    const { reason } = restriction(policy, rules, file) ?? {};
    if (reason)
      return { level: 'confirm', reason: `it reaches ${displayPath(policy.config.cwd, file)}, under ${reason}` };
    if (++count > MAX_TREE_ENTRIES) return { level: 'confirm', reason: 'it reaches too many files to check the rules' };
  }
  return undefined;
}

function restrictedBelow(
  policy: Policy,
  access: Access,
  path: string,
  passes: NonNullable<Usage['descends']>,
): Verdict | undefined {
  const bases = pathRules(policy, access).flatMap((rule) => rule.path?.bases ?? '/');
  if (bases.length === 0 || !isDirectory(path)) return undefined;
  const mayMatter = (folder: string): boolean =>
    policy.worktree !== undefined || bases.some((base) => isInside(base, folder) || isInside(folder, base));
  function* walk(): Generator<string> {
    const folders = [followLinks(path)];
    for (const folder of folders) {
      for (const entry of mayMatter(folder) ? entriesOf(folder) : []) {
        if (!passes(entry.name, entry.isDirectory())) continue;
        if (entry.isDirectory()) folders.push(join(folder, entry.name));
        else yield join(folder, entry.name);
      }
    }
  }
  return restrictedAmong(policy, access, walk());
}

/** Removing the root, a folder right under it, home, the project or what holds them is asked about in every mode. */
function criticalRemoval({ home, cwd: startCwd }: GateConfig, { words, cwds }: Part): Verdict | undefined {
  if (!/^rm(dir)?$/.test(programOf(words))) return undefined;
  const isCritical = (path: string): boolean =>
    dirname(path) === '/' || isInside(path, home) || isInside(path, startCwd);
  const target = words.slice(1).find((word) => {
    if (word.text.startsWith('-') || word.text === '') return false;
    if (word.dynamic && VARIABLE_THEN_ROOT.test(word.text)) return true;
    return cwds.some((cwd) => {
      const given = pathOf(word, cwd, home);
      const path = word.glob ? given.replace(/\/\*+\/?$/, '/') : given;
      // Without a trailing slash, a link is removed and not followed.
      return isCritical(resolve(path)) || (path.endsWith('/') && isCritical(followLinks(path)));
    });
  });
  return target && { level: 'confirm', reason: `removing ${target.raw} could destroy the project, home or the system` };
}
