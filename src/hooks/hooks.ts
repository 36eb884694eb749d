import type { Config } from '../config/config.ts';
import type { Hooks } from '../core/hook.ts';

export function createHooks(_config: Config, _notify: (text: string) => void): Hooks {
  return { run: async () => ({ context: [] }) };
}
