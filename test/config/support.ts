import { loadConfig } from '../../src/config/config.ts';

/** The configuration that a run in the sandbox would have. */
export function configIn(box, { env, ...options } = {}) {
  return loadConfig({ cwd: box.project, audience: 'none', env: { ...box.env, ...env }, ...options });
}

export const hook = (command) => [{ hooks: [{ type: 'command', command }] }];
