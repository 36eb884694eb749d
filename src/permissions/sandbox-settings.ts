import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { expandHome } from '../config/places.ts';
import { type Layer, mergeLayers, type Settings } from '../config/settings.ts';
import { isObject } from '../core/blocks.ts';
import { isInside, realPath } from '../host/files.ts';
import type { GateConfig } from './configured.ts';
import { anchorsOf, parseRules, type Rule } from './rules.ts';

type Written = NonNullable<Settings['sandbox']>;

/** The `sandbox` settings of all layers. */
export interface SandboxSettings extends Written {
  /** Its lists of paths, as rules that hold wherever the sandbox does. */
  rules: Rule[];
  /** Real paths. */
  readable: string[];
  allowedDomains: string[];
  deniedDomains: string[];
  askingDomains: string[];
  /** Scripts that hooks, MCP servers and the like run outside the sandbox. They need not exist. */
  scripts(): string[];
}

export function readSandboxSettings(config: GateConfig): SandboxSettings {
  const { layers, home } = config;
  const written = mergeLayers(layers).sandbox ?? {};
  const counted = (managedOnly: boolean | undefined): readonly Layer[] =>
    layers.filter(({ scope }) => !managedOnly || scope === 'managed');
  const readable = counted(written.filesystem?.allowManagedReadPathsOnly).flatMap(({ settings, root }) =>
    (settings.sandbox?.filesystem?.allowRead ?? []).map((path) => realPath(resolve(root, expandHome(home, path)))),
  );
  const rules = layers.flatMap((layer) => rulesIn(config, layer));
  const open = [...readable, ...rules.flatMap(({ behavior, path }) => (behavior === 'allow' && path?.bases) || [])];
  // Of a denied and an allowed folder, the inner one holds.
  const sparedBy = ({ kind, path }: Rule): string[] =>
    open.filter((folder) => kind === 'read' && path?.bases.some((base) => isInside(base, folder)));
  return {
    ...written,
    rules: rules.map((rule) => ({ ...rule, spares: sparedBy(rule) })),
    readable,
    allowedDomains: counted(written.network?.allowManagedDomainsOnly).flatMap(
      ({ settings }) => settings.sandbox?.network?.allowedDomains ?? [],
    ),
    deniedDomains: [...(written.network?.deniedDomains ?? []), ...namedBy(written.network?.deny, 'domain')],
    askingDomains: namedBy(written.network?.ask, 'domain'),
    scripts: () => [...scriptsIn(config), ...(written.bwrapPath ? [realPath(written.bwrapPath)] : [])],
  };
}

/** Whether commands are denied where there is no sandbox. */
export function isRequired({ failIfUnavailable, allowUnsandboxedCommands }: SandboxSettings): boolean {
  return failIfUnavailable === true || allowUnsandboxedCommands === false;
}

/** An entry of an `allow`, `ask` or `deny` list is a text, or an object that holds one or several under `key`. */
function namedBy(entries: readonly unknown[] = [], key: string): string[] {
  return entries.flatMap((entry) => (isObject(entry) ? (entry[key] ?? []) : entry)).map(String);
}

function rulesIn(config: GateConfig, { settings: { sandbox }, origin, root }: Layer): Rule[] {
  const { allowWrite = [], denyWrite = [], denyRead = [], allow, ask = [], deny = [] } = sandbox?.filesystem ?? {};
  const coversReads = (entry: unknown): boolean => !isObject(entry) || entry.access !== 'write';
  const credentials = (sandbox?.credentials?.files ?? []).flatMap(({ path }) => path ?? []);
  const parse = (behavior: Rule['behavior'], tool: string, paths: string[]): Rule[] => {
    // Here, unlike in a rule, one slash starts an absolute path.
    const texts = paths.map((path) => `${tool}(/${resolve(root, expandHome(config.home, path))})`);
    return parseRules(texts, { behavior, origin: `${origin} (sandbox)` }, anchorsOf(config, root));
  };
  return [
    ...parse('deny', 'Read', [...denyRead, ...credentials, ...namedBy(deny.filter(coversReads), 'path')]),
    ...parse('deny', 'Edit', [...denyWrite, ...namedBy(deny, 'path')]),
    ...parse('ask', 'Read', namedBy(ask.filter(coversReads), 'path')),
    ...parse('ask', 'Edit', namedBy(ask, 'path')),
    ...parse('allow', 'Edit', [...allowWrite, ...namedBy(allow, 'path')]),
  ];
}

const RUNNER =
  /(^|[\s;&|("'/])((npm|pnpm|yarn|bun) (run|test|exec|lint|build)|make|just|cargo|go (test|run|generate)|gradlew?|mvnw?|pytest|tox|rake|bundle exec)($|[\s;&|)"'])|node_modules\/|\.?venv\/bin\//;

/** Whether a command line starts the project's own tools, scripts or tests, as far as its words tell. */
export function runsProjectCode(command: string, cwd: string): boolean {
  const tools = [...command.matchAll(/\b(?:npx|bunx|pnpm|yarn|uv run|poetry run)(?: -\S+)* ([\w-]+)/g)];
  const isInstalled = (name = ''): boolean =>
    ['node_modules/.bin', '.venv/bin'].some((folder) => existsSync(resolve(cwd, folder, name)));
  return RUNNER.test(command.replace(/(["'])[^"'$]*\1/g, '')) || tools.some(([, name]) => isInstalled(name));
}

const SCRIPT = /(^\.\/|\/bin\/)[^.]+$|\.([cm]?[jt]s|py|rb|pl|php|lua|jar|(ba|z)?sh)$/;

function scriptsIn({ layers, mcp, catalog, projectRoot, cwd, home }: GateConfig): string[] {
  const programs = [
    mcp.servers,
    [...catalog.skills(), ...catalog.agentTypes()].map(({ hooks }) => hooks),
    ...layers.map(({ settings }) => [settings.hooks, settings.statusLine, { command: settings.apiKeyHelper }]),
  ];
  const lines: string[] = [];
  JSON.stringify(programs, (key, value: unknown) => {
    if (/^(command|args|headersHelper)$/.test(key)) lines.push(...[value ?? []].flat().map(String));
    return value;
  });
  const words = lines
    .flatMap((line) => line.replace(/["']/g, '').split(/[\s;&|()<>=]+/))
    .map((word) => word.replace(/^\$\{?CLAUDE_PROJECT_DIR\}?/, '.'))
    .map((word) => (word.startsWith(`${projectRoot}/`) ? `.${word.slice(projectRoot.length)}` : word))
    .filter((word) => SCRIPT.test(word) && !/[*$]/.test(word));
  const paths = words.flatMap((word) => [projectRoot, cwd].map((folder) => resolve(folder, expandHome(home, word))));
  return [...new Set(paths.flatMap((path) => [path, realPath(path)]))];
}
