import { isObject, type JsonObject } from '../core/blocks.ts';
import type { Shape } from './json-file.ts';
import { SETTINGS, type Setting } from './settings-table.ts';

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

interface Scalars {
  string: string;
  number: number;
  boolean: boolean;
  object: JsonObject;
  'boolean or array': boolean | string[];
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

type Flat = { [Path in keyof typeof SETTINGS]: ValueOf<(typeof SETTINGS)[Path]['shape']> };
type Below<Paths, Key extends string> = {
  [Path in keyof Paths as Path extends `${Key}.${infer Rest}` ? Rest : never]: Paths[Path];
};
type Nested<Paths> = {
  -readonly [Path in keyof Paths as Path extends `${infer Key}.${string}`
    ? Key
    : Path]?: Path extends `${infer Key}.${string}` ? Nested<Below<Paths, Key>> : Paths[Path];
};

export interface Settings extends Omit<Nested<Flat>, 'hooks'> {
  hooks?: Record<string, HookGroup[]>;
}

export type ServerPattern = Flat['allowedMcpServers'][number];

/** One file's settings, less whatever needs a trust that has not been given. */
export interface Layer {
  scope: Scope;
  /** The file or flag. */
  origin: string;
  /** What a rule's `/path` is relative to; for a plugin, its folder. */
  root: string;
  settings: Settings;
  /** A plugin's, with its secrets. */
  variables?: Record<string, string>;
}

const BY_PATH = new Map<string, Setting>(Object.entries(SETTINGS));

export const SETTINGS_SHAPE: Record<string, Shape> = {};
for (const [path, { shape }] of BY_PATH) {
  const keys = path.split('.');
  const holder = keys.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}) as Record<string, Shape>, SETTINGS_SHAPE);
  holder[keys.at(-1) as string] = shape;
}

/** The setting that a dotted path, such as `permissions.allow` or `env.PATH`, is or lies in. */
export function settingAt(path: string): Setting | undefined {
  return BY_PATH.get(path) ?? (path.includes('.') ? settingAt(path.slice(0, path.lastIndexOf('.'))) : undefined);
}

/** `layers` are weakest first. */
export function mergeLayers(layers: readonly Layer[]): Settings {
  const imposed = layers.flatMap(({ scope, settings }) => (scope === 'managed' ? Object.keys(settings) : []));
  const closed = imposed.filter((key) => settingAt(key)?.effect === 'allow list');
  const counted = layers.map(({ scope, settings }) =>
    scope === 'managed'
      ? settings
      : Object.fromEntries(Object.entries(settings).filter(([key]) => !closed.includes(key))),
  );
  return counted.reduce<unknown>((merged, settings) => merge(merged, settings, ''), {}) as Settings;
}

function merge(weak: unknown, strong: unknown, path: string): unknown {
  const { whole } = settingAt(path) ?? {};
  if (whole) return whole === 'by name' ? { ...(weak as JsonObject), ...(strong as JsonObject) } : strong;
  if (Array.isArray(weak) && Array.isArray(strong)) {
    return [...new Map([...weak, ...strong].map((item) => [JSON.stringify(item), item])).values()];
  }
  if (!isObject(weak) || !isObject(strong)) return strong;
  const merged = Object.entries(strong).map(([key, value]) => [key, merge(weak[key], value, pathTo(path, key))]);
  return { ...weak, ...Object.fromEntries(merged) };
}

function pathTo(holder: string, key: string): string {
  return holder ? `${holder}.${key}` : key;
}

/** Keeps the values and list items that `keep` accepts. A list that loses all its items goes, since an empty one may mean "none". */
export function filterSettings(settings: Settings, keep: (path: string, value: unknown) => boolean): Settings {
  const filter = (value: unknown, path: string): unknown => {
    if (settingAt(path)?.whole || typeof value !== 'object' || !value) return keep(path, value) ? value : undefined;
    if (Array.isArray(value)) {
      const items = value.filter((item) => keep(path, item));
      return items.length > 0 || value.length === 0 ? items : undefined;
    }
    const entries = Object.entries(value).map(([key, inner]) => [key, filter(inner, pathTo(path, key))]);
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
