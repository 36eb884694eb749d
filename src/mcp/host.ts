import type { Options } from '../core/options.ts';

/** Where servers run, and with which variables. */
export interface McpHost {
  cwd: string;
  projectRoot: string;
  stateDir: string;
  env: Record<string, string>;
  childEnv: Record<string, string>;
  options: Pick<Options, 'audience' | 'inProcessServers'>;
}
