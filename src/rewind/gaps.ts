import { afford, foldersDownTo, isInside } from '../host/files.ts';
import { hasCommonName } from './build-folders.ts';
import { lookUp, nearestIn, type Snapshot } from './scan.ts';
import { type OpenTurn } from './turn.ts';
import { MEGABYTE, type Omission } from './version.ts';

/** A file or a whole folder that a rewind could not restore, and no build makes again. */
export interface Gap {
  path: string;
  why: Exclude<Omission, 'built' | 'special'>;
}

/** For all that one request saves beyond the snapshot. */
const AFFORDABLE = { bytes: 128 * MEGABYTE, paths: 5000 };
/** The same for build folders, where somebody may have put a file too. All that is saved slows each command down. */
const AFFORDABLE_BUILT = { bytes: 32 * MEGABYTE, paths: 1000 };
const SAVABLE: Omission[] = ['ignored', 'large', 'limit'];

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

export async function saveOrList(
  turn: OpenTurn,
  folders: string[],
  paths: readonly string[],
  doubt: string | undefined,
): Promise<Gap[]> {
  const isNew = ({ path }: { path: string }): boolean => !turn.folders.includes(path);
  await turn.look({ roots: folders.map((path) => ({ path })).filter(isNew), scans: true, copies: true, doubt });
  const [left, leftForBuilt] = [{ ...AFFORDABLE }, { ...AFFORDABLE_BUILT }];
  const roots = omittedAt(turn.scanned, paths)
    .filter(isNew)
    .filter(({ path, why }) =>
      why === 'built'
        ? mayBeUsers(turn.scanned, path) && afford(path, leftForBuilt)
        : SAVABLE.includes(why) && afford(path, left),
    )
    .map(({ path, why }) => ({ path, whole: true, isBuilt: why === 'built' }));
  if (roots.length > 0) await turn.look({ roots, scans: true, copies: true });
  return omittedAt(turn.scanned, paths).filter((gap): gap is Gap => gap.why !== 'built' && gap.why !== 'special');
}
