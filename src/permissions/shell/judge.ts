import { resolve } from 'node:path';
import type { Grant } from '../../core/permission.ts';
import { clip } from '../../core/text.ts';
import { isDirectory } from '../../host/files.ts';
import { followLinks, isMemory, type Policy } from '../paths.ts';
import { below, matchesCommand } from '../patterns.ts';
import { commandPattern, describeRule, type Rule, restricts, verdictOf } from '../rules.ts';
import { type Judgement, joinGrants, strongest, type Verdict } from '../verdict.ts';
import { allows, namesCommand, uncovered, unsafeAssignments, unwrap } from './allow.ts';
import { expandGlob, judgeTouched, redirectTouches, type Touch, usageTouches } from './files.ts';
import { grantFor } from './grant.ts';
import { outsideVerdicts } from './outside.ts';
import { type Usage, usageOf } from './programs.ts';
import { gitHazard } from './repository.ts';
import { fileRestrictions } from './restrictions.ts';
import { type Part, pathOf, readScript, type Script, type Word } from './script.ts';
import { commandsIn, spells } from './spellings.ts';

const PUBLIC_VARIABLE = /^(HOME|PWD|PATH|USER|SHELL)$/;
const unapproved = (reason: string, grant?: Grant): Verdict => ({ level: 'unapproved', reason, grant });

/** What the earlier parts of a command will have done, which cannot be looked at yet. */
interface Earlier {
  changes: Set<Judgement['changes']>;
  /** Where they copy or move things. */
  arrivals: string[];
  written: Touch[];
}

