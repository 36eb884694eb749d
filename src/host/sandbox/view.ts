import { join } from 'node:path';
import type { Launch, Walls } from '../../core/sandbox.ts';
import { isInside, realPath } from '../files.ts';
import { makePrivateFolder } from '../private-files.ts';
import type { View } from './bubblewrap.ts';
import { openCaches } from './environment.ts';

type Places = Record<'home' | 'stateDir' | 'projectStateDir', string>;

/** Holds all that the sandbox keeps for a project. */
export function folderOf({ projectStateDir }: Places): string {
  return join(realPath(projectStateDir), 'sandbox');
}

export function readOnlyWalls(walls: Walls): Walls {
  return { ...walls, writable: [], readOnly: [], visible: [...walls.visible, ...walls.folders, ...walls.writable] };
}

/** Adds the sandbox's own folders to the walls, and gives the variables that lead programs to its caches. */
export function viewFor(
  places: Places,
  outputDir: string,
  walls: Walls,
  env: Launch['env'],
): { view: View; caches: Launch['env'] } {
  const { home, stateDir } = places;
  const temp = join(realPath(outputDir), 'tmp');
  makePrivateFolder(temp);
  const caches = openCaches(folderOf(places), home, env);
  // The state folder may only now have been made.
  const hidden = [...walls.hidden, ...walls.denied].some((folder) => isInside(folder, temp))
    ? []
    : [realPath(stateDir)];
  const complete = {
    ...walls,
    hidden: [...walls.hidden, ...hidden],
    visible: [...walls.visible, realPath(outputDir)],
    writable: [...walls.writable, temp, ...caches.folders],
  };
  return { view: { walls: complete, home, temp, covers: join(folderOf(places), 'covers') }, caches: caches.env };
}
