import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { attempt } from '../core/errors.ts';
import type { Skipped } from '../core/section.ts';
import { makePrivateFolder } from '../host/private-files.ts';
import type { CatalogSources } from './definition-files.ts';
import { jsonFlag, readJsonFile } from './json-file.ts';
import { readDefinition } from './mcp-definition.ts';
import { type Places, projectFolders } from './places.ts';
import { fillJson } from './plugins.ts';
import { describeProgram } from './secrets.ts';
import { type Layer, mergeLayers, type Scope, type ServerPattern, type Source } from './settings.ts';
import type { WatchedFiles } from './watched-files.ts';

export interface McpServerEntry {
  name: string;
  scope: Scope;
  origin: string;
  /** As written in the file, with `${VAR}` not yet expanded. A plugin's own variables are filled in. */
  definition: JsonObject;
  /** A plugin's, which count as variables for this server alone. */
  secrets?: Record<string, string>;
}

export interface McpSurvey {
  servers: McpServerEntry[];
  /** Those that stay off, with the reason. */
  skipped: (Skipped & { name: string })[];
}

type Context = CatalogSources & { layers: Layer[]; childEnv: Record<string, string> };

const SHAPE = { mcpServers: 'object' };

/** The file that holds a scope's servers, under the key `mcpServers`. */
export function mcpFileFor(places: Places, scope: Source): string {
  if (scope === 'project') return join(places.projectRoot, '.mcp.json');
  return join(scope === 'user' ? places.stateDir : places.projectStateDir, 'mcp.json');
}

/** The servers that may start, from the flags, the state folder, a trusted `.mcp.json` and plugins, and those that may not. */
export function surveyMcpServers(config: Context, watched: WatchedFiles): McpSurvey {
  const servers = new Map<string, McpServerEntry>();
  const skipped: McpSurvey['skipped'] = [];
  for (const entry of declaredServers(config, watched)) {
    const { name, origin } = entry;
    const stronger = servers.get(name);
    const reason = stronger ? `${stronger.origin} has one of that name` : objectionTo(entry, config);
    if (reason) skipped.push({ name, path: origin, reason: `MCP server ${name}: ${reason}` });
    else servers.set(name, entry);
  }
  return { servers: [...servers.values()], skipped };
}

/** Strongest first. */
function declaredServers(config: Context, watched: WatchedFiles): McpServerEntry[] {
  const { options, sources } = config;
  const inFiles = (scope: Scope, paths: string[]): McpServerEntry[] =>
    paths.flatMap((path) => entriesOf(scope, path, watched.read(path, () => readJsonFile(path, SHAPE)) ?? {}));
  const given = (options.mcpConfig ?? []).filter(Boolean).flatMap((value) => {
    const { origin, read } = jsonFlag('--mcp-config', value, options.cwd, SHAPE);
    return entriesOf('flag', origin, origin === '--mcp-config' ? read() : watched.read(origin, read));
  });
  const managed = inFiles(
    'managed',
    config.managedDirs.toReversed().map((folder) => join(folder, 'managed-mcp.json')),
  );
  if (options.strictMcpConfig) return [...managed, ...given.toReversed()];
  const files = {
    local: [mcpFileFor(config, 'local')],
    project: projectFolders(config).map((folder) => join(folder, '.mcp.json')),
    user: [mcpFileFor(config, 'user')],
  };
  const discovered = (['local', 'project', 'user'] as const).flatMap((scope) =>
    sources.has(scope) ? inFiles(scope, files[scope].toReversed()) : [],
  );
  const fromPlugins = config.plugins.flatMap((plugin) =>
    plugin.servers.flatMap(({ origin, json }) => {
      const { variables, secrets } = plugin;
      const entries = entriesOf('plugin', origin, fillJson(json, variables));
      // A server may keep its files there, and cannot be expected to make the folder.
      attempt(() => makePrivateFolder(variables.CLAUDE_PLUGIN_DATA as string));
      return entries.map(({ name, definition, ...entry }) => ({
        ...entry,
        secrets,
        name: `plugin_${plugin.name}_${name}`,
        definition: definition.command
          ? { ...definition, env: { ...variables, ...(definition.env as JsonObject) } }
          : definition,
      }));
    }),
  );
  return [...managed, ...given.toReversed(), ...discovered, ...fromPlugins];
}

