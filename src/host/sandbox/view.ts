import { join } from 'node:path';
import type { Confinement, Launch } from '../../core/sandbox.ts';
import { isInsideAny, realPath } from '../files.ts';
import { makePrivateFolder } from '../private-files.ts';
import type { View } from './bubblewrap.ts';
import { openCaches } from './environment.ts';

export type Places = Record<'home' | 'stateDir' | 'projectStateDir', string>;

/** Holds all that the sandbox keeps for a project. */
export function folderOf({ projectStateDir }: Places): string {
  return join(realPath(projectStateDir), 'sandbox');
}

export function readOnlyConfinement(confinement: Confinement): Confinement {
  const { folders, visible, writable } = confinement;
  // Each mount slows the command down.
  const apart = writable.filter((path) => path !== '/' && !isInsideAny(folders, path));
  return { ...confinement, writable: [], readOnly: [], fixed: [], visible: [...visible, ...folders, ...apart] };
}

/** Adds the sandbox's own folders to the confinement, and gives the variables that lead programs to its caches. */
export function viewFor(
  places: Places,
  outputDir: string,
  confinement: Confinement,
  env: Launch['env'],
): { view: View; caches: Launch['env']; own: string[] } {
  const { home, stateDir } = places;
  const temp = join(realPath(outputDir), 'tmp');
  makePrivateFolder(temp);
  const caches = openCaches(folderOf(places), home, env);
  // The state folder may only now have been made.
  const hidden = isInsideAny([...confinement.hidden, ...confinement.denied], temp) ? [] : [realPath(stateDir)];
  const own = [temp, ...caches.folders];
  const complete = {
    ...confinement,
    hidden: [...confinement.hidden, ...hidden],
    visible: [...confinement.visible, realPath(outputDir)],
    writable: [...confinement.writable, ...own],
  };
  return {
    view: { confinement: complete, home, temp, covers: join(folderOf(places), 'covers') },
    caches: caches.env,
    own,
  };
}
