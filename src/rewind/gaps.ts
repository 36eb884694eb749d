import { dirname } from 'node:path';
import { MB } from '../core/size.ts';
import { afford, childrenOf, foldersDownTo, isInside, statOf } from '../host/files.ts';
import { isRaw } from '../host/raw-names.ts';
import { hasCommonName } from './build-folders.ts';
import { lookUp, nearestIn, type Root, type Snapshot } from './scan.ts';
import { type OpenTurn } from './turn.ts';
import { type Omission } from './version.ts';

/** A file or a whole folder that a rewind could not restore, and no build makes again. */
export interface Gap {
  path: string;
  why: Exclude<Omission, 'built' | 'special'>;
}

/** For all that one request saves beyond the snapshot. */
const AFFORDABLE = { bytes: 128 * MB, paths: 5000 };
/** The same for build folders, where somebody may have put a file too. All that is saved slows each command down. */
const AFFORDABLE_BUILT = { bytes: 32 * MB, paths: 1000 };
const SAVABLE: Omission[] = ['ignored', 'large', 'limit'];
/** Of one folder. Each becomes a mount, which slows every command down. */
const MAX_LEFT_OUT = 16;
/** For one request, since each takes a count of the files. */
const MAX_SPLIT_FOLDERS = 20;

export function whyUnsaved({ why }: Gap): string {
  if (SAVABLE.includes(why))
    return `past the ${AFFORDABLE.bytes / MB} MB and ${AFFORDABLE.paths} files of ignored or large data that a turn saves`;
  return why === 'unreadable' ? 'it could not be read' : 'it is never copied';
}

function omittedAt(snapshot: Snapshot, paths: readonly string[]): { path: string; why: Omission }[] {
  const found = new Map<string, Omission>();
  for (const path of paths.filter((path) => !lookUp(snapshot, path))) {
    const above = nearestIn(snapshot, path);
    found.set(path, above?.kind === 'omitted' ? above.why : 'unreadable');
  }
  for (const [path, seen] of snapshot)
    if (seen.kind === 'omitted' && paths.some((asked) => isInside(asked, path))) found.set(path, seen.why);
  return [...found].map(([path, why]) => ({ path, why }));
}

/** Whether the build folder that holds it has a name that people use too. */
function mayBeUsers(snapshot: Snapshot, path: string): boolean {
  return foldersDownTo(path).some((folder) => snapshot.get(folder)?.kind === 'omitted' && hasCommonName(folder));
}

/** Takes as much of a tree as fits out of `left`, small files first. Returns the rest, which may be `path` itself. */
function leftOutOf(path: string, left: typeof AFFORDABLE, split: Set<string>): string[] {
  if (afford(path, left)) return [];
  if (!statOf(path)?.isDirectory() || split.size >= MAX_SPLIT_FOLDERS) return [path];
  split.add(path);
  const children = childrenOf(path);
  if (children.length >= left.paths) return [path];
  const [trial, rest] = [{ ...left }, [] as string[]];
  const sized = children.map((child) => ({ child, size: statOf(child)?.size ?? 0 }));
  for (const { child } of sized.sort((one, other) => one.size - other.size))
    if (rest.push(...leftOutOf(child, trial, split)) > MAX_LEFT_OUT) return [path];
  Object.assign(left, trial);
  return rest;
}

/** A program's arguments are UTF-8, so the sandbox can guard any other name only by a folder above it. */
function nameable(path: string): string {
  return isRaw(path) ? nameable(dirname(path)) : path;
}

export async function saveOrList(
  turn: OpenTurn,
  folders: string[],
  paths: readonly string[],
  doubt: string | undefined,
): Promise<Gap[]> {
  const isNew = ({ path }: { path: string }): boolean => !turn.folders.includes(path);
  await turn.look({ roots: folders.map((path) => ({ path })).filter(isNew), scans: true, copies: true, doubt });
  const [left, leftForBuilt] = [{ ...AFFORDABLE }, { ...AFFORDABLE_BUILT }];
  const omitted = omittedAt(turn.scanned, paths).filter(isNew);
  const roots: Root[] = omitted
    .filter(({ path, why }) =>
      why === 'built'
        ? mayBeUsers(turn.scanned, path) && afford(path, leftForBuilt)
        : SAVABLE.includes(why) && afford(path, left),
    )
    .map(({ path, why }) => ({ path, whole: true, isBuilt: why === 'built' }));
  const split = new Set<string>();
  for (const { path, why } of omitted) {
    if (!SAVABLE.includes(why) || split.size >= MAX_SPLIT_FOLDERS || roots.some((root) => root.path === path)) continue;
    const except = leftOutOf(path, left, split);
    if (except[0] !== path) roots.push({ path, whole: true, except });
  }
  if (roots.length > 0) await turn.look({ roots, scans: true, copies: true });
  return omittedAt(turn.scanned, paths)
    .filter((gap): gap is Gap => gap.why !== 'built' && gap.why !== 'special')
    .map(({ path, why }) => ({ path: nameable(path), why }));
}