/**
 * A file's servers, and the keys that lead to them. Many published files have no `mcpServers` wrapper, where adding one
 * would hide the rest, and VS Code calls it `servers`.
 */
export function serverTableOf(json: JsonObject = {}): { keys: string[]; servers: JsonObject } {
  const key = ['mcpServers', 'servers'].find((wrapper) => isObject(json[wrapper]));
  if (key) return { keys: [key], servers: json[key] as JsonObject };
  return Object.values(json).some(isObject) ? { keys: [], servers: json } : { keys: ['mcpServers'], servers: {} };
}

function entriesOf(scope: Scope, origin: string, json: JsonObject): McpServerEntry[] {
  return Object.entries(serverTableOf(json).servers).flatMap(([name, definition]) =>
    isObject(definition) ? [{ name, scope, origin, definition }] : [],
  );
}

function objectionTo(entry: McpServerEntry, config: Context): string | undefined {
  const { layers, settings, trust } = config;
  const { name, scope, origin, definition } = entry;
  const matchesEntry = (pattern: ServerPattern): boolean => matches(pattern, entry, config);
  if (definition.disabled === true || definition.enabled === false) return 'it is turned off in its file';
  const denier = layers.find((layer) => layer.settings.deniedMcpServers?.some(matchesEntry));
  if (denier) return `deniedMcpServers in ${denier.origin} names it`;
  if (settings.allowedMcpServers?.some(matchesEntry) === false) return 'allowedMcpServers does not name it';
  const managed = mergeLayers(layers.filter((layer) => layer.scope === 'managed'));
  if (managed.allowManagedMcpServersOnly && scope !== 'managed' && !managed.allowedMcpServers) {
    return 'allowManagedMcpServersOnly is set, and the managed settings do not allow it';
  }
  if (scope !== 'project') return undefined;
  if (settings.disabledMcpjsonServers?.includes(name)) return 'disabledMcpjsonServers names it';
  const description = `MCP server ${name}: ${describeProgram(definition)}`;
  const trusted = trust.allows({ kind: 'MCP server', origin, description, content: [name, definition] });
  return trusted ? undefined : 'not trusted yet; run `mini-agent trust`';
}

/** What `${NAME}` stands for in a server's entry. */
export function variablesFor(
  { secrets }: McpServerEntry,
  { childEnv, projectRoot }: Pick<Context, 'childEnv' | 'projectRoot'>,
): Record<string, string> {
  return { ...childEnv, ...secrets, CLAUDE_PROJECT_DIR: projectRoot };
}

/** By what would really start: an entry may hold variables, or a `url` beside the `command` that is used. */
function matches(pattern: ServerPattern, entry: McpServerEntry, config: Context): boolean {
  const { serverName, serverCommand, serverUrl } = pattern;
  if (!serverCommand && serverUrl === undefined) return serverName === entry.name;
  const read = attempt(() => readDefinition(entry, variablesFor(entry, config)));
  if (read?.type === 'stdio') {
    const lines = [read, entry.definition].map(({ command, args = [] }) => [command, args].flat());
    return lines.some((line) => isDeepStrictEqual(line, serverCommand));
  }
  if (!read || serverCommand || serverUrl === undefined) return false;
  const written = String(entry.definition.url);
  const forms = written.includes('${') ? [read.url.href] : [read.url.href, written];
  return written === serverUrl || forms.some((url) => urlMatches(serverUrl, url));
}

/** A star at the end matches the rest of the URL. Any other stays within a host name or a path segment. */
export function urlMatches(written: string, url: string): boolean {
  const pattern = written.replace(/[^\w]/g, (mark, at: number) => {
    if (mark !== '*') return `\\${mark}`;
    return at === written.length - 1 ? '.*' : '[^/\\\\?#@]*';
  });
  return new RegExp(`^${pattern}$`, 'i').test(url);
}
