import { dirname } from 'node:path';
import type { Period } from './authorship.ts';
import { commitsSince, type GitMark, gitChangeSince, logBytesOf, markGit } from './history.ts';
import type { Checkpoint } from './journal.ts';
import { References } from './references.ts';
import type { Snapshot } from './scan.ts';

/** Where the repositories in the working folders stood at the last scan. */
export class Repositories {
  /** Of the one that holds `cwd`. */
  mark: GitMark | undefined;
  #logBytes = new Map<string, number>();
  #references: References | undefined;

  constructor(readonly cwd: string) {}

  /** What the calls have done in them since. */
  look(snapshot: Snapshot, calls: readonly Period[]): Pick<Checkpoint, 'git' | 'references' | 'commits'> {
    const [mark, logBytes] = [this.mark, this.#logBytes];
    this.mark = markGit(this.cwd);
    const references = this.#references?.look();
    if (this.mark?.root !== this.#references?.root) this.#references = this.mark && new References(this.mark.root);
    this.#logBytes = new Map();
    snapshot.forEach((seen, path) => {
      if (seen.kind === 'omitted' && seen.why === 'repository')
        this.#logBytes.set(dirname(path), logBytesOf(dirname(path)));
    });
    if (!calls.some(({ folders }) => folders.length > 0)) return {};
    const from = Math.min(...calls.map((call) => call.from));
    const counts = [...this.#logBytes.keys()]
      .filter((root) => root !== mark?.root)
      .map((root) => [root, commitsSince(root, logBytes.get(root) ?? 0, from)] as const)
      .filter(([, count]) => count > 0);
    return { git: mark && gitChangeSince(mark, this.mark), references, commits: Object.fromEntries(counts) };
  }
}
