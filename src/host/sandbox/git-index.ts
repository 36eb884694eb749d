import { dirname, join } from 'node:path';
import type { IndexEntry } from '../../core/sandbox.ts';
import { gitlinksIn, readGit } from '../git.ts';
import { type GitFolders } from '../git-folders.ts';

export interface NamedEntry extends IndexEntry {
  name: string;
  /** Its mode and its object's id. */
  id: string;
  isInConflict: boolean;
}

const ENTRY = /(\d{6} \w+) (\d)\t([^\0]+)\0.*\n\s*mtime: (\d+).*\n.*\n.*\n\s*size: (\d+)/g;

/** Runs outside the sandbox, so with none of the repository's programs. Undefined on any failure. */
export function gitIn(root: string, args: string[], workTree?: string): Promise<string | undefined> {
  return readGit({ root, workTree, env: { PATH: process.env.PATH } }, args);
}

/** What the index has at or under these names. The time is 0 where git has not written the file. */
export async function indexEntries(root: string, names: string[]): Promise<NamedEntry[] | undefined> {
  if (names.length === 0) return [];
  const specs = names.map((name) => `:(literal)${name}`);
  const listed = await gitIn(root, ['ls-files', '--stage', '--debug', '-z', '--', ...specs]);
  if (listed === undefined) return undefined;
  return [...listed.matchAll(ENTRY)].map(([, id = '', stage, name = '', seconds, size]) => ({
    name,
    id,
    isInConflict: stage !== '0',
    isExecutable: id.startsWith('100755'),
    seconds: Number(seconds),
    size: Number(size),
  }));
}

/** Git enters each repository that its index lists, also one in a folder that no snapshot looks into. */
export async function stagedRepositories({ entry, own }: GitFolders): Promise<string[]> {
  const root = dirname(entry);
  return ((await gitlinksIn({ root, env: { PATH: process.env.PATH } }, own)) ?? []).map((path) => join(path, '.git'));
}

/** The ignore pattern that matches only this path. */
export function patternFor(name: string): string {
  return `/${name.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}
