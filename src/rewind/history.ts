import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { counted, shellWord } from '../core/text.ts';
import { findRepositoryRoot, statOf } from '../host/files.ts';
import { commonFolderOf, gitFolderOf } from '../host/git-folders.ts';
import { isGarbled } from '../host/raw-names.ts';

// Rewind leaves git's own data alone, but says what a turn did there. HEAD and its reflog tell that without a process.

/** Where a repository stands before a call. */
export interface GitMark {
  root: string;
  head: string;
  logBytes: number;
  /** The subcommand that has stopped halfway, as at a conflict. */
  operation?: string;
}

export interface GitChange {
  root: string;
  /** Before and after: a ref, or a commit when detached. */
  heads: [string, string];
  /** Before and after. Absent when HEAD has no reflog. */
  ids?: [string, string];
  commits: number;
  /** Before and after; empty for none. */
  operations?: [string, string];
  /** Of the branch that HEAD was on at the time. */
  renames?: [from: string, to: string][];
}

const COMMIT = /(\d+) \S+\t(commit|cherry-pick|revert)\b/;
const RENAME = /\tBranch: renamed (\S+) to (\S+)$/;
const NO_COMMIT = /^0+$/;

/** By what git keeps in its folder meanwhile. A rebase may be amid a merge of its own, so it comes first. */
const OPERATIONS = Object.entries({
  'rebase-merge': 'rebase',
  'rebase-apply/applying': 'am',
  'rebase-apply': 'rebase',
  MERGE_HEAD: 'merge',
  SQUASH_MSG: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
});

function operationIn(root: string): string | undefined {
  const folder = gitFolderOf(root);
  return OPERATIONS.find(([name]) => existsSync(`${folder}/${name}`))?.[1];
}

function reflogOf(root: string): string {
  return join(gitFolderOf(root), 'logs', 'HEAD');
}

export function markGit(cwd: string): GitMark | undefined {
  const root = findRepositoryRoot(cwd);
  const head =
    root &&
    attempt(() =>
      readFileSync(join(gitFolderOf(root), 'HEAD'), 'utf8')
        .trim()
        .replace('ref: ', ''),
    );
  return head ? { root, head, logBytes: statOf(reflogOf(root))?.size ?? 0, operation: operationIn(root) } : undefined;
}

function logSince(root: string, logBytes: number): string[] {
  return attempt(() => readFileSync(reflogOf(root)).toString('utf8', logBytes).trim().split('\n')) ?? [];
}

/** A repository that was copied or moved brings its log along, so the commit's time counts too. */
export function commitsSince(root: string, time: number): number {
  return logSince(root, 0).filter((line) => Number(COMMIT.exec(line)?.[1]) >= Math.floor(time / 1000)).length;
}

export function gitChangeSince({ root, head, logBytes, operation }: GitMark, now?: GitMark): GitChange | undefined {
  if (!now || (now.head === head && now.logBytes <= logBytes && now.operation === operation)) return undefined;
  const lines = logSince(root, logBytes);
  // Git logs a rename as a way through no commit.
  const ids = lines.flatMap((line) => line.split(' ', 2).filter((id) => !(RENAME.test(line) && NO_COMMIT.test(id))));
  const [from, to] = [ids[0], ids.at(-1)];
  const commits = lines.filter((line) => COMMIT.test(line)).length;
  return {
    root,
    heads: [head, now.head],
    ids: from && to ? [from, to] : undefined,
    commits,
    operations: [operation ?? '', now.operation ?? ''],
    renames: lines.flatMap((line) => {
      const [, old, name] = RENAME.exec(line) ?? [];
      return old && name ? [[old, name]] : [];
    }),
  };
}

function nameOf(head: string): string {
  return head.startsWith('refs/') ? head.replace('refs/heads/', '') : head.slice(0, 10);
}

/** What several changes to HEAD come to. */
export interface HeadChange {
  deeds: string[];
  /** Git's arguments for each step that puts HEAD back and leaves the files alone. None once it has moved on. */
  wayBack: string[];
  hasMovedOn: boolean;
  /** What they began and git is still in, such as a merge. Without steps where ending it would strand the user's commits. */
  unfinished?: { operation: string; steps: string[] };
  /** The name that the first branch has now, if that is another. */
  renamed?: string;
}

