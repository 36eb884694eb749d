import { basename } from 'node:path';
import { counted, oneLine, shellWord } from '../core/text.ts';
import { findRepositoryRoot } from '../host/files.ts';
import { describeGit, type GitChange, gitCommand, type HeadChange, headChangeIn, reversalOf } from './history.ts';
import type { Checkpoint } from './journal.ts';
import { type ReferenceChanges, References } from './references.ts';
import { leftStagedIn, restagedFrom, unstagedIn } from './staged.ts';

// What git did in some checkpoints, in words, with the commands that take it back.

const MAX_SHOWN = 20;

/** What the checkpoints hold on one repository. */
type Records = Pick<Checkpoint, 'git' | 'references'>[];

interface Repository {
  /** Absent for the main one. */
  root?: string;
  records: Records;
  moves: GitChange[];
}

type WithHead = Repository & { head: HeadChange };

/** The main one comes first. */
function byRepository(checkpoints: Checkpoint[]): Repository[] {
  const roots = new Set(checkpoints.flatMap(({ others = {} }) => Object.keys(others)));
  return [undefined, ...roots].map((root) => {
    const records = root ? checkpoints.flatMap(({ others }) => others?.[root] ?? []) : checkpoints;
    return { root, records, moves: records.flatMap(({ git }) => git ?? []) };
  });
}

/** Reads the reflog and the references as they are now. */
function withHead(repository: Repository): WithHead {
  return { ...repository, head: headChangeIn(repository.moves, isFirstBranchShared(repository)) };
}

/** Whether the branch on which the turns began has been at a commit that neither they nor their start account for. */
function isFirstBranchShared({ records, moves }: Repository): boolean {
  const first = moves.find(({ ids }) => ids);
  if (!first) return false;
  const [branch] = first.heads;
  const known = new Set(['', first.ids?.[0]]);
  for (const { git, references } of records) {
    const [before = '', after] = references?.[branch] ?? [];
    if (!known.has(before)) return true;
    known.add(after).add(git?.ids?.[1]);
  }
  return !known.has(new References(first.root).idOf(branch));
}

interface Loss {
  deed: 'dropped' | 'moved' | 'renamed';
  label: string;
  /** Whether the user has brought it back already, as after an earlier rewind. */
  isBack(now: References): boolean;
  /** Git's arguments that bring it back, after HEAD's way back. Absent where that has done it. */
  step?: string;
}

/** Where somebody else has moved a reference in between, it counts from there. */
function overallIn(records: Records): [string, ReferenceChanges[string]][] {
  const byName = new Map<string, { ids: string[]; message?: string }>();
  for (const [name, [before, after, message]] of records.flatMap(({ references = {} }) => Object.entries(references))) {
    const { ids = [] } = byName.get(name) ?? {};
    byName.set(name, { ids: [...(ids.includes(before) ? ids : [before]), after], message });
  }
  return [...byName].map(([name, { ids, message }]) => [name, [ids[0] ?? '', ids.at(-1) ?? '', message]]);
}

/** The references that were there at first and are gone or elsewhere at last. */
function lossesIn({ records, moves, head: { wayBack, renamed } }: WithHead): Loss[] {
  const isTakenBack = wayBack.length > 0 && moves.some(({ ids }) => ids);
  return overallIn(records).flatMap(([name, [before, after, message]]): Loss | [] => {
    const isFirstBranch = name === moves[0]?.heads[0];
    // Renaming it back leaves nothing under its new name.
    const found = isTakenBack && name === renamed ? '' : after;
    if (!before || before === found || (after && isFirstBranch)) return [];
    const id = before.slice(0, 12);
    const isBack = (now: References): boolean => before !== after && now.idOf(name) === before;
    if (name.startsWith('stash/'))
      return { deed: 'dropped', label: `stash ${id}`, isBack, step: `stash store ${messageFlag(message)}${id}` };
    const label = name.replace('refs/heads/', 'branch ').replace('refs/tags/', 'tag ');
    if (isFirstBranch && isTakenBack) return { deed: renamed ? 'renamed' : 'dropped', label, isBack };
    // With what it should find there, so that it overwrites nothing newer.
    const step = `update-ref ${shellWord(name)} ${id} ${found.slice(0, 12) || "''"}`;
    return { deed: found ? 'moved' : 'dropped', label, isBack, step };
  });
}

