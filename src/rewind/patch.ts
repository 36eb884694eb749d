import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { decodeText, statOf } from '../host/files.ts';
import { isFileOrLink, readContent } from './version.ts';

const MAX_SHOWN_LENGTH = 200_000;
const MAX_PATCH_MS = 200;

/** From `before` to what is at `path` now, or the other way. */
export function patchFor(name: string, path: string, before: Buffer | undefined, way?: 'back'): string {
  const stats = statOf(path);
  const [hasOld, hasNew] = way ? [stats, before] : [before, stats];
  const [from, to] = [hasOld ? `a/${name}` : '/dev/null', hasNew ? `b/${name}` : '/dev/null'];
  const unshown = `--- ${from}\n+++ ${to}\nNot shown: binary, large or not a file.\n`;
  if (stats && (!isFileOrLink(stats) || stats.size > MAX_SHOWN_LENGTH)) return unshown;
  const sides = [before, stats && readContent(path, stats)?.bytes].map((bytes) => bytes ?? Buffer.alloc(0));
  if (sides.some((bytes) => bytes.includes(0))) return unshown;
  const [old = '', now = ''] = (way ? sides.reverse() : sides).map(decodeText);
  const options = { context: 3, timeout: MAX_PATCH_MS, headerOptions: FILE_HEADERS_ONLY };
  if (old === now) return `--- ${from}\n+++ ${to}\nNo line differs.\n`;
  return createTwoFilesPatch(from, to, old, now, undefined, undefined, options) ?? unshown;
}
