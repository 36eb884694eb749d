import { dirname } from 'node:path';
import { commonFolderOf } from '../host/git-folders.ts';
import type { Period } from './authorship.ts';
import { commitsSince, type GitChange, type GitMark, gitChangeSince, markGit } from './history.ts';
import type { Checkpoint } from './journal.ts';
import { type ReferenceChanges, References } from './references.ts';
import type { Snapshot } from './scan.ts';
import { Index } from './staged.ts';

const hasAny = (record: object): boolean => Object.keys(record).length > 0;
const newNamesIn = (git?: GitChange): string[] => git?.renames?.map(([, name]) => name) ?? [];

/** Worktrees share their references, and each change is to be told once. */
function unreported(root: string, changes: ReferenceChanges, reported: Set<string>): ReferenceChanges {
  const entries = Object.entries(changes).filter(([name]) => {
    const key = `${commonFolderOf(root)} ${name}`;
    return !reported.has(key) && reported.add(key);
  });
  return Object.fromEntries(entries);
}

/** Where the repositories in the working folders stood at the last scan. */
export class Repositories {
  /** Of the one that holds `cwd`. */
  mark: GitMark | undefined;
  #known = new Map<string, { mark: GitMark; references: References; index: Index }>();

  constructor(readonly cwd: string) {}

  /** What the calls have done in them since. */
  look(snapshot: Snapshot, calls: readonly Period[]): Partial<Checkpoint> {
    const [main, earlier] = [this.mark, this.#known];
    const isByCalls = calls.some(({ folders }) => folders.length > 0);
    const found: Required<Pick<Checkpoint, 'others' | 'staged' | 'commits'>> = { others: {}, staged: {}, commits: {} };
    const reported = new Set<string>();
    this.mark = markGit(this.cwd);
    this.#known = new Map();
    for (const mark of this.#marksIn(snapshot)) {
      const { root } = mark;
      const known = earlier.get(root) ?? { references: new References(root), index: new Index(root), mark: undefined };
      this.#known.set(root, { ...known, mark });
      const was = root === main?.root ? main : known.mark;
      const git = was && gitChangeSince(was, mark);
      const references = unreported(root, known.references.look(newNamesIn(git)), reported);
      const staged = known.index.look(known.references.commitAt(mark.head), isByCalls);
      const commits = isByCalls && !was ? commitsSince(root, Math.min(...calls.map(({ from }) => from))) : 0;
      if (git || hasAny(references)) found.others[root] = { git, references };
      if (hasAny(staged)) found.staged[root] = staged;
      if (commits > 0) found.commits[root] = commits;
    }
    const { [main?.root ?? '']: own, ...others } = found.others;
    return isByCalls ? { ...found, ...own, others } : {};
  }

  #marksIn(snapshot: Snapshot): GitMark[] {
    const marks = new Map(this.mark && [[this.mark.root, this.mark]]);
    snapshot.forEach((seen, path) => {
      if (seen.kind !== 'omitted' || seen.why !== 'repository' || marks.has(dirname(path))) return;
      const mark = markGit(dirname(path));
      if (mark?.root === dirname(path)) marks.set(mark.root, mark);
    });
    return [...marks.values()];
  }
}