/** Deny and ask rules see every command that might run. Then each part must be read-only, or allowed. */
export async function judgeCommand(policy: Policy, command: string, cwd: string): Promise<Judgement> {
  const { config } = policy;
  const script = await readScript(command.trim(), [cwd], config.home);
  const all = await commandsIn(script, config.home);
  const line = { text: command.trim(), parts: script.parts };
  const verdicts = [...ruleVerdicts(policy, command, all), ...(await fileRestrictions(policy, all, line))];

  const doubt = all.hidden ?? script.doubt;
  const approvals = doubt ? [unapproved(`the command cannot be judged: ${doubt}`)] : [];
  const earlier: Earlier = { changes: new Set(doubt ? ['unknown'] : []), arrivals: [], written: [] };
  for (const part of script.parts) approvals.push(...(await judgePart(policy, part, earlier)));
  const exact = commandRules(policy).find((rule) => !restricts(rule) && rule.pattern === command.trim());
  const isKnown = !earlier.changes.has('unknown') && earlier.written.every(({ path }) => path);
  return {
    targets: isKnown ? earlier.written.flatMap(({ path = '' }) => [resolve(path), followLinks(path)]) : undefined,
    verdicts: verdicts.concat(exact && !exact.pattern?.includes('*') ? verdictOf(exact) : approvals),
    changes: (['files', 'unknown', 'memory'] as const).find((kind) => earlier.changes.has(kind)) ?? 'nothing',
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

/** Adds what the part does to `earlier`. */
async function judgePart(policy: Policy, part: Part, earlier: Earlier): Promise<Verdict[]> {
  const { config } = policy;
  const judge = (touch: Touch): Verdict => judgeTouch(policy, touch, earlier);
  const words = unwrap(part.words);
  const usage: Usage | undefined = words[0] ? usageOf(words[0].text, words.slice(1)) : { known: true };
  const obstacle = usage?.known ? await obstacleTo(policy, part, words, usage) : undefined;
  const isUnderstood = usage?.known && !obstacle;
  const redirects = redirectTouches(config, part);
  const touches = usageTouches(config, part.cwds, usage);
  const written = [...redirects, ...touches].filter(({ access }) => access === 'write');
  const onlyMemory = written.every(({ path }) => path && isMemory(config, followLinks(path)));
  const mayChange = onlyMemory || policy.mode === 'acceptEdits' || touches.every(({ access }) => access === 'read');

  const judgeOperand = (touch: Touch): Verdict => judgeTouch(policyFor(words, policy), touch, earlier);
  const byPath = isUnderstood ? touches.map(judgeOperand) : [];
  const verdict = isUnderstood && mayChange ? strongest(byPath) : needsRule(part, usage, byPath, obstacle);
  const verdicts = [...byRule(policy, part, verdict), ...redirects.map(judge)];

  if (!isUnderstood) earlier.changes.add('unknown');
  if (written.length === 0) return verdicts;
  earlier.changes.add(onlyMemory ? 'memory' : 'files');
  earlier.written = earlier.written.concat(written);
  earlier.arrivals.push(...written.flatMap(({ path }) => (path && usage?.destination ? resolve(path) : [])));
  return verdicts;
}

/** What destroys no content needs no rewind. */
function policyFor([program]: Word[], policy: Policy): Policy {
  return /^(mkdir|rmdir|touch)$/.test(program?.text ?? '') ? { ...policy, isRestorable: undefined } : policy;
}

function judgeTouch(policy: Policy, touch: Touch, earlier: Earlier): Verdict {
  const { word, path } = touch;
  // A file made a moment ago could match `*` and pass for a flag.
  const mayBeFlag = word.glob && /^[*?[]/.test(word.text) && earlier.changes.has('files');
  const spelled = resolve(path ?? '/');
  const isKnown = path && !mayBeFlag && earlier.arrivals.every((place) => below(place, spelled) === undefined);
  return isKnown ? judgeTouched(policy, touch, path) : unapproved(`where ${word.raw} leads is not known beforehand`);
}

function needsRule(part: Part, usage: Usage | undefined, byPath: Verdict[], obstacle: string | undefined): Verdict {
  const words = [
    ...unsafeAssignments(part).map(({ name }) => `${name}=…`),
    ...unwrap(part.words).map(({ raw }) => raw),
  ];
  // The parser lists a loop's or a case's words under `:`.
  const shown = clip(
    part.words.length > 0 ? words.join(' ').replace(/^: /, 'the words ') : `setting ${part.assignments[0]?.name}`,
    80,
  );
  // A rule for `cat *` would open every file on the machine.
  const isReader = usage?.reads?.length && !usage.git;
  const acceptEdits = byPath.some(({ grant }) => grant?.mode) ? joinGrants(byPath) : undefined;
  const grant = (isReader ? undefined : grantFor(part)) ?? acceptEdits;
  return unapproved(`no rule allows ${shown}${obstacle ? ` (${obstacle})` : ''}`, grant);
}

function byRule(policy: Policy, part: Part, verdict: Verdict = { level: 'allow', reason: 'it only reads' }): Verdict[] {
  if (verdict.level !== 'unapproved') return [verdict];
  const near = commandRules(policy).filter((rule) => !restricts(rule) && namesCommand(commandPattern(rule), part));
  const rules = near.filter((rule) => allows(commandPattern(rule), part));
  const outside = outsideVerdicts(policy, part, rules.map(commandPattern));
  const [rule = near[0]] = rules;
  if (!rule) return [verdict, ...outside];
  const gap = uncovered(commandPattern(rule), part);
  if (gap) return [{ ...verdict, reason: `${describeRule(rule)} does not cover ${gap}` }, ...outside];
  const beyond = (open: Verdict): Verdict =>
    open.level === 'unapproved' ? { ...open, reason: `${open.reason}, so ${rule.text} does not cover it` } : open;
  return [verdictOf(rule), ...outside.map(beyond)];
}

/** Why a program with known flags might still do more than its usage says. */
async function obstacleTo(policy: Policy, part: Part, words: Word[], usage: Usage): Promise<string | undefined> {
  const { env } = policy.workspace;
  const program = words[0]?.text;
  const setsLocal = ({ name, value }: Part['assignments'][number]): boolean =>
    !program && isLocal(name, env) && isPrintable(value, env);
  if (!unsafeAssignments(part).every(setsLocal)) return 'it sets a variable';
  if (program === 'cd' && env.CDPATH) return 'CDPATH is set';
  const onlyPrints = program === 'echo' || program === ':';
  if (
    [...words, ...(part.input ? [part.input] : [])].some(
      (word) => word.dynamic && !(onlyPrints && !word.unquoted && isPrintable(word, env)),
    )
  ) {
    return 'a word in it is known only when it runs';
  }
  for (const cwd of part.cwds) {
    const obstacle = await obstacleIn(cwd, policy, words, usage);
    if (obstacle) return obstacle;
  }
  return undefined;
}

async function obstacleIn(
  cwd: string,
  policy: Policy,
  words: Word[],
  { destination, reads = [], writes = [], git }: Usage,
): Promise<string | undefined> {
  const { home } = policy.config;
  for (const word of words.filter(({ glob }) => glob)) {
    const isPath = reads.includes(word) || writes.includes(word);
    const matches = expandGlob(word, cwd, home);
    if (!matches) return `${word.raw} matches too much to check`;
    if (matches.some((path) => !isPath || path.startsWith(`${cwd}/-`)))
      return `a file that matches ${word.raw} could act as a flag or a pattern`;
  }
  const isFolder = (word: Word, name = ''): boolean => isDirectory(`${pathOf(word, cwd, home)}/${name}`);
  if (destination?.names.some((name) => isFolder(destination.target, name))) return 'it merges two folders';
  if (words[0]?.text === 'diff' && reads.some((word) => word.glob || isFolder(word)))
    return 'it follows links in folders';
  return git && gitHazard(policy, followLinks(pathOf(git.folder, cwd, home)));
}

/** A new lower-case variable means nothing to any program. */
function isLocal(name: string, env: Record<string, string>): boolean {
  return /^[a-z][a-z_\d]*$/.test(name) && !(name in env);
}

/** The environment may hold secrets. A substitution is judged as a part of its own. */
function isPrintable({ raw, dynamic }: Word, env: Record<string, string>): boolean {
  const variables = [...raw.replaceAll('\\\n', '').matchAll(/\$(?![?(])\{?(\w*)/g)];
  return !dynamic || variables.every(([, name = '']) => PUBLIC_VARIABLE.test(name) || isLocal(name, env));
}
