import { join } from 'node:path';
import { shellWord } from '../core/text.ts';
import { childrenOf, entriesOf, readIfOrdinary, stampOf } from '../host/files.ts';
import { autostashFilesOf, commonFolderOf, gitFolderOf, pendingAutostash } from '../host/git-folders.ts';
import type { GitChange } from './history.ts';

// Git keeps no log of a deleted branch, tag or stash, and nobody looks in another branch's. So the checkpoints keep one.

/** By full name, the ids before and after; empty where there is none. A stash is named `stash/<id>`. */
export type ReferenceChanges = Record<string, [before: string, after: string]>;

const LISTS = ['packed-refs', 'logs/refs/stash'];
const MAX_SHOWN = 20;

/** The branches, tags and stashes of one repository. */
export class References {
  readonly #git: string;
  /** What changes when one of them does. */
  #stamps = new Map<string, string>();
  #ids = new Map<string, string>();

  constructor(readonly root: string) {
    this.#git = commonFolderOf(root);
    this.#read();
  }

  /** Since the last look. */
  look(): ReferenceChanges {
    if ([...this.#stamps].every(([path, stamp]) => stampOf(path) === stamp)) return {};
    const earlier = this.#ids;
    this.#read();
    const changes: ReferenceChanges = {};
    const others = this.#ofOtherWorktrees();
    for (const name of new Set([...earlier.keys(), ...this.#ids.keys()])) {
      const [before = '', after = ''] = [earlier.get(name), this.#ids.get(name)];
      if (before !== after && !others.includes(name)) changes[name] = [before, after];
    }
    return changes;
  }

  /** Git lets no command here change these branches, so whoever works there did. */
  #ofOtherWorktrees(): string[] {
    const folders = [this.#git, ...childrenOf(join(this.#git, 'worktrees'))];
    return folders
      .filter((folder) => folder !== gitFolderOf(this.root))
      .flatMap((folder) => readIfOrdinary(join(folder, 'HEAD'))?.match(/refs\/.+/) ?? []);
  }

  #read(): void {
    const lists = LISTS.map((name) => join(this.#git, name));
    this.#stamps = new Map([...lists, ...autostashFilesOf(this.root)].map((path) => [path, stampOf(path)]));
    this.#ids = new Map();
    const [packed = '', stashes = ''] = lists.map((path) => readIfOrdinary(path));
    for (const [, id = '', name = ''] of packed.matchAll(/^([\da-f]+) (refs\/(?:heads|tags)\/.+)/gm))
      this.#ids.set(name, id);
    for (const [, id = ''] of stashes.matchAll(/^[\da-f]+ ([\da-f]+) /gm)) this.#ids.set(`stash/${id}`, id);
    const autostash = pendingAutostash(this.root);
    if (autostash) this.#ids.set(`stash/${autostash}`, autostash);
    for (const folder of ['refs/heads', 'refs/tags']) this.#readFolder(folder);
  }

  #readFolder(folder: string): void {
    this.#stamps.set(join(this.#git, folder), stampOf(join(this.#git, folder)));
    for (const entry of entriesOf(join(this.#git, folder))) {
      const name = `${folder}/${entry.name}`;
      const id = entry.isFile() && !name.endsWith('.lock') && readIfOrdinary(join(this.#git, name))?.trim();
      if (entry.isDirectory()) this.#readFolder(name);
      else if (id && /^[\da-f]+$/.test(id)) this.#ids.set(name, id);
    }
  }
}

/** What the checkpoints hold on git. */
type Records = { git?: GitChange; references?: ReferenceChanges }[];

/** The references that were there at first and are gone or elsewhere at last, each with the command that brings it back. */
export function changedIn(checkpoints: Records): { deed: 'dropped' | 'moved'; label: string; command: string }[] {
  const overall = new Map<string, [string, string]>();
  for (const [name, [before, after]] of checkpoints.flatMap(({ references = {} }) => Object.entries(references)))
    overall.set(name, [overall.get(name)?.[0] ?? before, after]);
  const firstBranch = checkpoints.find(({ git }) => git)?.git?.heads[0];
  return [...overall].flatMap(([name, [before, after]]) => {
    // HEAD's own way back covers the branch that it was on.
    if (!before || before === after || (after && name === firstBranch)) return [];
    const id = before.slice(0, 12);
    if (name.startsWith('stash/')) return { deed: 'dropped', label: `stash ${id}`, command: `git stash store ${id}` };
    const label = name.replace('refs/heads/', 'branch ').replace('refs/tags/', 'tag ');
    // With what it should find there, so that it overwrites nothing newer.
    const command = `git update-ref ${shellWord(name)} ${id} ${after.slice(0, 12) || "''"}`;
    return { deed: after ? 'moved' : 'dropped', label, command };
  });
}

export function describeReferences(checkpoints: Records): string[] {
  const changed = changedIn(checkpoints);
  const lines = changed
    .slice(0, MAX_SHOWN)
    .map(({ deed, label, command }) => `Git ${deed} ${label}. To bring it back: \`${command}\``);
  const more = changed.length - lines.length;
  return more > 0 ? [...lines, `It changed ${more} more, which the conversation's checkpoints list.`] : lines;
}
