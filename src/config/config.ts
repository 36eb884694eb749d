import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { oneOf } from '../core/errors.ts';
import type { Options } from '../core/options.ts';
import { foldersDownTo } from '../host/files.ts';
import { type Catalog, createCatalog } from './catalog.ts';
import { childEnvironment } from './child-environment.ts';
import { type Connection, type Connections, resolveConnections } from './connection.ts';
import { loginFile, readLogins } from './credentials.ts';
import { withExpandedEnv } from './expand-env.ts';
import { type IdleGuards, idleGuards, type Loaded } from './idle-guards.ts';
import { findPlugins } from './installed-plugins.ts';
import { surveyInstructions } from './instructions.ts';
import { imposedLayers, readSettings, restrictionsAndConnection, settingsFiles, trustItemOf } from './layers.ts';
import { type McpSurvey, mcpFileFor, surveyMcpServers } from './mcp-servers.ts';
import { chooseStyle, type OutputStyle } from './output-styles.ts';
import { findPlaces, type Places, shortPath } from './places.ts';
import type { Plugin } from './plugins.ts';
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
import { countItems, Trust } from './trust.ts';
import { withVariables } from './variables.ts';
import { WatchedFiles } from './watched-files.ts';

/** All that the flags and files said at one time. Only the wiring holds it whole; a module is handed what it needs. */
export interface Config extends Places {
  options: Options;
  /** Where files may be discovered. */
  sources: ReadonlySet<Source>;
  trust: Trust;
  plugins: Plugin[];
  files: TextFiles;
  watched: WatchedFiles;
  catalog: Catalog;
  outputStyle: OutputStyle;
  mcp: McpSurvey;
  /** Weakest first. */
  layers: Layer[];
  idleGuards: IdleGuards[];
  settings: Settings;
  /** The one that the run starts on. */
  connection: Connection;
  connections: Connections;
  /** The process's variables with the settings' `env` over them. */
  env: Record<string, string>;
  childEnv: Record<string, string>;
  /** Which kinds of memory this run uses. */
  memory: { personal: boolean; shared: boolean };
  /** To tell the user. */
  notices: string[];
}

/** With the `watched` of an earlier call, the files are taken as that last saw them. */
export function loadConfig(options: Options, watched = new WatchedFiles()): Config {
  const places = findPlaces(options);
  const ownPrompt = options.systemPrompt !== undefined && !options.bare && !options.settingSources;
  const named = options.settingSources ?? (options.bare || ownPrompt ? [] : SOURCES);
  const sources = new Set(named.filter(Boolean).map((name) => oneOf(SOURCES, name, 'setting source')));
  const trust = new Trust(places, watched, options.trustProject);
  const found = settingsFiles(places).flatMap((file) => {
    const settings =
      ownPrompt || sources.has(file.scope) ? watched.read(file.origin, () => readSettings(file.origin)) : undefined;
    return settings
      ? { ...file, written: settings, settings: ownPrompt ? restrictionsAndConnection(settings) : settings }
      : [];
  });
  const trusted = withExpandedEnv(
    trustedParts([...found, ...imposedLayers(options, places, watched)], trust),
    options.env,
  );
  const fromFiles = mergeLayers(trusted);
  const { plugins, notices: pluginNotices } = findPlugins(options, places, fromFiles, watched);
  const env = { ...options.env, ...fromFiles.env } as Record<string, string>;
  const layers = [...plugins.flatMap(({ layers }) => layers), ...withVariables(trusted, env, places.cwd)];
  const settings = mergeLayers(layers);
  const childEnv = childEnvironment(
    options,
    settings,
    plugins.map(({ root }) => join(root, 'bin')),
  );
  const remembers = settings.autoMemoryEnabled !== false;
  const memory = { personal: remembers && sources.has('user'), shared: remembers && sources.has('project') };
  const logins = watched.read(loginFile(places.stateDir), () => readLogins(places.stateDir));
  const connections = resolveConnections({ options, layers, settings, env, childEnv, logins });
  const connection = connections.initial;
  const known = {
    ...places,
    options,
    sources,
    trust,
    plugins,
    layers,
    settings,
    childEnv,
    memory,
    files: new TextFiles(),
  };

  // Each source asks `trust` about its items, so that the notice counts them all.
  surveyInstructions(known);
  const mcp = surveyMcpServers(known, watched);
  const catalog = createCatalog(known);
  catalog.skipped();
  const { style, notice: styleNotice } = chooseStyle(catalog, settings.outputStyle, plugins.length > 0);
  const leftOut = ownPrompt ? leftOutNotice(places, found) : undefined;
  const notices = [connection.notice, styleNotice, leftOut, trustNotice(trust, options)];
  return {
    ...known,
    idleGuards: idleGuards({ files: found, layers, ownPrompt }, (enabledPlugins) =>
      findPlugins(options, places, { enabledPlugins }, watched).plugins.flatMap((plugin) => plugin.layers),
    ),
    watched,
    mcp,
    catalog,
    outputStyle: style,
    connection,
    connections,
    env,
    notices: [...notices.filter((text) => text !== undefined), ...pluginNotices],
  };
}

function trustedParts(layers: (Layer & { needsTrust?: boolean })[], trust: Trust): Layer[] {
  const others = mergeLayers(layers.filter(({ needsTrust }) => !needsTrust));
  return layers.map(({ scope, origin, root, settings, needsTrust }) => {
    const isAllowed = (path: string, value: unknown): boolean => {
      const item = trustItemOf(origin, path, value, others);
      return !item || trust.allows(item);
    };
    return { scope, origin, root, settings: needsTrust ? filterSettings(settings, isAllowed) : settings };
  });
}

/** What a default run would have found. */
function discoverableFiles(places: Places): string[] {
  const folders = foldersDownTo(places.cwd);
  const configFolders = [places.claudeDir, places.stateDir, ...folders.map((folder) => join(folder, '.claude'))];
  const inEach = (parents: string[], names: string[]): string[] =>
    parents.flatMap((parent) => names.map((name) => join(parent, name)));
  const paths = new Set([
    ...inEach(configFolders, ['CLAUDE.md', 'rules', 'skills', 'commands', 'agents', 'memory', 'output-styles']),
    ...inEach(folders, ['CLAUDE.md', 'CLAUDE.local.md', 'AGENTS.md', '.agents/skills', '.mcp.json']),
    places.memoryDir,
    mcpFileFor(places, 'user'),
    mcpFileFor(places, 'local'),
  ]);
  return [...paths].filter((path) => existsSync(path));
}

function leftOutNotice(places: Places, files: Loaded['files']): string | undefined {
  const cut = files.filter(({ settings, written }) => listSettings(settings).length < listSettings(written).length);
  const paths = [...discoverableFiles(places), ...cut.map(({ origin }) => origin)];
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
  return `Off until you trust this project: ${countItems(withheld, true)}. ${remedy}`;
}
