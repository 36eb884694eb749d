import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { counted, shellWord } from '../core/text.ts';
import { findRepositoryRoot, statOf } from '../host/files.ts';
import { gitFolderOf } from '../host/git-folders.ts';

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
}

const COMMIT = /(\d+) \S+\t(commit|cherry-pick|revert)\b/;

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

export function logBytesOf(root: string): number {
  return statOf(reflogOf(root))?.size ?? 0;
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
  return head ? { root, head, logBytes: logBytesOf(root), operation: operationIn(root) } : undefined;
}

function logSince(root: string, logBytes: number): string[] {
  return attempt(() => readFileSync(reflogOf(root)).toString('utf8', logBytes).trim().split('\n')) ?? [];
}

/** A repository that was copied or moved brings its log along, so the commit's time counts too. */
export function commitsSince(root: string, logBytes: number, time: number): number {
  if (logBytesOf(root) <= logBytes) return 0;
  return logSince(root, logBytes).filter((line) => Number(COMMIT.exec(line)?.[1]) >= Math.floor(time / 1000)).length;
}

export function gitChangeSince({ root, head, logBytes, operation }: GitMark, latest?: GitMark): GitChange | undefined {
  const now = latest?.root === root ? latest : markGit(root);
  if (!now || (now.head === head && now.logBytes <= logBytes && now.operation === operation)) return undefined;
  const lines = logSince(root, logBytes);
  const [from, to] = [lines[0]?.split(' ')[0], lines.at(-1)?.split(' ')[1]];
  const commits = lines.filter((line) => COMMIT.test(line)).length;
  return {
    root,
    heads: [head, now.head],
    ids: from && to ? [from, to] : undefined,
    commits,
    operations: [operation ?? '', now.operation ?? ''],
  };
}

function nameOf(head: string): string {
  return head.startsWith('refs/') ? head.replace('refs/heads/', '') : head.slice(0, 10);
}

/** The commands that put HEAD back and leave the files alone. */
function wayBack([from, to]: [string, string], id: string | undefined): string {
  const ref = shellWord(from);
  const point = from.startsWith('refs/') ? `git symbolic-ref HEAD ${ref}` : `git update-ref --no-deref HEAD ${ref}`;
  const reset = id && /^0+$/.test(id) ? 'git update-ref -d HEAD && git reset' : `git reset ${id?.slice(0, 10) ?? ''}`;
  return (from === to ? reset : `${point} && ${reset}`).trim();
}

/** A reset keeps these marks, and git would then miss the user's next edit of such a file. */
function unmarking(root: string, stale: string[]): string[] {
  const names = stale.filter((path) => findRepositoryRoot(dirname(path)) === root).map(shellWord);
  if (names.length === 0) return [];
  return ['skip-worktree', 'assume-unchanged'].map((mark) => `git update-index --no-${mark} ${names.join(' ')}`);
}

/** `changes` are oldest first. */
export function describeGit(changes: GitChange[], stale: string[]): string[] {
  const [first, last] = [changes[0], changes.at(-1)];
  return first && last ? [...describeOperation(first, last), ...describeHead(changes, first, last, stale)] : [];
}

/** With the files taken back, the next commit would record a merge that brings nothing. */
function describeOperation(first: GitChange, { root, operations }: GitChange): string[] {
  const [before, after] = [first.operations?.[0], operations?.[1]];
  if (before === after) return [];
  if (!after) return [`Git ended the ${before} that was under way. A rewind does not begin it again.`];
  if (operationIn(root) !== after) return [];
  return [
    `Git is still in the ${after} that it began. Before you commit, end that: \`git ${after} --quit && git reset\``,
  ];
}

function describeHead(changes: GitChange[], first: GitChange, last: GitChange, stale: string[]): string[] {
  const heads: [string, string] = [first.heads[0], last.heads[1]];
  const [from, to] = [changes.find(({ ids }) => ids)?.ids?.[0], changes.findLast(({ ids }) => ids)?.ids?.[1]];
  if (heads[0] === heads[1] && from === to) return [];
  const commits = changes.reduce((sum, change) => sum + change.commits, 0);
  const deeds = [
    ...(heads[0] === heads[1] ? [] : [`went from ${nameOf(heads[0])} to ${nameOf(heads[1])}`]),
    ...(commits > 0 ? [`made ${counted(commits, 'commit')}`] : []),
  ];
  const did = `Git ${deeds.join(' and ') || `moved ${nameOf(heads[1])}`}. A rewind leaves branches and commits as they are.`;
  // The commands would also drop what was committed since.
  if (hasMovedOn(last.root, heads[1], to)) return [`${did} It has moved on since; \`git reflog\` shows each step.`];
  const commands = [...unmarking(last.root, stale), wayBack(heads, from)];
  return [`${did} To take that back too, run this afterwards: \`${commands.join(' && ')}\``];
}

function hasMovedOn(root: string, head: string, id: string | undefined): boolean {
  const latest = gitChangeSince({ root, head: '', logBytes: 0 });
  return latest?.heads[1] !== head || (id !== undefined && latest.ids?.[1] !== id);
}
