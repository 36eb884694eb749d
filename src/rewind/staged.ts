import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { attempt } from '../core/errors.ts';
import { counted, oneLine, shellWord } from '../core/text.ts';
import { stampOf, statOf } from '../host/files.ts';
import { readGitSync } from '../host/git.ts';
import { gitFolderOf } from '../host/git-folders.ts';
import { shortHash } from '../host/hash.ts';
import type { Checkpoint } from './journal.ts';
import { hasContent, lookAt } from './version.ts';

// A version that was staged and then edited is in no file and no commit. Git keeps its blob, but forgets its name.

/** What became of each staged version, by `<mode>,<id>,<name>` as `git update-index` takes it. */
export type StagedChanges = Record<string, 'added' | 'kept' | 'replaced'>;

const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const COMPARE = 'diff-index --cached -z --diff-filter=AMT --ita-invisible-in-index --ignore-submodules=all'.split(' ');

function stagedIn(root: string, base: string, index?: string): string[] {
  const listed = readGitSync(root, [...COMPARE, base, '--'], { index })?.toString() ?? '';
  return [...listed.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].map((match) => match.slice(1).join(','));
}

/** One checkout's index, as it was at the last look. */
export class Index {
  #stamp = '';
  #bytes: Buffer | undefined;
  #head: string | undefined;

  constructor(readonly root: string) {}

  /** `head` is the commit that is checked out now. Git is asked only if it `compares`, and either has changed. */
  look(head: string | undefined, compares: boolean): StagedChanges {
    const [file, bytes, base] = [join(gitFolderOf(this.root), 'index'), this.#bytes, this.#head];
    const stamp = stampOf(file);
    if (stamp !== this.#stamp) this.#bytes = statOf(file)?.isFile() ? attempt(() => readFileSync(file)) : undefined;
    [this.#stamp, this.#head] = [stamp, head];
    const isSame = bytes === this.#bytes || (bytes && this.#bytes?.equals(bytes));
    if (!compares || base === undefined || (isSame && head === base)) return {};
    // Both against the earlier commit, so that what has been committed counts as kept.
    const [before, after] = [this.#staged(bytes, base), new Set(this.#staged(this.#bytes, base))];
    return Object.fromEntries([
      ...[...after].map((version) => [version, 'added'] as const),
      ...before.map((version) => [version, after.has(version) ? 'kept' : 'replaced'] as const),
    ]);
  }

  #staged(bytes: Buffer | undefined, base: string): string[] {
    const folder = bytes && attempt(() => mkdtempSync(join(tmpdir(), 'mini-agent-index-')));
    if (!folder) return [];
    const index = join(folder, 'index');
    attempt(() => writeFileSync(index, bytes));
    const versions = stagedIn(this.root, base || EMPTY_TREE, index);
    rmSync(folder, { recursive: true });
    return versions;
  }
}

const nameIn = (version: string): string => version.replace(/^\d+,\w+,/, '');

/** As the checkpoints hash a file's content. Undefined for a blob that is gone, and empty when git fails. */
function hashesOf(root: string, versions: string[]): (string | undefined)[] {
  const input = versions.map((version) => `${version.split(',')[1]}\n`).join('');
  let rest = input && readGitSync(root, ['cat-file', '--batch'], { input });
  return versions.map(() => {
    if (!rest) return '';
    const start = rest.indexOf('\n') + 1;
    const size = /blob (\d+)/.exec(rest.toString('utf8', 0, start))?.[1];
    const hash = size && shortHash(rest.subarray(start, start + Number(size)));
    rest = rest.subarray(size ? start + Number(size) + 1 : start);
    return hash;
  });
}

/**
 * By repository, the versions that were staged at first, have been replaced and do not come back with the files. Where
 * the user is told to `reset`, all count as replaced. `step` holds git's arguments that stage them again.
 */
export function onlyStagedIn(
  checkpoints: Checkpoint[],
  reset: string[],
): { root: string; label: string; step: string }[] {
  const roots = new Set([...checkpoints.flatMap(({ staged = {} }) => Object.keys(staged)), ...reset]);
  return [...roots].flatMap((root) => {
    const changes = checkpoints.flatMap(({ staged }) => Object.entries(staged?.[root] ?? {}));
    const [first, last] = [new Map(changes.toReversed()), new Map(changes)];
    const stagedSince = reset.includes(root) ? stagedIn(root, 'HEAD') : [];
    const gone = [...new Set([...last.keys(), ...stagedSince])].filter(
      (version) => first.get(version) !== 'added' && (last.get(version) === 'replaced' || reset.includes(root)),
    );
    const files = checkpoints.flatMap((checkpoint) => checkpoint.changes).toReversed();
    const [restored, hashes] = [new Map(files.map(({ path, before }) => [path, before])), hashesOf(root, gone)];
    const versions = gone.filter((version, at) => {
      const path = join(root, nameIn(version));
      const file = restored.get(path) ?? lookAt(path);
      return hashes[at] !== undefined && !(hasContent(file) && file.hash === hashes[at]);
    });
    const [one, ...more] = versions.map(nameIn);
    if (!one) return [];
    const label = `the staged ${oneLine(one, 200)}${more.length > 0 ? ` and ${counted(more.length, 'other file')}` : ''}`;
    const flags = versions.map((version) => `--cacheinfo ${shellWord(version)}`);
    return { root, label, step: `update-index --add --replace ${flags.join(' ')}` };
  });
}