interface Position {
  head: string;
  id?: string;
}

const startOf = ({ heads, ids }: GitChange): Position => ({ head: heads[0], id: ids?.[0] });
const endOf = ({ heads, ids }: GitChange): Position => ({ head: heads[1], id: ids?.[1] });
const isSame = (one: Position, other: Position): boolean => one.head === other.head && one.id === other.id;

function positionOf(root: string): Position {
  const all = gitChangeSince({ root, head: '', logBytes: 0 }, markGit(root));
  return all ? endOf(all) : { head: '' };
}

/** Without those that the user has taken back, as after an earlier rewind. */
function stillStanding(changes: GitChange[]): GitChange[] {
  const kept: GitChange[] = [];
  const arriveAt = (position: Position): void => {
    const last = kept.at(-1);
    if (!last?.ids || !position.id || isSame(endOf(last), position)) return;
    const at = kept.findLastIndex((change) => isSame(startOf(change), position));
    if (at >= 0) kept.length = at;
  };
  for (const change of changes) {
    arriveAt(startOf(change));
    kept.push(change);
  }
  if (changes[0]) arriveAt(positionOf(changes[0].root));
  return kept;
}

/** The way from the end of these changes to their start, if HEAD has gone that way since. */
export function reversalOf(changes: GitChange[]): GitChange | undefined {
  const moves = changes.filter(({ ids }) => ids);
  const [first, last] = [moves[0], moves.at(-1)];
  if (!first?.ids || !last?.ids || !isSame(startOf(first), positionOf(first.root))) return undefined;
  return { root: first.root, heads: [last.heads[1], first.heads[0]], ids: [last.ids[1], first.ids[0]], commits: 0 };
}

/** `all` are oldest first. `isShared` says that somebody else has moved the branch on which they began. */
export function headChangeIn(all: GitChange[], isShared: boolean): HeadChange {
  const change = overallChangeIn(stillStanding(all), isShared);
  const [first, last] = [all[0], all.at(-1)];
  const operation = last?.operations?.[1];
  if (!operation || operation === first?.operations?.[0] || operationIn(last.root) !== operation) return change;
  // A rebase's commits are on no branch until it ends.
  const steps = operation === 'rebase' && change.hasMovedOn ? [] : [`${operation} --quit`, 'reset'];
  return { ...change, unfinished: { operation, steps } };
}

function overallChangeIn(changes: GitChange[], isShared: boolean): HeadChange {
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return { deeds: [], wayBack: [], hasMovedOn: false };
  const [start, renamed] = [first.heads[0], newNameOf(first, changes)];
  const end = last.heads[1] === renamed ? start : last.heads[1];
  const ids = changes.flatMap((change) => change.ids ?? []);
  const [from, to] = [ids[0], ids.at(-1)];
  const commits = changes.reduce((sum, change) => sum + change.commits, 0);
  const deeds = [
    renamed && `renamed ${nameOf(start)} to ${nameOf(renamed)}`,
    start !== end && `went from ${nameOf(renamed ?? start)} to ${nameOf(end)}`,
    commits > 0 ? `made ${counted(commits, 'commit')}` : start === end && from !== to && `moved ${nameOf(end)}`,
  ].flatMap((deed) => deed || []);
  const steps = [
    ...(renamed
      ? [`branch -m ${shellWord(nameOf(renamed))} ${shellWord(nameOf(start))}`]
      : remaking(first.root, start, from)),
    ...resetTo([start, end], from, to),
  ];
  // The steps would also drop what was committed since.
  const hasMovedOn = steps.length > 0 && (isShared || !isStillAt(last, to));
  return { deeds, wayBack: hasMovedOn ? [] : steps, hasMovedOn, renamed };
}

