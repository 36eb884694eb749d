import { type Layer, mergeLayers, settingAt } from '../config/settings.ts';
import type { Verdict } from './verdict.ts';

/** A restriction that the settings ask for and that mini-agent cannot enforce. */
export interface Unsupported extends Verdict {
  /** Which calls get the verdict in its place. */
  covers: 'commands' | 'changes';
  notice: string;
}

const SOUNDS_RESTRICTIVE = /^(den[iy]|ask|block|disa|require|restrict|forbid)|only$/i;

export function unsupportedRestrictions(layers: readonly Layer[]): Unsupported[] {
  const found: Unsupported[] = [];
  for (const { settings, origin } of layers) {
    for (const [key, value] of Object.entries(settings.permissions ?? {})) {
      if (!value || settingAt(`permissions.${key}`) || !SOUNDS_RESTRICTIVE.test(key)) continue;
      const reason = `permissions.${key} in ${origin} is not a setting that mini-agent implements`;
      const notice = `${reason}, so every command and change needs approval. Correct or remove it.`;
      found.push({ level: 'confirm', covers: 'changes', reason, notice });
    }
  }
  const layer = layers.findLast(({ settings }) => settings.sandbox?.enabled !== undefined);
  if (!layer?.settings.sandbox?.enabled) return found;
  const { sandbox = {} } = mergeLayers(layers);
  const isRequired = sandbox.failIfUnavailable === true || sandbox.allowUnsandboxedCommands === false;
  const reason = `sandbox.enabled is set in ${layer.origin}, but mini-agent has no sandbox`;
  const remedy =
    layer.scope === 'managed' ? '' : ` To go without one, pass --settings '{"sandbox":{"enabled":false}}'.`;
  const notice = `${reason}, so every shell command ${isRequired ? 'is denied' : 'needs approval'}.${remedy}`;
  return [...found, { level: isRequired ? 'deny' : 'confirm', covers: 'commands', reason, notice }];
}
