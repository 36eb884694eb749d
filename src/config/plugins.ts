import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { attempt, messageOf, UsageError } from '../core/errors.ts';
import { isInside, readText, realPath } from '../host/files.ts';
import { documentOf } from './frontmatter.ts';
import { standInGuards } from './idle-guards.ts';
import { checkShape, readJsonFile, type Shape } from './json-file.ts';
import { asSettings } from './layers.ts';
import type { Places } from './places.ts';
import { type Layer, SETTINGS_SHAPE, type Settings } from './settings.ts';
import { readTextFile } from './text-files.ts';

export interface Plugin {
  name: string;
  /** `NAME@MARKETPLACE`. The marketplace of a `--plugin-dir` is `inline`. */
  id: string;
  version?: string;
  root: string;
  /** With what its marketplace's entry adds. */
  manifest: JsonObject;
  /** It shares its folder with others, so its skills are only those that the manifest lists. */
  sharesRoot: boolean;
  /** CLAUDE_PLUGIN_ROOT, CLAUDE_PLUGIN_DATA, CLAUDE_PROJECT_DIR and each CLAUDE_PLUGIN_OPTION_<KEY> that is no secret. */
  variables: Record<string, string>;
  /** The sensitive options, for its own hooks and servers alone. */
  secrets: Record<string, string>;
  /** Its hooks and language servers. */
  layers: Layer[];
  servers: JsonSource[];
  /** Why a part of it is left out. */
  problems: string[];
}

interface JsonSource {
  origin: string;
  json: JsonObject;
}

type Folder = Pick<Plugin, 'root' | 'manifest'>;

export const MANIFEST = '.claude-plugin/plugin.json';
const PARTS = [
  MANIFEST,
  'SKILL.md',
  'skills',
  'commands',
  'agents',
  'output-styles',
  'hooks',
  '.mcp.json',
  '.lsp.json',
];
const MANIFEST_SHAPE: Shape = { name: 'string', version: 'string or number', userConfig: { '*': 'object' } };
/** The manifest's keys that name parts, by path or inline. */
export const PART_KEYS = ['skills', 'commands', 'agents', 'outputStyles', 'hooks', 'mcpServers', 'lspServers'];

/** For `--plugin-dir`. The user has just named it, so any flaw stops the run. */
export function loadPluginDir(folder: string, places: Places): Plugin {
  const root = realPath(resolve(places.cwd, folder));
  if (!PARTS.some((part) => existsSync(join(root, part)))) {
    const problem = existsSync(root) ? `holds none of ${PARTS.join(', ')}` : 'does not exist';
    throw new UsageError(`--plugin-dir ${folder} ${problem}. Name the folder of one plugin.`);
  }
  const plugin = loadPlugin(root, places);
  if (plugin.problems[0]) throw new UsageError(plugin.problems[0]);
  return plugin;
}

/** `entry` is what a marketplace says of it. A part that cannot be read is left out, and the others load. */
export function loadPlugin(root: string, { stateDir }: Places, id?: string, entry: JsonObject = {}): Plugin {
  const problems: string[] = [];
  const orNote = <Value>(read: () => Value): Value | undefined => noting(problems, read);
  const own = orNote(() => readJsonFile(join(root, MANIFEST), MANIFEST_SHAPE)) ?? {};
  const manifest = { ...entry, ...own };
  for (const key of PART_KEYS.filter((part) => manifest[part] !== undefined)) {
    const isUsable = (part: unknown): unknown => orNote(() => declaredPaths({ root, manifest: { [key]: part } }, key));
    manifest[key] = [own[key] ?? [], entry[key] ?? []].flat().filter(isUsable);
  }
  const { name: given, version } = own as { name?: string; version?: string | number };
  const name = safeName(given || id?.replace(/@[^@]*$/, '') || basename(root));
  const folder = { root, manifest };
  const hooks = orNote(() => pluginJson(folder, 'hooks', 'hooks/hooks.json').map((source) => hookLayer(root, source)));
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: dataFolder(stateDir, id ?? name) };
  const languageServers = orNote(() => languageServerLayers(folder));
  return {
    ...folder,
    name,
    id: id ?? `${name}@inline`,
    version: version?.toString(),
    sharesRoot: entry.skills !== undefined && /^\.?\/?$/.test(String(entry.relativeSource)),
    variables,
    secrets: {},
    layers: [hooks ?? brokenGuards(folder), languageServers, orNote(() => mainAgentLayer(root, name))]
      .flat()
      .filter((layer) => layer !== undefined),
    servers: orNote(() => pluginJson(folder, 'mcpServers', '.mcp.json')) ?? [],
    problems,
  };
}

/** Undefined when `read` throws, and `notes` then gets the reason. */
export function noting<Value>(notes: string[], read: () => Value, prefix = ''): Value | undefined {
  try {
    return read();
  } catch (error) {
    notes.push(prefix + messageOf(error));
    return undefined;
  }
}

function safeName(name: string): string {
  return name.replace(/[^\p{L}\p{N}_-]+/gu, '-');
}

export function dataFolder(stateDir: string, idOrName: string): string {
  return join(stateDir, 'plugins', idOrName.includes('@') ? 'data' : '', safeName(idOrName));
}

