import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { JsonObject } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import { oncePer } from '../core/once-per.ts';
import type { Options } from '../core/options.ts';
import { isDirectory, isInside, realPath } from '../host/files.ts';
import { readJsonFile, type Shape } from './json-file.ts';
import { findPlaces, type Places } from './places.ts';
import { loadPlugin, loadPluginDir, noting, type Plugin, withOptions } from './plugins.ts';
import type { Settings } from './settings.ts';
import type { WatchedFiles } from './watched-files.ts';

// A store is a folder with the two lists below. Claude Code's is only ever read; ours has the same form.

export const INSTALLED = 'installed_plugins.json';
export const MARKETPLACES = 'known_marketplaces.json';
export const CATALOG = '.claude-plugin/marketplace.json';

export interface Installation {
  scope?: string;
  projectPath?: string;
  installPath?: string;
  version?: string;
  /** What the marketplace's entry said of the plugin, with its `relativeSource`. */
  entryDeclarations?: JsonObject;
}

export interface Installed extends Installation {
  id: string;
  store: string;
}

export interface Marketplace {
  source: JsonObject & { source: string };
  installLocation: string;
}

const INSTALLED_SHAPE: Shape = { plugins: { '*': 'array or object' } };
const MARKETPLACES_SHAPE: Shape = { '*': { source: { source: 'string' }, installLocation: 'string' } };

export function ownStore({ stateDir }: Places): string {
  return join(stateDir, 'plugins');
}

/** Ours first. */
export function storesOf(places: Places): string[] {
  return [ownStore(places), join(places.claudeDir, 'plugins')];
}

/** `[name, marketplace]`. */
export function splitId(id: string): [string, string | undefined] {
  const at = id.lastIndexOf('@');
  return at > 0 ? [id.slice(0, at), id.slice(at + 1)] : [id, undefined];
}

export function installedIn(store: string): Installed[] {
  const { plugins = {} } = readJsonFile(join(store, INSTALLED), INSTALLED_SHAPE) ?? {};
  return Object.entries(plugins as Record<string, Installation | Installation[]>).flatMap(([id, installations]) =>
    [installations].flat().map((installation) => ({ ...installation, id, store })),
  );
}

export function marketplacesIn(store: string): Record<string, Marketplace> {
  return (readJsonFile(join(store, MARKETPLACES), MARKETPLACES_SHAPE) ?? {}) as Record<string, Marketplace>;
}

/** A marketplace's location is its folder, or the catalog itself. */
export function catalogPlace(location: string): { file: string; root: string } {
  if (!statSync(location, { throwIfNoEntry: false })?.isFile())
    return { file: join(location, CATALOG), root: location };
  return { file: location, root: dirname(location).replace(/\/\.claude-plugin$/, '') };
}

export function isForProject({ projectPath }: Installation, { cwd, mainRoot }: Places): boolean {
  return !projectPath || projectPath === mainRoot || isInside(projectPath, cwd);
}

/** The one for this project, before the user's, before another project's. */
export function findInstalled(all: Installed[], id: string, places: Places): Installed | undefined {
  const rank = (one: Installed): number => (isForProject(one, places) ? Number(!one.projectPath) : 2);
  return all.filter((one) => one.id === id).sort((a, b) => rank(a) - rank(b))[0];
}

/** Reads installed plugins, and each store's lists once. */
export function pluginReader(places: Places): (installed: Installed) => Plugin {
  const lists = new Map<string, Record<string, Marketplace> | undefined>();
  return ({ id, store, installPath = '', entryDeclarations, version }) => {
    if (!lists.has(store))
      lists.set(
        store,
        attempt(() => marketplacesIn(store)),
      );
    const [name, market = ''] = splitId(id);
    const marketplace = lists.get(store)?.[market];
    const entry = entryDeclarations ?? attempt(() => listedEntry(marketplace as Marketplace, name));
    const isLive = /^(directory|file)$/.test(marketplace?.source?.source ?? '');
    const live =
      marketplace && isLive && typeof entry?.relativeSource === 'string'
        ? resolve(catalogPlace(marketplace.installLocation).root, entry.relativeSource)
        : '';
    const root = [live, installPath].find(isDirectory);
    if (!root) throw new Error(`Its folder ${installPath} is gone. Run \`mini-agent plugin install ${id}\`.`);
    const plugin = loadPlugin(realPath(root), places, id, entry);
    return { ...plugin, version: plugin.version ?? version };
  };
}

/** Older lists do not repeat the entry. */
function listedEntry({ installLocation }: Marketplace, name: string): JsonObject | undefined {
  const entries = readJsonFile(catalogPlace(installLocation).file)?.plugins as JsonObject[];
  const entry = entries.find((listed) => listed.name === name);
  return entry && { ...entry, relativeSource: entry.source };
}

const pluginDirsOf = oncePer((options: Options) =>
  [...new Set(options.pluginDir)].filter(Boolean).map((folder) => loadPluginDir(folder, findPlaces(options))),
);

/** Those of `--plugin-dir`, then those that the settings enable. With none enabled, no file is looked at. */
export function findPlugins(
  options: Options,
  places: Places,
  settings: Settings,
  watched: WatchedFiles,
): { plugins: Plugin[]; notices: string[] } {
  const ids = Object.entries(settings.enabledPlugins ?? {}).flatMap(([id, on]) =>
    on && !id.endsWith('@builtin') ? id : [],
  );
  const found = [...pluginDirsOf(options)];
  const notices: string[] = [];
  const listOf = (store: string): Installed[] => watched.read(join(store, INSTALLED), () => installedIn(store));
  const installed = (ids.length > 0 ? storesOf(places) : []).flatMap(
    (store) => noting(notices, () => listOf(store), 'Installed plugins are left out: ') ?? [],
  );
  const read = pluginReader(places);
  const load = (id: string): Plugin => {
    // An install changes the settings and the list together, and `watched` may have seen only the first.
    const installation =
      findInstalled(installed, id, places) ?? findInstalled(storesOf(places).flatMap(installedIn), id, places);
    if (installation) return read(installation);
    throw new Error(`It is enabled, but not installed. Run \`mini-agent plugin install ${id}\`, or disable it.`);
  };
  for (const id of ids) {
    const plugin = noting(notices, () => load(id), `The plugin ${id} is left out: `);
    const rival = found.find(({ name }) => name === plugin?.name);
    if (plugin && !rival) found.push(plugin);
    else if (rival?.id.endsWith('@inline') === false)
      notices.push(`The plugin ${id} is left out: ${rival.id} has its name.`);
  }
  const env = { ...options.env, ...settings.env };
  const plugins = found.map((plugin) => withOptions(plugin, settings, env, places.projectRoot));
  const flaws = plugins.flatMap(({ id, problems }) =>
    problems.map((problem) => `The plugin ${id} loads in part: ${problem}`),
  );
  return { plugins, notices: [...notices, ...flaws] };
}
