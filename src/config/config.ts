import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import { oneOf } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { displayPath, foldersDownTo } from '../host/files.ts';
import { type Connection, childEnvironment, resolveConnection } from './connection.ts';
import { type Discovery, discover } from './discovery.ts';
import { surveyInstructions } from './instructions.ts';
import { imposedLayers, powerOf, readSettings, restrictionsAndConnection, settingsFiles } from './layers.ts';
import { findMcpServers, mcpFileFor } from './mcp-servers.ts';
import { findPlaces, type Places } from './places.ts';
import { loadPlugin, type Plugin, pluginLayers } from './plugins.ts';
import {
  filterSettings,
  type Layer,
  listSettings,
  mergeLayers,
  type Settings,
  SOURCES,
  type Source,
} from './settings.ts';
import { TextFiles } from './text-files.ts';
import { countPowers, type Power, Trust } from './trust.ts';

export { findPlaces, folderKey, type Places } from './places.ts';
export type { Power } from './trust.ts';

export interface Config extends Places {
  options: Options;
  /** Where files may be discovered. */
  sources: ReadonlySet<Source>;
  trust: Trust;
  /** What stays off until the user trusts the project. It grows as files are looked at. */
  untrusted: Power[];
  plugins: Plugin[];
  files: TextFiles;
  discovery: Discovery;
  /** Weakest first. */
  layers: Layer[];
  settings: Settings;
  connection: Connection;
  /** The process's variables with the settings' `env` over them. */
  env: Record<string, string>;
  childEnv: Record<string, string>;
  /** To tell the user at the start. */
  readonly notices: string[];
}

export function loadConfig(options: Options): Config {
  const places = findPlaces(options);
  const ownPrompt = options.systemPrompt !== undefined && !options.bare && !options.settingSources;
  const named = options.settingSources ?? (options.bare || ownPrompt ? [] : SOURCES);
  const sources = new Set(named.filter(Boolean).map((name) => oneOf(SOURCES, name, 'setting source')));
  const trust = new Trust(places, options.trustProject);
  const plugins = [...new Set(options.pluginDir)].filter(Boolean).map((folder) => loadPlugin(folder, places));

  const layers = plugins.flatMap(pluginLayers);
  const leftOut = ownPrompt ? discoverableFiles(places) : [];
  for (const { needsTrust, ...file } of settingsFiles(places)) {
    const written = ownPrompt || sources.has(file.scope) ? readSettings(file.origin) : undefined;
    if (!written) continue;
    const wanted = ownPrompt ? restrictionsAndConnection(written) : written;
    if (ownPrompt && listSettings(wanted).length < listSettings(written).length) leftOut.push(file.origin);
    const settings = filterSettings(wanted, (path, value) => {
      const power = needsTrust ? powerOf(file.origin, path, value) : undefined;
      return !power || trust.allows(power);
    });
    layers.push({ ...file, settings });
  }
  layers.push(...imposedLayers(options, places));

  const settings = mergeLayers(layers);
  const childEnv = childEnvironment(options.env, settings);
  for (const folder of plugins.map(({ root }) => join(root, 'bin')).filter((bin) => existsSync(bin))) {
    childEnv.PATH = childEnv.PATH ? childEnv.PATH + delimiter + folder : folder;
  }
  const connection = resolveConnection(options, layers, childEnv);
  const context = { ...places, options, sources, trust, plugins, settings, files: new TextFiles() };
  const config: Config = {
    ...context,
    untrusted: trust.withheld,
    discovery: discover(context),
    layers,
    connection,
    env: { ...options.env, ...settings.env } as Record<string, string>,
    childEnv,
    get notices() {
      return [connection.notice, leftOutNotice(places, leftOut), trustNotice(trust, options)].filter(
        (text) => text !== undefined,
      );
    },
  };
  // Each source asks about its powers, so that `untrusted` lists them all.
  surveyInstructions(config);
  findMcpServers(config);
  config.discovery.skills();
  config.discovery.agentTypes();
  return config;
}

/** What a default run would have found. */
function discoverableFiles(places: Places): string[] {
  const folders = foldersDownTo(places.cwd);
  const configFolders = [places.claudeDir, places.stateDir, ...folders.map((folder) => join(folder, '.claude'))];
  const inEach = (parents: string[], names: string[]): string[] =>
    parents.flatMap((parent) => names.map((name) => join(parent, name)));
  const paths = new Set([
    ...inEach(configFolders, ['CLAUDE.md', 'rules', 'skills', 'commands', 'agents', 'memory']),
    ...inEach(folders, ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.mcp.json']),
    places.memoryDir,
    mcpFileFor(places, 'user'),
    mcpFileFor(places, 'local'),
  ]);
  return [...paths].filter((path) => existsSync(path));
}

/** A path as the user would type it. */
export function shortPath({ cwd, home }: Places, path: string): string {
  if (!isAbsolute(path)) return path;
  const near = displayPath(cwd, path);
  return near === path && path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : near;
}

function leftOutNotice(places: Places, paths: string[]): string | undefined {
  if (paths.length === 0) return undefined;
  const names = paths.map((path) => shortPath(places, path)).join(', ');
  return `--system-prompt left out ${names}. Deny and ask rules and the connection still hold; --setting-sources user,project,local loads the rest.`;
}

function trustNotice({ withheld }: Trust, { audience }: Options): string | undefined {
  if (withheld.length === 0) return undefined;
  const remedy =
    audience === 'repl'
      ? '/trust asks again.'
      : 'See them with `mini-agent trust --show`; turn them on with `mini-agent trust` or --trust-project.';
  return `Off until you trust this project: ${countPowers(withheld)}. ${remedy}`;
}
