import { join } from 'node:path';
import { childrenOf, entriesOf, readIfOrdinary, stampOf } from '../host/files.ts';
import { autostashFilesOf, commonFolderOf, gitFolderOf, pendingAutostash } from '../host/git-folders.ts';

// Git keeps no log of a deleted branch, tag or stash, and nobody looks in another branch's. So the checkpoints keep one.

/** By full name, the ids before and after; empty where there is none. A stash is named `stash/<id>`, and has a message. */
export type ReferenceChanges = Record<string, [before: string, after: string, message?: string]>;

/** What one look found. */
export type ReferenceList = [name: string, id: string, message?: string][];

const LISTS = ['packed-refs', 'logs/refs/stash'];

/** The branches, tags and stashes of one repository. */
export class References {
  readonly #git: string;
  /** What changes when one of them does. */
  #stamps = new Map<string, string>();
  #ids = new Map<string, string>();
  /** Of the stashes, also those that are gone. */
  readonly #messages = new Map<string, string>();

  /** `earlier` stands for the last look, where another process took it. */
  constructor(
    readonly root: string,
    earlier?: ReferenceList,
  ) {
    this.#git = commonFolderOf(root);
    if (!earlier) this.#read();
    for (const [name, id, message] of earlier ?? []) {
      this.#ids.set(name, id);
      if (message) this.#messages.set(name, message);
    }
  }

  get list(): ReferenceList {
    return [...this.#ids].map(([name, id]) => [name, id, this.#messages.get(name) ?? '']);
  }

  /** As of the last look. Empty where there is none. */
  idOf(name: string): string {
    return this.#ids.get(name) ?? '';
  }

  /** As of the last look. Empty before the first commit, and undefined where git keeps its references in a table. */
  commitAt(head: string): string | undefined {
    if (/^[\da-f]+$/.test(head)) return head;
    return head === 'refs/heads/.invalid' ? undefined : this.idOf(head);
  }

  /** Since the last look. A rename may have replaced a branch with the same commit, so its `newNames` always count. */
  look(newNames: string[]): ReferenceChanges {
    if (this.#stamps.size > 0 && [...this.#stamps].every(([path, stamp]) => stampOf(path) === stamp)) return {};
    const earlier = this.#ids;
    this.#read();
    const changes: ReferenceChanges = {};
    const others = this.#ofOtherWorktrees();
    for (const name of new Set([...earlier.keys(), ...this.#ids.keys()])) {
      const [before = '', after = ''] = [earlier.get(name), this.#ids.get(name)];
      if ((before !== after || newNames.includes(name)) && !others.includes(name))
        changes[name] = [before, after, this.#messages.get(name) ?? ''];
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
    for (const [, id = '', message = ''] of stashes.matchAll(/^[\da-f]+ ([\da-f]+) [^\t\n]*\t?(.*)/gm))
      this.#addStash(id, message);
    const autostash = pendingAutostash(this.root);
    if (autostash) this.#addStash(autostash, 'autostash');
    for (const folder of ['refs/heads', 'refs/tags']) this.#readFolder(folder);
  }

  #addStash(id: string, message: string): void {
    this.#ids.set(`stash/${id}`, id);
    this.#messages.set(`stash/${id}`, message);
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
