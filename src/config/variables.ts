import { countIn, isOn } from '../core/switches.ts';
import type { Layer } from './settings.ts';
import { SETTINGS, type Setting, type Spelling } from './settings-table.ts';

/** Undefined where the variable says nothing. */
const READERS: Record<Spelling, (text: string) => unknown> = {
  text: (text) => text,
  name: (text) => (/^(auto|unset|inherit)$/i.test(text) ? undefined : text),
  count: countIn,
  disables: (text) => (isOn(text) ? false : undefined),
  budget: (text) => (/^\d+$/.test(text) ? Number(text) > 0 : undefined),
};

/** Adds a layer for each variable that stands for a setting: above the files, below `--settings` and the managed ones. */
export function withVariables(layers: Layer[], env: Record<string, string>, root: string): Layer[] {
  const set = Object.entries<Setting>(SETTINGS).flatMap(([key, { variables = {} }]) =>
    Object.entries(variables).flatMap(([origin, spelling]): Layer | Layer[] => {
      const text = env[origin]?.trim();
      const value = text ? READERS[spelling](text) : undefined;
      return value === undefined ? [] : { scope: 'flag', origin, root, settings: { [key]: value } };
    }),
  );
  const imposed = layers.findIndex(({ scope }) => scope === 'flag' || scope === 'managed');
  return layers.toSpliced(imposed < 0 ? layers.length : imposed, 0, ...set);
}
