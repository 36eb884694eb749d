import { join } from 'node:path';
import { createCatalog } from '../../config/catalog.ts';
import type { Config } from '../../config/config.ts';
import { splitShellLines } from '../../config/definitions.ts';
import { serverTableOf } from '../../config/mcp-servers.ts';
import { type Plugin, pluginJson, withOptions } from '../../config/plugins.ts';
import { describeProgram } from '../../config/secrets.ts';
import { isObject, type JsonObject } from '../../core/blocks.ts';
import { attempt } from '../../core/errors.ts';
import { counted, printableLine } from '../../core/text.ts';
import { entriesOf } from '../../host/files.ts';
import { unusedParts } from '../unused.ts';

/** What a plugin holds, and each thing in it that can run or that allows something. */
export function describePlugin(plugin: Plugin, config: Config): { summary: string; runs: string[] } {
  const options = { cwd: config.cwd, env: {}, audience: 'none' } as const;
  const catalog = createCatalog({
    ...config,
    options,
    settings: {},
    sources: new Set(),
    managedDirs: [],
    plugins: [plugin],
  });
  const isOwn = ({ origin }: { origin: string }): boolean => origin.startsWith(plugin.root);
  const programs = (kind: string, table: JsonObject): string[] =>
    Object.entries(table).flatMap(([name, one]) => (isObject(one) ? `${kind} ${name}: ${describeProgram(one)}` : []));
  const languageServers = attempt(() => pluginJson(plugin, 'lspServers', '.lsp.json')) ?? [];
  const runs = [
    ...plugin.layers
      .flatMap(({ settings }) => Object.entries(settings.hooks ?? {}))
      .flatMap(([event, groups]) =>
        groups.flatMap(({ matcher, hooks }) =>
          hooks.map((hook) => `hook at ${event}${matcher ? `(${matcher})` : ''}: ${describeProgram(hook)}`),
        ),
      ),
    ...plugin.servers.flatMap(({ json }) => programs('MCP server', serverTableOf(json).servers)),
    ...languageServers.flatMap(({ json }) => programs('language server', json)),
    ...entriesOf(join(plugin.root, 'bin')).map(({ name }) => `program on the PATH: ${name}`),
    ...catalog
      .skills()
      .flatMap(({ name, body, allowedTools }) => [
        ...splitShellLines(body).flatMap((piece, index) => (index % 2 === 1 ? `/${name} runs: ${piece}` : [])),
        ...(allowedTools.length > 0 ? [`/${name} allows: ${allowedTools.join(', ')}`] : []),
      ]),
  ];
  const counts = Object.entries({
    skill: catalog.skills().length,
    agent: catalog.agentTypes().filter(isOwn).length,
    'output style': catalog.outputStyles().filter(isOwn).length,
  }).flatMap(([noun, count]) => (count > 0 ? counted(count, noun) : []));
  const unset = withOptions({ ...plugin, problems: [] }, config.settings, config.env, config.projectRoot).problems;
  const lines = [
    ...(counts.length > 0 ? [counts.join(', ')] : []),
    ...(runs.length > 0 ? runs : ['It runs nothing by itself.']),
    ...[...plugin.problems, ...unusedParts(plugin)].map((part) => `left out: ${part}`),
    ...unset,
  ];
  return { runs, summary: lines.map((line) => `  ${printableLine(line)}`).join('\n') };
}
