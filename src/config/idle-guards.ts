import { GUARD_EVENTS } from '../core/hook.ts';
import type { Layer, Settings } from './settings.ts';

type Events = NonNullable<Settings['hooks']>;

/** A prompt cannot be asked about, and most of these hooks only add context. One that guards says so by `onFailure`. */
const PROMPT_EVENTS = ['UserPromptSubmit', 'UserPromptExpansion'];

/** Guards that the user has, and why they do not run. Each counts as one that has failed. */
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
      const hooks = guardsLeftOut(written.hooks, inForce(origin).hooks);
      return Object.keys(hooks).length > 0 ? { scope, origin, root, off, settings: { hooks } } : [];
    },
  );
}

function guardsLeftOut(written: Events = {}, running: Events = {}): Events {
  const events = [...GUARD_EVENTS, ...PROMPT_EVENTS].flatMap((event) => {
    const groups = (written[event] ?? [])
      .filter((group) => !running[event]?.includes(group))
      .map((group) => ({
        ...group,
        hooks: group.hooks.filter(({ onFailure }) => GUARD_EVENTS.includes(event) || onFailure === 'block'),
      }))
      .filter(({ hooks }) => hooks.length > 0);
    return groups.length > 0 ? [[event, groups] as const] : [];
  });
  return Object.fromEntries(events);
}

/** Hooks that cannot be read may hold guards. For each event that `text` names, one that cannot run stands in. */
export function standInGuards(text: string): Events | undefined {
  const events = GUARD_EVENTS.filter((event) => text.includes(event));
  return events.length > 0
    ? Object.fromEntries(events.map((event) => [event, [{ hooks: [{ type: '' }] }]]))
    : undefined;
}
