import { basename, dirname, resolve } from 'node:path';
import { MB } from '../../core/size.ts';
import { displayPath, isInside, statOf } from '../../host/files.ts';
import type { GateConfig } from '../configured.ts';
import { type Access, followLinks, type Policy, pathRules, restriction } from '../paths.ts';
import { below } from '../patterns.ts';
import { describeRule } from '../rules.ts';
import type { Verdict } from '../verdict.ts';
import { filesBelow, filesNamedBy, judgeTouched, redirectTouches, touchesOf, usageTouches } from './files.ts';
import { filesFound } from './find.ts';
import { type GitCall, gitCallIn } from './git.ts';
import { gitArrivals, type Replaceable } from './git-arrivals.ts';
import { filesSwept, gitSweepIn, sweepAfter } from './git-changes.ts';
import { filesGitMayShow } from './git-files.ts';
import { likelyUsage, showsContent, type Usage } from './programs.ts';
import { knownValues, type Line, withValues } from './run-time-names.ts';
import { LATER_ARGUMENT, type Part, pathOf, programOf, type Script } from './script.ts';
import { secretsShown, writesMask } from './secrets.ts';
import { unpackedBy } from './unpackers.ts';

const FETCH_FIRST = (): string => 'a fetch in an earlier call, and a merge that lacks it,';
const SAVE_FIRST = (): string => 'an empty folder, or a tar, zip or patch file that is saved first and lacks it,';
const HELD = { files: 1000, bytes: 16 * MB };
/** With the variable empty, this is the root folder or all that it holds. */
const VARIABLE_THEN_ROOT = /^\$(\w+|\{\w+\})\/+\*?$/;
/** Their arguments name no files. */
const TAKES_NO_FILES = /^(export|local|declare|unset|set|read|printf|kill|wait|exit|return|shift)$/;

/** What speaks against the files that the commands in `all` touch, whichever rule allows the commands themselves. */
export async function fileRestrictions(policy: Policy, all: Script, line: Line): Promise<Verdict[]> {
  const { config, mode } = policy;
  const guardsReads = pathRules(policy, 'read').length > 0;
  const verdicts = [all.hidden ? cannotTell(policy, guardsReads ? 'read' : 'write', all.hidden) : undefined];
  const values =
    guardsReads || pathRules(policy, 'write').length > 0 ? knownValues(line, policy.workspace.env) : undefined;
  const gitCalls = line.parts.flatMap((part) => gitCallIn(part) ?? []);
  for (const [at, part] of all.parts.entries()) {
    const inGit = guardsReads || mode !== 'bypassPermissions' ? await filesGitMayShow(config, part, gitCalls) : [];
    verdicts.push(
      criticalRemoval(config, part),
      ...byName(policy, part),
      restrictedAmong(policy, 'read', inGit),
      values && atRunTime(policy, part, values, gitCalls),
      ...(values ? await notNamed(policy, withValues(part, values), all.parts.slice(0, at)) : []),
      ...secretsShown(policy, part, line, inGit, unknownAccesses(config, part).includes('read')),
    );
  }
  return [...verdicts.filter((verdict) => verdict !== undefined), ...writesMask(policy, line)];
}

/** For the files and folders that its words name. */
function byName(policy: Policy, part: Part): Verdict[] {
  const { config } = policy;
  const usage = likelyUsage(part.words);
  const verdicts: (Verdict | undefined)[] = [];
  for (const touch of [...redirectTouches(config, part), ...usageTouches(config, part.cwds, usage)]) {
    const { access, path } = touch;
    if (!path) continue;
    verdicts.push(
      judgeTouched(policy, touch, path),
      usage?.descends && restrictedBelow(policy, access, path, usage.descends, usage.wayRound),
    );
  }
  if (!usage?.known && pathRules(policy, 'read').length > 0)
    verdicts.push(restrictedAmong(policy, 'read', filesNamedBy(config, part)));
  return verdicts
    .filter((verdict) => verdict !== undefined)
    .filter(({ level }) => level !== 'allow' && level !== 'unapproved');
}

