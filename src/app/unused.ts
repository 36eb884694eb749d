import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { toolsNamedBy } from '../agent/subagent-tools.ts';
import type { Config } from '../config/config.ts';
import { RESERVED_COMMAND } from '../config/definitions.ts';
import { readJsonFile } from '../config/json-file.ts';
import { shortPath } from '../config/places.ts';
import type { Plugin } from '../config/plugins.ts';
import { listSettings } from '../config/settings.ts';
import { NEEDS_TRUST } from '../config/trust.ts';
import { unusedVariables } from '../config/unused-variables.ts';
import { attempt } from '../core/errors.ts';
import { entriesOf } from '../host/files.ts';
import { builtInToolNames } from '../tools/index.ts';
import { unusedKey } from './config-report.ts';

const UNUSED_IN_PLUGIN = ['monitors', 'themes', 'workflows'];
const UNUSED_IN_MANIFEST = ['monitors', 'themes', 'workflows', 'settings', 'channels', 'experimental'];
const UNUSED_IN_HOME = ['themes', 'workflows', 'agent-memory', 'scheduled-tasks'];

export function unusedParts({ root, manifest }: Plugin): string[] {
  return [
    ...entriesOf(root).flatMap(({ name }) => (UNUSED_IN_PLUGIN.includes(name) ? name : [])),
    ...Object.keys(attempt(() => readJsonFile(join(root, 'settings.json'))) ?? {}).flatMap((key) =>
      key === 'agent' ? [] : `the setting ${key}`,
    ),
    ...UNUSED_IN_MANIFEST.filter((key) => manifest[key]).map((key) => `the manifest's ${key}`),
  ];
}

/** What the user's set-up holds and mini-agent does not use, a line each. What needs mending is warned of elsewhere. */
export function unusedSetup(config: Config): string[] {
  const { catalog, claudeDir, layers, plugins, sources } = config;
  const unused = (where: string, names: string[]): string[] =>
    names.length > 0 ? [`${shortPath(config, where)}: mini-agent does not use ${[...new Set(names)].join(', ')}.`] : [];
  const agentTypes = catalog.agentTypes().filter(({ origin }) => origin !== 'built-in');
  const tools = agentTypes.length > 0 ? builtInToolNames() : [];
  const isMissing = (entry: string): boolean =>
    !/^(mcp__|ToolSearch$)/i.test(entry) && toolsNamedBy(entry, tools).length === 0;
  return [
    ...layers.flatMap(({ settings, origin }) =>
      unused(
        origin,
        listSettings(settings).flatMap(([path]) => (path === '$schema' ? [] : (unusedKey(path) ?? []))),
      ),
    ),
    ...unusedVariables(config.env).map((name) => `mini-agent does not use the variable ${name}.`),
    ...unused(claudeDir, sources.has('user') ? UNUSED_IN_HOME.filter((name) => existsSync(join(claudeDir, name))) : []),
    ...plugins.flatMap((plugin) => unused(`plugin ${plugin.id}`, unusedParts(plugin))),
    ...[...catalog.skills(), ...agentTypes].flatMap(({ origin, unusedFields = [] }) => unused(origin, unusedFields)),
    ...agentTypes.flatMap(({ origin, tools: listed = [] }) =>
      unused(
        origin,
        listed.filter(isMissing).map((name) => `the tool ${name}`),
      ),
    ),
    ...catalog
      .skills()
      .flatMap(({ name, origin }) =>
        RESERVED_COMMAND.test(name) ? `${shortPath(config, origin)}: /${name} stays the built-in command.` : [],
      ),
    ...catalog
      .skipped()
      .flatMap(({ path, reason, needsFix }) =>
        needsFix || reason === NEEDS_TRUST || /^(the skills option|skillOverrides)/.test(reason)
          ? []
          : `${shortPath(config, path)}: ${reason}.`,
      ),
  ];
}
