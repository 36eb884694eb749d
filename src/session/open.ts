import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type Config, folderKey } from '../config/config.ts';
import type { Log } from '../core/entry.ts';
import { createLog } from './log.ts';

export interface Opened {
  log: Log;
  source: 'startup' | 'resume' | 'fork';
  notices: string[];
}

/** The conversation that the options ask for. */
export async function openConversation(config: Config): Promise<Opened> {
  const id = config.options.sessionId ?? randomUUID();
  const path = join(config.stateDir, 'projects', folderKey(config.cwd), `${id}.jsonl`);
  return {
    log: createLog(id, config.options.sessionPersistence === false ? undefined : path),
    source: 'startup',
    notices: [],
  };
}

/** A subagent's own log, stored beside its parent's. */
export function openSubagentLog(parent: Log, id: string): Log {
  return createLog(parent.id, parent.path?.replace(/\.jsonl$/, `/${id}.jsonl`));
}
