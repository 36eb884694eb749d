import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { isObject, type JsonObject } from '../core/blocks.ts';
import { UsageError } from '../core/errors.ts';
import { isInside, realPath } from '../host/files.ts';
import { checkShape, readJsonFile, type Shape } from './json-file.ts';
import { asSettings } from './layers.ts';
import type { Places } from './places.ts';
import { type Layer, SETTINGS_SHAPE } from './settings.ts';

export interface Plugin {
  name: string;
  version?: string;
  root: string;
  manifest: JsonObject;
  /** CLAUDE_PLUGIN_ROOT and CLAUDE_PLUGIN_DATA. */
  variables: Record<string, string>;
  /** Its hooks. */
  layers: Layer[];
  servers: JsonSource[];
}

interface JsonSource {
  origin: string;
  json: JsonObject;
}

const MANIFEST = '.claude-plugin/plugin.json';
const PARTS = [MANIFEST, 'skills', 'commands', 'agents', 'hooks', '.mcp.json'];
const MANIFEST_SHAPE: Shape = { name: 'string', version: 'string or number' };

export function loadPlugin(folder: string, { cwd, stateDir }: Places): Plugin {
  const root = realPath(resolve(cwd, folder));
  if (!PARTS.some((part) => existsSync(join(root, part)))) {
    const problem = existsSync(root) ? `holds none of ${PARTS.join(', ')}` : 'does not exist';
    throw new UsageError(`--plugin-dir ${folder} ${problem}. Name the folder of one plugin.`);
  }
  const manifest = readJsonFile(join(root, MANIFEST), MANIFEST_SHAPE) ?? {};
  const { name: given, version } = manifest as { name?: string; version?: string | number };
  const name = (given || basename(root)).replace(/[^\p{L}\p{N}_-]+/gu, '-');
  const variables = { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: join(stateDir, 'plugins', name) };
  const layers = pluginJson({ root, manifest }, 'hooks', 'hooks/hooks.json').map(({ origin, json }): Layer => {
    const hooks = json.hooks ?? Object.fromEntries(Object.entries(json).filter(([, value]) => Array.isArray(value)));
    return {
      scope: 'plugin',
      origin,
      root,
      settings: asSettings(checkShape({ hooks }, origin, SETTINGS_SHAPE), origin),
    };
  });
  const servers = pluginJson({ root, manifest }, 'mcpServers', '.mcp.json');
  return { name, version: version?.toString(), root, manifest, variables, layers, servers };
}

/** The paths that the manifest gives for one kind of part. */
export function declaredPaths({ root, manifest }: Pick<Plugin, 'root' | 'manifest'>, key: string): string[] {
  const given = [manifest[key]].flat().filter((path) => typeof path === 'string');
  return given.map((name) => {
    const path = resolve(root, name.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, '.'));
    if (isInside(root, path) && existsSync(path)) return path;
    throw new UsageError(`${join(root, MANIFEST)}: "${key}" names ${name}, which is not in the plugin's folder.`);
  });
}

/** The JSON for hooks or servers: the usual file, those that the manifest names, and what it holds itself. */
function pluginJson(plugin: Pick<Plugin, 'root' | 'manifest'>, key: string, usual: string): JsonSource[] {
  const paths = new Set([join(plugin.root, usual), ...declaredPaths(plugin, key)]);
  const inline = [plugin.manifest[key]].flat().filter(isObject);
  return [
    ...[...paths].flatMap((origin) => {
      const json = readJsonFile(origin);
      return json ? [{ origin, json }] : [];
    }),
    ...inline.map((json) => ({ origin: join(plugin.root, MANIFEST), json })),
  ];
}
