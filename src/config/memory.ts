import { join } from 'node:path';
import type { Config } from './config.ts';
import type { Places } from './places.ts';

export function sharedMemoryDir({ projectRoot }: Pick<Places, 'projectRoot'>): string {
  return join(projectRoot, '.claude', 'memory');
}

/** Whether this run uses the project's shared memories, or else the user's personal ones. */
export function loadsMemory({ settings, env, sources }: Config, shared: boolean): boolean {
  const off = settings.autoMemoryEnabled === false || /^(1|true)$/.test(env.CLAUDE_CODE_DISABLE_AUTO_MEMORY ?? '');
  return !off && sources.has(shared ? 'project' : 'user');
}
