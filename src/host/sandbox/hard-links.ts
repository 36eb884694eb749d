import { constants, promises } from 'node:fs';
import { dirname, join } from 'node:path';
import { isPlainFile, statOf } from '../files.ts';

const MAX_BYTES = 2 * 2 ** 30;

/**
 * Puts a copy in the place of each file, so that a change to it reaches no other name. Resolves to those that are still
 * linked. Nothing confined may be running, since that could swap a path for a link to a hidden file.
 */
export async function replaceWithCopies(paths: string[]): Promise<string[]> {
  if (paths.reduce((sum, path) => sum + (statOf(path)?.size ?? 0), 0) > MAX_BYTES) return paths;
  const linked: string[] = [];
  for (const path of paths) if (!(await replaceWithCopy(path))) linked.push(path);
  return linked;
}

async function replaceWithCopy(path: string): Promise<boolean> {
  const stats = statOf(path);
  if (!stats || !isPlainFile(path)) return false;
  const copy = join(dirname(path), `tmp_copy_${process.pid}`);
  try {
    await promises.copyFile(path, copy, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
    await promises.utimes(copy, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    await promises.rename(copy, path);
    return true;
  } catch {
    await promises.unlink(copy).catch(() => {});
    return false;
  }
}
