import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { decodeText } from '../host/files.ts';
import { isFileOrLink, readContent, statOf } from './version.ts';

const MAX_SHOWN_LENGTH = 200_000;
const MAX_PATCH_MS = 200;

/** From `before` to what is at `path` now. */
export function patchFor(name: string, path: string, before: Buffer | undefined): string {
  const stats = statOf(path);
  const [from, to] = [before ? `a/${name}` : '/dev/null', stats ? `b/${name}` : '/dev/null'];
  const unshown = `--- ${from}\n+++ ${to}\nNot shown: binary, large or not a file.\n`;
  if (stats && (!isFileOrLink(stats) || stats.size > MAX_SHOWN_LENGTH)) return unshown;
  const [old, now] = [before ?? Buffer.alloc(0), (stats && readContent(path, stats)?.bytes) ?? Buffer.alloc(0)];
  if (old.includes(0) || now.includes(0)) return unshown;
  const options = { context: 3, timeout: MAX_PATCH_MS, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(from, to, decodeText(old), decodeText(now), undefined, undefined, options) ?? unshown;
}
