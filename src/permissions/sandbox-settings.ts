import { resolveTyped } from '../config/places.ts';
import { filterSettings, type Layer, mergeLayers, type Settings, settingAt } from '../config/settings.ts';
import { isObject } from '../core/blocks.ts';
import { isInside, realPath } from '../host/files.ts';
import type { GateConfig } from './configured.ts';
import { scriptsIn } from './outside-scripts.ts';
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
  const { home } = config;
  const layers = withinLimits(config);
  const written = mergeLayers(layers).sandbox ?? {};
  const counted = (managedOnly: boolean | undefined): readonly Layer[] =>
    layers.filter(({ scope }) => !managedOnly || scope === 'managed');
  const readable = counted(written.filesystem?.allowManagedReadPathsOnly).flatMap(({ settings, root }) =>
    (settings.sandbox?.filesystem?.allowRead ?? []).map((path) => realPath(resolveTyped(root, home, path))),
  );
  const rules = layers.flatMap((layer) => rulesIn(config, layer));
  const open = [...readable, ...rules.flatMap(({ behavior, path }) => (behavior === 'allow' && path?.bases) || [])];
  // Of a denied and an allowed folder, the inner one holds.
  const sparedBy = ({ kind, path }: Rule): string[] =>
    open.filter((folder) => kind === 'read' && path?.bases.some((base) => isInside(base, folder)));
  const networks = counted(written.network?.allowManagedDomainsOnly).flatMap(
    ({ settings }) => settings.sandbox?.network ?? [],
  );
  // The proxy does not see the requests in a TLS connection, so a host of which only some are allowed asks.
  const isPartial = (entry: unknown): boolean => isObject(entry) && Boolean(entry.access ?? entry.path ?? entry.when);
  const whole = networks.flatMap(({ allow = [] }) =>
    namedBy(
      allow.filter((entry) => !isPartial(entry)),
      'domain',
    ),
  );
  const partly = namedBy(written.network?.allow?.filter(isPartial), 'domain');
  const allowedDomains = networks.flatMap(({ allowedDomains: listed = [], allowLocalPorts = [] }) => [
    ...listed,
    ...allowLocalPorts.map((port) => `localhost:${port}`),
  ]);
  return {
    ...written,
    rules: rules.map((rule) => ({ ...rule, spares: sparedBy(rule) })),
    readable,
    excludedCommands: counted(written.allowManagedExcludedCommandsOnly).flatMap(
      ({ settings }) => settings.sandbox?.excludedCommands ?? [],
    ),
    filesystem: {
      ...written.filesystem,
      disabled: mergeLayers(counted(layers.some(guardsFiles))).sandbox?.filesystem?.disabled,
    },
    allowedDomains: [...allowedDomains, ...whole],
    deniedDomains: [...(written.network?.deniedDomains ?? []), ...namedBy(written.network?.deny, 'domain')],
    askingDomains: [...namedBy(written.network?.ask, 'domain'), ...partly.filter((host) => !whole.includes(host))],
    scripts: () => [...scriptsIn(config), ...(written.bwrapPath ? [realPath(written.bwrapPath)] : [])],
  };
}

/** The layers, less what a project's own files may not widen, trusted or not, because the user or an administrator has said so. */
function withinLimits({ layers, stateDir }: GateConfig): Layer[] {
  const isProjects = ({ scope, origin }: Layer): boolean =>
    /^(project|local)$/.test(scope) && !isInside(stateDir, origin);
  const sandboxOf = (kept: (layer: Layer) => boolean): Written => mergeLayers(layers.filter(kept)).sandbox ?? {};
  const [others, imposed] = [
    sandboxOf((layer) => !isProjects(layer)),
    sandboxOf(({ scope }) => /^(managed|flag)$/.test(scope)),
  ];
  const isLocked = imposed.allowUnsandboxedCommands === false || imposed.network?.allowManagedDomainsOnly;
  const mayWiden = (path: string): boolean =>
    !isLocked &&
    path !== 'sandbox.filesystem.disabled' &&
    !(others.allowUnsandboxedCommands === false && path === 'sandbox.allowUnsandboxedCommands') &&
    !(others.network?.strictAllowlist && path.startsWith('sandbox.network.'));
  const keep = (path: string, value: unknown): boolean => {
    const effect = settingAt(path)?.effect;
    return mayWiden(path) || (typeof effect === 'object' ? effect.includes(value) : Boolean(effect));
  };
  return layers.map((layer) =>
    isProjects(layer) ? { ...layer, settings: filterSettings({ sandbox: layer.settings.sandbox }, keep) } : layer,
  );
}

/** An administrator who limits files decides alone whether that may be turned off. */
function guardsFiles({ scope, settings: { sandbox } }: Layer): boolean {
  return (
    scope === 'managed' && Boolean(sandbox?.filesystem ?? sandbox?.credentials?.files ?? sandbox?.credentials?.preset)
  );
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
    const texts = paths.map((path) => `${tool}(/${resolveTyped(root, config.home, path)})`);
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
