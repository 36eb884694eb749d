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
import { attempt } from '../../core/errors.ts';
import { afford, entriesOf, isInside, namesIn, realPath, stampFrom, stampOf, statOf } from '../files.ts';
import { type GitFolders } from '../git-folders.ts';
import { makePrivateFolder } from '../private-files.ts';
import { GIT_GUARDED, modulesIn } from './repositories.ts';

const REFERENCE = /^([\da-f]{40,64}|ref: \S+)\n?$/;
const IS_REFERENCE = /^(refs\/|(worktrees\/[^/]+\/)?HEAD$)/;
const OTHER_HISTORY =
  /^(lfs\/objects\/|modules\/.*\/objects\/[\da-f]{2}\/|modules\/.*\.pack$|objects\/info\/alternates$)/;
/** Git must write these folders, so they are copied whatever their size. */
const ALWAYS_COPIED = /^(refs|logs|reftable|info|worktrees|rebase-\w+|sequencer|rr-cache)$/;
/** For the other folders together, such as LFS's files and the submodules that have no checkout. */
const AFFORDABLE = { bytes: 128 * 2 ** 20, paths: 2000 };
/** There may be thousands, and git changes none of them without a change to the folder of references. */
const MANY_REFERENCES = /^(?:logs\/)?(refs\/(?:remotes|tags)\b.*)/;
/** The copy's own files. */
const NOTES = ['packs', 'tips'];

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

function bytesIn(root: string, name: string): Buffer {
  const path = join(root, name);
  return (statOf(path)?.isFile() && attempt(() => readFileSync(path))) || Buffer.alloc(0);
}

const textIn = (root: string, name: string): string => bytesIn(root, name).toString();

function copy(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  rmSync(to, { recursive: true, force: true });
  copyFileSync(from, to, constants.COPYFILE_FICLONE);
}

/** A copy of what a command can destroy in a git folder: all but what is read-only, as the packs are. */
export class HistoryCopy {
  /** Too large to copy. */
  readonly uncopied: string[];
  readonly #git: string;
  readonly #head: string;
  /** By a folder of many references: its stamp, and those of its files. */
  readonly #listings = new Map<string, { stamp: string; files: [string, string][]; folders: string[] }>();
  /** Left out of the copy. */
  readonly #apart: string[];
  /** By name in the git folder, as last copied. */
  #records = new Map<string, string>();
  /** By folder of loose objects: its stamp, and those of its files. */
  readonly #objects = new Map<string, { stamp: string; files: Map<string, string> }>();
  #packs = '';

  constructor(
    { own, common }: GitFolders,
    /** Each of these has a copy of its own. */
    others: GitFolders[],
    readonly folder: string,
  ) {
    this.#git = common;
    this.#head = join(relative(common, own), 'HEAD');
    const checkedOut = others.map((other) => other.common).filter((one) => one !== common && isInside(common, one));
    const folders = entriesOf(common).filter((entry) => entry.isDirectory() && !ALWAYS_COPIED.test(entry.name));
    const optional = folders.flatMap(({ name }) => {
      if (name === 'objects' || name === 'hooks') return [];
      if (name === 'modules') return modulesIn(common).filter((one) => !checkedOut.includes(one));
      // Even `git status` writes in the rest of `lfs`.
      return join(common, name === 'lfs' ? 'lfs/objects' : name);
    });
    const left = { ...AFFORDABLE };
    this.uncopied = optional.filter((path) => !afford(path, left));
    const apart = [...checkedOut, ...this.uncopied].map((path) => relative(common, path));
    this.#apart = [...apart, ...GIT_GUARDED, ...NOTES, 'objects', 'lfs/tmp', 'lfs/incomplete'];
  }

