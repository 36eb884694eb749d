import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { oncePer } from '../../core/once-per.ts';
import { isInside, readIfOrdinary } from '../../host/files.ts';
import { MASK } from '../../host/secret-values.ts';
import type { Policy } from '../paths.ts';
import { commandPattern, restricts } from '../rules.ts';
import { holdsSecrets, inCredentialStore } from '../secret-files.ts';
import { judgeSecret } from '../secret-reads.ts';
import type { Verdict } from '../verdict.ts';
import { allows } from './allow.ts';
import { filesBelow, filesNamedBy, redirectTouches, touchesOf } from './files.ts';
import { likelyUsage, showsContent, type Usage } from './programs.ts';
import type { Line } from './run-time-names.ts';
import { literal, type Part, programOf } from './script.ts';

const MAX_SEARCHED_BYTES = 1_000_000;

/**
 * The questions about secret files whose content a command could print. `inGit` are the files that git would show.
 * With `namesLater`, it also reads files whose names it gets only when it runs.
 */
export function secretsShown(
  policy: Policy,
  part: Part,
  line: Line,
  inGit: string[] | undefined,
  namesLater: boolean,
): Verdict[] {
  if (policy.mode === 'bypassPermissions') return [];
  const usage = likelyUsage(part.words);
  const inFolders = filesBelow(foldersShown(policy, part, usage, line), (name, isFolder, inside) =>
    isFolder && name === '.git' ? false : (usage?.descends?.(name, isFolder, inside) ?? true),
  );
  if (!inGit || !inFolders)
    return [{ level: 'protected', reason: 'the files that it reaches cannot be listed to check them for secrets' }];
  const met = [...inGit, ...inFolders].filter((path) => holdsSecrets(path) || inCredentialStore(policy.config, path));
  const named = policy.rules
    .filter((rule) => rule.kind === 'run' && !restricts(rule))
    .map(commandPattern)
    .filter((pattern) => pattern === line.text || line.parts.some((one) => allows(pattern, one)))
    .flatMap((pattern) => pattern.split(/[\s/=<:"']/));
  const given = [...filesNamed(policy, part, usage), ...(namesLater ? filesHandedOn(policy, part, usage, line) : [])];
  return [...given, ...met].flatMap((file): Verdict | Verdict[] => {
    const [verdict, files] = [judgeSecret(policy, file), { shown: [file] }];
    if (!verdict || !mayPrint(usage, file)) return [];
    return named.includes(basename(file))
      ? { level: 'allow', reason: 'a rule names it', files }
      : { ...verdict, files };
  });
}

/** What a name that arrives at run time may stand for outside the working folders, where nothing is masked. */
function filesHandedOn({ config, directories }: Policy, part: Part, usage: Usage | undefined, line: Line): string[] {
  const offered = line.parts.flatMap((one) => {
    const values = one.assignments.map(({ value }) => value);
    if (one.words.length === 0) return filesNamedBy(config, { ...one, words: [literal(':'), ...values] });
    return /^(:|echo|printf|ls|find)$/.test(programOf(one.words)) ? filesNamedBy(config, one) : [];
  });
  const inStores = touchesOf(config, part.cwds, 'read', usage?.reads).flatMap(({ path }) =>
    path && inCredentialStore(config, resolve(path)) ? path : [],
  );
  return [...offered, ...inStores].filter((path) => !directories.some((folder) => isInside(folder, path)));
}

function filesNamed({ config }: Policy, part: Part, usage: Usage | undefined): string[] {
  const redirected = redirectTouches(config, part).flatMap(({ access, path }) => (access === 'read' && path) || []);
  if (!showsContent(part)) return programOf(part.words) === 'tee' ? redirected : [];
  const given = touchesOf(config, part.cwds, 'read', usage?.reads).flatMap(({ path }) => path ?? []);
  // Such a file is loaded into the program's environment.
  const words = part.words.filter(
    ({ text }, at) => ![text, part.words[at - 1]?.text].some((word) => word?.startsWith('--env-file')),
  );
  return [
    ...redirected,
    // Git can show a file that is no longer there.
    ...given.filter((path) => usage?.git || existsSync(path)),
    ...(usage?.known ? [] : filesNamedBy(config, { ...part, words })),
  ];
}

const printsFiles = oncePer(({ parts }: Line) =>
  parts.some((part) => {
    const { reads = [], destination } = likelyUsage(part.words) ?? {};
    return showsContent(part) && reads.length > 0 && !destination;
  }),
);

/** A copied folder keeps its files' names, and so their guard, unless another part prints them before they are there. */
function foldersShown({ config }: Policy, part: Part, usage: Usage | undefined, line: Line): string[] {
  const listsNames = usage?.known && usage.printsOnly?.length === 0;
  const isShown = usage?.destination ? printsFiles(line) : usage?.descends && showsContent(part) && !listsNames;
  return isShown ? touchesOf(config, part.cwds, 'read', usage?.reads).flatMap(({ path }) => path ?? []) : [];
}

/** Most searches cannot match in the file, and need no question. */
function mayPrint(usage: Usage | undefined, file: string): boolean {
  if (!usage?.known || !usage.printsOnly) return true;
  const text = readIfOrdinary(file, MAX_SEARCHED_BYTES)?.toLowerCase();
  return usage.printsOnly.some((clue) => text?.includes(clue) ?? true);
}

/** The model has seen the mask in place of a secret, and may take it for the file's text. */
export function writesMask({ mode }: Policy, { text, parts }: Line): Verdict[] {
  const writes = ({ words, redirects }: Part): boolean =>
    programOf(words) === 'tee' ||
    redirects.some(({ access, target }) => access === 'write' && !target.text.startsWith('/dev/'));
  if (mode === 'bypassPermissions' || !text.includes(MASK) || !parts.some(writes)) return [];
  return [{ level: 'confirm', reason: `it would write ${MASK}, which only stands for a secret, into a file` }];
}
