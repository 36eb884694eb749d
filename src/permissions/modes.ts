import type { Layer } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { MODES, type Mode } from '../core/permission.ts';

const STRICTEST_FIRST: readonly Mode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'auto', 'bypassPermissions'];

export function parseMode(name: string): Mode {
  const mode = MODES.find((known) => known === (name === 'manual' ? 'default' : name));
  if (!mode) throw new UsageError(`"${name}" is not a permission mode. Use one of: ${MODES.join(', ')}.`);
  return mode;
}

export function stricter(one: Mode, other: Mode): Mode {
  return STRICTEST_FIRST.indexOf(one) < STRICTEST_FIRST.indexOf(other) ? one : other;
}

/** Why bypassPermissions cannot be used, if it cannot. */
export function bypassBan(layers: readonly Layer[]): string | undefined {
  const layer = layers.findLast(({ settings }) => settings.permissions?.disableBypassPermissionsMode);
  return layer && `bypassPermissions mode is turned off by disableBypassPermissionsMode in ${layer.origin}.`;
}

/** Why auto cannot be used, if it cannot. */
export function autoBan(layers: readonly Layer[], isStored: boolean): string | undefined {
  const layer = layers.findLast(({ settings }) => settings.permissions?.disableAutoMode);
  if (layer) return `auto mode is turned off by disableAutoMode in ${layer.origin}.`;
  return isStored ? undefined : 'auto mode rests on rewind, which a conversation that is not stored lacks.';
}

/** Undefined when the user has chosen none. */
export function startingMode(
  layers: readonly Layer[],
  flag: string | undefined,
  setting: string | undefined,
  notify: (text: string) => void,
): Mode | undefined {
  const name = flag || setting;
  if (!name) return undefined;
  const mode = parseMode(name);
  const ban = mode === 'bypassPermissions' && bypassBan(layers);
  if (!ban) return mode;
  if (flag) throw new UsageError(`${ban} Choose another mode, or allow tools with --allowedTools.`);
  notify(`${ban} Starting in default mode.`);
  return 'default';
}
