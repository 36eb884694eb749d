import type { Config } from '../config/config.ts';
import type { Log } from '../core/entry.ts';
import type { Emit } from '../core/event.ts';
import type { Effect } from '../core/tool.ts';

/** Subagents share their parent's. Neither method rejects. */
export interface Checkpoints {
  /** Called before each call that may change files. */
  beforeChange(effects: readonly Effect[]): Promise<void>;
  endTurn(): Promise<void>;
}

export function createCheckpoints(_config: Config, _currentLog: () => Log, _emit: Emit): Checkpoints {
  return { beforeChange: async () => {}, endTurn: async () => {} };
}
