import { isObject, type JsonObject } from '../core/blocks.ts';
import { type Shape } from './json-file.ts';

export const SOURCES = ['user', 'project', 'local'] as const;
export type Source = (typeof SOURCES)[number];
export type Scope = Source | 'managed' | 'flag' | 'plugin';

export interface HookHandler extends JsonObject {
  type: string;
  command?: string;
  /** Seconds. */
  timeout?: number;
}

export interface HookGroup {
  matcher?: string;
  hooks: HookHandler[];
}

const STRINGS = ['string'] as const;
const SERVER_PATTERNS = [{ serverName: 'string', serverCommand: STRINGS, serverUrl: 'string' }] as const;

/** Every setting that is used. The `Settings` type follows from it. */
export const SETTINGS_SHAPE = {
  model: 'string',
  fallbackModel: 'string or array',
  availableModels: STRINGS,
  effortLevel: 'string',
  alwaysThinkingEnabled: 'boolean',
  contextWindow: 'number',
  maxOutputTokens: 'number',
  promptLayout: 'string',
  promptCaching: 'boolean',
  autoCompactEnabled: 'boolean',
  autoMemoryEnabled: 'boolean',
  claudeMdExcludes: STRINGS,
  language: 'string',
  agent: 'string',
  preferredNotifChannel: 'string',
  env: { '*': 'string or number or boolean' },
  apiKeyHelper: 'string',
  passCredentialToChildren: 'boolean',
  permissions: {
    allow: STRINGS,
    ask: STRINGS,
    deny: STRINGS,
    defaultMode: 'string',
    additionalDirectories: STRINGS,
    disableBypassPermissionsMode: 'string or boolean',
    blockReadsOutsideWorkingDirectories: 'boolean',
    blockWritesOutsideWorkingDirectories: 'boolean',
    denyInsteadOfPrompting: 'boolean',
  },
  allowManagedPermissionRulesOnly: 'boolean',
  sandbox: { enabled: 'boolean' },
  hooks: {
    '*': [{ matcher: 'string', hooks: [{ type: 'string', command: 'string', args: STRINGS, timeout: 'number' }] }],
  },
  disableAllHooks: 'boolean',
  allowManagedHooksOnly: 'boolean',
  statusLine: { type: 'string', command: 'string', padding: 'number' },
  disabledMcpjsonServers: STRINGS,
  allowedMcpServers: SERVER_PATTERNS,
  deniedMcpServers: SERVER_PATTERNS,
  allowManagedMcpServersOnly: 'boolean',
  disableSkillShellExecution: 'boolean',
  skillOverrides: { '*': 'string' },
} as const satisfies Shape;

interface Scalars {
  string: string;
  number: number;
  boolean: boolean;
  'string or array': string | string[];
  'string or boolean': string | boolean;
  /** Only `env`, whose values become text as they are read. */
  'string or number or boolean': string;
}

/** The type of the values that have a shape. Every key is optional. */
type ValueOf<Of> = Of extends keyof Scalars
  ? Scalars[Of]
  : Of extends readonly [infer Item]
    ? ValueOf<Item>[]
    : Of extends { '*': infer Any }
      ? Record<string, ValueOf<Any>>
      : { -readonly [Key in keyof Of]?: ValueOf<Of[Key]> };

export type ServerPattern = ValueOf<(typeof SERVER_PATTERNS)[0]>;

export interface Settings extends Omit<ValueOf<typeof SETTINGS_SHAPE>, 'hooks' | 'statusLine'> {
  statusLine?: { type: string; command: string; padding?: number };
  hooks?: Record<string, HookGroup[]>;
}

/** One file's settings, less whatever needs a trust that has not been given. */
export interface Layer {
  scope: Scope;
  /** The file or flag. */
  origin: string;
  /** What a rule's `/path` is relative to; for a plugin, its folder. */
  root: string;
  settings: Settings;
}

/** The stronger layer's single values win, objects merge by key, and lists add up. */
export function mergeLayers(layers: readonly Layer[]): Settings {
  const all = (chosen: readonly Layer[]): Settings =>
    chosen.reduce<unknown>((merged, { settings }) => merge(merged, settings), {}) as Settings;
  // Nobody adds to what an administrator has made available.
  const { availableModels, allowedMcpServers } = all(layers.filter(({ scope }) => scope === 'managed'));
  return {
    ...all(layers),
    ...(availableModels && { availableModels }),
    ...(allowedMcpServers && { allowedMcpServers }),
  };
}

function merge(weak: unknown, strong: unknown, key?: string): unknown {
  if (Array.isArray(weak) && Array.isArray(strong) && key !== 'fallbackModel') {
    return [...new Map([...weak, ...strong].map((item) => [JSON.stringify(item), item])).values()];
  }
  if (!isObject(weak) || !isObject(strong)) return strong;
  const merged = Object.entries(strong).map(([name, value]) => [name, merge(weak[name], value, name)]);
  return { ...weak, ...Object.fromEntries(merged) };
}

/** Keeps the values and list items that `keep` accepts. Paths are dotted, as in `permissions.allow`. */
export function filterSettings(settings: Settings, keep: (path: string, value: unknown) => boolean): Settings {
  const filter = (value: unknown, path: string): unknown => {
    if (Array.isArray(value)) return value.filter((item) => keep(path, item));
    if (!isObject(value) || path === 'statusLine') return keep(path, value) ? value : undefined;
    const entries = Object.entries(value).map(([key, inner]) => [key, filter(inner, path ? `${path}.${key}` : key)]);
    return Object.fromEntries(entries.filter(([, inner]) => inner !== undefined));
  };
  return filter(settings, '') as Settings;
}

/** Each single value and list item, with its dotted path. */
export function listSettings(settings: Settings): [string, unknown][] {
  const values: [string, unknown][] = [];
  filterSettings(settings, (path, value) => values.push([path, value]) > 0);
  return values;
}
