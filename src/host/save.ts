import { randomUUID } from 'node:crypto';
import {
  close,
  closeSync,
  existsSync,
  fchmodSync,
  fchownSync,
  fstatSync,
  ftruncateSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  readlinkSync,
  renameSync,
  type Stats,
  unlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../core/errors.ts';
import { realPath } from './files.ts';

const SET_ID_BITS = 0o6000;

interface Copy {
  path: string;
  fd: number;
}

export function createFile(path: string, bytes: Buffer): void {
  // The permission check saw the link, and could not follow it to a file that is not there.
  if (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new Error(`${path} is a link to ${readlinkSync(path)}, which does not exist. Write to that path.`);
  }
  mkdirSync(dirname(path), { recursive: true });
  closeSync(writeNew(path, bytes, 0o666).fd);
}

/**
 * Renaming a new file over the old one would drop its hard links, ACL and extended attributes, and writing in
 * place could be torn by a kill. So a copy of the old content takes the file's name, the file is written under
 * another, and then it is renamed back. `spareDir` takes the copy when the file's own folder cannot.
 */
export function replaceContent(given: string, before: Buffer, after: Buffer, spareDir: string): void {
  const path = realPath(given);
  const name = `.${basename(path).slice(0, 50)}.${randomUUID().slice(0, 8)}`;
  const aside = join(dirname(path), `${name}.new`);
  const fd = openSync(path, 'r+');
  let copy: Copy | undefined;
  try {
    const stats = fstatSync(fd);
    copy = keepCopy(before, `${name}.old`, [dirname(path), spareDir]);
    const isAside = standIn(copy, path, stats, aside);
    const failure = overwrite(fd, after);
    if (failure && overwrite(fd, before)) {
      throw new Error(`The write failed halfway (${failure}). The old content is in ${isAside ? path : copy.path}.`);
    }
    // A write clears these bits, and only the owner can set them again.
    if (stats.mode & SET_ID_BITS && stats.uid === process.geteuid?.()) fchmodSync(fd, stats.mode);
    if (isAside) renameSync(aside, path);
    else unlinkSync(copy.path);
    if (failure) throw notWritten(failure);
  } finally {
    closeSync(fd);
    // Freeing the copy can wait for the disk.
    if (copy) close(copy.fd, () => {});
  }
}

function notWritten(cause: unknown): Error {
  return new Error(`The write failed, and the file is as it was: ${messageOf(cause)}`);
}

function writeNew(path: string, bytes: Buffer, mode: number): Copy {
  const fd = openSync(path, 'wx', mode);
  try {
    writeFileSync(fd, bytes);
    return { path, fd };
  } catch (error) {
    closeSync(fd);
    unlinkSync(path);
    throw error;
  }
}

function keepCopy(bytes: Buffer, name: string, folders: string[]): Copy {
  let failure: unknown;
  for (const folder of folders) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      return writeNew(join(folder, name), bytes, 0o600);
    } catch (error) {
      failure ??= error;
    }
  }
  throw notWritten(failure);
}

/** False where the copy cannot take the file's place: another user's file, a mounted one, a read-only folder. */
function standIn(copy: Copy, path: string, { uid, gid, mode }: Stats, aside: string): boolean {
  try {
    fchownSync(copy.fd, uid, gid);
    fchmodSync(copy.fd, mode);
    linkSync(path, aside);
    renameSync(copy.path, path);
    return true;
  } catch {
    if (existsSync(aside)) unlinkSync(aside);
    return false;
  }
}

/** Returns the reason when it fails. */
function overwrite(fd: number, bytes: Buffer): string | undefined {
  try {
    for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, done);
    ftruncateSync(fd, bytes.length);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
