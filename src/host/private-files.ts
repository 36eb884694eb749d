import { appendFileSync, mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

// What mini-agent stores is for its owner alone. Each write makes the folders on its way.

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

export function writePrivate(path: string, content: string | Buffer): void {
  makePrivateFolder(dirname(path));
  writeFileSync(path, content, { mode: 0o600 });
}

export function appendPrivate(path: string, content: string): void {
  makePrivateFolder(dirname(path));
  appendFileSync(path, content, { mode: 0o600 });
}

/** By a rename, so that a kill leaves the old content or the new. */
export function replacePrivate(path: string, content: string | Buffer, modified?: Date): void {
  const draft = join(dirname(path), `draft-${process.pid}`);
  writePrivate(draft, content);
  if (modified) utimesSync(draft, modified, modified);
  renameSync(draft, path);
}
