import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../../core/errors.ts';
import type { Launch } from '../../core/sandbox.ts';
import { childrenOf, isDirectory, isInside, readText, realPath, statOf } from '../files.ts';
import type { View } from './bubblewrap.ts';

/**
 * pnpm refuses to change a `node_modules` that was installed from a store at another path. So that the user's pnpm and
 * the sandbox's can take turns, the project's own store is laid over the user's.
 */
export function withPnpmStore(view: View, launch: Launch): [View, Launch] {
  const { confinement } = view;
  const places = [launch.cwd, ...confinement.folders];
  const own = launch.env.pnpm_config_store_dir;
  const isUsed =
    /\bpnp[mx]\b/.test(view.command ?? '') || places.some((one) => existsSync(join(one, 'pnpm-lock.yaml')));
  if (!own || !isUsed) return [view, launch];
  const isOutside = (path: string): boolean =>
    !confinement.writable.some((one) => isInside(one, realPath(path)) || isInside(realPath(path), one));
  const { PNPM_HOME, XDG_DATA_HOME } = launch.env;
  const usual = join(PNPM_HOME || join(XDG_DATA_HOME || join(view.home, '.local/share'), 'pnpm'), 'store');
  const store = places.flatMap(storeNamedIn).find(isOutside) ?? usual;
  if (isOutside(store)) attempt(() => mkdirSync(store, { recursive: true }));
  const isLaid = isOutside(store) && isDirectory(store);
  const path = isLaid ? store : own;
  // Up to version 10 it reads only npm's variables. npm warns of this one, so other projects do not get it.
  const inside = { ...launch, env: { ...launch.env, pnpm_config_store_dir: path, npm_config_store_dir: path } };
  if (!isLaid) return [view, inside];
  // Global packages, which pnpm itself may be one of.
  const links = childrenOf(realPath(store)).flatMap((one) =>
    statOf(one)?.isDirectory() && statOf(join(one, 'links'))?.isDirectory() ? join(one, 'links') : [],
  );
  const visible = [...confinement.visible, ...links];
  return [{ ...view, laid: [[realPath(store), own]], confinement: { ...confinement, visible } }, inside];
}

/** A command can write this file, so only a real store counts. */
function storeNamedIn(folder: string): string[] {
  const text = attempt(() => readText(join(folder, 'node_modules/.modules.yaml'))) ?? '';
  const named = /storeDir"?: "?(\/.+\/v\d+)"?,?$/m.exec(text)?.[1];
  return named && isDirectory(join(named, 'files')) ? [dirname(named)] : [];
}
