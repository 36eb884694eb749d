import type { Config } from '../config/config.ts';
import { UsageError } from '../core/errors.ts';
import { MODES, type Mode } from '../core/permission.ts';

const STRICTEST_FIRST: readonly Mode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'bypassPermissions'];

export function parseMode(name: string): Mode {
  const mode = MODES.find((known) => known === (name === 'manual' || name === 'auto' ? 'default' : name));
  if (!mode) throw new UsageError(`"${name}" is not a permission mode. Use one of: ${MODES.join(', ')}.`);
  return mode;
}

export function stricter(one: Mode, other: Mode): Mode {
  return STRICTEST_FIRST.indexOf(one) < STRICTEST_FIRST.indexOf(other) ? one : other;
}

/** Why bypassPermissions cannot be used, if it cannot. */
export function bypassBan({ layers }: Config): string | undefined {
  const layer = layers.findLast(({ settings }) => settings.permissions?.disableBypassPermissionsMode);
  return layer && `bypassPermissions mode is turned off by disableBypassPermissionsMode in ${layer.origin}.`;
}

export function startingMode(config: Config, notify: (text: string) => void): Mode {
  const { options, settings } = config;
  const name = options.permissionMode || settings.permissions?.defaultMode || 'default';
  if (name === 'auto') notify('There is no classifier for the permission mode "auto", so it runs as "default".');
  const mode = parseMode(name);
  const ban = mode === 'bypassPermissions' && bypassBan(config);
  if (!ban) return mode;
  if (options.permissionMode) throw new UsageError(`${ban} Choose another mode, or allow tools with --allowedTools.`);
  notify(`${ban} Starting in default mode.`);
  return 'default';
}