const messageFlag = (message?: string): string => (message ? `-m ${shellWord(message.replace(/\p{Cc}/gu, ' '))} ` : '');
const nameOf = (root: string): string => oneLine(basename(root), 80);

/** For a turn's summary. */
export function changedIn(checkpoints: Checkpoint[]): { deed: string; label: string }[] {
  const references = byRepository(checkpoints).flatMap((repository) =>
    lossesIn(withHead(repository)).map(({ deed, label }) => ({
      deed,
      label: repository.root ? `${label} in ${nameOf(repository.root)}` : label,
    })),
  );
  const staged = unstagedIn(checkpoints, []).filter(({ isOnlyCopy }) => isOnlyCopy);
  return [...references, ...staged.map(({ label }) => ({ deed: 'replaced', label }))];
}

/** What the user has done by following the way back from these checkpoints. Undoing the rewind leaves that too. */
export function followedFrom(cwd: string, checkpoints: Checkpoint[]): Checkpoint {
  const followed: Checkpoint = { time: 0, changes: [], staged: restagedFrom(checkpoints) };
  for (const { root, records, moves } of byRepository(checkpoints)) {
    const now = referencesAt(root ?? cwd);
    const references = overallIn(records).flatMap(([name, [before, after, message]]) =>
      now?.idOf(name) === before && !name.startsWith('stash/') ? [[name, [after, before, message]]] : [],
    );
    const record = { git: reversalOf(moves), references: Object.fromEntries(references) as ReferenceChanges };
    Object.assign(followed, root ? { others: { ...followed.others, [root]: record } } : record);
  }
  return followed;
}

function referencesAt(folder: string): References | undefined {
  const root = findRepositoryRoot(folder);
  return root ? new References(root) : undefined;
}

function describeLosses(cwd: string, losses: Loss[], root?: string): string[] {
  const now = losses.length > 0 && referencesAt(root ?? cwd);
  const lines = losses
    .filter((loss) => !(now && loss.isBack(now)))
    .flatMap(({ deed, label, step }) => {
      const way = step ? `To bring it back: ${gitCommand([step], root)}` : 'The command above brings it back.';
      return deed === 'renamed' ? [] : `Git ${deed} ${label}. ${way}`;
    });
  const more = `It changed ${lines.length - MAX_SHOWN} more, which the conversation's checkpoints list.`;
  return lines.length > MAX_SHOWN ? [...lines.slice(0, MAX_SHOWN), more] : lines;
}

/** All that git did. The commands are to be run in this order. */
export function describeWayBack(cwd: string, checkpoints: Checkpoint[], stale: string[]): string[] {
  const repositories = byRepository(checkpoints).map(withHead);
  const reset = repositories.flatMap(({ moves, head: { unfinished, wayBack } }) =>
    [...(unfinished?.steps ?? []), ...wayBack].some((step) => step.startsWith('reset')) ? (moves[0]?.root ?? []) : [],
  );
  return [
    ...repositories.flatMap((repository) => {
      const { root, moves, head } = repository;
      const lines = [...describeGit(moves, head, stale, root), ...describeLosses(cwd, lossesIn(repository), root)];
      return root ? lines.map((line) => `In ${nameOf(root)}: ${line}`) : lines;
    }),
    ...checkpoints
      .flatMap(({ commits = {} }) => Object.entries(commits))
      .map(([root, count]) => `In ${nameOf(root)}: Git made ${counted(count, 'commit')}.`),
    ...leftStagedIn(checkpoints, reset).map(
      ({ root, label, step }) =>
        `Git's index keeps ${label}. Before you commit, unstage that: ${gitCommand([step], root)}`,
    ),
    ...unstagedIn(checkpoints, reset).map(
      ({ root, label, step, isOnlyCopy }) =>
        `${isOnlyCopy ? "Only git's" : "Git's"} index held ${label}. To bring it back: ${gitCommand([step], root)}`,
    ),
  ];
}
