import type { Layer, Settings } from './settings.ts';

/** `PreToolUse` hooks that the user has, and why they do not run. The calls that they match ask instead. */
export interface IdleGuards extends Layer {
  off: string;
}

/** What each file holds, and the part of it that is in force. */
export interface Loaded {
  files: (Layer & { written: Settings; needsTrust?: boolean })[];
  layers: readonly Layer[];
  /** `--system-prompt` is what leaves things out. Otherwise it is a lack of trust. */
  ownPrompt: boolean;
}

/** `pluginLayers` reads the hooks of the plugins that it is given. */
export function idleGuards(
  { files, layers, ownPrompt }: Loaded,
  pluginLayers: (enabled: Settings['enabledPlugins']) => Layer[],
): IdleGuards[] {
  const inForce = (origin: string): Settings => layers.find((layer) => layer.origin === origin)?.settings ?? {};
  const enabled = (settings: Settings[]): Record<string, unknown> =>
    Object.assign({}, ...settings.map(({ enabledPlugins }) => enabledPlugins));
  const imposed = layers.filter(({ scope }) => scope === 'flag' || scope === 'managed').map(({ settings }) => settings);
  const loaded = enabled(layers.map(({ settings }) => settings));
  // A project that is not trusted cannot switch the user's own plugins off.
  const wanted = [files, ownPrompt ? files.filter(({ needsTrust }) => !needsTrust) : []].flatMap((some) =>
    Object.entries(enabled([...some.map(({ written }) => written), ...imposed])),
  );
  const missing = wanted.flatMap(([id, on]) => (on && !loaded[id] ? [[id, true] as const] : []));
  const plugins = missing.length > 0 ? pluginLayers(Object.fromEntries(missing)) : [];
  const off = ownPrompt
    ? '--system-prompt leaves it out (--setting-sources chooses what loads)'
    : 'this project is not trusted (see `mini-agent trust` or --trust-project)';
  return [...files, ...plugins.map((layer) => ({ ...layer, written: layer.settings }))].flatMap(
    ({ scope, origin, root, written }) => {
      const running = inForce(origin).hooks?.PreToolUse ?? [];
      const PreToolUse = written.hooks?.PreToolUse?.filter((group) => !running.includes(group)) ?? [];
      return PreToolUse.length > 0 ? { scope, origin, root, off, settings: { hooks: { PreToolUse } } } : [];
    },
  );
}
