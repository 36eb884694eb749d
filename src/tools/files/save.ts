import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { realPath } from '../../host/files.ts';
import { MB } from '../size.ts';

/** Up to this size a file is written in one short system call, so a kill has next to no time to tear it. */
const IN_PLACE_BYTES = MB;

export function createFile(path: string, bytes: Buffer): void {
  // The permission check saw the link, and could not follow it to a file that is not there.
  if (fs.lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink()) {
    throw new Error(`${path} is a link to ${fs.readlinkSync(path)}, which does not exist. Write to that path.`);
  }
  fs.mkdirSync(dirname(path), { recursive: true });
  writeNew(path, bytes, 0o666);
}

/**
 * Writing in place keeps all that belongs to the inode: hard links, owner, ACLs, extended attributes, mounts.
 * A copy of the old content exists for as long as that takes. `spareDir` takes it if the file's folder cannot.
 */
export function replaceContent(path: string, before: Buffer, after: Buffer, spareDir: string): void {
  const real = realPath(path);
  const spareName = `.${basename(real).slice(0, 50)}.${randomUUID().slice(0, 8)}`;
  const beside = join(dirname(real), spareName);
  const fd = fs.openSync(real, 'r+');
  try {
    if (Math.max(before.length, after.length) > IN_PLACE_BYTES && swapIn(real, `${beside}.new`, after)) return;
    const backup = keepCopy(before, `${beside}.old`, join(spareDir, `${spareName}.old`));
    try {
      overwrite(fd, after);
    } catch (error) {
      restore(fd, before, backup);
      throw new Error(`The write failed, and the file is as it was: ${messageOf(error)}`);
    }
    fs.unlinkSync(backup);
  } finally {
    fs.closeSync(fd);
  }
}

function writeNew(path: string, bytes: Buffer, mode: number, finish?: (fd: number) => void): void {
  const fd = fs.openSync(path, 'wx', mode);
  try {
    fs.writeFileSync(fd, bytes);
    finish?.(fd);
  } catch (error) {
    fs.unlinkSync(path);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Renames a complete copy over the file. False where the copy could not stand for it. */
function swapIn(path: string, temporary: string, bytes: Buffer): boolean {
  const { nlink, uid, gid, mode } = fs.statSync(path);
  if (nlink > 1) return false;
  try {
    writeNew(temporary, bytes, 0o600, (fd) => {
      fs.fchownSync(fd, uid, gid);
      fs.fchmodSync(fd, mode);
      fs.fsyncSync(fd);
      fs.renameSync(temporary, path);
    });
    return true;
  } catch {
    return false;
  }
}

function keepCopy(bytes: Buffer, first: string, second: string): string {
  try {
    writeNew(first, bytes, 0o600);
    return first;
  } catch {
    fs.mkdirSync(dirname(second), { recursive: true, mode: 0o700 });
    writeNew(second, bytes, 0o600);
    return second;
  }
}

function overwrite(fd: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(fd, bytes, done, bytes.length - done, done);
  fs.ftruncateSync(fd, bytes.length);
}

function restore(fd: number, bytes: Buffer, backup: string): void {
  try {
    overwrite(fd, bytes);
  } catch (error) {
    throw new Error(`The write failed halfway (${messageOf(error)}). The old content is in ${backup}.`);
  }
  fs.unlinkSync(backup);
}
