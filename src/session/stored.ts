import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { folderKey, type Places } from '../config/places.ts';
import { UsageError } from '../core/errors.ts';
import { namesIn } from '../host/files.ts';
import { nameFileOf } from './log-file.ts';

/** A conversation on disk, as far as its folder's listing tells. */
export interface Stored {
  id: string;
  path: string;
  name: string | undefined;
  modifiedMs: number;
}

export type Where = Pick<Places, 'stateDir' | 'cwd'>;

const MIN_PREFIX_LENGTH = 4;

export function projectFolder({ stateDir, cwd }: Where): string {
  return join(stateDir, 'projects', folderKey(cwd));
}

/** Holds the long output that a conversation's results point to. */
export function outputFolder({ stateDir }: Where, id: string): string {
  return join(stateDir, 'output', id);
}

function listFolders(folders: string[], idPrefix = ''): Stored[] {
  const found: Stored[] = [];
  for (const folder of folders) {
    const files = new Set(namesIn(folder));
    for (const file of files) {
      if (!file.endsWith('.jsonl') || !file.startsWith(idPrefix)) continue;
      const path = `${folder}/${file}`;
      const id = file.slice(0, -'.jsonl'.length);
      const stats = statSync(path, { throwIfNoEntry: false });
      const name = files.has(`${id}.name`) ? readFileSync(nameFileOf(path), 'utf8').trim() : undefined;
      if (stats) found.push({ id, path, name, modifiedMs: stats.mtimeMs });
    }
  }
  return found.sort((a, b) => b.modifiedMs - a.modifiedMs);
}

/** Newest first. */
export function storedHere(where: Where): Stored[] {
  return listFolders([projectFolder(where)]);
}

export function storedAnywhere({ stateDir }: Where, idPrefix = ''): Stored[] {
  const projects = join(stateDir, 'projects');
  const folders = namesIn(projects).map((key) => join(projects, key));
  return listFolders(folders, idPrefix);
}

export function latestHere(where: Where): Stored {
  const [latest] = storedHere(where);
  if (latest) return latest;
  throw new UsageError(
    `No conversation is stored for ${where.cwd}. \`mini-agent sessions --all\` lists those of other folders.`,
  );
}

/** By its id, a name given here, the start of its id, or a name given in another folder, in that order. */
export function findStored(where: Where, wanted: string): Stored {
  const lowered = wanted.trim().toLowerCase();
  const named = (all: Stored[]): Stored[] => all.filter(({ name }) => name?.toLowerCase() === lowered);
  const byId = lowered.length >= MIN_PREFIX_LENGTH ? storedAnywhere(where, lowered) : [];
  let matches = byId.filter(({ id }) => id === lowered);
  if (matches.length === 0) matches = named(storedHere(where));
  if (matches.length === 0) matches = byId;
  if (matches.length === 0) matches = named(storedAnywhere(where));
  const [match, rival] = matches;
  if (!match)
    throw new UsageError(`No conversation has the id or name "${wanted}". \`mini-agent sessions\` lists them.`);
  if (!rival) return match;
  const ids = matches.slice(0, 10).map(({ id }) => id);
  throw new UsageError(
    `"${wanted}" fits ${matches.length} conversations. Give one id (newest first): ${ids.join(', ')}.`,
  );
}

/** Holds rewind's cached copy of the folder. */
export function cacheFolder({ stateDir, cwd }: Where): string {
  return join(stateDir, 'snapshots', folderKey(cwd));
}