  save(): void {
    const packs = stampOf(join(this.#git, 'objects/pack'));
    if (packs !== this.#packs) this.#start(packs);
    for (const name of entriesOf(join(this.#git, 'objects')).map((entry) => `objects/${entry.name}`))
      if (/\/[\da-f]{2}$/.test(name)) this.#saveObjects(name);
    const records = new Map([...namesIn(this.#git), 'objects/info'].flatMap((name) => this.#stampsUnder(name)));
    for (const [name, stamp] of records) if (stamp !== this.#records.get(name)) attempt(() => this.#saveRecord(name));
    // What git has removed must not come back in a later run.
    for (const name of this.#records.size > 0 ? this.#records.keys() : this.#copied())
      if (!records.has(name)) attempt(() => rmSync(join(this.folder, name)));
    this.#records = records;
  }

  /** Puts back what has been destroyed, and tells whether there was any. `thorough` also finds an overwritten object. */
  repair(thorough: boolean): boolean {
    if (stampOf(join(this.#git, 'objects/pack')) !== this.#packs) return false;
    const objects = [...this.#objects]
      .filter(([name, { stamp }]) => thorough || stampOf(join(this.#git, name)) !== stamp)
      .flatMap(([, { files }]) => [...files].filter(([name, stamp]) => this.#isLost(name, stamp)))
      .map(([name]) => name);
    const isBroken = (name: string): boolean =>
      stampOf(join(this.#git, name)) !== this.#records.get(name) && this.#isBroken(name);
    // Git itself deletes other branches, their logs and much else, but none of these.
    const branch = textIn(this.#git, this.#head).replace('ref: ', '').trim();
    const vital = ['HEAD', 'packed-refs', 'reftable/tables.list', 'info/exclude', this.#head, branch];
    const isVital = (name: string): boolean => vital.includes(name) || OTHER_HISTORY.test(name);
    const names = [...this.#records.keys()];
    if (objects.length === 0 && statOf(join(this.#git, 'refs')) && !names.filter(isVital).some(isBroken)) return false;
    for (const name of [...objects, ...names.filter(isBroken)]) this.#restore(name);
    attempt(() => mkdirSync(join(this.#git, 'refs')));
    return true;
  }

  /** The same, from the copy that an earlier run has left. */
  repairAfterKill(): boolean {
    const unstamped = (names: string[]): Map<string, string> => new Map(names.map((name) => [name, '']));
    this.#packs = textIn(this.folder, 'packs');
    this.#records = unstamped(this.#copied());
    const loose = filesUnder(this.folder, 'objects').filter((name) => !this.#records.has(name));
    this.#objects.set('objects', { stamp: '', files: unstamped(loose) });
    return this.repair(true);
  }

  /** Only the user's git can pack, after which the loose objects are rightly gone. */
  #start(packs: string): void {
    this.#objects.clear();
    this.#records.clear();
    this.#packs = packs;
    if (textIn(this.folder, 'packs') !== packs) {
      rmSync(this.folder, { recursive: true, force: true });
      makePrivateFolder(this.folder);
      writeFileSync(join(this.folder, 'packs'), packs);
    }
  }

  /** The records in the copy. */
  #copied(): string[] {
    const names = namesIn(this.folder).filter((name) => name !== 'objects' && !NOTES.includes(name));
    return [...names, 'objects/info'].flatMap((name) => filesUnder(this.folder, name));
  }

  #stampsUnder(name: string): [name: string, stamp: string][] {
    const stats = this.#apart.includes(name) || name.endsWith('.lock') ? undefined : statOf(join(this.#git, name));
    if (!stats?.isDirectory()) return stats?.isFile() ? [[name, stampFrom(stats)]] : [];
    const references = MANY_REFERENCES.exec(name)?.[1];
    const stamp = references && `${stampFrom(stats)} ${stampOf(join(this.#git, references))}`;
    let listing = this.#listings.get(name);
    if (!listing || listing.stamp !== stamp) {
      const entries = entriesOf(join(this.#git, name));
      const named = (isFolder: boolean): string[] =>
        entries.filter((entry) => entry.isDirectory() === isFolder).map((entry) => `${name}/${entry.name}`);
      listing = {
        stamp: stamp ?? '',
        files: named(false).flatMap((one) => this.#stampsUnder(one)),
        folders: named(true),
      };
      if (stamp) this.#listings.set(name, listing);
    }
    return [...listing.files, ...listing.folders.flatMap((one) => this.#stampsUnder(one))];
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
    const [own, saved] = [statOf(join(this.#git, name)), statOf(join(this.folder, name))];
    // An earlier turn has copied most.
    if (!this.#records.has(name) && own && own.size === saved?.size && own.ctimeMs < saved.mtimeMs) return;
    copy(join(this.#git, name), join(this.folder, name));
    // By this list a commit can be found that no branch or reflog names any more.
    if (/^refs\/(?!remotes\/)/.test(name))
      appendFileSync(join(this.folder, 'tips'), `${name} ${textIn(this.#git, name)}`);
  }

  /** Git touches an object that it would have written again, so a new stamp alone is no loss. */
  #isLost(name: string, stamp: string): boolean {
    if (stampOf(join(this.#git, name)) === stamp) return false;
    return !bytesIn(this.#git, name).equals(bytesIn(this.folder, name));
  }

  #isBroken(name: string): boolean {
    if (!IS_REFERENCE.test(name)) return !existsSync(join(this.#git, name));
    if (REFERENCE.test(textIn(this.#git, name))) return false;
    const packed = `${textIn(this.folder, name).trim()} ${name}\n`;
    return existsSync(join(this.#git, name)) || !textIn(this.#git, 'packed-refs').includes(packed);
  }

  /** A command may have left a link or a file where a folder was, to lead this write elsewhere. */
  #restore(name: string): void {
    let folder = this.#git;
    for (const part of name.split('/').slice(0, -1)) {
      folder = join(folder, part);
      if (statOf(folder)?.isDirectory() === false) rmSync(folder);
    }
    if (realPath(folder) !== folder) return;
    attempt(() => copy(join(this.folder, name), join(this.#git, name)));
    // Without these, even empty, git does not take a submodule's folder for a repository.
    if (/^modules\/.*\/HEAD$/.test(name) && statOf(join(this.folder, dirname(name), 'config'))?.isFile())
      for (const needed of ['refs', 'objects']) attempt(() => mkdirSync(join(folder, needed)));
  }
}
