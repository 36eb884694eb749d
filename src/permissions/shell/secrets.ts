import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { attempt, entriesOf, isDirectory, readText } from '../../host/files.ts';
import { followLinks, type Policy } from '../paths.ts';
import { commandPattern, restricts } from '../rules.ts';
import { hasSecretName, inCredentialStore } from '../secret-files.ts';
import { judgeSecret } from '../secret-reads.ts';
import type { Verdict } from '../verdict.ts';
import { allows } from './allow.ts';
import { redirectTouches, touchesOf } from './files.ts';
import { type Usage, usageOf } from './programs.ts';
import { listFiles } from './repository.ts';
import { filesGitMayShow, filesNamedBy, MAX_TREE_ENTRIES } from './restrictions.ts';
import { type Part, programOf, textsOf } from './script.ts';

const SHOWS_NO_CONTENT =
  /^(ls|tree|du|df|stat|file|wc|test|\[|realpath|readlink|basename|dirname|cd|echo|:|\w+sum|rm|touch|tee|chmod|chown|ssh|ssh-add)$/;
/** An ordinary project holds more in these than a walk's usual limit, so their entries count for less. */
const DEPENDENCIES = { path: /\/(node_modules|site-packages|vendor|target)(\/|$)/, weight: 0.2 };
const UNTRACKED = ['ls-files', '-z', '--others', '--exclude-standard'];
const MAX_SEARCHED_BYTES = 1_000_000;

/**
 * The questions about secret files whose content a command could print. `outer` is the whole command, and the parts
 * that it shows to allow rules.
 */
export async function secretsShown(
  policy: Policy,
  part: Part,
  outer: { line: string; parts: Part[] },
): Promise<Verdict[]> {
  if (policy.mode === 'bypassPermissions') return [];
  const usage = usageIn(part);
  const named = policy.rules
    .filter((rule) => rule.kind === 'run' && !restricts(rule))
    .map(commandPattern)
    .filter((pattern) => pattern === outer.line || outer.parts.some((one) => allows(pattern, one)))
    .flatMap((pattern) => pattern.split(/[\s/=<:"']/));
  const verdicts: Verdict[] = [];
  for (const file of [...(await filesRead(policy, part, usage)), ...(await filesHandedOn(policy, part, outer.parts))]) {
    if (!file) return [{ level: 'protected', reason: 'it reaches too many files to check them for secrets' }];
    const verdict = judgeSecret(policy, file);
    if (verdict && !named.includes(basename(file)) && mayPrint(usage, file)) verdicts.push(verdict);
  }
  return verdicts;
}

/** An undefined one stands for too many to list. */
async function filesRead({ config }: Policy, part: Part, usage: Usage | undefined): Promise<(string | undefined)[]> {
  const program = programOf(part.words);
  const redirected = redirectTouches(config, part).flatMap(({ access, path }) => (access === 'read' && path) || []);
  const { git, reads, descends, destination } = usage ?? {};
  if (showsNoContent(part, usage)) return program === 'tee' ? redirected : [];
  const given = touchesOf(config, part.cwds, 'read', reads).flatMap(({ path }) => path ?? []);
  // Such a file is loaded into the program's environment.
  const words = part.words.filter(
    ({ text }, at) => ![text, part.words[at - 1]?.text].some((word) => word?.startsWith('--env-file')),
  );
  const tracked = git?.shows ? await Promise.all(part.cwds.map((cwd) => filesGitMayShow(config, cwd, git, reads))) : [];
  return [
    ...redirected,
    // Git can show a file that is no longer there.
    ...given.filter((path) => git || existsSync(path)),
    ...(usage?.known ? [] : filesNamedBy(config, { ...part, words })),
    ...tracked.flat().filter(hasSecretName),
    // A copied folder keeps its files' names, and so their guard.
    ...(descends && !destination ? secretsBelow(config.home, given, descends) : []),
    ...(program === 'git' && words.some(({ text }) => text === '--no-index')
      ? secretsBelow(config.home, filesNamedBy(config, part))
      : []),
  ];
}

/** What this part puts where another part of the command could print it. It is not there yet when that one is judged. */
async function filesHandedOn({ config }: Policy, part: Part, parts: Part[]): Promise<(string | undefined)[]> {
  const usage = usageIn(part);
  const others = parts.filter((other) => other !== part && !showsNoContent(other, usageIn(other))).map(usageIn);
  if (usage?.destination && others.some((other) => other?.reads?.length && !other.destination)) {
    const sources = touchesOf(config, part.cwds, 'read', usage.reads).flatMap(({ path }) => path ?? []);
    return secretsBelow(config.home, sources);
  }
  const stages = programOf(part.words) === 'git' && part.words.some(({ text }) => text === 'add');
  if (!stages || !others.some((other) => other?.git?.shows)) return [];
  const paths = textsOf(part.words.slice(2)).filter((text) => !text.startsWith('-'));
  const isPlain = part.words[1]?.text === 'add' && paths.length > 0 && !part.words.some(({ dynamic }) => dynamic);
  const listing = [...UNTRACKED, '--', ...(isPlain ? paths : [':/'])];
  const untracked = await Promise.all(part.cwds.map((cwd) => listFiles(config, cwd, listing)));
  return [...untracked.flatMap((files) => files ?? []), ...filesNamedBy(config, part)].filter(hasSecretName);
}

function usageIn({ words }: Part): Usage | undefined {
  return usageOf(programOf(words), words.slice(1));
}

function showsNoContent({ words }: Part, usage: Usage | undefined): boolean {
  const program = programOf(words);
  if (program !== 'git') return SHOWS_NO_CONTENT.test(program) || (program === 'find' && usage?.known === true);
  if (usage?.git) return !usage.git.shows && usage.git.subcommand !== 'blame';
  return !words.some(({ text }) => /^(diff|show|log|grep|blame)$/.test(text));
}

function secretsBelow(home: string, paths: string[], passes: Usage['descends'] = () => true): (string | undefined)[] {
  const found: string[] = [];
  const folders = paths.filter(isDirectory).map(followLinks);
  let count = 0;
  for (const folder of folders) {
    const weight = DEPENDENCIES.path.test(folder) ? DEPENDENCIES.weight : 1;
    for (const entry of entriesOf(folder).filter((one) => passes(one.name, one.isDirectory()))) {
      const path = join(folder, entry.name);
      count += weight;
      if (count > MAX_TREE_ENTRIES) return [undefined];
      if (!entry.isDirectory() && (hasSecretName(path) || inCredentialStore(home, path))) found.push(path);
      if (entry.isDirectory() && entry.name !== '.git') folders.push(path);
    }
  }
  return found;
}

/** Most searches cannot match in the file, and need no question. */
function mayPrint(usage: Usage | undefined, file: string): boolean {
  if (!usage?.known || !usage.printsOnly) return true;
  const text = attempt(() => {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= MAX_SEARCHED_BYTES ? readText(file).toLowerCase() : undefined;
  });
  return usage.printsOnly.some((clue) => text?.includes(clue) ?? true);
}
