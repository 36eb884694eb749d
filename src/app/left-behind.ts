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
import type { Skipped } from '../core/section.ts';
import { clip } from '../core/text.ts';
import { attempt, displayPath, entriesOf, readText } from '../host/files.ts';
import { shortHash } from '../host/hash.ts';
import { appendPrivate } from '../host/private-files.ts';
import { builtInToolNames } from '../tools/index.ts';
import { unusedKey } from './config-report.ts';

const UNUSED_IN_PLUGIN = ['monitors', 'themes', 'workflows'];
const UNUSED_IN_MANIFEST = ['monitors', 'themes', 'workflows', 'settings', 'channels', 'experimental'];
const UNUSED_IN_HOME = ['themes', 'workflows', 'agent-memory', 'scheduled-tasks'];
const MAX_LINES = 6;
const MAX_SKIP_WARNINGS = 5;
const IMPORT_HINT =
  '`mini-agent import` brings your conversations, memory, prompt history and MCP servers from Claude Code.';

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
export function leftBehind(config: Config): string[] {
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

/** What has not been said before. The REPL keeps its own record, so that no script uses a notice up. */
export function firstNotices(config: Config): string[] {
  const { claudeDir, home, options, sources, stateDir } = config;
  const hasPast =
    sources.has('user') &&
    [join(claudeDir, 'projects'), join(claudeDir, 'history.jsonl'), join(home, '.claude.json')].some(existsSync);
  const lines = [...(hasPast ? [IMPORT_HINT] : []), ...leftBehind(config)];
  if (lines.length === 0) return [];
  const told = new Set(attempt(() => readText(join(stateDir, 'told')).split('\n')));
  const audience = options.audience === 'repl' ? 'repl' : 'script';
  const fresh = lines.filter((line) => !told.has(markOf(audience, line)));
  if (fresh.length > 0 && options.sessionPersistence !== false)
    remember(
      stateDir,
      fresh.map((line) => markOf(audience, line)),
    );
  const unused = fresh.filter((line) => line !== IMPORT_HINT).map((line) => `\n  ${clip(line, 400)}`);
  const more = unused.length > MAX_LINES ? `\n  and ${unused.length - MAX_LINES} more` : '';
  return [
    ...fresh.filter((line) => line === IMPORT_HINT),
    ...(unused.length > 0
      ? [`Not taken from your set-up (said once; /doctor lists it all):${unused.slice(0, MAX_LINES).join('')}${more}`]
      : []),
  ];
}

/** Warns, once each, of the files that need a fix. */
export function skipReporter(cwd: () => string, warn: (text: string) => void): (skipped: readonly Skipped[]) => void {
  const reported = new Set<string>();
  return (skipped) => {
    for (const { path, reason } of skipped.filter(({ path, needsFix }) => needsFix && !reported.has(path))) {
      const { size } = reported.add(path);
      if (size <= MAX_SKIP_WARNINGS) warn(`Skipped ${displayPath(cwd(), path)}: ${reason}`);
      if (size === MAX_SKIP_WARNINGS + 1) warn('More files were skipped. `mini-agent prompt` lists them.');
    }
  };
}

export function forgoImportHint(stateDir: string): void {
  remember(stateDir, [markOf('repl', IMPORT_HINT), markOf('script', IMPORT_HINT)]);
}

function markOf(audience: 'repl' | 'script', line: string): string {
  return shortHash(audience + line);
}

/** Where this fails, the notice is merely given again. */
function remember(stateDir: string, marks: string[]): void {
  attempt(() => appendPrivate(join(stateDir, 'told'), `${marks.join('\n')}\n`));
}