/** Only where the branch can be given its old name again. */
function newNameOf({ root, heads: [start] }: GitChange, changes: GitChange[]): string | undefined {
  const name = changes
    .flatMap(({ renames = [] }) => renames)
    .reduce((now, [from, to]) => (now === from ? to : now), start);
  return hasLog(root, name) && !hasLog(root, start) ? name : undefined;
}

function hasLog(root: string, branch: string): boolean {
  return statOf(join(commonFolderOf(root), 'logs', branch))?.isFile() ?? false;
}

/** A dropped branch is made before HEAD goes there, since another branch may be in its way. */
function remaking(root: string, head: string, id: string | undefined): string[] {
  const isDropped = id && head.startsWith('refs/') && !NO_COMMIT.test(id) && !hasLog(root, head);
  return isDropped ? [`update-ref ${shellWord(head)} ${id.slice(0, 10)}`] : [];
}

function resetTo([start, end]: [string, string], id = '', latest = ''): string[] {
  if (start === end && id === latest) return [];
  const point = `${start.startsWith('refs/') ? 'symbolic-ref' : 'update-ref --no-deref'} HEAD ${shellWord(start)}`;
  const reset = NO_COMMIT.test(id) ? ['update-ref -d HEAD', 'reset'] : [`reset ${id.slice(0, 10)}`.trim()];
  return start === end ? reset : [point, ...reset];
}

function isStillAt({ root, heads, operations }: GitChange, id: string | undefined): boolean {
  // A reset would end the user's own merge.
  if (![undefined, operations?.[1]].includes(operationIn(root))) return false;
  const now = positionOf(root);
  return now.head === heads[1] && (id === undefined || now.id === id);
}

/** A reset keeps these marks, and git would then miss the user's next edit of such a file. */
function unmarking(root: string, stale: string[]): string[] {
  const names = stale.filter((path) => findRepositoryRoot(dirname(path)) === root).map(shellWord);
  if (names.length === 0) return [];
  return ['skip-worktree', 'assume-unchanged'].map((mark) => `update-index --no-${mark} ${names.join(' ')}`);
}

/** To be shown. Without `root`, it is for the repository that the user is in. */
export function gitCommand(steps: string[], root?: string): string {
  const command = `\`${steps.map((step) => `git ${root ? `-C ${shellWord(root)} ` : ''}${step}`).join(' && ')}\``;
  return isGarbled(command) ? `${command} (first put the real bytes for each \ufffd: that name is not UTF-8)` : command;
}

/** `changes` are oldest first. `root` is as in `gitCommand`. */
export function describeGit(
  changes: GitChange[],
  { deeds, wayBack, hasMovedOn, unfinished }: HeadChange,
  stale: string[],
  root?: string,
): string[] {
  const [first, last] = [changes[0], changes.at(-1)];
  if (!first || !last) return [];
  const lines = unfinished ? [describeUnfinished(unfinished, root)] : describeEnded(first, last);
  if (deeds.length === 0) return lines;
  const did = `Git ${deeds.join(' and ')}. A rewind leaves branches and commits as they are.`;
  if (hasMovedOn) {
    const movedOn = `It has moved on since; ${gitCommand(['reflog'], root)} shows each step.`;
    return [...lines, `${did} ${movedOn} Rewound files will differ from HEAD, and committing them would revert it.`];
  }
  if (wayBack.length === 0) return [...lines, did];
  const command = gitCommand([...unmarking(last.root, stale), ...wayBack], root);
  return [...lines, `${did} To take that back too, run this afterwards: ${command}`];
}

/** With the files taken back, the next commit would record a merge that brings nothing. */
function describeUnfinished({ operation, steps }: NonNullable<HeadChange['unfinished']>, root?: string): string {
  const state = `Git is still in the ${operation} that it began`;
  if (steps.length > 0) return `${state}. Before you commit, end that: ${gitCommand(steps, root)}`;
  return `${state}, with later commits on no branch yet. ${gitCommand(['status'], root)} says how to finish it.`;
}

function describeEnded(first: GitChange, last: GitChange): string[] {
  const [before, after] = [first.operations?.[0], last.operations?.[1]];
  return before && after === ''
    ? [`Git ended the ${before} that was under way. A rewind does not begin it again.`]
    : [];
}