function hookLayer(root: string, { origin, json }: JsonSource): Layer {
  const hooks = json.hooks ?? Object.fromEntries(Object.entries(json).filter(([, value]) => Array.isArray(value)));
  return { scope: 'plugin', origin, root, settings: asSettings(checkShape({ hooks }, origin, SETTINGS_SHAPE), origin) };
}

/** A plugin's settings.json may make one of its agents the main one. Nothing else in it counts. */
function mainAgentLayer(root: string, pluginName: string): Layer | undefined {
  const origin = join(root, 'settings.json');
  const given = readJsonFile(origin, { agent: 'string' })?.agent as string | undefined;
  if (!given) return undefined;
  const name = given.replace(`${pluginName}:`, '');
  const file = readTextFile(join(root, 'agents', `${safeName(name)}.md`), 512);
  if (!file || documentOf(file).fields.text('name') !== name) {
    throw new Error(`${origin} names the agent ${name}, and agents/${name}.md defines none of that name.`);
  }
  return { scope: 'plugin', origin, root, settings: { agent: `${pluginName}:${name}` } };
}

function languageServerLayers(plugin: Folder): Layer[] {
  return pluginJson(plugin, 'lspServers', '.lsp.json').map(({ origin, json }) => {
    const settings = checkShape({ lspServers: json.lspServers ?? json }, origin, SETTINGS_SHAPE);
    return { scope: 'plugin', origin, root: plugin.root, settings };
  });
}

function brokenGuards(plugin: Folder): Layer[] {
  const { root } = plugin;
  const paths = new Set([join(root, 'hooks/hooks.json'), join(root, MANIFEST), ...declaredPaths(plugin, 'hooks')]);
  return [...paths].flatMap((origin) => {
    const hooks = attempt(() => standInGuards(readText(origin)));
    return hooks ? { scope: 'plugin', origin, root, settings: { hooks } } : [];
  });
}

export function pathInPlugin(root: string, name: string): string | undefined {
  const path = resolve(root, name.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
  return isInside(root, path) && existsSync(path) ? path : undefined;
}

/** The paths that the manifest gives for one kind of part. */
export function declaredPaths({ root, manifest }: Folder, key: string): string[] {
  const given = [manifest[key]].flat().filter((path) => typeof path === 'string');
  return given.map((name) => {
    const path = pathInPlugin(root, name);
    if (path) return path;
    throw new UsageError(`${join(root, MANIFEST)}: "${key}" names ${name}, which is not in the plugin's folder.`);
  });
}

/** The JSON for hooks or servers: the usual file, those that the manifest names, and what it holds itself. */
export function pluginJson(plugin: Folder, key: string, usual: string): JsonSource[] {
  const paths = new Set([join(plugin.root, usual), ...declaredPaths(plugin, key)]);
  const inline = [plugin.manifest[key]].flat().filter(isObject);
  return [
    ...[...paths].flatMap((origin) => {
      const json = readJsonFile(origin);
      return json ? [{ origin, json }] : [];
    }),
    ...inline.map((json) => ({ origin: join(plugin.root, MANIFEST), json })),
  ].map(({ origin, json }) => ({ origin, json: JSON.parse(withOptionSlots(JSON.stringify(json))) as JsonObject }));
}

function optionVariable(key: string): string {
  return `CLAUDE_PLUGIN_OPTION_${key.replace(/\W/g, '_').toUpperCase()}`;
}

/** An option is a variable like any other, so its value is never read as a part of a shell line. */
export function withOptionSlots(text: string): string {
  return text.replace(/\$\{user_config\.([\w.-]+)\}/g, (_slot, key: string) => `\${${optionVariable(key)}}`);
}

/** Fills in a plugin's own variables, and leaves any other as written. */
export function fillVariables(
  text: string,
  { variables }: Pick<Plugin, 'variables'>,
  quote = (value: string): string => value,
): string {
  return text.replace(/\$\{(CLAUDE_\w+)\}/g, (slot, name: string) => {
    const value = variables[name];
    return value === undefined ? slot : quote(value);
  });
}

export function fillJson<Json>(json: Json, variables: Plugin['variables']): Json {
  return JSON.parse(
    fillVariables(JSON.stringify(json), { variables }, (value) => JSON.stringify(value).slice(1, -1)),
  ) as Json;
}

/** Gives it the values of its `userConfig`. Secrets are kept apart, where no skill's text can take them. */
export function withOptions(plugin: Plugin, settings: Settings, env: NodeJS.ProcessEnv, projectRoot: string): Plugin {
  const variables: Plugin['variables'] = { ...plugin.variables, CLAUDE_PROJECT_DIR: projectRoot };
  const secrets: Plugin['secrets'] = {};
  const problems = [...plugin.problems];
  const chosen = settings.pluginConfigs?.[plugin.id]?.options ?? {};
  for (const [key, option] of Object.entries(plugin.manifest.userConfig ?? {}) as [string, JsonObject][]) {
    const { sensitive, required, default: usual } = option;
    const name = optionVariable(key);
    const given = sensitive ? undefined : (chosen[key] ?? usual);
    const value = env[name] ?? given;
    if (value === undefined && (required || sensitive))
      problems.push(`Its option ${key} has no value. Export ${name}.`);
    else (sensitive ? secrets : variables)[name] = [value].flat().join(',');
  }
  const layers = plugin.layers.map((layer) => ({ ...layer, variables: { ...variables, ...secrets } }));
  return { ...plugin, variables, secrets, layers, problems };
}