function notNamed(policy: Policy, part: Part, earlier: Part[]): Promise<(Verdict | undefined)[]> {
  return Promise.all([picked(policy, part, earlier), ...part.cwds.map((cwd) => arrivals(policy, part, cwd, earlier))]);
}

/** For the files that it picks itself, to stage, remove or overwrite them. */
async function picked(policy: Policy, part: Part, earlier: Part[]): Promise<Verdict | undefined> {
  const { config } = policy;
  if (programOf(part.words) === 'find' && part.words.some(({ text }) => text === '-delete'))
    return overwriting(policy, filesFound(config, part.cwds, part.words));
  const sweep = gitSweepIn(part);
  if (!sweep || pathRules(policy, sweep.access).length === 0) return undefined;
  const { access, wayRound } = sweep;
  const isElsewhere = part.mayRunElsewhere || gitCallIn(part)?.folder.dynamic;
  if (isElsewhere && access === 'write') return cannotTell(policy, access, 'its folder is known only when it runs');
  const files = await filesSwept(config, part, await sweepAfter(config, earlier, sweep));
  return inSandbox(policy, access, restrictedAmong(policy, access, files, wayRound));
}

/** For the files that an archive, a patch or another commit brings, if it runs in `cwd`. */
async function arrivals(policy: Policy, part: Part, cwd: string, earlier: Part[]): Promise<Verdict | undefined> {
  const { config } = policy;
  const brought =
    (await unpackedBy(part, cwd, config.home, earlier)) ?? (await gitArrivals(config, part, cwd, earlier));
  if (!brought) return undefined;
  const isElsewhere = 'folder' in brought && /[$`]/.test(brought.folder);
  if (isElsewhere || part.mayRunElsewhere || gitCallIn(part)?.folder.dynamic)
    return cannotTell(policy, 'write', 'its folder is known only when it runs');
  if ('files' in brought) return overwriting(policy, brought.files);
  if ('tracked' in brought) return notYetFetched(policy, brought);
  const files = brought.names
    ?.map((name) => resolve(brought.folder, name))
    .flatMap((path) => [path, followLinks(path)]);
  return files
    ? overwriting(policy, files)
    : overwriting(
        policy,
        filesBelow([brought.folder], (name) => name !== '.git'),
        SAVE_FIRST,
      );
}

function overwriting(policy: Policy, files: string[] | undefined, wayRound?: Usage['wayRound']): Verdict | undefined {
  return inSandbox(policy, 'write', restrictedAmong(policy, 'write', files, wayRound));
}

/** A pull seldom brings an untracked file such as `.env`, so those are put back afterwards, in place of a question. */
function notYetFetched(policy: Policy, { tracked, untracked }: Replaceable): Verdict | undefined {
  const rules = pathRules(policy, 'write');
  const held = untracked?.filter((path) => restriction(policy, rules, path));
  const sizes = held?.map(statOf).map((stats) => (stats?.isFile() ? stats.size : Infinity)) ?? [Infinity];
  if (sizes.length > HELD.files || sizes.reduce((sum, size) => sum + size, 0) > HELD.bytes)
    return overwriting(policy, held, FETCH_FIRST);
  const verdict = overwriting(policy, tracked, FETCH_FIRST) ?? { level: 'allow', reason: 'it keeps guarded files' };
  return { ...verdict, files: { held } };
}

/** The sandbox holds deny rules, and cannot ask. */
function inSandbox(policy: Policy, access: Access, verdict: Verdict | undefined): Verdict | undefined {
  return verdict && { ...verdict, isEnforced: pathRules(policy, access).every(({ behavior }) => behavior !== 'ask') };
}

/** For the files whose names it gets only when it runs. */
function atRunTime(
  policy: Policy,
  written: Part,
  values: Map<string, string>,
  gitCalls: GitCall[],
): Verdict | undefined {
  const wasFilled = [...written.words, ...written.redirects.map(({ target }) => target)].some(({ dynamic }) => dynamic);
  const fetches = ({ subcommand }: GitCall): boolean => subcommand === 'fetch' || subcommand === 'pull';
  if (gitCallIn(written)?.shows && (wasFilled || gitCalls.some(fetches)))
    return cannotTell(policy, 'read', 'what git would show is known only when it runs');
  const part = withValues(written, values);
  const why = 'a name in it is known only when it runs';
  const own = part.foundBy ? { ...part, getsArguments: false } : part;
  const [unknown] = unknownAccesses(policy.config, own).flatMap((access) => cannotTell(policy, access, why) ?? []);
  const verdict = unknown ?? amongFound(policy, part);
  if (verdict) return verdict;
  // The reason would show the variable's value.
  const ruled = (wasFilled ? byName(policy, part) : []).find(({ level }) => level !== 'protected');
  return ruled && { level: 'confirm', reason: 'a variable in it names a guarded file', isEnforced: ruled.isEnforced };
}

/** For the files that `find -exec` hands it. */
function amongFound(policy: Policy, part: Part): Verdict | undefined {
  const { config } = policy;
  if (!part.foundBy) return undefined;
  const words = part.words.map((word) => (word.text === '{}' ? LATER_ARGUMENT : word));
  const accesses = new Set(unknownAccesses(config, { ...part, words, getsArguments: false }));
  if (accesses.size === 0) return undefined;
  const usage = likelyUsage(words);
  const files = filesFound(config, part.cwds, part.foundBy, { opens: true, descends: !usage || !!usage.descends });
  const [verdict] = [...accesses].flatMap((access) => restrictedAmong(policy, access, files) ?? []);
  return verdict && { ...verdict, isEnforced: true };
}

function unknownAccesses(config: GateConfig, part: Part): Access[] {
  const { cwds, getsArguments, mayRunElsewhere } = part;
  const words = getsArguments ? [...part.words, LATER_ARGUMENT] : part.words;
  const usage = likelyUsage(words);
  const shows = showsContent(part) && !TAKES_NO_FILES.test(programOf(words));
  const given = [
    ...usageTouches(config, cwds, usage),
    ...(usage?.known ? [] : touchesOf(config, cwds, 'read', words.slice(1))),
  ];
  return [...redirectTouches(config, part), ...given.filter(({ access }) => access === 'write' || shows)]
    .filter(({ path, word }) => !path || (mayRunElsewhere && !/^[/~]/.test(word.text)))
    .map(({ access }) => access);
}

/** Where the sandbox holds the same rules, nobody is asked. */
function cannotTell(policy: Policy, access: Access, why: string): Verdict | undefined {
  const [rule] = pathRules(policy, access);
  return rule && { level: 'confirm', reason: `${describeRule(rule)} may cover the command: ${why}`, isEnforced: true };
}

/** A question, when a deny or ask rule covers one of the files that a command would come across. */
function restrictedAmong(
  policy: Policy,
  access: Access,
  files: string[] | undefined,
  wayRound?: Usage['wayRound'],
): Verdict | undefined {
  const rules = pathRules(policy, access);
  if (rules.length === 0) return undefined;
  if (!files) return { level: 'confirm', reason: 'the files that it reaches cannot be listed to check the rules' };
  for (const file of files) {
    const { reason } = restriction(policy, rules, file) ?? {};
    if (!reason) continue;
    const remedy = wayRound ? ` (${wayRound(basename(file))} would leave it out)` : '';
    return { level: 'confirm', reason: `it reaches ${displayPath(policy.config.cwd, file)}, under ${reason}${remedy}` };
  }
  return undefined;
}

function restrictedBelow(
  policy: Policy,
  access: Access,
  path: string,
  passes: NonNullable<Usage['descends']>,
  wayRound: Usage['wayRound'],
): Verdict | undefined {
  const rules = pathRules(policy, access);
  const bases = rules.flatMap((rule) => rule.path?.bases ?? '/');
  if (bases.length === 0) return undefined;
  const mayMatter = (folder: string): boolean =>
    policy.worktree !== undefined || bases.some((base) => (below(base, folder) ?? below(folder, base)) !== undefined);
  const verdict = restrictedAmong(policy, access, filesBelow([path], passes, mayMatter), wayRound);
  const isHidden = access === 'read' && policy.directories.some((folder) => isInside(folder, followLinks(path)));
  return isHidden ? inSandbox(policy, access, verdict) : verdict;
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
