import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { childrenOf } from '../host/files.ts';
import { commonFolderOf } from '../host/git-folders.ts';
import { shortHash } from '../host/hash.ts';
import { replacePrivate } from '../host/private-files.ts';
import type { Period } from './authorship.ts';
import { commitsSince, type GitChange, type GitMark, gitChangeSince, markGit } from './history.ts';
import type { Checkpoint } from './journal.ts';
import { type ReferenceChanges, type ReferenceList, References } from './references.ts';
import type { Snapshot } from './scan.ts';
import { Index, type StagedChanges } from './staged.ts';

interface Known {
  mark: GitMark;
  references: References;
  index: Index;
}

const WRITING_GIT = /\b(git|gh) +(?! |status|diff|log|show)/;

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
  #known = new Map<string, Known>();
  #isTakenOver = false;

  /** `folder` holds the last look, for the process that follows a kill. */
  constructor(
    readonly cwd: string,
    readonly folder: string,
  ) {}

  takeOver(mark: GitMark | undefined): void {
    this.mark = mark;
    this.#isTakenOver = true;
    for (const path of childrenOf(this.folder).filter((one) => one.endsWith('.json')))
      attempt(() => {
        const stored = JSON.parse(readFileSync(path, 'utf8')) as { mark: GitMark; list: ReferenceList };
        const { root, head } = stored.mark;
        const references = new References(root, stored.list);
        const bytes = attempt(() => readFileSync(this.#pathFor(root, 'index')));
        const index = new Index(root, bytes && { bytes, head: references.commitAt(head) });
        this.#known.set(root, { mark: stored.mark, references, index });
      });
  }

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
      const was = [main, earlier.get(root)?.mark].find((one) => one?.root === root);
      const git = was && gitChangeSince(was, mark);
      const { changes, staged } = this.#lookInto(mark, earlier.get(root), git, isByCalls);
      const references = unreported(root, changes, reported);
      const commits = isByCalls && !was ? commitsSince(root, Math.min(...calls.map(({ from }) => from))) : 0;
      if (git || hasAny(references)) found.others[root] = { git, references };
      if (hasAny(staged)) found.staged[root] = staged;
      if (commits > 0) found.commits[root] = commits;
    }
    const { [main?.root ?? '']: own, ...others } = found.others;
    const staged = Object.values(found.staged).flatMap((versions) => Object.values(versions));
    const hasChanged = hasAny(found.others) || staged.some((change) => change !== 'kept');
    return isByCalls ? { ...found, ...own, others, gitDoubt: hasChanged ? this.#doubt(calls) : undefined } : {};
  }

  #doubt(calls: readonly Period[]): Checkpoint['gitDoubt'] {
    if (this.#isTakenOver) return 'killed';
    return calls.some(({ command = '' }) => WRITING_GIT.test(command)) ? undefined : 'unasked';
  }

  #lookInto(
    mark: GitMark,
    earlier: Known | undefined,
    git: GitChange | undefined,
    isByCalls: boolean,
  ): { changes: ReferenceChanges; staged: StagedChanges } {
    const { root, head } = mark;
    const { references, index } = earlier ?? { references: new References(root), index: new Index(root) };
    this.#known.set(root, { mark, references, index });
    const [changes, bytes] = [references.look(newNamesIn(git)), index.bytes];
    const staged = index.look(references.commitAt(head), isByCalls);
    if (!earlier || git || hasAny(changes)) this.#store(root, 'json', JSON.stringify({ mark, list: references.list }));
    if (index.bytes && index.bytes !== bytes) this.#store(root, 'index', index.bytes);
    return { changes, staged };
  }

  #pathFor(root: string, kind: 'json' | 'index'): string {
    return join(this.folder, `${shortHash(root)}.${kind}`);
  }

  /** It only serves advice, so a full disk must not stop the call here. */
  #store(root: string, kind: 'json' | 'index', content: string | Buffer): void {
    attempt(() => replacePrivate(this.#pathFor(root, kind), content));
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
