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
const COMPARE = 'diff-index --cached -z --diff-filter=ADMT --ita-invisible-in-index --ignore-submodules=all'.split(' ');

function stagedIn(root: string, base: string, index?: string): string[] {
  const listed = readGitSync(root, [...COMPARE, base, '--'], { index })?.toString() ?? '';
  return [...listed.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)].map((match) => match.slice(1).join(','));
}

function stagedNow(root: string): string[] {
  return stagedIn(root, readGitSync(root, ['rev-parse', '--verify', '-q', 'HEAD'], {})?.length ? 'HEAD' : EMPTY_TREE);
}

/** One checkout's index, as it was at the last look. */
export class Index {
  #stamp = '';
  #bytes: Buffer | undefined;
  #head: string | undefined;

  /** `earlier` stands for the last look, where another process took it. */
  constructor(
    readonly root: string,
    earlier?: { bytes?: Buffer; head?: string },
  ) {
    [this.#bytes, this.#head] = [earlier?.bytes, earlier?.head];
  }

  get bytes(): Buffer | undefined {
    return this.#bytes;
  }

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

/** Versions that were staged at first and are no longer. */
interface Unstaged {
  root: string;
  label: string;
  /** They do not come back with the files. */
  isOnlyCopy: boolean;
  /** Git's arguments that stage them again. */
  step: string;
}

const isRemoval = (version: string): boolean => version.startsWith('000000,');
const asArgument = (version: string): string => shellWord(nameIn(version).replace(/^-/, './-'));

const rootsIn = (checkpoints: Checkpoint[]): string[] => [
  ...new Set(checkpoints.flatMap(({ staged = {} }) => Object.keys(staged))),
];
const changesIn = (checkpoints: Checkpoint[], root: string): [string, StagedChanges[string]][] =>
  checkpoints.flatMap(({ staged }) => Object.entries(staged?.[root] ?? {}));

function labelOf(versions: string[]): string {
  const [one = '', ...more] = versions.map(nameIn);
  return `the staged ${oneLine(one, 200)}${more.length > 0 ? ` and ${counted(more.length, 'other file')}` : ''}`;
}

/** By repository, what the turns have staged and git's index still holds. The next commit would record it. */
export function leftStagedIn(checkpoints: Checkpoint[], reset: string[]): Omit<Unstaged, 'isOnlyCopy'>[] {
  return rootsIn(checkpoints).flatMap((root) => {
    const first = new Map(changesIn(checkpoints, root).toReversed());
    const staged = reset.includes(root) ? [] : stagedNow(root);
    const left = staged.filter((version) => first.get(version) === 'added');
    const step = `--literal-pathspecs reset -q -- ${left.map(asArgument).join(' ')}`;
    return left.length > 0 ? { root, label: labelOf(left), step } : [];
  });
}

/** What the way back from these checkpoints stages again, as if a turn had. */
export function restagedFrom(checkpoints: Checkpoint[]): Checkpoint['staged'] {
  const restaged = (root: string): StagedChanges =>
    Object.fromEntries(
      [...new Map(changesIn(checkpoints, root))].flatMap(([version, last]) =>
        last === 'replaced' ? [[version, 'added' as const]] : [],
      ),
    );
  return Object.fromEntries(rootsIn(checkpoints).map((root) => [root, restaged(root)]));
}

/** By repository. Where the user is told to `reset`, all staged versions count as replaced. */
export function unstagedIn(checkpoints: Checkpoint[], reset: string[]): Unstaged[] {
  const roots = new Set([...rootsIn(checkpoints), ...reset]);
  const files = checkpoints.flatMap((checkpoint) => checkpoint.changes).toReversed();
  const restored = new Map(files.map(({ path, before }) => [path, before]));
  return [...roots].flatMap((root) => {
    const changes = changesIn(checkpoints, root);
    const [first, last] = [new Map(changes.toReversed()), new Map(changes)];
    const isReset = reset.includes(root);
    const isReplaced = (version: string): boolean => isReset || last.get(version) === 'replaced';
    const isUsers = (version: string): boolean => first.get(version) !== 'added';
    const earlier = [...last.keys()].filter((version) => isUsers(version) && isReplaced(version));
    // What the user has staged last for a file must not give way to an older version.
    const current = earlier.length > 0 || isReset ? stagedNow(root).filter(isUsers) : [];
    const latest = new Map([...earlier, ...current].map((version) => [nameIn(version), version]));
    const gone = [...latest.values()].filter((version) => isReset || !current.includes(version));
    const [only, inFiles, removals] = [[] as string[], [] as string[], gone.filter(isRemoval)];
    const hashes = hashesOf(root, gone);
    for (const [at, version] of gone.entries()) {
      if (isRemoval(version) || hashes[at] === undefined) continue;
      const path = join(root, nameIn(version));
      const file = restored.get(path) ?? lookAt(path);
      (hasContent(file) && file.hash === hashes[at] ? inFiles : only).push(version);
    }
    const group = (versions: string[], isOnlyCopy: boolean, words: string[]): Unstaged | [] =>
      versions.length > 0
        ? { root, label: labelOf(versions), isOnlyCopy, step: `update-index --add --replace ${words.join(' ')}` }
        : [];
    const removing = removals.length > 0 ? ['--force-remove', ...removals.map(asArgument)] : [];
    return [
      group([...inFiles, ...removals], false, [...inFiles.map(asArgument), ...removing]),
      group(
        only,
        true,
        only.map((version) => `--cacheinfo ${shellWord(version)}`),
      ),
    ].flat();
  });
}
