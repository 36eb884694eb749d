import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { clip } from '../../core/text.ts';
import { type Access, followLinks, isDirectory, isMemory, judgePath, type Policy, pathRules } from '../paths.ts';
import { below, matchesCommand } from '../patterns.ts';
import { commandPattern, describeRule, type Rule, restricts, verdictOf } from '../rules.ts';
import { type Judgement, strongest, type Verdict } from '../verdict.ts';
import { allows, grantFor, unsafeAssignments, unwrap } from './allow.ts';
import { criticalRemoval } from './critical.ts';
import { expandGlob, restrictedAmong, restrictedBelow } from './files.ts';
import { gitHazard, gitUsage, trackedFiles } from './git.ts';
import { PROGRAMS, type Usage } from './programs.ts';
import { type Part, pathOf, programOf, readScript, type Script, type Word } from './script.ts';
import { commandsIn, spells } from './spellings.ts';

/** What `echo` may expand unasked. Other variables may hold secrets; a substitution is judged as its own part. */
const PRINTABLE = /^([^$]|\$[?(]|\$(HOME|PWD|PATH|USER|SHELL|[a-z])\b)*$/;
const unapproved = (reason: string): Verdict => ({ level: 'unapproved', reason });

/** Deny and ask rules see every command that might run. Then each part must be read-only, or allowed. */
export async function judgeCommand(policy: Policy, command: string, cwd: string): Promise<Judgement> {
  const { config } = policy;
  const script = await readScript(command.trim(), [cwd], config.home);
  const all = await commandsIn(script, config.home);
  const verdicts = ruleVerdicts(policy, command, all);
  for (const part of all.parts) {
    const critical = criticalRemoval(config, part);
    verdicts.push(...(critical ? [critical] : []), ...(await fileRestrictions(policy, part)));
  }

  const approvals: Verdict[] = [];
  const changes = new Set<Judgement['changes']>();
  const doubt = all.hidden ?? script.doubt;
  if (doubt) {
    approvals.push(unapproved(`the command cannot be judged: ${doubt}`));
    changes.add('unknown');
  }
  const arrivals: string[] = [];
  for (const part of script.parts) {
    const judgement = await judgePart(policy, part, arrivals);
    approvals.push(...judgement.verdicts);
    changes.add(judgement.changes);
  }
  const exact = commandRules(policy).find((rule) => !restricts(rule) && rule.pattern === command.trim());
  return {
    verdicts: verdicts.concat(exact && !exact.pattern?.includes('*') ? verdictOf(exact) : approvals),
    changes: (['files', 'unknown', 'memory'] as const).find((kind) => changes.has(kind)) ?? 'nothing',
  };
}

/** Whether one of the policy's deny or ask rules may cover the command. */
export async function mayRun(policy: Policy, { command, cwd }: { command: string; cwd: string }): Promise<boolean> {
  const { home } = policy.config;
  return ruleVerdicts(policy, command, await commandsIn(await readScript(command, [cwd], home), home)).length > 0;
}

function commandRules({ rules }: Policy): Rule[] {
  return rules.filter(({ kind, flaw }) => kind === 'run' && !flaw);
}

function ruleVerdicts(policy: Policy, command: string, { parts, hidden }: Script): Verdict[] {
  return commandRules(policy)
    .filter(restricts)
    .flatMap((rule): Verdict | Verdict[] => {
      const pattern = commandPattern(rule);
      const found = parts.map((part) => spells(pattern, part));
      const spansParts = /^\*|[|;&<>]/.test(pattern) && matchesCommand(pattern, command.trim());
      if (spansParts || found.includes(true)) return verdictOf(rule);
      const why = hidden ?? (found.includes('maybe') && 'a word in it is known only when it runs');
      return why ? { level: 'confirm', reason: `${describeRule(rule)} may cover the command: ${why}` } : [];
    });
}

function usageOf(program: string, args: Word[]): Usage | undefined {
  return program === 'git' ? gitUsage(args) : PROGRAMS.get(program)?.(args);
}

interface Touch {
  access: Access;
  word: Word;
  /** Absent when the word does not tell. */
  path?: string;
}

function touchesOf({ config: { home } }: Policy, cwds: string[], access: Access, words: Word[] = []): Touch[] {
  return cwds.flatMap((cwd) =>
    words.flatMap((word): Touch[] => {
      if (word.text === '/dev/null' || (word.text === '-' && access === 'read')) return [];
      const matches = word.glob ? expandGlob(word, cwd, home) : [];
      const paths = [pathOf(word, cwd, home), ...(matches ?? []), ...(matches && !word.dynamic ? [] : [undefined])];
      return paths.map((path) => ({ access, word, path }));
    }),
  );
}

function redirectTouches(policy: Policy, { redirects, cwds }: Part): Touch[] {
  return redirects.flatMap(({ access, target }) => touchesOf(policy, cwds, access, [target]));
}

function usageTouches(policy: Policy, cwds: string[], { reads, writes, destination }: Usage): Touch[] {
  const arrivals = touchesOf(policy, cwds, 'write', destination && [destination.target]).flatMap((touch) =>
    touch.path && isDirectory(touch.path)
      ? (destination?.names ?? []).map((name) => ({ ...touch, path: `${touch.path}/${name}` }))
      : touch,
  );
  return [...touchesOf(policy, cwds, 'read', reads), ...touchesOf(policy, cwds, 'write', writes), ...arrivals];
}

/** What the path policy holds against a command, whichever rule allows the command itself. */
async function fileRestrictions(policy: Policy, part: Part): Promise<Verdict[]> {
  const args = part.words.slice(1);
  const usage = usageOf(programOf(part.words), args);
  const touches = usage ? usageTouches(policy, part.cwds, usage) : [];
  const verdicts: (Verdict | undefined)[] = [];
  for (const touch of [...redirectTouches(policy, part), ...touches]) {
    if (!touch.path) continue;
    verdicts.push(judgePath(policy, touch.access, touch.path));
    if (usage?.descends) verdicts.push(restrictedBelow(policy, touch.access, touch.path, usage.descends));
  }
  if (pathRules(policy, 'read').length > 0) {
    // Any program may read a file that it is given, also as `--flag=file` or `@file`.
    const named = usage?.known ? [] : args.map((word) => ({ ...word, text: word.text.replace(/^([\w-]+=)?@?/, '') }));
    const files = touchesOf(policy, part.cwds, 'read', named).flatMap(({ path }) =>
      path && existsSync(path) ? [resolve(path), followLinks(path)] : [],
    );
    verdicts.push(restrictedAmong(policy, 'read', files));
    if (usage?.git?.shows)
      verdicts.push(...(await trackedRestrictions(policy, part.cwds, usage.git.folder, usage.reads)));
  }
  return verdicts.filter(
    (verdict): verdict is Verdict => !!verdict && !['allow', 'unapproved'].includes(verdict.level),
  );
}

function trackedRestrictions(
  policy: Policy,
  cwds: string[],
  folder: Word,
  named: Word[] = [],
): Promise<(Verdict | undefined)[]> {
  const { config } = policy;
  const check = async (cwd: string): Promise<Verdict | undefined> => {
    const root = followLinks(pathOf(folder, cwd, config.home));
    const paths = named.filter((word) => word !== folder);
    const limits = paths.some(({ text, dynamic }) => dynamic || /^:|[*?[]/.test(text))
      ? []
      : paths.map((word) => pathOf(word, cwd, config.home)).filter((path) => existsSync(path));
    const tracked = await trackedFiles(config, root, limits).catch(() => []);
    return restrictedAmong(
      policy,
      'read',
      tracked.map(({ path }) => path),
    );
  };
  return Promise.all(cwds.map(check));
}

/** `arrivals` collects where earlier parts copy or move things, since what lies there cannot be looked at yet. */
async function judgePart(policy: Policy, part: Part, arrivals: string[]): Promise<Judgement> {
  const judgeTouch = ({ access, word, path }: Touch): Verdict => {
    const isKnown = path && !arrivals.some((place) => below(place, resolve(path)) !== undefined);
    return isKnown ? judgePath(policy, access, path) : unapproved(`where ${word.raw} leads is not known beforehand`);
  };
  const words = unwrap(part.words);
  const usage = words[0] ? usageOf(words[0].text, words.slice(1)) : { known: true };
  const redirects = redirectTouches(policy, part);
  const touches = usage ? usageTouches(policy, part.cwds, usage) : [];
  const written = [...redirects, ...touches].filter(({ access }) => access === 'write');
  const onlyMemory = written.every(({ path }) => path && isMemory(policy.config, followLinks(path)));
  const obstacle = usage?.known ? await obstacleTo(policy, part, words, usage) : '';
  const isUnderstood = obstacle === undefined;

  const shown = clip(words.map(({ raw }) => raw).join(' ') || `setting ${part.assignments[0]?.name}`, 80);
  const mayChange = onlyMemory || policy.mode === 'acceptEdits' || !touches.some(({ access }) => access === 'write');
  // A rule for `cat *` would open every file on the machine.
  const isReader = usage?.reads?.length && !usage.git;
  let verdict: Verdict | undefined =
    isUnderstood && mayChange
      ? (strongest(touches.map(judgeTouch)) ?? { level: 'allow', reason: 'it only reads' })
      : {
          ...unapproved(`no rule allows ${shown}${obstacle ? ` (${obstacle})` : ''}`),
          grant: isReader ? undefined : grantFor(part),
        };
  if (verdict.level === 'unapproved') {
    const rule = commandRules(policy).find((known) => !restricts(known) && allows(commandPattern(known), part));
    if (rule) verdict = verdictOf(rule);
  }
  const verdicts = [verdict, ...redirects.map(judgeTouch)];
  if (usage?.destination) arrivals.push(...written.flatMap(({ path }) => (path ? resolve(path) : [])));
  if (!onlyMemory) return { verdicts, changes: 'files' };
  return { verdicts, changes: !isUnderstood ? 'unknown' : written.length > 0 ? 'memory' : 'nothing' };
}

/** Why a program with known flags might still do more than its usage says. Empty when that needs no telling. */
async function obstacleTo(policy: Policy, part: Part, words: Word[], usage: Usage): Promise<string | undefined> {
  const { home, childEnv } = policy.config;
  const program = words[0]?.text;
  // A new lower-case variable means nothing to any program.
  const isLocal = ({ name }: { name: string }): boolean =>
    !program && /^[a-z][a-z_\d]*$/.test(name) && !(name in childEnv);
  if (!unsafeAssignments(part).every(isLocal) || (program === 'cd' && childEnv.CDPATH)) return '';
  const isPrintable = ({ raw }: Word): boolean => program === 'echo' && PRINTABLE.test(raw);
  if ([...words, ...(part.input ? [part.input] : [])].some((word) => word.dynamic && !isPrintable(word))) {
    return 'a word in it is known only when it runs';
  }
  for (const cwd of part.cwds) {
    for (const word of words.filter(({ glob }) => glob)) {
      // A file's name could turn into a flag, a script or a pattern.
      const isPath = usage.reads?.includes(word) || usage.writes?.includes(word);
      const matches = expandGlob(word, cwd, home);
      if (!matches || matches.some((path) => !isPath || path.startsWith(`${cwd}/-`))) return '';
    }
    // Given folders, diff follows the links in them; cp and mv merge into a folder that is already there.
    const [merged, compared] = [usage.destination, program === 'diff' ? usage.reads : undefined];
    const target = merged && pathOf(merged.target, cwd, home);
    if (merged?.names.some((name) => isDirectory(`${target}/${name}`))) return '';
    if (compared?.some((word) => word.glob || isDirectory(pathOf(word, cwd, home)))) return '';
    const hazard = usage.git && (await gitHazard(policy, followLinks(pathOf(usage.git.folder, cwd, home))));
    if (hazard) return hazard;
  }
  return undefined;
}
