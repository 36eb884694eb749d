import { type Layer, listSettings, settingAt } from '../config/settings.ts';
import type { Verdict } from './verdict.ts';

/** A restriction that the settings ask for and that mini-agent cannot enforce. */
export interface Unsupported extends Verdict {
  /** Which calls get the verdict in its place. */
  covers: 'commands' | 'changes';
  notice: string;
}

const soundsRestrictive = (path: string): boolean =>
  /^(den[iy]|ask|block|disa|require|restrict|forbid)|only$/i.test(path.replace(/.*\./, ''));

/** Names the `sandbox` settings that do nothing here and restrict nothing. */
export function idleSandboxSettings(layers: readonly Layer[]): string[] {
  return layers.flatMap(({ settings: { sandbox }, origin }) => {
    const idle = listSettings({ sandbox }).flatMap(([path, value]) =>
      value && !settingAt(path) && !soundsRestrictive(path) ? path : [],
    );
    return idle.length > 0 ? `mini-agent does not use ${[...new Set(idle)].join(', ')} in ${origin}.` : [];
  });
}

export function unsupportedRestrictions(layers: readonly Layer[]): Unsupported[] {
  return layers.flatMap(({ settings: { permissions = {}, sandbox }, origin }) => {
    const paths = [
      ...Object.entries(permissions).map(([key, value]) => [`permissions.${key}`, value] as const),
      ...listSettings({ sandbox }),
    ].flatMap(([path, value]) => (value && !settingAt(path) && soundsRestrictive(path) ? path : []));
    return [...new Set(paths)].map((path): Unsupported => {
      const covers = path.startsWith('sandbox.') ? 'commands' : 'changes';
      const reason = `${path} in ${origin} is not a setting that mini-agent implements`;
      const notice = `${reason}, so every command${covers === 'changes' ? ' and change' : ''} needs approval. Correct or remove it.`;
      return { level: 'confirm', covers, reason, notice };
    });
  });
}
