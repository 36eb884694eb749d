import {
  appendFileSync,
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { attempt, entriesOf, realPath, stampOf, statOf } from '../files.ts';
import { makePrivateFolder } from '../private-files.ts';
import type { GitFolders } from './repositories.ts';

const REFERENCE = /^([\da-f]{40,64}|ref: \S+)\n?$/;
const IS_REFERENCE = /^(refs\/|(worktrees\/[^/]+\/)?HEAD$)/;

function filesUnder(root: string, name: string): string[] {
  const stats = statOf(join(root, name));
  if (!stats?.isDirectory()) return stats?.isFile() && !name.endsWith('.lock') ? [name] : [];
  return entriesOf(join(root, name)).flatMap((entry) => filesUnder(root, `${name}/${entry.name}`));
}

/** There may be thousands, so none is looked at by itself. */
function objectsIn(root: string, folder: string): string[] {
  const entries = statOf(join(root, folder))?.isDirectory() ? entriesOf(join(root, folder)) : [];
  return entries
    .filter((entry) => entry.isFile() && /^[\da-f]+$/.test(entry.name))
    .map(({ name }) => `${folder}/${name}`);
}

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  rmSync(to, { recursive: true, force: true });
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
}

/** A copy of what a command can destroy in a git folder: all but the packs, which are read-only. */
export class HistoryCopy {
  readonly #git: string;
  readonly #head: string;
  readonly #names: string[];
  /** By name in the git folder, as last copied. */
  #records = new Map<string, string>();
  /** By folder of loose objects: its stamp, and those of its files. */
  readonly #objects = new Map<string, { stamp: string; files: Map<string, string> }>();
  #packs = '';

  constructor(
    { own, common }: GitFolders,
    readonly folder: string,
  ) {
    const inOwn = (name: string): string => join(relative(common, own), name);
    this.#git = common;
    this.#head = inOwn('HEAD');
    const shared = 'HEAD index packed-refs shallow reftable refs/heads refs/tags refs/stash logs/HEAD logs/refs/heads';
    this.#names = [...new Set([...shared.split(' '), 'logs/refs/stash', this.#head, inOwn('index')])];
  }

  save(): void {
    const packs = stampOf(join(this.#git, 'objects/pack'));
    if (packs !== this.#packs) this.#start(packs);
    for (const name of entriesOf(join(this.#git, 'objects')).map((entry) => `objects/${entry.name}`))
      if (/\/[\da-f]{2}$/.test(name)) this.#saveObjects(name);
    const records = new Map<string, string>();
    for (const name of this.#names.flatMap((root) => filesUnder(this.#git, root))) {
      const stamp = stampOf(join(this.#git, name));
      records.set(name, stamp);
      if (stamp !== this.#records.get(name)) attempt(() => this.#saveRecord(name));
    }
    this.#records = records;
  }

  /** Puts back what has been destroyed, and tells whether there was any. `thorough` also finds an overwritten object. */
  repair(thorough: boolean): boolean {
    if (stampOf(join(this.#git, 'objects/pack')) !== this.#packs) return false;
    const objects = [...this.#objects]
      .filter(([name, { stamp }]) => thorough || stampOf(join(this.#git, name)) !== stamp)
      .flatMap(([, { files }]) => [...files].filter(([name, stamp]) => this.#isLost(name, stamp)))
      .map(([name]) => name);
    const records = [...this.#records]
      .filter(([name, stamp]) => stampOf(join(this.#git, name)) !== stamp && this.#isBroken(name))
      .map(([name]) => name);
    // Git itself deletes other branches, and their logs.
    const vital = ['HEAD', 'packed-refs', this.#head, this.#read(this.#git, this.#head).replace('ref: ', '').trim()];
    const isVital = (name: string): boolean => vital.includes(name) || name.startsWith('reftable/tables');
    if (objects.length === 0 && !records.some(isVital)) return false;
    for (const name of [...objects, ...records]) this.#restore(name);
    mkdirSync(join(this.#git, 'refs'), { recursive: true });
    return true;
  }

  /** Only the user's git can pack, after which the loose objects are rightly gone. */
  #start(packs: string): void {
    this.#objects.clear();
    this.#packs = packs;
    if (this.#read(this.folder, 'packs') !== packs) {
      rmSync(this.folder, { recursive: true, force: true });
      makePrivateFolder(this.folder);
      writeFileSync(join(this.folder, 'packs'), packs);
    } else if (!existsSync(join(this.#git, 'HEAD'))) {
      // An earlier run was killed before it could repair this.
      for (const name of [...this.#names, 'objects'].flatMap((root) => filesUnder(this.folder, root)))
        if (!existsSync(join(this.#git, name))) this.#restore(name);
    }
  }

  #saveObjects(folder: string): void {
    const [known, stamp] = [this.#objects.get(folder), stampOf(join(this.#git, folder))];
    if (known?.stamp === stamp) return;
    const files = known?.files ?? new Map<string, string>();
    const saved = new Set(objectsIn(this.folder, folder));
    attempt(() => mkdirSync(join(this.folder, folder), { recursive: true }));
    for (const name of objectsIn(this.#git, folder).filter((one) => !files.has(one))) {
      if (!saved.has(name))
        attempt(() => copyFileSync(join(this.#git, name), join(this.folder, name), constants.COPYFILE_FICLONE));
      files.set(name, stampOf(join(this.#git, name)));
    }
    this.#objects.set(folder, { stamp, files });
  }

  #saveRecord(name: string): void {
    copy(join(this.#git, name), join(this.folder, name));
    // By this list a commit can be found that no branch or reflog names any more.
    if (name.startsWith('refs/')) appendFileSync(join(this.folder, 'tips'), `${name} ${this.#read(this.#git, name)}`);
  }

  /** Git touches an object that it would have written again, so a new stamp alone is no loss. */
  #isLost(name: string, stamp: string): boolean {
    if (stampOf(join(this.#git, name)) === stamp) return false;
    return !this.#bytes(this.#git, name).equals(this.#bytes(this.folder, name));
  }

  #isBroken(name: string): boolean {
    if (!IS_REFERENCE.test(name)) return !existsSync(join(this.#git, name));
    if (REFERENCE.test(this.#read(this.#git, name))) return false;
    const packed = `${this.#read(this.folder, name).trim()} ${name}\n`;
    return existsSync(join(this.#git, name)) || !this.#read(this.#git, 'packed-refs').includes(packed);
  }

  #read(root: string, name: string): string {
    return this.#bytes(root, name).toString();
  }

  #bytes(root: string, name: string): Buffer {
    const path = join(root, name);
    return (statOf(path)?.isFile() && attempt(() => readFileSync(path))) || Buffer.alloc(0);
  }

  /** A command may have left a link or a file where a folder was, to lead this write elsewhere. */
  #restore(name: string): void {
    let folder = this.#git;
    for (const part of name.split('/').slice(0, -1)) {
      folder = join(folder, part);
      if (statOf(folder)?.isDirectory() === false) rmSync(folder);
    }
    if (realPath(folder) === folder) attempt(() => copy(join(this.folder, name), join(this.#git, name)));
  }
}
