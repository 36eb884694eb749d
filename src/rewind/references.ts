import { join } from 'node:path';
import { shellWord } from '../core/text.ts';
import { entriesOf, readIfOrdinary, stampOf } from '../host/files.ts';
import { commonFolderOf } from '../host/git.ts';

// Git keeps no log of a deleted branch, tag or stash, so the checkpoints do.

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

  /** Since the last look. A branch that merely moved has a log of its own. */
  look(): ReferenceChanges {
    if ([...this.#stamps].every(([path, stamp]) => stampOf(path) === stamp)) return {};
    const earlier = this.#ids;
    this.#read();
    const changes: ReferenceChanges = {};
    for (const name of new Set([...earlier.keys(), ...this.#ids.keys()])) {
      const [before = '', after = ''] = [earlier.get(name), this.#ids.get(name)];
      if (before !== after && !(before && after && name.startsWith('refs/heads/'))) changes[name] = [before, after];
    }
    return changes;
  }

  #read(): void {
    this.#stamps = new Map(LISTS.map((name) => join(this.#git, name)).map((path) => [path, stampOf(path)]));
    this.#ids = new Map();
    const [packed = '', stashes = ''] = [...this.#stamps.keys()].map((path) => readIfOrdinary(path));
    for (const [, id = '', name = ''] of packed.matchAll(/^([\da-f]+) (refs\/(?:heads|tags)\/.+)/gm))
      this.#ids.set(name, id);
    for (const [, id = ''] of stashes.matchAll(/^[\da-f]+ ([\da-f]+) /gm)) this.#ids.set(`stash/${id}`, id);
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

/** Those that were there at first and are gone or replaced at last, each with the command that brings it back. */
export function droppedIn(checkpoints: { references?: ReferenceChanges }[]): { label: string; command: string }[] {
  const overall = new Map<string, [string, string]>();
  for (const [name, [before, after]] of checkpoints.flatMap(({ references = {} }) => Object.entries(references)))
    overall.set(name, [overall.get(name)?.[0] ?? before, after]);
  return [...overall].flatMap(([name, [before, after]]) => {
    if (!before || before === after) return [];
    const id = before.slice(0, 12);
    if (name.startsWith('stash/')) return { label: `stash ${id}`, command: `git stash store ${id}` };
    const label = name.replace('refs/heads/', 'branch ').replace('refs/tags/', 'tag ');
    // With what it should find there, so that it overwrites nothing newer.
    return { label, command: `git update-ref ${shellWord(name)} ${id} ${after.slice(0, 12) || "''"}` };
  });
}

export function describeDropped(checkpoints: { references?: ReferenceChanges }[]): string[] {
  const dropped = droppedIn(checkpoints);
  const lines = dropped
    .slice(0, MAX_SHOWN)
    .map(({ label, command }) => `Git dropped ${label}. To bring it back: \`${command}\``);
  const more = dropped.length - lines.length;
  return more > 0 ? [...lines, `It dropped ${more} more, which the conversation's checkpoints list.`] : lines;
}
