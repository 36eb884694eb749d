import { join } from 'node:path';
import { entriesOf, isInside, statOf } from '../host/files.ts';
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
const SAVABLE: Gap['why'][] = ['ignored', 'large', 'limit'];

function gapsIn(snapshot: Snapshot, paths: readonly string[]): Gap[] {
  const found = new Map<string, Omission>();
  for (const path of paths.filter((path) => !lookUp(snapshot, path))) {
    const above = nearestIn(snapshot, path);
    found.set(path, above?.kind === 'omitted' ? above.why : 'unreadable');
  }
  for (const [path, seen] of snapshot)
    if (seen.kind === 'omitted' && paths.some((asked) => isInside(asked, path))) found.set(path, seen.why);
  return [...found].flatMap(([path, why]) => (why === 'built' || why === 'special' ? [] : { path, why }));
}

/** Takes a tree's size out of `left`, unless it does not fit. It stops counting at the limit. */
function afford(root: string, left: typeof AFFORDABLE): boolean {
  const queue = [root];
  let bytes = 0;
  for (const path of queue) {
    const stats = statOf(path);
    if (stats?.isDirectory()) for (const { name } of entriesOf(path)) queue.push(join(path, name));
    else bytes += stats?.size ?? 0;
    if (bytes > left.bytes || queue.length > left.paths) return false;
  }
  left.bytes -= bytes;
  left.paths -= queue.length;
  return true;
}

export async function saveOrList(
  turn: OpenTurn,
  folders: string[],
  paths: readonly string[],
  doubt: string | undefined,
): Promise<Gap[]> {
  const isNew = ({ path }: { path: string }): boolean => !turn.folders.includes(path);
  await turn.look({ roots: folders.map((path) => ({ path })).filter(isNew), scans: true, copies: true, doubt });
  const gaps = gapsIn(turn.scanned, paths);
  const left = { ...AFFORDABLE };
  const wanted = gaps.filter((gap) => SAVABLE.includes(gap.why) && isNew(gap) && afford(gap.path, left));
  if (wanted.length === 0) return gaps;
  await turn.look({ roots: wanted.map(({ path }) => ({ path, whole: true })), scans: true, copies: true });
  return gapsIn(turn.scanned, paths);
}
